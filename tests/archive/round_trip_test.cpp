#include <fcntl.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include <array>
#include <random>

#include "base/file.h"
#include "tests/support/archives.h"
#include "tests/support/files.h"

namespace barge::archive {
namespace {

using namespace testing;

class RandomTree {
 public:
  RandomTree(const fs::path& root, unsigned seed) : random_(seed), directories_{root} {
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
      write_file(files_.emplace_back(path), bytes(below(kind < 27 ? 3 * batch_bytes : 20'000)));
      const auto value = bytes(below(100));
      if (kind > 90) ::setxattr(path.c_str(), "user.a=b%", value.data(), value.size(), 0);
    }
    all_.push_back(path);
  }

  void add_sparse_file(const fs::path& path) {
    write_file(path, "");
    const auto file = base::open_file(path, O_WRONLY);
    for (auto islands = below(5); islands > 0; --islands) {
      base::write_at(file.get(), base::as_bytes(bytes(below(30'000))), below(2 * batch_bytes), "");
    }
    if (below(2) == 0) fs::resize_file(path, below(3 * batch_bytes));
  }

  std::mt19937_64 random_;
  std::vector<fs::path> directories_;
  std::vector<fs::path> files_;
  std::vector<fs::path> all_;
};

TEST(RoundTrip, RandomTreesComeBackAndGiveOneArchiveForAnyNumberOfJobs) {
  rc::detail::TestParams parameters;
  parameters.seed = 2026;
  parameters.maxSuccess = 25;
  const auto property = [] {
    const Scratch scratch;
    const RandomTree tree(scratch / "source",
                          *rc::gen::noShrink(rc::gen::resize(100, rc::gen::arbitrary<unsigned>())));
    const auto archive = archive_tree(scratch / "source", 1);
    RC_ASSERT((archive_tree(scratch / "source", 2) == archive) == true);
    RC_ASSERT((archive_tree(scratch / "source", 16) == archive) == true);

    extract(archive, scratch / "copy", *rc::gen::element(1U, 2U, 16U));
    RC_ASSERT(facts_of(scratch / "copy") == facts_of(scratch / "source"));
    // This covers the attributes and the holes too.
    RC_ASSERT((archive_tree(scratch / "copy") == archive) == true);
  };
  const auto result = rc::detail::checkTestable(property, rc::detail::TestMetadata(), parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

TEST(RoundTrip, FilesAroundEverySizeLimitKeepTheirBytes) {
  const Scratch scratch;
  for (const auto limit : {std::size_t{512}, std::size_t{4096}, batch_bytes - usual_header_bytes,
                           batch_bytes, 2 * batch_bytes}) {
    for (const auto size : {limit - 1, limit, limit + 1}) {
      write_file(scratch / ("source/" + std::to_string(size)),
                 noise(size, static_cast<unsigned>(size)));
    }
  }
  extract(archive_tree(scratch / "source"), scratch / "copy");
  EXPECT_EQ(facts_of(scratch / "copy"), facts_of(scratch / "source"));
}

}  // namespace
}  // namespace barge::archive
