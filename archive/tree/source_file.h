#pragma once

#include <sys/stat.h>

#include <atomic>
#include <memory>
#include <optional>

#include "archive/tree/entry.h"
#include "archive/tree/read_options.h"
#include "archive/tree/walker.h"
#include "base/accounts.h"
#include "base/events.h"
#include "base/file.h"
#include "base/read_ahead.h"

namespace barge::archive {

// A regular file whose size and holes were fixed when it was opened. Threads share it.
class SourceFile {
 public:
  SourceFile(base::Descriptor file, const struct stat& status, std::shared_ptr<const Entry> entry);

  base::ReadAhead read_ahead(base::Extent range) const;
  // Fills all of `bytes`, with zeros where the file has shrunk. Warns once if it has changed.
  void read(std::uint64_t offset, base::MutableBytes bytes, const base::ReadAhead& read_ahead,
            base::Events& events);

 private:
  base::Descriptor file_;
  std::shared_ptr<const Entry> entry_;
  timespec ctime_;
  bool may_look_at_cache_;
  std::atomic<bool> warned_ = false;
};

struct OpenedEntry {
  std::shared_ptr<Entry> entry;
  base::FileIdentity identity;
  nlink_t link_count = 1;
  // Null unless there is content to read.
  std::shared_ptr<SourceFile> file;
  // Covers all of the content, if it was started.
  std::optional<base::ReadAhead> read_ahead;
};

// Turns what a walk found into entries. Thread-safe.
class EntryOpener {
 public:
  EntryOpener(const ReadOptions& options, base::Events& events)
      : options_(options), events_(events) {}

  // Nothing if it vanished or does not belong in an archive. Throws if it cannot be read.
  std::optional<OpenedEntry> open(const Found& found);

 private:
  base::Descriptor open_descriptor(const Found& found);
  Metadata metadata_from(const struct stat& status);

  const ReadOptions& options_;
  base::Events& events_;
  base::Accounts accounts_;
  std::atomic<bool> may_keep_atime_ = true;
};

}  // namespace barge::archive
