#include "archive/tree/walker.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "archive/tree/directory_names.h"
#include "base/error.h"
#include "base/text.h"

namespace barge::archive {
namespace {

// Prefetching costs processor time, so it begins only once this many directories have been slow.
constexpr unsigned slow_directories_before_prefetching = 4;
constexpr std::chrono::microseconds slow_directory_time(150);
constexpr std::size_t upcoming_names = 256;

void read_names(int directory, const RelativePath& path, ReadPolicy* policy,
                base::ExternalSort& names) {
  std::string record;
  for_each_name(directory, path, [&](std::string_view name, unsigned char type) {
    if (policy != nullptr) policy->list(path, name);
    ((record = name) += '\0') += static_cast<char>(type);
    names.add(record);
    return true;
  });
}

std::string_view name_in(std::string_view record) { return record.substr(0, record.size() - 2); }

unsigned char type_in_listing(const struct stat& status) {
  return static_cast<unsigned char>(IFTODT(status.st_mode));
}

std::string join(const std::string& directory, std::string_view name) {
  auto path = directory;
  if (!path.ends_with('/')) path += '/';
  return path += name;
}

}  // namespace

void warn_vanished(const ReadOptions& options, base::Events& events, const RelativePath& path) {
  if (options.expects_changes) return;
  events.warn(fmt::format("{} vanished before it was read", base::quote(path.text())), "");
}

Walker::Walker(const ReadOptions& options, base::Events& events)
    : options_(options),
      events_(events),
      start_(std::make_shared<base::Descriptor>(
          base::open_file(options.directory, O_PATH | O_DIRECTORY))) {
  plan_roots();
}

void Walker::plan_roots() {
  const auto identify = [this](const std::string& typed_path) {
    const auto target = base::identity_at(start_->get(), typed_path + "/.");
    return target ? target : base::identity_at(start_->get(), typed_path, AT_SYMLINK_NOFOLLOW);
  };
  if (options_.paths.size() == 1 &&
      std::ranges::count(options_.skipped_files, identify(options_.paths[0])) > 0) {
    base::throw_usage(base::quote(options_.paths[0]) +
                      " is both input and output, and would be replaced by the archive");
  }
  std::vector<Root> given;
  for (auto typed_path : options_.paths) {
    auto path = RelativePath::from_argument(typed_path);
    while (typed_path.size() > 1 && typed_path.back() == '/') typed_path.pop_back();
    if (!identify(typed_path)) base::throw_file_error("read", typed_path);
    RelativePath ancestor;
    for (const auto name : base::split(path.text(), '/')) {
      given_.insert(ancestor = ancestor.child(name));
    }
    given.push_back({std::move(typed_path), std::move(path)});
  }
  std::ranges::stable_sort(given, {}, &Root::path);

  for (auto& root : given) {
    if (roots_.empty() || !roots_.back().path.contains(root.path)) {
      roots_.push_back(std::move(root));
      continue;
    }
    // The walk of the outer path will reach this path. The exception is a path that only seems to
    // lie inside the outer path, because "/" or ".." was dropped.
    const auto& outer = roots_.back();
    const auto rest = root.path.text().substr(outer.path.is_top() ? 0 : outer.path.text().size());
    const auto reached = rest.empty() ? outer.typed_path : join(outer.typed_path, rest);
    if (identify(reached) != identify(root.typed_path)) {
      base::throw_usage(
          fmt::format("{} and {} are different places, but would overlap in the archive",
                      base::quote(outer.typed_path), base::quote(root.typed_path)),
          "name both from a directory above them, with -C");
    }
  }
}

std::optional<Found> Walker::next() {
  while (!levels_.empty() || !roots_.empty()) {
    std::optional<Found> found;
    if (levels_.empty()) {
      const auto root = std::move(roots_.front());
      roots_.pop_front();
      found = visit({start_, root.typed_path, root.path, DT_UNKNOWN}, root.typed_path);
    } else if (const auto record = next_record()) {
      const auto& level = levels_.back();
      const auto name = name_in(*record);
      const auto type = static_cast<unsigned char>(record->back());
      found = visit({level.directory, std::string(name), level.path.child(name), type},
                    join(level.typed_path, name));
    } else {
      levels_.pop_back();
    }
    if (found) return found;
  }
  return std::nullopt;
}

std::optional<std::string_view> Walker::next_record() {
  auto& level = levels_.back();
  if (!prefetcher_) return level.names.next();
  while (level.upcoming.size() < upcoming_names) {
    const auto record = level.names.next();
    if (!record) break;
    level.upcoming.emplace_back(*record);
    if (record->back() != DT_DIR) continue;
    const auto name = name_in(*record);
    prefetcher_->expect(level.path.child(name),
                        {join(level.typed_path, name), level.identity.device});
  }
  if (level.upcoming.empty()) return std::nullopt;
  record_ = std::move(level.upcoming.front());
  level.upcoming.pop_front();
  return record_;
}

std::optional<Found> Walker::visit(Found found, const std::string& typed_path) {
  if (options_.exclusions.match(typed_path, found.path)) return std::nullopt;
  if (found.type == DT_UNKNOWN) {
    struct stat status{};
    if (::fstatat(found.directory->get(), found.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) != 0) {
      if (errno != ENOENT) base::throw_file_error("examine", found.path.text());
      warn_vanished(options_, events_, found.path);
      return std::nullopt;
    }
    found.type = type_in_listing(status);
  }
  if (found.type == DT_LNK) resolve_symlink(found, typed_path);
  if (options_.policy != nullptr && !options_.policy->admits(found)) return std::nullopt;
  if (found.type == DT_DIR && !enter(found, typed_path)) return std::nullopt;
  return found;
}

void Walker::resolve_symlink(Found& found, const std::string& typed_path) const {
  const int directory = found.directory->get();
  if (options_.dereference || given_.contains(found.path)) {
    struct stat target{};
    if (::fstatat(directory, found.name.c_str(), &target, 0) == 0) {
      const bool loops = std::ranges::any_of(levels_, [&](const Level& level) {
        return level.identity == base::FileIdentity::of(target);
      });
      if (!loops && (options_.dereference || S_ISDIR(target.st_mode))) {
        found.type = type_in_listing(target);
        found.follow = true;
        return;
      }
    } else if (errno != ENOENT && errno != ELOOP && errno != ENOTDIR && errno != ENAMETOOLONG) {
      base::throw_file_error("follow the link", found.path.text());
    }
  }
  if (options_.policy != nullptr) options_.policy->keep_symlink(directory, found.name, typed_path);
}

bool Walker::enter(Found& found, const std::string& typed_path) {
  if (prefetcher_) prefetcher_->reach(found.path);
  const auto started = std::chrono::steady_clock::now();
  auto directory = base::try_open_at(found.directory->get(), found.name.c_str(),
                                     O_RDONLY | O_DIRECTORY | (found.follow ? 0 : O_NOFOLLOW));
  if (!directory) {
    if (errno != ENOENT && errno != ENOTDIR) base::throw_file_error("open", found.path.text());
    warn_vanished(options_, events_, found.path);
    return false;
  }
  const auto identity = base::FileIdentity::of(base::status_of(directory.get(), typed_path));
  if (std::ranges::count(options_.skipped_files, identity) > 0) {
    events_.note(base::quote(found.path.text()) + " is the repository itself, and is left out");
    return false;
  }
  if (options_.policy != nullptr) options_.policy->enter_directory(directory.get(), typed_path);
  found.directory = std::make_shared<base::Descriptor>(std::move(directory));

  auto& level = levels_.emplace_back();
  level.directory = found.directory;
  level.identity = identity;
  level.path = found.path;
  level.typed_path = typed_path;
  read_names(level.directory->get(), level.path, options_.policy, level.names);
  if (!prefetcher_ && std::chrono::steady_clock::now() - started > slow_directory_time &&
      ++slow_directories_ == slow_directories_before_prefetching)
    prefetcher_.emplace(start_->get(), options_.exclusions);
  return true;
}

}  // namespace barge::archive
