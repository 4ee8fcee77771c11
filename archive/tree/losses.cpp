#include "archive/tree/losses.h"

#include <fmt/format.h>

#include <algorithm>

#include "archive/tree/batch.h"
#include "base/error.h"

namespace barge::archive {

bool Loss::may_include(const RelativePath& entry) const {
  return is_of_entries() && RelativePath::parse(path) <= entry &&
         (last_path.empty() || entry <= RelativePath::parse(last_path));
}

void declare_fields(Loss& loss, base::Fields& field) {
  field("path", loss.path);
  field("offset", loss.range.offset);
  field("length", loss.range.length);
  field("last_path", loss.last_path);
}

std::string describe(const Loss& loss) {
  const auto path = base::quote(loss.path);
  if (loss.is_of_entries()) {
    if (loss.last_path == loss.path) return path + " is lost";
    if (loss.last_path.empty())
      return path == "'.'" ? "all files are lost" : "any files after " + path + " are lost";
    return fmt::format("files in the range from {} to {} are lost", path,
                       base::quote(loss.last_path));
  }
  constexpr auto block_bytes = 8 * base::kibibyte;
  const auto first = loss.range.offset / block_bytes;
  const auto last = (loss.range.end() - 1) / block_bytes;
  if (first == last) return fmt::format("block {} of {} is lost", first, path);
  return fmt::format("blocks {} to {} of {} are lost", first, last, path);
}

void Losses::add(const RelativePath& path, base::Extent range) {
  const std::lock_guard lock(mutex_);
  if (range.length > 0) of_bytes_.push_back({path.text(), range});
}

void Losses::add_entries(const std::string& first_path, const std::string& last_path) {
  const std::lock_guard lock(mutex_);
  of_entries_.push_back({first_path, {}, last_path});
}

void Losses::add_cause(const std::string& name) {
  const std::lock_guard lock(mutex_);
  causes_.insert(name);
}

bool Losses::add_if_link_to_lost(const Entry& entry) {
  if (entry.type != EntryType::hard_link) return false;
  const auto target = RelativePath::parse(entry.link_target);
  const std::lock_guard lock(mutex_);
  if (std::ranges::none_of(of_entries_, [&](const Loss& loss) { return loss.may_include(target); }))
    return false;
  of_entries_.push_back({entry.path.text(), {}, entry.path.text()});
  return true;
}

std::vector<Loss> Losses::list() const {
  const std::lock_guard lock(mutex_);
  auto sorted = of_bytes_;
  std::ranges::sort(sorted, {},
                    [](const Loss& loss) { return std::tie(loss.path, loss.range.offset); });
  auto joined = of_entries_;
  for (auto& loss : sorted) {
    if (!joined.empty() && !joined.back().is_of_entries() && joined.back().path == loss.path &&
        joined.back().range.end() == loss.range.offset) {
      joined.back().range.length += loss.range.length;
    } else {
      joined.push_back(std::move(loss));
    }
  }
  return joined;
}

std::set<std::string> Losses::causes() const {
  const std::lock_guard lock(mutex_);
  return causes_;
}

base::Bytes lost_bytes_filler() {
  static const auto filler = [] {
    std::string text;
    while (text.size() < batch_bytes) text += "barge could not save this block\n";
    return text;
  }();
  return base::as_bytes(filler);
}

}  // namespace barge::archive
