#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "tests/support/files.h"
#include "tests/support/wal.h"
#include "walstream/receiver/intake.h"
#include "walstream/receiver/spool_writer.h"
#include "walstream/segments/wal_view.h"

namespace barge::walstream {
namespace {

using testing::WalBuilder;

const SegmentSize size(WalBuilder::segment_bytes);

const Generation generation{"", {WalBuilder::system_identifier, size.bytes()}};

// The repository has no backups to hold anything against.
class OpenGate : public Gate {
  Admission admit(const repository::Repository&, const WalWriter&, bool) override {
    return {generation};
  }
  void review(const WalArchive&, SegmentId, base::Bytes) override {}
};

class Quiet : public base::Events {
  void warn(const std::string& message, const std::string& /*hint*/) override {
    EXPECT_NE(message.find("nothing leads to"), std::string::npos) << message;
  }
};

// A real spool, sealer and repository. Power cuts are played by spoiling what was not flushed.
class Receiving : public ::testing::TestWithParam<unsigned> {
 protected:
  Receiving() {
    while (wal_.bytes.size() < 6 * base::mebibyte) {
      const auto kind = below(400);
      if (kind == 0) wal_.add_switch();
      wal_.add_change(std::string(below(kind == 1 ? 1'500'000 : 8000), 'x'));
      wal_.add_commit(1, wal_.bytes.size());
    }
    repository::Repository::create(store_, "");
    claim_.emplace(SpoolPlace{scratch_ / "repo/spool", true}, "test");
    claim_->dedicate(repository(), generation);
  }

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }
  repository::Repository repository() const { return {store_, ""}; }

  // Returns how far it has written.
  Lsn receive_some() {
    OpenGate gate;
    UploadContext context{events_, counters_, gate};
    Intake intake(*claim_, [&](const auto&) { return repository(); }, context, [] {});
    if (!intake.spool.end()) intake.spool.begin({Timeline::first, WalBuilder::start});
    auto written = intake.spool.end().value().lsn;
    SpoolWriter writer(intake.spool, written);
    for (auto writes = below(40); writes > 0 && written < wal_.end(); --writes) {
      const auto rest = wal_.from(written);
      written = written + writer.write(rest.first(std::min(rest.size(), 8 + 8 * below(16'000))));
      if (below(6) != 0 && written < wal_.end()) continue;
      writer.flush();
      flushed_ = std::max(flushed_, written);
      intake.sealer.publish({intake.spool.end()});
    }
    if (flushed_ == wal_.end()) intake.sealer.drain(never_);
    flushed_ = std::max(flushed_, intake.spool.end().value().lsn);
    return written;
  }

  void lose_some_blocks(Lsn written) {
    for (auto lsn = flushed_; lsn < written;) {
      const Lsn next{base::round_up(lsn.value + 1, 4096)};
      if (below(30) == 0) {
        const auto start = size.start_of(lsn);
        const auto path = scratch_ / ("repo/spool/" + size.name_of({Timeline::first, start}));
        base::write_at(base::open_file(path, O_WRONLY).get(),
                       base::as_bytes(std::string(next - lsn, '\0')), lsn - start, path);
      }
      lsn = next;
    }
  }

  void expect_every_flushed_record() {
    const WalView view(WalArchive(repository(), generation), never_);
    auto end = WalBuilder::start;
    for (const auto& held : view.list_from({Timeline::first, {}})) {
      ASSERT_EQ(held.id.start, end);
      const auto bytes = view.read(held.id).value();
      ASSERT_TRUE(base::as_text(wal_.from(end)).starts_with(base::as_text(bytes.bytes())));
      end = end + bytes.size();
    }
    const auto first_lost = std::ranges::upper_bound(wal_.ends, end);
    ASSERT_TRUE(first_lost == wal_.ends.end() || *first_lost > flushed_);
  }

  std::mt19937_64 random_{GetParam()};
  WalBuilder wal_;
  testing::Scratch scratch_;
  base::Cancellation never_;
  std::shared_ptr<transport::Store> store_ =
      std::make_shared<transport::LocalStore>(scratch_ / "repo", never_);
  std::optional<SpoolClaim> claim_;
  Counters counters_;
  Quiet events_;
  Lsn flushed_ = WalBuilder::start;
};

TEST_P(Receiving, KeepsEveryFlushedRecordThroughPowerCuts) {
  while (flushed_ < wal_.end()) {
    lose_some_blocks(receive_some());
    ASSERT_NO_FATAL_FAILURE(expect_every_flushed_record());
  }
  EXPECT_GE(counters_.stored_segments, 6);
}

INSTANTIATE_TEST_SUITE_P(Seeds, Receiving, ::testing::Range(0U, 10U));

}  // namespace
}  // namespace barge::walstream
