#include "walstream/segments/spool_reader.h"

#include <algorithm>
#include <set>

#include "base/zeros.h"
#include "postgres/wal/newer_wal.h"

namespace barge::walstream {
namespace {

using transport::ObjectName;

constexpr std::string_view closed_suffix = ".partial";

// Whether a file that lacks its segment header once had that header. A file that has not received
// WAL yet starts with zeros, or with the pages of an earlier segment.
bool has_lost_header(const SpoolReader& reader, const SpoolFile& file, bool is_version_known) {
  const auto front = reader.read_raw(file, postgres::version_probe_bytes);
  if (!front) return false;
  const auto bytes = front->bytes();
  if (!is_version_known) postgres::refuse_newer_wal(bytes, file.name(reader.segment_size()));
  const auto header = bytes.first(std::min(bytes.size(), postgres::segment_header_bytes));
  bool was_written = !postgres::read_segment_header(header) && !base::is_zeros(header);
  for (auto offset = base::kibibyte; offset < bytes.size() && !was_written; offset *= 2)
    was_written =
        postgres::read_page_header(bytes.subspan(offset), file.id.start + offset).has_value();
  // Read the header again, since a receiver may have started to write the file just now.
  const auto again = was_written ? reader.read_raw(file, header.size()) : std::nullopt;
  return again && !postgres::read_page_header(again->bytes(), file.id.start);
}

}  // namespace

struct SpoolReader::Listed {
  SpoolFile file;
  std::uint64_t file_bytes = 0;
  // A file has no header until WAL is written to it.
  std::optional<postgres::SegmentHeader> header;
  bool is_stored = false;
  bool has_lost_header = false;
};

std::string SpoolFile::name(SegmentSize size) const {
  return size.name_of(id) + std::string(is_closed ? closed_suffix : "");
}

std::map<Timeline, std::vector<SpoolReader::Listed>> SpoolReader::list() const {
  std::vector<Listed> files;
  std::set<SegmentId> stored;
  store_->list(prefix_, [&](const ObjectName& object, std::uint64_t bytes) {
    const auto name = object.text().substr(prefix_.size());
    const auto id = size_.parse_name(name.substr(0, 24));
    if (!id) return;
    if (name.ends_with(stored_suffix)) stored.insert(*id);
    const SpoolFile file{*id, name.ends_with(closed_suffix)};
    if (file.name(size_) == name) files.push_back({file, std::min(bytes, size_.bytes())});
  });
  // A timeline that was abandoned and then resumed has a closed and an open file for one segment.
  // The closed file is older.
  std::ranges::sort(files, {}, [](const Listed& listed) {
    return std::pair(listed.file.id, !listed.file.is_closed);
  });
  std::map<Timeline, std::vector<Listed>> timelines;
  // For each timeline, the start of the last segment that has a header.
  std::map<Timeline, Lsn> last_starts;
  for (auto& listed : files) {
    const auto front = read_raw(listed.file, postgres::segment_header_bytes);
    if (!front) continue;
    listed.header = postgres::read_segment_header(front->bytes());
    if (listed.header && listed.header->start != listed.file.id.start) listed.header.reset();
    listed.is_stored = !listed.file.is_closed && stored.contains(listed.file.id);
    if (listed.header) last_starts[listed.file.id.timeline] = listed.file.id.start;
    timelines[listed.file.id.timeline].push_back(listed);
  }
  for (auto& [timeline, of_timeline] : timelines) {
    for (auto& listed : of_timeline) {
      if (listed.header) continue;
      listed.has_lost_header = has_lost_header(*this, listed.file, !last_starts.empty());
      const bool was_flushed =
          listed.has_lost_header && last_starts.contains(timeline) &&
          size_.end_of(listed.file.id) + largest_unflushed_bytes + 2 * size_.bytes() <=
              last_starts.at(timeline);
      // The name or position of these files proves that they hold WAL, despite the missing header.
      if (listed.is_stored || listed.file.is_closed || was_flushed) listed.header.emplace();
    }
  }
  return timelines;
}

SpoolSurvey SpoolReader::survey() const {
  SpoolSurvey survey;
  for (const auto& [timeline, files] : list()) survey_timeline(files, survey);
  return survey;
}

// The files form runs of consecutive segments. A crash can only have cut the last run short, since
// the earlier runs were flushed and closed before the last run began.
void SpoolReader::survey_timeline(const std::vector<Listed>& files, SpoolSurvey& survey) const {
  std::size_t run = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (files[i].file.is_closed) {
      run = i + 1;
    } else if (i > 0 && files[i].header && files[i].file.id != size_.after(files[i - 1].file.id)) {
      run = i;
    }
  }
  for (const auto& listed : std::span(files).first(run)) {
    if (listed.header) {
      survey.segments.push_back({listed.file, listed.file_bytes, listed.is_stored});
    } else {
      survey.unused.push_back(listed.file.id);
      if (listed.has_lost_header) survey.strays.push_back(listed.file.id);
    }
  }
  const auto last_run = std::span(files).subspan(run);
  for (const auto& listed : last_run.subspan(survey_run(last_run, survey))) {
    const auto id = listed.file.id;
    survey.unused.push_back(id);
    const auto bytes = listed.header ? read_raw(listed.file, size_.bytes()) : std::nullopt;
    if (listed.has_lost_header || (bytes && summarise(id.start, bytes->bytes()).significant_end))
      survey.strays.push_back(id);
  }
}

