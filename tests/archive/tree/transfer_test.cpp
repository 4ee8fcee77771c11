#include "archive/tree/transfer.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "tests/support/archives.h"

namespace barge::archive {
namespace {

// Gives batches without end, and calls `load` with the number of each.
class EndlessSource : public BatchSource {
 public:
  explicit EndlessSource(std::function<void(int)> load) : load_(std::move(load)) {}

  std::unique_ptr<Job> next() override {
    auto job = std::make_unique<NumberedJob>();
    job->work = [this, number = started++] { load_(number); };
    return job;
  }

  std::atomic<int> started = 0;

 private:
  struct NumberedJob : Job {
    void load() override { work(); }
    Batch finish() override { return {{{std::make_shared<Entry>()}}}; }
    std::function<void()> work;
  };

  std::function<void(int)> load_;
};

TEST(Transfer, CompletesWhatCameBeforeTheEarliestFailureAndReportsThat) {
  testing::Job job(4);
  EndlessSource source([&](int number) {
    if (number == 12) base::throw_damaged("later");
    if (number != 10) return;
    while (!job.cancellation.requested()) std::this_thread::yield();
    base::throw_damaged("earlier");
  });
  testing::MemberSink sink;
  EXPECT_STREQ(testing::error_of([&] { transfer(source, sink, job.context); }).what(), "earlier");
  EXPECT_EQ(sink.members.size(), 10U);
  EXPECT_LE(source.started, 10 + 2 * 4 + 2);
}

TEST(Transfer, StopsWhenCancelled) {
  testing::Job job;
  EndlessSource source([&](int number) {
    if (number == 5) job.cancellation.request();
  });
  testing::MemberSink sink;
  EXPECT_EQ(testing::error_of([&] { transfer(source, sink, job.context); }).kind(),
            base::ErrorKind::cancelled);
}

}  // namespace
}  // namespace barge::archive
