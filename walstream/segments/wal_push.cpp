#include "walstream/segments/wal_push.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/error.h"
#include "base/file.h"
#include "base/small_file.h"
#include "base/text.h"
#include "postgres/wal/newer_wal.h"
#include "postgres/wal/segment_tail.h"
#include "postgres/wal/timeline_history.h"
#include "repository/journal_objects.h"
#include "walstream/segments/data_directory_writer.h"
#include "walstream/segments/end_record.h"
#include "walstream/segments/push_ahead.h"
#include "walstream/segments/receiver_record.h"

namespace barge::walstream {
namespace {

base::Buffer read_whole_file(const std::string& path, std::uint64_t most_bytes) {
  const auto file = base::open_file(path, O_RDONLY | O_NONBLOCK);
  const auto status = base::status_of(file.get(), path);
  const auto size = static_cast<std::uint64_t>(status.st_size);
  if (!S_ISREG(status.st_mode) || size > most_bytes)
    base::throw_usage(base::quote(path) + " is not a WAL file");
  base::Buffer bytes;
  bytes.truncate(base::read_at(file.get(), bytes.extend(size), 0, path));
  return bytes;
}

[[noreturn]] void throw_damaged_file(const std::string& path, const std::string& reason) {
  base::throw_damaged(fmt::format("{} is not valid WAL: {}", base::quote(path), reason));
}

// Prefers the server's data directory, which shows more of the server's history than one file does.
WalWriter describe_writer(const std::string& path, const repository::Subject& subject, SegmentId id,
                          base::Bytes valid_wal) {
  auto server = describe_server_of(path, id.timeline);
  auto writer = server && server->subject == subject
                    ? std::move(*server)
                    : WalWriter{.description = "the server that wrote " + base::quote(path),
                                .subject = subject,
                                .history = postgres::TimelineHistory(id.timeline),
                                .end = [] { return Lsn{}; },
                                .read_file = [](auto, auto) { return base::Buffer(); }};
  writer.is_pushing = true;
  writer.end = [end = writer.end, known = id.start + valid_wal.size()] {
    return std::max(end(), known);
  };
  // Serve this segment from memory, since a ".partial" file is not found under the segment's name.
  writer.read_file = [=, read_other = writer.read_file](SegmentId wanted, std::uint64_t bytes) {
    if (wanted != id) return read_other(wanted, bytes);
    base::Buffer copy;
    copy.append(valid_wal.first(std::min(valid_wal.size(), bytes)));
    return copy;
  };
  return writer;
}

// A journal that was lost and rebuilt can have fewer records than before.
bool ends_at(const repository::Repository& repository, std::uint64_t number) {
  return repository::JournalEnd::find(repository, std::max<std::uint64_t>(number, 1) - 1).number ==
         number;
}

// Returns the segment's end record, if it has only one and this server has written that.
std::optional<EndRecord> find_own_end_record(const repository::Repository& repository,
                                             const WalWriter& writer, SegmentId id) {
  auto records = find_end_records(repository, id, writer.segment_size());
  if (records.size() != 1 || records[0].generation.subject != writer.subject ||
      records[0].source != writer.source)
    return std::nullopt;
  return std::move(records[0]);
}

// Admits the writer in a few requests in the usual case: the segment continues the last segment
// that this server pushed, and the journal has not changed since.
std::optional<Admission> admit_by_end_record(const repository::Repository& repository,
                                             const WalWriter& writer, SegmentId id,
                                             base::Bytes bytes) {
  const auto size = writer.segment_size();
  const auto last = find_own_end_record(repository, writer, {id.timeline, id.start - size.bytes()});
  if (!last || last->backups_end > id.start || !last->tail ||
      !last->tail->is_continued_by(id.start, bytes) || !ends_at(repository, last->journal_number) ||
      !WalArchive(repository, last->generation).copies(id).empty()) {
    return std::nullopt;
  }
  return Admission{last->generation, last->journal_number, last->backups_end};
}

// Returns whether an earlier run for this server has stored the segment, and the journal has not
// changed since. That run wrote the end record only once the segment was durable, so the record of
// the segment before is no longer needed.
bool confirm_earlier_push(const repository::Repository& repository, const WalWriter& writer,
                          SegmentId id, base::Bytes bytes) {
  const auto size = writer.segment_size();
  const auto end = find_own_end_record(repository, writer, id);
  if (!end) return false;
  const WalArchive archive(repository, end->generation);
  const auto copies = archive.copies(id);
  if (copies.size() != 1 || copies[0].bytes != bytes.size() || !archive.is_prefix(copies[0], bytes))
    return false;
  try_to_remove(repository.store(),
                end_record_name(archive, {id.timeline, id.start - size.bytes()}));
  return ends_at(repository, end->journal_number);
}

// This happens when a receiver has stored the segment first.
bool is_stored_already(const repository::Repository& repository, const repository::Subject& subject,
                       SegmentId id, base::Bytes bytes) {
  const auto archive = WalArchive::of(repository);
  if (!archive || archive->generation().subject != subject) return false;
  return std::ranges::any_of(archive->copies(id), [&](const SegmentCopy& copy) {
    return copy.bytes == bytes.size() && archive->is_prefix(copy, bytes);
  });
}

// A standby that follows a promotion archives the unfinished last segment of the old timeline under
// its plain name. `valid_end` is where the segment's records end.
bool ends_its_timeline(const std::string& path, SegmentId id, Lsn valid_end) {
  const auto directory = std::filesystem::absolute(path).parent_path();
  for (const auto& item : std::filesystem::directory_iterator(directory)) {
    const auto later = postgres::parse_history_name(item.path().filename().native());
    if (!later || *later <= id.timeline) continue;
    const postgres::TimelineHistory history(*later,
                                            base::read_small_file(item.path()).value_or(""));
    const auto* span = history.find(id.timeline);
    if (span != nullptr && span->end <= valid_end + postgres::segment_header_bytes) return true;
  }
  return false;
}

Stored push_segment(const repository::Repository& repository, const std::string& path,
                    const std::string& name, Gate& gate) {
  auto content = read_whole_file(path, 1024 * base::mebibyte);
  postgres::refuse_newer_wal(content.bytes(), path);
  const auto header = postgres::read_segment_header(content.bytes());
  if (!header)
    throw_damaged_file(
        path, "it lacks the segment header of any PostgreSQL version that this barge knows");
  const SegmentSize size(header->segment_bytes);
  const auto id = size.parse_name(name.substr(0, 24));
  if (!id || id->start != header->start)
    throw_damaged_file(path, "its content is that of another segment");
  if (content.size() != size.bytes())
    throw_damaged_file(path, fmt::format("it has {} bytes of {}", content.size(), size.bytes()));

  const repository::Subject subject{header->system_identifier, size.bytes()};
  postgres::WalScanner scanner;
  auto summary = summarise(scanner, id->start, content.bytes());
  clear_after_switch(scanner, id->start, content.mutable_bytes());
  if (name.size() == 24 && !summary.is_complete &&
      !ends_its_timeline(path, *id, id->start + summary.valid_bytes)) {
    if (!postgres::ends_a_switch(content.bytes())) {
      const auto archive = WalArchive::of(repository);
      if (archive && archive->generation().subject != subject) {
        // If the file belongs to another cluster, the gate's refusal is the more useful error.
        gate.admit(repository, describe_writer(path, subject, *id, {}), false);
      } else if (archive && !archive->copies(*id).empty()) {
        return Stored::contradiction;
      }
      throw_damaged_file(path, "its records end at " + (id->start + summary.valid_bytes).text());
    }
    summary.valid_bytes = content.size();
  }
  if (summary.valid_bytes == 0) return Stored::before;
  const auto bytes = content.bytes().first(summary.valid_bytes);

  const WalDirectory directory{std::filesystem::absolute(path).parent_path(), scanner};
  return push_valid_wal(
      repository, describe_writer(path, subject, *id, bytes), *id, bytes, summary, gate,
      name.size() == 24 && summary.is_complete && directory.is_ready(name) ? &directory : nullptr);
}

Stored push_small_file(const repository::Repository& repository, const std::string& path,
                       const std::string& name, Gate& gate) {
  const auto content = read_whole_file(path, largest_small_file_bytes);
  const auto history_of = postgres::parse_history_name(name);
  if (history_of) (void)postgres::TimelineHistory(*history_of, base::as_text(content.bytes()));
  const auto timeline =
      Timeline{base::parse_integer<std::uint32_t>(name.substr(0, 8), 16).value_or(1)};
  // A history file can be the first file that a server archives. The segment size here is a
  // placeholder, which storing such a file does not use.
  auto generation = Generation{"", {0, base::mebibyte}};
  if (const auto writer = describe_server_of(path, timeline)) {
    generation = gate.admit(repository, *writer, false).generation;
  } else if (const auto archive = WalArchive::of(repository)) {
    generation = archive->generation();
  }
  return WalArchive(repository, generation).store_file(name, content.bytes());
}

}  // namespace

Stored push_valid_wal(const repository::Repository& repository, const WalWriter& writer,
                      SegmentId id, base::Bytes bytes, const SegmentSummary& summary, Gate& gate,
                      const WalDirectory* directory) {
  auto admission = admit_by_end_record(repository, writer, id, bytes);
  if (!admission && directory != nullptr && confirm_earlier_push(repository, writer, id, bytes))
    return Stored::before;
  if (!admission && is_stored_already(repository, writer.subject, id, bytes)) {
    // Storing the segment again replaces a damaged copy.
    return WalArchive::of(repository)
        .value()
        .store(id, bytes, summary, OnContradiction::store_nothing);
  }
  if (!admission) admission = gate.admit(repository, writer, false);
  const WalArchive archive(repository, admission->generation);
  const EndRecord end{
      archive.generation(),  id, summary.tail, writer.source, admission->journal_number,
      admission->backups_end};
  if (directory != nullptr)
    return push_with_ready_segments(archive, end, bytes, summary, *directory);
  const auto stored = archive.store(id, bytes, summary, OnContradiction::store_nothing);
  if (stored != Stored::contradiction && bytes.size() == archive.segment_size().bytes())
    store_end_record(archive, end);
  return stored;
}

void check_wal_file_name(const std::string& name) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) || letter == '.';
  };
  if (name.size() > 64 || !std::ranges::all_of(name, is_allowed) ||
      !(postgres::is_segment_name(name.substr(0, 24)) || postgres::parse_history_name(name))) {
    base::throw_usage(base::quote(name) + " is not the name of a WAL file",
                      "archive_command takes %p, and restore_command %f %p");
  }
}

void refuse_contradiction(Stored stored, const repository::Repository& repository,
                          const std::string& name) {
  if (stored != Stored::contradiction) return;
  base::throw_failure(fmt::format("{} already has {}, with different content",
                                  base::quote(repository.location()), name),
                      "nothing was overwritten; check that no other server archives there");
}

bool push_wal(const repository::Repository& repository, const std::string& path, Gate& gate,
              const base::Cancellation& cancellation) {
  const std::string name = std::filesystem::path(path).filename();
  check_wal_file_name(name);
  cancellation.check();
  const bool is_segment = name.size() == 24 || (name.size() > 24 && name.substr(24) == ".partial");
  const auto stored = is_segment ? push_segment(repository, path, name, gate)
                                 : push_small_file(repository, path, name, gate);
  refuse_contradiction(stored, repository, name);
  // The server may remove the file once this returns.
  repository.check_still_there();
  return stored == Stored::now;
}

}  // namespace barge::walstream
