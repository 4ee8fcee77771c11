#pragma once

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <random>

#include "archive/tree/batch.h"
#include "base/file.h"
#include "tests/support/files.h"

namespace barge::testing {

// Makes a tree of every kind of entry, the same for the same seed.
class RandomTree {
 public:
  enum class Names : bool { any, few };

  RandomTree(const fs::path& root, unsigned seed, Names names = Names::any)
      : names_(names), random_(seed), directories_{root} {
    fs::create_directory(root);
    for (auto count = below(400); count > 0; --count) add(any(directories_) / name());
    for (auto path = all_.rbegin(); path != all_.rend(); ++path) {
      if (!fs::is_symlink(*path)) fs::permissions(*path, fs::perms(0500 | below(010000)));
      const timespec mtime{static_cast<time_t>(below(8'000'000'000)) - 1'000'000'000,
                           below(3) == 0 ? 0 : static_cast<long>(below(1'000'000'000))};
      ::utimensat(AT_FDCWD, path->c_str(), std::array{mtime, mtime}.data(), AT_SYMLINK_NOFOLLOW);
    }
  }

 private:
  std::size_t below(std::size_t limit) { return random_() % limit; }
  const fs::path& any(const std::vector<fs::path>& paths) { return paths[below(paths.size())]; }
  std::string bytes(std::size_t count) { return noise(count, static_cast<unsigned>(random_())); }

  std::string name() {
    if (names_ == Names::few) return std::to_string(below(12));
    auto text = bytes(1 + below(below(8) == 0 ? 200 : 6));
    for (auto& letter : text) letter = letter == '/' || letter == '\0' ? '.' : letter;
    return text;
  }

  void add(const fs::path& path) {
    if (path.native().size() > 3000 || fs::exists(fs::symlink_status(path))) return;
    const auto kind = below(100);
    if (kind < 10) {
      fs::create_directory(directories_.emplace_back(path));
    } else if (kind < 15) {
      fs::create_symlink(name(), path);
    } else if (kind < 17) {
      ::mkfifo(path.c_str(), 0600);
    } else if (kind < 24 && !files_.empty()) {
      fs::create_hard_link(any(files_), path);
    } else if (kind < 26) {
      add_sparse_file(files_.emplace_back(path));
    } else {
      write_file(files_.emplace_back(path),
                 bytes(below(kind < 27 ? 3 * archive::batch_bytes : 20'000)));
      const auto value = bytes(below(100));
      if (kind > 90) ::setxattr(path.c_str(), "user.a=b%", value.data(), value.size(), 0);
    }
    all_.push_back(path);
  }

  void add_sparse_file(const fs::path& path) {
    write_file(path, "");
    const auto file = base::open_file(path, O_WRONLY);
    for (auto islands = below(5); islands > 0; --islands) {
      base::write_at(file.get(), base::as_bytes(bytes(below(30'000))),
                     below(2 * archive::batch_bytes), "");
    }
    if (below(2) == 0) fs::resize_file(path, below(3 * archive::batch_bytes));
  }

  Names names_;
  std::mt19937_64 random_;
  std::vector<fs::path> directories_;
  std::vector<fs::path> files_;
  std::vector<fs::path> all_;
};

}  // namespace barge::testing
