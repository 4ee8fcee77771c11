#include "walstream/segments/wal_writer.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/small_file.h"
#include "postgres/wal/segment_tail.h"

namespace barge::walstream {

base::Buffer WalWriter::read(Lsn start, std::uint64_t most_bytes) const {
  const auto size = segment_size();
  const auto timeline = start_of_segment(start, history, size).timeline;
  most_bytes = std::min(most_bytes, size.bytes());
  auto bytes = read_file({timeline, start}, most_bytes);
  // Until a standby reaches the fork, it has the fork's segment under the parent timeline's name.
  if (const auto& first = history.at(start); bytes.empty() && first.timeline != timeline) {
    bytes = read_file({first.timeline, start}, std::min(most_bytes, first.end - start));
  }
  keep_valid_wal(start, bytes);
  return bytes;
}

void WalWriter::read_from(const std::filesystem::path& wal_directory) {
  read_file = [wal_directory, size = segment_size()](SegmentId id, std::uint64_t bytes) {
    return base::read_if_there(AT_FDCWD, wal_directory / size.name_of(id), {0, bytes});
  };
  history_time = [wal_directory](Timeline timeline) -> std::optional<base::Time> {
    struct stat status{};
    if (::stat((wal_directory / postgres::history_name(timeline)).c_str(), &status) != 0)
      return std::nullopt;
    return base::Time(std::chrono::seconds(status.st_mtim.tv_sec) +
                      std::chrono::microseconds(status.st_mtim.tv_nsec / 1000));
  };
}

bool WalWriter::has_segment(Lsn start) const {
  const auto front = read_file({start_of_segment(start, history, segment_size()).timeline, start},
                               postgres::segment_header_bytes);
  return postgres::read_page_header(front.bytes(), start).has_value();
}

Lsn WalWriter::find_end(Lsn known) const {
  const auto size = segment_size();
  auto start = size.start_of(known);
  while (has_segment(start + size.bytes())) start = start + size.bytes();
  const auto bytes =
      read_file({start_of_segment(start, history, size).timeline, start}, size.bytes());
  postgres::WalScanner scanner;
  const bool is_whole =
      scanner.scan(start, bytes.bytes()) || postgres::ends_a_switch(bytes.bytes());
  return std::max(known, is_whole ? start + size.bytes() : scanner.plausible_end());
}

std::string source_of(const std::string& host, const std::filesystem::path& data_directory) {
  return host + ':' + (data_directory / "").lexically_normal().parent_path().native();
}

}  // namespace barge::walstream
