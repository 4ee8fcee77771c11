#pragma once

#include "base/cancellation.h"
#include "walstream/segments/wal_archive.h"
#include "walstream/segments/wal_writer.h"

namespace barge::walstream {

struct WalDirectory;

// Stores a file that a server wants archived: a segment, a ".partial" segment, a timeline history
// file or a backup history file. Returns false if the repository already had the file. Throws, and
// stores nothing, if the file is damaged, if the gate refuses the server, or if the repository has
// different content under that name.
bool push_wal(const repository::Repository& repository, const std::string& path, Gate& gate,
              const base::Cancellation& cancellation);

// The second half of `push_wal`: stores a segment that has already been read and checked. With the
// `directory` of a whole segment that the server waits for, it also pushes ahead.
Stored push_valid_wal(const repository::Repository& repository, const WalWriter& writer,
                      SegmentId id, base::Bytes bytes, const SegmentSummary& summary, Gate& gate,
                      const WalDirectory* directory = nullptr);

// Throws `usage` unless PostgreSQL could archive a file of this name.
void check_wal_file_name(const std::string& name);

// Throws if `stored`, the result of storing the file `name`, is a contradiction.
void refuse_contradiction(Stored stored, const repository::Repository& repository,
                          const std::string& name);

}  // namespace barge::walstream
