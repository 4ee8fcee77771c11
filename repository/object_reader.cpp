#include "repository/object_reader.h"

#include <algorithm>

#include "base/damage.h"
#include "base/file.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

constexpr std::uint64_t streamed_step_bytes = 3 * base::mebibyte;

std::string replacement_prefix_of(const ObjectName& original) {
  return replacements_prefix + original.text() + '+';
}

std::vector<ObjectName> list_names(transport::Store& store, const std::string& prefix) {
  std::vector<ObjectName> names;
  store.list(prefix,
             [&](const ObjectName& name, std::uint64_t /*size*/) { names.push_back(name); });
  return names;
}

// Throws the `damaged` error again, as one that the journal can record.
[[noreturn]] void rethrow_for_object(const ObjectName& name, const std::exception_ptr& damage) {
  try {
    std::rethrow_exception(damage);
  } catch (const DamageFound&) {
    throw;
  } catch (const base::Error& error) {
    throw_damaged_object(name, error.what());
  }
}

}  // namespace

ObjectName new_replacement_name(const ObjectName& original) {
  return ObjectName(replacement_prefix_of(original) + base::random_hex());
}

std::string original_of(const std::string& replacement) {
  return replacement.substr(0, replacement.rfind('+'))
      .substr(std::string_view(replacements_prefix).size());
}

std::optional<base::Buffer> ObjectReader::read(const ObjectName& name, const ObjectSource& source,
                                               base::Extent range, Size size) const {
  if (source.uses_parity) return read_with_parity(*store_, source.stored, name, range);
  return size == Size::small ? store_->get(source.stored, range)
                             : store_->get_once(source.stored, range);
}

std::optional<bool> ObjectReader::scan_source(const ObjectName& name, const ObjectSource& source,
                                              Size size, const FrameVisitor& visit) const {
  const auto step = size == Size::small ? transport::largest_get_bytes : streamed_step_bytes;
  auto buffered = read(name, source, {0, step}, size);
  if (!buffered) return std::nullopt;
  auto unread = buffered->bytes();
  std::uint64_t fetched_bytes = unread.size();
  bool is_at_end = unread.size() < step;
  const auto want = [&](std::uint64_t bytes) {
    while (unread.size() < bytes && !is_at_end) {
      const auto more = read(name, source, {fetched_bytes, step}, size);
      if (!more) throw_damaged_object(name, "it is missing");
      base::Buffer joined(unread.size() + more->size());
      joined.append(unread);
      joined.append(more->bytes());
      buffered = std::move(joined);
      unread = buffered->bytes();
      fetched_bytes += more->size();
      is_at_end = more->size() < step;
    }
  };
  ParityEncoder parity;
  for (std::uint64_t offset = 0;;) {
    want(frame_header_bytes);
    want(std::min(CheckedFrame::claimed_size(unread), 2 * largest_frame_content_bytes));
    const CheckedFrame frame(name, offset, unread);
    visit(frame);
    parity.add(frame.bytes());
    offset += frame.bytes().size();
    unread = unread.subspan(frame.bytes().size());
    if (!frame.is_last()) continue;
    if (source.uses_parity) return false;
    const auto trailer =
        frame.is_followed_by_parity() ? std::move(parity).finish(name) : base::Buffer();
    want(trailer.size() + 1);
    return base::as_text(unread) == base::as_text(trailer.bytes());
  }
}

// An intact replacement comes before any parity, since it means that the damage has been repaired.
std::vector<ObjectSource> ObjectReader::list_other_sources(const ObjectName& name) const {
  const auto replacements = list_replacements(name);
  std::vector<ObjectSource> sources;
  sources.reserve(2 * replacements.size() + 1);
  for (const auto& replacement : replacements) sources.push_back({replacement});
  sources.push_back({name, true});
  for (const auto& replacement : replacements) sources.push_back({replacement, true});
  return sources;
}

std::optional<ObjectSource> ObjectReader::scan(const ObjectName& name, Size size,
                                               const FrameVisitor& visit) const {
  std::exception_ptr damage;
  try {
    const auto is_intact = scan_source(name, {name}, size, visit);
    if (is_intact != false) {
      if (is_intact) forget_healed(name);
      return is_intact ? std::optional(ObjectSource{name}) : std::nullopt;
    }
  } catch (const base::Error& error) {
    if (error.kind() != base::ErrorKind::damaged) throw;
    damage = std::current_exception();
  }
  const auto sources = list_other_sources(name);
  for (const auto& source : sources) {
    std::optional<bool> is_intact;
    base::damage_in([&] { is_intact = scan_source(name, source, size, visit); });
    if (!is_intact || !(*is_intact || source.uses_parity)) continue;
    source.uses_parity ? note_healed(name) : forget_healed(name);
    return source;
  }
  const auto gives_up = [&](const ObjectSource& source) {
    std::optional<base::Buffer> start;
    if (source.stored.text() != name.text())
      base::damage_in([&] { start = store_->get(source.stored, {0, 1}); });
    return start && start->empty();
  };
  if (!damage || std::ranges::any_of(sources, gives_up)) return std::nullopt;
  rethrow_for_object(name, damage);
}

bool ObjectReader::is_readable(const ObjectName& name) const {
  bool is_there = false;
  base::damage_in(
      [&] { is_there = scan(name, Size::large, [](const CheckedFrame&) {}).has_value(); });
  return is_there;
}

std::optional<base::Buffer> ObjectReader::read_unencrypted(const ObjectName& name) const {
  base::Buffer content;
  const auto take = [&](const CheckedFrame& frame) {
    if (frame.offset() > 0) return;
    content = frame.secrecy() == Secrecy::none ? frame.content(nullptr) : base::Buffer();
  };
  return scan(name, Size::small, take) ? std::optional(std::move(content)) : std::nullopt;
}

void ObjectReader::recover_frame(const ObjectName& name, base::Extent frame,
                                 const FrameVisitor& visit) const {
  const auto damage = std::current_exception();
  for (const auto& source : list_other_sources(name)) {
    const auto problem = base::damage_in([&] {
      const auto stored = read(name, source, frame, Size::small).value_or(base::Buffer());
      visit(CheckedFrame(name, frame.offset, stored.bytes()));
    });
    if (problem) continue;
    if (source.uses_parity) note_healed(name);
    return;
  }
  rethrow_for_object(name, damage);
}

std::vector<ObjectName> ObjectReader::list_replacements(const ObjectName& name) const {
  return list_names(*store_, replacement_prefix_of(name));
}

std::vector<ObjectName> ObjectReader::list_revisions(const ObjectName& snapshot) const {
  const std::lock_guard lock(mutex_);
  if (!revisions_)
    revisions_ = list_names(*store_, replacements_prefix + std::string("snapshots/"));
  std::vector<ObjectName> names;
  std::ranges::copy_if(*revisions_, std::back_inserter(names), [&](const ObjectName& name) {
    return original_of(name.text()) == snapshot.text();
  });
  return names;
}

void ObjectReader::forget_revisions() const {
  const std::lock_guard lock(mutex_);
  revisions_.reset();
}

std::set<std::string> ObjectReader::healed() const {
  const std::lock_guard lock(mutex_);
  return healed_;
}

void ObjectReader::note_healed(const ObjectName& name) const {
  const std::lock_guard lock(mutex_);
  healed_.insert(name.text());
}

void ObjectReader::forget_healed(const ObjectName& name) const {
  const std::lock_guard lock(mutex_);
  healed_.erase(name.text());
}

}  // namespace barge::repository
