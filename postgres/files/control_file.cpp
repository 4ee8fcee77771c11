#include "postgres/files/control_file.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <thread>

#include "base/checksum.h"
#include "base/error.h"
#include "base/file.h"
#include "base/small_file.h"
#include "base/text.h"
#include "postgres/native.h"
#include "postgres/versions.h"

namespace barge::postgres {
namespace {

constexpr std::size_t control_file_bytes = 8192;

// The fields that barge reads have the same offsets in all layouts.
std::optional<std::size_t> checksum_offset(std::uint32_t layout) {
  if (layout == 1300 || layout == 1700) return 288;
  if (layout == 1800) return 292;
  return std::nullopt;
}

void put_field(std::string& content, std::size_t offset, auto value) {
  std::memcpy(&content.at(offset), &value, sizeof value);
  const auto bytes = base::as_bytes(content);
  const auto end = checksum_offset(native_at<std::uint32_t>(bytes, 8)).value();
  const std::uint32_t checksum = base::crc32c(bytes.first(end));
  std::memcpy(&content.at(end), &checksum, sizeof checksum);
}

}  // namespace

std::optional<ControlFile> ControlFile::parse(std::string content) {
  if (content.size() != control_file_bytes) return std::nullopt;
  const auto bytes = base::as_bytes(content);
  const auto word = [&](std::size_t offset) { return native_at<std::uint32_t>(bytes, offset); };
  const auto lsn = [&](std::size_t offset) { return Lsn{native_at<std::uint64_t>(bytes, offset)}; };
  const auto end = checksum_offset(word(8));
  if (!end || base::crc32c(bytes.first(*end)) != word(*end)) return std::nullopt;

  ControlFile control;
  control.system_identifier = native_at<std::uint64_t>(bytes, 0);
  control.catalog_version = word(12);
  control.state = static_cast<ClusterState>(word(16));
  control.checkpoint = lsn(32);
  control.redo = lsn(40);
  control.timeline = Timeline{word(48)};
  control.next_xid = native_at<std::uint64_t>(bytes, 64);
  control.min_recovery_point = lsn(136);
  control.min_recovery_timeline = Timeline{word(144)};
  control.awaits_backup_end = lsn(152) != Lsn{} || lsn(160) != Lsn{} || content[168] != 0;
  control.has_minimal_wal = word(172) == 0;
  control.limits.values = native_at<decltype(Limits::values)>(bytes, 180);
  control.page_bytes = word(216);
  control.pages_per_file = word(220);
  control.wal_segment_bytes = word(228);
  control.has_page_checksums = word(252) != 0;
  if (!std::has_single_bit(control.page_bytes) || control.page_bytes < base::kibibyte ||
      control.page_bytes > 32 * base::kibibyte) {
    return std::nullopt;
  }
  control.content = std::move(content);
  return control;
}

void ControlFile::set_state(ClusterState new_state) {
  state = new_state;
  put_field(content, 16, static_cast<std::uint32_t>(state));
}

void ControlFile::set_min_recovery_point(Lsn point, Timeline point_timeline) {
  min_recovery_point = point;
  min_recovery_timeline = point_timeline;
  put_field(content, 136, point.value);
  put_field(content, 144, number_of(point_timeline));
}

ControlFile read_control_file(const std::string& data_directory) {
  const auto path = fmt::format("{}/{}", data_directory, control_file_path);
  for (int attempt = 0; attempt < 20; ++attempt) {
    auto content = base::read_small_file(path);
    if (!content) base::throw_file_error("open", path, ENOENT);
    if (auto control = ControlFile::parse(std::move(*content))) return std::move(*control);
    std::this_thread::sleep_for(std::chrono::milliseconds(attempt * 5));
  }
  base::throw_failure(base::quote(path) + " is damaged, or from another kind of machine",
                      "check the file with pg_controldata");
}

int read_major_version(const std::string& data_directory) {
  const auto text = base::read_small_file(data_directory + "/PG_VERSION");
  const auto major =
      text ? base::parse_integer<int>(text->substr(0, text->find_first_of(".\n"))) : std::nullopt;
  if (!major) {
    base::throw_usage(base::quote(data_directory) + " is not a PostgreSQL data directory",
                      "a data directory contains the file PG_VERSION and the directory global");
  }
  return require_version(*major, base::quote(data_directory)).major;
}

}  // namespace barge::postgres
