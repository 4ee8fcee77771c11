#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "archive/tree/entry.h"

namespace barge::mount {

// The files of one section of a backup that are fetched on demand. Each takes 16 bytes and its
// name. All other entries are restored before the section is mounted: the directories, and the
// small files that may be configuration.
class BackupFiles {
 public:
  struct File {
    std::uint64_t size = 0;
    std::uint32_t name_offset = 0;
    std::uint16_t mode = 0;
    std::uint8_t name_bytes = 0;
    bool placed = false;

    // Once a file is placed, the real directory says whether it exists and how long it is.
    bool is_placed() { return std::atomic_ref<bool>{placed}.load(); }
    void set_placed() { std::atomic_ref<bool>{placed}.store(true); }
  };
  using Visitor = std::function<void(std::string_view name, File& file)>;

  // `top` is the path in the backup of the directory that is mounted, or empty for the data
  // directory. All other functions take paths relative to that directory, which itself is ".".
  explicit BackupFiles(std::string section, std::string top = {});

  const std::string& section() const { return section_; }
  archive::RelativePath path_in_backup(const std::string& path) const;
  // Returns an empty path for an entry outside the mounted directory.
  std::string_view path_in_mount(std::string_view path_in_backup) const;

  // Call this for each entry in order. Returns whether the entry is fetched on demand.
  bool add(const archive::Entry& entry);
  // Call this after the last entry. The functions below are thread-safe afterwards.
  void sort();

  // Returns null if there is no such file.
  File* find(std::string_view path);
  void for_each_in(std::string_view directory, const Visitor& visit);
  std::vector<std::string> directories() const;

 private:
  struct Directory {
    std::string names;
    std::vector<File> files;

    std::string_view name_of(const File& file) const {
      return std::string_view(names).substr(file.name_offset, file.name_bytes);
    }
  };

  bool may_be_configuration(const archive::Entry& entry);

  std::string section_;
  std::string prefix_;
  std::map<std::string, Directory, std::less<>> directories_;
  std::uint32_t owner_ = 0;
  // The cluster's owner could not create files in these directories.
  std::set<std::string, std::less<>> closed_directories_;
  std::map<std::string, unsigned> small_file_counts_;
};

// The parent of a name at the top is ".".
std::string_view parent_of(std::string_view path);
std::string join(std::string_view directory, std::string_view name);

}  // namespace barge::mount
