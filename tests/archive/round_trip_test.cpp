#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "tests/support/archives.h"
#include "tests/support/files.h"
#include "tests/support/random_tree.h"

namespace barge::archive {
namespace {

using namespace testing;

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