// Returns how many of the files hold valid WAL.
std::size_t SpoolReader::survey_run(std::span<const Listed> run, SpoolSurvey& survey) const {
  run = {run.begin(), std::ranges::find_if(run, [](const Listed& item) { return !item.header; })};
  if (run.empty()) return 0;
  const auto timeline = run[0].file.id.timeline;

  // Only the end of a long backlog needs to be read, since everything before it was flushed.
  auto first = run.size() - std::min(run.size(), largest_unflushed_bytes / size_.bytes() + 3);
  while (first > 0 && run[first].header->continued_bytes > size_.bytes() / 2) --first;
  postgres::WalScanner scanner;
  Lsn stored_end;
  for (const auto& listed : run.subspan(first)) {
    const auto bytes = read_raw(listed.file, size_.bytes());
    if (!bytes) continue;
    const auto summary = summarise(scanner, listed.file.id.start, bytes->bytes());
    if (!summary.is_complete && listed.is_stored) stored_end = size_.end_of(listed.file.id);
    if (!summary.is_complete && !listed.is_stored) break;
  }
  const auto end = std::max(scanner.valid_end(), stored_end);
  survey.plausible_ends[timeline] = scanner.plausible_end();

  std::size_t count = 0;
  for (; count < run.size() && run[count].file.id.start < end; ++count) {
    const auto& file = run[count].file;
    survey.segments.push_back(
        {file, std::min(end - file.id.start, size_.bytes()), run[count].is_stored});
  }
  return count;
}

std::optional<base::Buffer> SpoolReader::read_raw(const SpoolFile& file,
                                                  std::uint64_t bytes) const {
  constexpr auto step = transport::largest_get_bytes;
  const ObjectName name(prefix_ + file.name(size_));
  auto content = store_->get(name, {0, std::min(bytes, step)});
  for (auto offset = step; content && content->size() == offset && offset < bytes; offset += step) {
    const auto more = store_->get(name, {offset, std::min(bytes - offset, step)});
    if (!more) return std::nullopt;
    content->append(more->bytes());
  }
  // A file that was recycled meanwhile may have had other WAL written to it.
  if (content && bytes > postgres::segment_header_bytes && !store_->get(name, {0, 0}))
    return std::nullopt;
  return content;
}

std::optional<base::Buffer> SpoolReader::read(const SpooledSegment& segment) const {
  auto bytes = read_raw(segment.file, segment.valid_bytes);
  if (!bytes) bytes = read_raw({segment.file.id, true}, segment.valid_bytes);
  if (!bytes) return std::nullopt;
  postgres::WalScanner scanner;
  scanner.scan(segment.file.id.start, bytes->bytes());
  if (scanner.switch_end()) bytes->extend(size_.bytes() - bytes->size());
  clear_after_switch(scanner, segment.file.id.start, bytes->mutable_bytes());
  return bytes;
}

Histories SpoolReader::histories() const {
  Histories found;
  std::vector<ObjectName> names;
  store_->list(prefix_, [&](const ObjectName& name, std::uint64_t) { names.push_back(name); });
  for (const auto& name : names) {
    const auto timeline = postgres::parse_history_name(name.text().substr(prefix_.size()));
    const auto text = timeline ? store_->get(name, {0, largest_small_file_bytes}) : std::nullopt;
    if (text) found[*timeline] = base::as_text(text->bytes());
  }
  return found;
}

}  // namespace barge::walstream
