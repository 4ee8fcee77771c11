#include "mount/overlay.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <random>

#include <thread>
#include "base/damage.h"
#include "base/text.h"
#include "mount/fill.h"
#include "tests/support/repositories.h"

namespace barge::testing {
namespace {

namespace fs = std::filesystem;

// A backup of a few files in `base`, and an overlay for it on an otherwise empty directory.
class Overlays : public ::testing::Test, public TestRepository {
 protected:
  Overlays() : TestRepository({}, "/dev/shm"), place("/dev/shm") {
    for (std::size_t size : {0U, 100U, 8192U, 50'000U, 300'000U, 1'200'000U})
      original["base/" + std::to_string(size)] = noise(size, static_cast<unsigned>(size));
    std::vector<Member> members;
    for (const auto& [path, content] : original) members.push_back(file(path, content));
    backup = back_up(members);
    source.emplace(repository, backup.id, job.context);
  }

  fs::path real() const { return place.path() / "real"; }
  fs::path log() const { return place.path() / "log"; }

  void begin(bool is_durable = true) {
    overlay.reset();
    fs::remove_all(real());
    fs::create_directories(real() / "base");
    write_file(log(), "");
    open_again(is_durable);
  }
  // What was not synced may be lost, as after a kill.
  void open_again(bool is_durable = true) {
    overlay.reset();
    mount::BackupFiles files("files");
    for_each_entry(repository, snapshot_of(backup), "files",
                   [&](const archive::Entry& entry) { files.add(entry); });
    overlay.emplace(real(), std::move(files), *source,
                    mount::OverlayOptions{.log_path = is_durable ? log() : ""});
  }

  static std::string read(mount::OpenFile& opened, std::size_t offset, std::size_t length) {
    std::string bytes(length, '?');
    bytes.resize(opened.read(offset, std::as_writable_bytes(std::span(bytes))));
    return bytes;
  }
  Tree shown() {
    Tree tree;
    const auto entries = overlay->list("base");
    for (const auto entry : base::split(entries, '\0')) {
      if (entry.size() < 2 || entry[1] == '.') continue;
      const auto path = "base/" + std::string(entry.substr(1));
      EXPECT_FALSE(tree.contains(path));
      tree[path] = read(*overlay->open(path, O_RDONLY), 0, 3'000'000);
      EXPECT_EQ(overlay->status(path).st_size, static_cast<off_t>(tree[path].size()));
    }
    return tree;
  }
  Tree on_disk() const {
    Tree tree;
    for (const auto& item : fs::directory_iterator(real() / "base"))
      tree["base/" + item.path().filename().native()] = read_file(item);
    return tree;
  }

