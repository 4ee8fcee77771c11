#include "repository/parity.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "base/damage.h"
#include "tests/support/repositories.h"

namespace barge::repository {
namespace {

using namespace testing;
using base::kibibyte;
using base::mebibyte;
using transport::ObjectName;

class Parity : public ::testing::Test, public TestRepository {
 protected:
  Parity() : TestRepository({}, "/dev/shm", true) {}

  void put(const std::string& new_name, std::size_t size) {
    name = new_name;
    content = noise(size, static_cast<unsigned>(size));
    repository.put(ObjectName(name), base::as_bytes(content), Secrecy::content);
    stored = read_file(path_of(name));
  }

  // Fails the test if the content is wrong, or if the damage goes unnoticed.
  bool survives(const std::string& damaged) {
    write_file(path_of(name), damaged);
    repository.objects().forget_healed(ObjectName(name));
    return !base::damage_in([&] {
      EXPECT_TRUE(base::as_text(repository.get(ObjectName(name), content.size())->bytes()) ==
                  content);
      EXPECT_EQ(repository.objects().healed().contains(name),
                damaged != stored || store->unreadable.first == name);
    });
  }

  std::string zeroed(std::size_t offset, std::size_t length) const {
    length = std::min(length, stored.size() - offset);
    return std::string(stored).replace(offset, length, length, '\0');
  }

  std::string name;
  std::string content;
  std::string stored;
};

TEST_F(Parity, AnObjectOfAnySizeSurvivesTheLossOfAnyOneSector) {
  for (const std::size_t size : {0U, 100U, 4076U, 4077U, 9000U, 70'000U, 823'276U, 823'277U}) {
    for (const auto* directory : {"packs", "wal"}) {
      put(fmt::format("{}/{}", directory, size), size);
      const auto sectors = (stored.size() - 1) / sector_bytes + 1;
      for (std::size_t sector = 0; sector < sectors; sector += sector + 24 < sectors ? 37 : 1) {
        SCOPED_TRACE(fmt::format("{}, sector {}", name, sector));
        EXPECT_TRUE(survives(zeroed(sector * sector_bytes, sector_bytes)));
        store->unreadable = {name, {sector * sector_bytes + 1, 1}};
        EXPECT_TRUE(survives(stored));
        store->unreadable = {};
      }
    }
  }
}

TEST_F(Parity, EveryFlippedByteOfASmallObjectIsNoticedAndHealed) {
  put("small", 60);
  for (std::size_t i = 0; i < stored.size(); i += i < 90 || i > 4090 ? 1 : 97) {
    auto flipped = stored;
    flipped[i] ^= 0x40;
    EXPECT_TRUE(survives(flipped)) << i;
  }
}

TEST_F(Parity, APackSurvivesAnyRunOf64KiB) {
  std::mt19937 random(1);
  for (const auto size : {64 * kibibyte, 87 * kibibyte, 4 * mebibyte + 9000}) {
    put(fmt::format("packs/{}", size), size);
    // The runs cross the end of a stripe, and the end of the data.
    for (auto offset = size - std::min(size, 150 * kibibyte); offset < stored.size();
         offset += 4096 + random() % 12'000)
      EXPECT_TRUE(survives(zeroed(offset, 64 * kibibyte))) << name << " at " << offset;
  }
}

TEST_F(Parity, ScatteredFlipsAreHealedAndTooMuchDamageIsRefused) {
  put("packs/large", 9 * mebibyte);
  std::mt19937 random(2);
  auto flipped = stored;
  for (int count = 0; count < 12; ++count) flipped[random() % content.size()] ^= 1;
  EXPECT_TRUE(survives(flipped));
  EXPECT_FALSE(survives(zeroed(mebibyte, 21 * sector_bytes)));
  EXPECT_TRUE(survives(stored.substr(0, stored.size() - 1000)));
  EXPECT_FALSE(survives(stored.substr(0, content.size())));
}

TEST(ParitySize, IsAboutTwoPercentOfAllButSmallObjects) {
  const auto overhead = [](const char* name, std::uint64_t bytes) {
    return static_cast<double>(size_with_parity(ObjectName(name), bytes) - bytes) /
           static_cast<double>(bytes);
  };
  EXPECT_NEAR(overhead("packs/a", 32 * mebibyte), 0.022, 0.003);
  EXPECT_NEAR(overhead("wal/a", 3 * mebibyte), 0.022, 0.006);
  EXPECT_NEAR(overhead("wal/a", 500 * kibibyte), 0.022, 0.006);
  EXPECT_EQ(size_with_parity(ObjectName("a"), 100), sector_bytes + 100 + 8);
}

}  // namespace
}  // namespace barge::repository
