#pragma once

// Each target gives any bytes to some parsers. It may return or throw base::Error, and all else is
// a fault. A checksum would stop a fuzzer at the door, so targets also seal their input as a writer
// would have.

#include <array>
#include <set>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "archive/tree/batch.h"
#include "base/error.h"

namespace barge::fuzz {

void archive(std::string_view input);
void fa1(std::string_view input);
void protocol(std::string_view input);
void stores(std::string_view input);
void index(std::string_view input);
void pack(std::string_view input);
void records(std::string_view input);
void encode_pages(std::string_view input);
void decode_pages(std::string_view input);
void wal(std::string_view input);
void history(std::string_view input);
void control(std::string_view input);
void time(std::string_view input);
void settings(std::string_view input);

struct Target {
  // Also that of its directory of seeds.
  std::string_view name;
  void (*run)(std::string_view);
};

inline constexpr std::array<Target, 14> targets{{{"archive", archive},
                                                 {"fa1", fa1},
                                                 {"protocol", protocol},
                                                 {"stores", stores},
                                                 {"index", index},
                                                 {"pack", pack},
                                                 {"records", records},
                                                 {"encode-pages", encode_pages},
                                                 {"decode-pages", decode_pages},
                                                 {"wal", wal},
                                                 {"history", history},
                                                 {"control", control},
                                                 {"time", time},
                                                 {"settings", settings}}};

// Returns false if `parse` refuses its input as it should.
template <typename Parse>
bool accepts(Parse parse) try {
  parse();
  return true;
} catch (const base::Error&) {
  return false;
}

// The parsers that have accepted their input. The test of the seeds clears and reads it.
inline std::set<std::string_view> accepting_parsers;

inline bool tally(std::string_view parser, bool has_accepted) {
  if (has_accepted) accepting_parsers.insert(parser);
  return has_accepted;
}

bool accepts(std::string_view parser, const auto& parse) { return tally(parser, accepts(parse)); }

inline void require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(promise);
}

// What lies between the marks "<part>", for a target that needs several inputs. At least `least`.
std::vector<std::string_view> parts_of(std::string_view input, std::size_t least = 1);

// Takes batches as a sink would, and checks what every sink relies on. It leaves after 64 of them,
// since a few bytes can stand for any amount of zeros, and then returns false.
bool drain(archive::BatchSource& source);

}  // namespace barge::fuzz
