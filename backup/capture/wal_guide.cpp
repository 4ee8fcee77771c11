#include "backup/capture/wal_guide.h"

#include <sys/stat.h>

#include <algorithm>

#include "backup/capture/page_checker.h"
#include "backup/capture/source_wal.h"
#include "backup/capture/wal_changes.h"
#include "base/damage.h"
#include "base/zeros.h"
#include "postgres/files/hints.h"
#include "postgres/files/page_checksum.h"

namespace barge::backup {
namespace {

constexpr auto guided_page_bytes = repository::snapshot_block_bytes;

// Returns nothing unless the entry is a file of a main fork.
std::optional<std::uint64_t> first_block_of(const archive::Entry& entry,
                                            const postgres::ControlFile& control) {
  const auto file = postgres::relation_file_at(entry.path.text());
  if (!file || file->fork != postgres::Fork::main) return std::nullopt;
  return std::uint64_t{file->segment} * control.pages_per_file;
}

}  // namespace

WalGuide::WalGuide(Source& source, const CaptureOptions& options,
                   repository::ReusableObjects& reusable, const walstream::Generation& generation,
                   const engine::Context& context)
    : source_(source), reusable_(reusable) {
  auto& record = source.record;
  auto& reason = record.read_all_reason;
  if (options.reads_all) reason = "--read-all was given";
  if (reason.empty() && source.stream) reason = "the server sends all files";
  if (reason.empty() && reusable.parent() == nullptr)
    reason = "there is no previous backup whose pages can be reused";
  if (!reason.empty()) return;
  previous_ = base::from_record<ClusterRecord>(reusable.parent_record().details);
  if (previous_.damaged_files.size() >= most_damaged_files) {
    reason = "many files had pages that failed their checksums";
    return;
  }
  if (options.trusts_timestamps) trusted_ = trust_timestamps(reusable, source.lineage());
  const auto elapsed = base::now() - reusable.parent_record().started;
  auto obstacle = find_obstacle(generation, elapsed);
  if (!obstacle)
    obstacle = collect_changes(describe_writer(source), {reusable.repository(), generation},
                               previous_, record.start, changes_, context);
  if (!obstacle && changes_.has_minimal_wal())
    obstacle = "the server has run with wal_level = minimal";
  reason = obstacle.value_or("");
  record.is_guided = !obstacle;
  if (obstacle) return;
  share_ = {previous_.compared_until, elapsed};
  record.compared_until = share_.end();
}

std::optional<std::string> WalGuide::find_obstacle(const walstream::Generation& generation,
                                                   std::chrono::duration<double> elapsed) const {
  const auto& record = source_.record;
  const auto& control = source_.control;
  if (!source_.session) return "the server is stopped";
  if (previous_.is_streamed) return "the previous backup was streamed";
  if (previous_.host != record.host || previous_.data_directory != record.data_directory ||
      previous_.generation != generation.id)
    return "the previous backup is of another server";
  // Its files may have been changed while it was down.
  if (previous_.server_started != record.server_started)
    return "the server has restarted since the previous backup";
  if (previous_.has_checked_pages != control.has_page_checksums)
    return "data checksums have been switched on or off";
  if (control.page_bytes != guided_page_bytes) return "the server's pages do not have 8 KiB";
  if (elapsed.count() < 0) return "the previous backup is dated in the future";
  if (ComparisonShare::is_everything(elapsed)) return "every page is due to be compared";
  const auto history = source_.wal->current_history();
  const auto* const span = history.find(previous_.stop_timeline);
  if (span == nullptr || span->end < previous_.stop ||
      history.up_to(previous_.stop_timeline) != previous_.line())
    return "the server has left the timeline of the previous backup";
  if (previous_.stop > record.start)
    return "the standby has had no restartpoint since the previous backup ended";
  return std::nullopt;
}

archive::ChangeFinder WalGuide::change_finder(const std::string& section) {
  if (!source_.record.is_guided && !trusted_) return {};
  return repository::find_changes(
      reusable_, section,
      [this](const archive::Entry& now, const archive::Entry& before) -> archive::ChangedRanges {
        // A page that failed its checksum must be checked again, or this backup would appear valid.
        if (std::ranges::count(previous_.damaged_files, now.path.text()) > 0) return std::nullopt;
        auto ranges = source_.record.is_guided ? find_changes(now, before) : std::nullopt;
        return ranges || !trusted_ ? std::move(ranges) : trusted_(now, before);
      });
}

archive::ChangedRanges WalGuide::find_changes(const archive::Entry& now,
                                              const archive::Entry& before) const {
  const auto first = first_block_of(now, source_.control);
  if (!first || now.size % guided_page_bytes != 0 || before.size % guided_page_bytes != 0 ||
      !now.stamp || !before.stamp || now.stamp->inode != before.stamp->inode)
    return std::nullopt;
  const auto& path = now.path.text();
  const auto named = changes_.find(postgres::RelationLocator::of_file(path),
                                   {*first, *first + now.size / guided_page_bytes});
  if (named.empty() && !repository::has_same_stamp(now, before)) return std::nullopt;
  std::vector<base::Extent> ranges;
  ranges.reserve(named.size());
  for (const auto& blocks : named)
    ranges.push_back({(blocks.first - *first) * guided_page_bytes,
                      (blocks.end - blocks.first) * guided_page_bytes});
  for (std::uint64_t offset = 0; offset < now.size; offset += ComparisonShare::chunk_bytes)
    if (share_.includes(path, offset)) ranges.push_back({offset, ComparisonShare::chunk_bytes});
  return ranges;
}

void WalGuide::judge_difference(const std::string& section, const archive::Entry& entry,
                                std::uint64_t offset, base::Bytes page) {
  const auto first = first_block_of(entry, source_.control);
  if (!source_.record.is_guided || !first || page.size() != guided_page_bytes) return;
  const auto block = *first + offset / guided_page_bytes;
  const auto& path = entry.path.text();
  if (!changes_.find(postgres::RelationLocator::of_file(path), {block, block + 1}).empty() ||
      is_newer_than(page, source_.record.start))
    return;
  std::call_once(has_view_,
                 [this] { view_.emplace(reusable_.repository(), reusable_.parent_record().id); });
  const SuspectPage suspect{path, static_cast<std::uint32_t>(block)};
  if (!looks_unchanged(section, entry, offset, page, suspect.block) && !suspects_.add(suspect))
    std::call_once(has_overflowed_, [&] { overflow_ = suspect; });
}

bool WalGuide::looks_unchanged(const std::string& section, const archive::Entry& entry,
                               std::uint64_t offset, base::Bytes page, std::uint32_t block) const {
  if (source_.control.has_page_checksums && !postgres::is_page_intact(page, block)) return false;
  std::optional<base::Buffer> before;
  std::shared_ptr<const archive::Entry> stored;
  base::damage_in([&] {
    stored = view_.value().stat(section, entry.path);
    if (reusable_.repository().can_read_content())
      before = view_->read(section, entry.path, {offset, page.size()});
  });
  if (before && before->size() == page.size())
    return postgres::differs_only_in_hints(before->bytes(), page);
  // Without the former page, only what no hint does can be seen. A hint leaves the page's LSN
  // alone, and moves the file's times.
  struct stat status{};
  const bool is_untouched =
      stored && stored->stamp &&
      ::stat((source_.record.data_directory + '/' + entry.path.text()).c_str(), &status) == 0 &&
      stored->stamp->ctime ==
          archive::Timestamp{status.st_ctim.tv_sec,
                             static_cast<std::uint32_t>(status.st_ctim.tv_nsec)};
  return !is_untouched && postgres::page_lsn(page) < previous_.start && !base::is_zeros(page);
}

std::optional<SuspectPage> WalGuide::find_unexplained() {
  if (!source_.record.is_guided || overflow_) return overflow_;
  const auto pages = suspects_.confirm(source_.wal->wal(), source_.record);
  return pages.empty() ? std::nullopt : std::optional(pages.front());
}

}  // namespace barge::backup
