#include "mount/backup_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>

#include "postgres/files/data_directory.h"

namespace barge::mount {

std::string_view parent_of(std::string_view path) {
  const auto slash = path.rfind('/');
  return slash == path.npos ? "." : path.substr(0, slash);
}

std::string join(std::string_view directory, std::string_view name) {
  return directory == "." ? std::string(name) : fmt::format("{}/{}", directory, name);
}

BackupFiles::BackupFiles(std::string section, std::string top)
    : section_(std::move(section)), prefix_(top.empty() ? "" : std::move(top) + '/') {}

archive::RelativePath BackupFiles::path_in_backup(const std::string& path) const {
  return archive::RelativePath::parse(prefix_ + path);
}

std::string_view BackupFiles::path_in_mount(std::string_view path_in_backup) const {
  return path_in_backup.starts_with(prefix_) ? path_in_backup.substr(prefix_.size()) : "";
}

bool BackupFiles::may_be_configuration(const archive::Entry& entry) {
  constexpr unsigned most_in_a_directory = 1000;
  const auto& path = entry.path.text();
  const auto top = path.substr(0, path.find('/'));
  if (top == path) return entry.size <= 64 * base::mebibyte;
  return !postgres::holds_cluster_data(top) && top != "pg_commit_ts" && top != "log" &&
         entry.size <= base::mebibyte && ++small_file_counts_[top] <= most_in_a_directory;
}

bool BackupFiles::add(const archive::Entry& entry) {
  const auto path = path_in_mount(entry.path.text());
  const auto mode = entry.metadata.mode;
  if (path.empty() || path == ".") {
    owner_ = entry.metadata.uid;
    return false;
  }
  if (entry.type == archive::EntryType::directory &&
      ((mode & 0700) != 0700 || (prefix_.empty() && entry.metadata.uid != owner_)))
    closed_directories_.emplace(path);
  const auto parent = parent_of(path);
  const std::string_view name = entry.path.name();
  if (entry.type != archive::EntryType::file || (mode & 0600) != 0600 || name.size() > NAME_MAX ||
      closed_directories_.contains(parent) || may_be_configuration(entry))
    return false;

  auto found = directories_.find(parent);
  if (found == directories_.end()) found = directories_.emplace(parent, Directory()).first;
  auto& [names, files] = found->second;
  files.push_back({entry.size, static_cast<std::uint32_t>(names.size()),
                   static_cast<std::uint16_t>(mode & 0777),
                   static_cast<std::uint8_t>(name.size())});
  names += name;
  return true;
}

void BackupFiles::sort() {
  for (auto& each : directories_) {
    auto& directory = each.second;
    const auto name_of = [&](const File& file) { return directory.name_of(file); };
    if (!std::ranges::is_sorted(directory.files, {}, name_of))
      std::ranges::sort(directory.files, {}, name_of);
  }
}

BackupFiles::File* BackupFiles::find(std::string_view path) {
  const auto found = directories_.find(parent_of(path));
  if (found == directories_.end()) return nullptr;
  auto& directory = found->second;
  const auto name = path.substr(path.rfind('/') + 1);
  const auto file = std::ranges::lower_bound(
      directory.files, name, {}, [&](const File& each) { return directory.name_of(each); });
  return file != directory.files.end() && directory.name_of(*file) == name ? &*file : nullptr;
}

void BackupFiles::for_each_in(std::string_view directory, const Visitor& visit) {
  const auto found = directories_.find(directory);
  if (found == directories_.end()) return;
  for (auto& file : found->second.files) visit(found->second.name_of(file), file);
}

std::vector<std::string> BackupFiles::directories() const {
  std::vector<std::string> paths;
  paths.reserve(directories_.size());
  for (const auto& [path, directory] : directories_) paths.push_back(path);
  return paths;
}

}  // namespace barge::mount