  Job job;
  Scratch place;
  Tree original;
  repository::Backup backup;
  std::optional<mount::PageSource> source;
  std::optional<mount::Overlay> overlay;
};

TEST_F(Overlays, RandomOperationsGiveWhatTheyWouldOnPlainFiles) {
  using Content = std::shared_ptr<std::string>;
  for (unsigned seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](std::size_t limit) -> std::size_t { return random() % limit; };
    const bool is_durable = seed % 3 != 0;
    begin(is_durable);
    std::map<std::string, Content> names;
    for (const auto& [path, content] : original)
      names[path] = std::make_shared<std::string>(content);
    const auto any_name = [&] {
      const auto index = below(original.size() + 1);
      return index < original.size() ? std::next(original.begin(), static_cast<long>(index))->first
                                     : "base/new";
    };
    const auto expected = [&] {
      Tree tree;
      for (const auto& [path, content] : names) tree[path] = *content;
      return tree;
    };
    std::vector<std::pair<std::unique_ptr<mount::OpenFile>, Content>> handles;
    for (unsigned step = 0; step < 60; ++step) {
      const auto path = any_name();
      const auto choice = below(20);
      if (choice < 4 || handles.empty()) {
        if (!names.contains(path)) names[path] = std::make_shared<std::string>();
        handles.emplace_back(overlay->open(path, O_RDWR | O_CREAT, 0600), names[path]);
        continue;
      }
      auto& [opened, content] = handles[below(handles.size())];
      const auto offset = below(content->size() + 9000);
      if (choice < 8) {
        const auto length = 1 + below(40'000);
        ASSERT_TRUE(read(*opened, offset, length) ==
                    content->substr(std::min(offset, content->size()), length));
      } else if (choice < 13) {
        const auto bytes = noise(1 + below(20'000), step);
        opened->write(offset, base::as_bytes(bytes));
        content->resize(std::max(content->size(), offset + bytes.size()));
        content->replace(offset, bytes.size(), bytes);
      } else if (choice < 15) {
        opened->truncate(offset);
        content->resize(offset);
      } else if (choice == 15) {
        opened->sync();
      } else if (choice == 16 && names.erase(path) > 0) {
        overlay->remove(path);
      } else if (const auto to = any_name(); choice == 17 && names.contains(path) && to != path) {
        overlay->rename(path, to, 0);
        names[to] = names.extract(path).mapped();
      } else if (choice == 18 && is_durable) {
        overlay->lazy_files().sync_all();
        handles.clear();
        open_again();
      } else {
        handles.pop_back();
      }
    }
    ASSERT_TRUE(seed % 2 == 1 || shown() == expected());
    mount::fill(*overlay, *source, job.context);
    ASSERT_TRUE(on_disk() == expected());
  }
}

TEST_F(Overlays, ACrashKeepsWhatWasSyncedAndNeverLeavesZeros) {
  begin();
  auto expected = original;
  {
    const auto opened = overlay->open("base/300000", O_RDWR);
    opened->write(8192, base::as_bytes("synced"));
    opened->sync();
    opened->write(100'000, base::as_bytes("not synced"));
    overlay->open("base/50000", O_RDWR)->write(60'000, base::as_bytes("not synced"));
  }
  expected["base/300000"].replace(8192, 6, "synced");
  open_again();
  EXPECT_TRUE(shown() == expected);
}

TEST_F(Overlays, ACutOffRangeDoesNotComeBackInALongerFile) {
  begin();
  for (const bool removes : {false, true}) {
    const std::string path = removes ? "base/300000" : "base/50000";
    auto opened = overlay->open(path, O_RDWR);
    opened->write(0, base::as_bytes("x"));
    opened->sync();
    removes ? overlay->remove(path) : opened->truncate(0);
    opened = overlay->open(path, O_RDWR | O_CREAT, 0600);
    opened->truncate(20'000);
    opened.reset();
    open_again();
    EXPECT_EQ(shown()[path], std::string(20'000, '\0'));
  }
}

TEST_F(Overlays, ATornEndOfTheLogIsCutOffButDamageBeforeThatIsRefused) {
  begin();
  for (const auto* path : {"base/8192", "base/50000"}) {
    const auto opened = overlay->open(path, O_RDWR);
    opened->write(0, base::as_bytes("new"));
    opened->sync();
  }
  const auto whole = read_file(log());
  write_file(log(), whole.substr(0, whole.size() - 1));
  open_again();
  EXPECT_TRUE(shown()["base/8192"].starts_with("new"));
  EXPECT_TRUE(shown()["base/50000"] == original["base/50000"]);
  write_file(log(), whole.substr(0, 30) + '!' + whole.substr(31));
  EXPECT_TRUE(base::damage_in([&] { open_again(); }));
}

TEST_F(Overlays, ADamagedPageIsAnErrorAndTheFillStoresAllElse) {
  begin();
  const auto pack = path_of(pack_name(snapshot_of(backup).packs.begin()->first).text());
  const auto intact = read_file(pack);
  auto spoiled = intact;
  spoiled[intact.find(original["base/1200000"].substr(600'000, 20))] ^= 1;
  write_file(pack, spoiled);
  try {
    read(*overlay->open("base/1200000", O_RDONLY), 600'000, 1);
    ADD_FAILURE();
  } catch (const base::Error& error) {
    EXPECT_EQ(error.code(), EIO);
  }
  EXPECT_TRUE(base::damage_in([&] { mount::fill(*overlay, *source, job.context); }));
  EXPECT_FALSE(overlay->lazy_files().is_complete());
  EXPECT_TRUE(on_disk()["base/300000"] == original["base/300000"]);
  write_file(pack, intact);
  mount::fill(*overlay, *source, job.context);
  EXPECT_TRUE(on_disk() == original);
}

TEST_F(Overlays, WritesBesideTheFillAreNotOverwritten) {
  begin();
  auto expected = original;
  std::jthread filler([&] {
    mount::fill(*overlay, *source, job.context);
    overlay->lazy_files().sync_all();
  });
  const auto opened = overlay->open("base/1200000", O_RDWR);
  for (std::size_t offset = 0; offset < 1'190'000; offset += 8192) {
    opened->write(offset, base::as_bytes("mine"));
    expected["base/1200000"].replace(offset, 4, "mine");
    ASSERT_TRUE(read(*opened, offset, 8192) == expected["base/1200000"].substr(offset, 8192));
  }
  filler.join();
  EXPECT_TRUE(on_disk() == expected);
}

}  // namespace
}  // namespace barge::testing
