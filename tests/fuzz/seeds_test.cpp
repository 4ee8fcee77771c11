#include <gtest/gtest.h>

#include <map>
#include <random>

#include "tests/fuzz/targets.h"
#include "tests/support/files.h"

namespace barge::fuzz {
namespace {

// The parser that must accept a seed, unless that parser has the seed's own name. After "!" comes a
// parser that must refuse the seed.
const std::map<std::string, std::string> parsers_of_seeds{
    {"archive/continued-wrong-end", "!sealed"},
    {"archive/gnu", "raw"},
    {"archive/gzip", "raw"},
    {"archive/pax", "raw"},
    {"archive/unsealed", "sealed"},
    {"archive/whole", "raw"},
    {"archive/xz", "raw"},
    {"archive/zstd", "raw"},
    {"control/postgresql-13", "control"},
    {"control/postgresql-18", "control"},
    {"fa1/interleaved", "sealed"},
    {"index/file-with-a-gap", "!backup"},
    {"index/file-without-its-end", "!backup"},
    {"index/pieces", "backup"},
    {"pack/object", "frame"},
    {"pack/table", "backup"},
    {"pack/whole", "backup"},
    {"protocol/error", "!frames"},
    {"records/journal-without-a-time", "journal"},
    {"settings/short", "!key"},
    {"stores/date-of-a-huge-year", "!date"},
    {"time/abbreviation", "time"},
    {"time/ago", "time"},
    {"time/iso", "time"},
    {"time/offset", "time"},
    {"time/year-of-three-digits", "time"},
    {"time/yesterday", "time"},
    {"time/zone", "time"},
    {"wal/record", "commit"},
    {"wal/records", "commit"}};

TEST(Fuzz, ValidSeedsAreAcceptedAndNoSeedBreaksAPromise) {
  for (const auto& target : targets) {
    int count = 0;
    for (const auto& seed : testing::fs::directory_iterator(testing::fs::path(TESTS_DIRECTORY) /
                                                            "fuzz/seeds" / target.name)) {
      const auto input = testing::read_file(seed);
      accepting_parsers.clear();
      EXPECT_NO_THROW(accepts([&] { target.run(input); })) << seed;
      const std::string name = seed.path().filename();
      const auto listed = parsers_of_seeds.find(std::string(target.name) + '/' + name);
      const auto usual = target.name.ends_with("-pages") ? "pages" : name;
      const auto parser = listed == parsers_of_seeds.end() ? usual : listed->second;
      const bool is_valid = !parser.starts_with('!');
      EXPECT_EQ(accepting_parsers.contains(parser.substr(is_valid ? 0 : 1)), is_valid)
          << seed << " was accepted by " << ::testing::PrintToString(accepting_parsers);
      ++count;
    }
    EXPECT_GT(count, 0) << target.name;
  }
}

// The seeds are real pages of a table and of each type of index, and real WAL, from PostgreSQL 13
// and
// 18. Most changes go to where the page headers and the line pointers are.
TEST(Fuzz, ThePageCodecIsExactForMutatedRealPages) {
  std::mt19937 random(1);
  int taken_apart = 0;
  for (const auto& seed : testing::fs::directory_iterator(testing::fs::path(TESTS_DIRECTORY) /
                                                          "fuzz/seeds/encode-pages")) {
    const auto original = testing::read_file(seed);
    for (int round = 0; round < 150; ++round) {
      auto input = original;
      for (auto count = 1 + random() % 4; count > 0; --count) {
        const auto page = random() % (input.size() / 8192) * 8192;
        const auto place = page + random() % std::array<unsigned, 3>{32, 400, 8188}[random() % 3];
        if (random() % 4 == 0) {
          input.replace(place / 4 * 4, 4, input.substr(page + 24 + random() % 50 * 4, 4));
        } else {
          input[place] = static_cast<char>(
              random() % 2 == 0 ? random()
                                : static_cast<unsigned char>(input[place]) ^ (1U << random() % 8));
        }
      }
      if (round % 5 == 0) input = input.substr(random() % 20, input.size() - random() % 9000);
      accepting_parsers.clear();
      ASSERT_NO_THROW(encode_pages(input)) << seed << ", round " << round;
      taken_apart += accepting_parsers.contains("pages") ? 1 : 0;
    }
  }
  EXPECT_GT(taken_apart, 1500);
}

}  // namespace
}  // namespace barge::fuzz
