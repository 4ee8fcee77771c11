#include "archive/tree/transfer.h"

#include <malloc.h>

#include <array>
#include <chrono>

#include "base/rate_limit.h"
#include "engine/pipeline.h"

namespace barge::archive {
namespace {

using Clock = std::chrono::steady_clock;

// Waits until the rate limit admits the batch, and then reports the batch as progress.
void throttle_and_report(const Batch& batch, base::RateLimit& limit,
                         const engine::Context& context) {
  std::uint64_t bytes = 0;
  for (const auto& piece : batch.pieces) bytes += piece.data.size();
  const auto now = Clock::now();
  if (const auto turn = limit.admit(bytes, now); turn > now) context.cancellation.sleep_until(turn);

  auto& progress = context.events.progress();
  progress.bytes += bytes;
  for (const auto& piece : batch.pieces) {
    if (!piece.first) continue;
    ++progress.entries;
    if (piece.entry->type == EntryType::file) ++progress.files;
    context.events.visit(piece.entry->path.text());
  }
  context.events.advance();
}

struct Transfer {
  BatchSink& sink;
  const engine::Context& context;
  Selection* selection;
  base::RateLimit limit;
  std::size_t stage_count = sink.seals() ? 6 : 4;
};

// One batch on its way through the stages.
class BatchTask : public engine::Task {
 public:
  static constexpr std::array stages{engine::Stage::parallel, engine::Stage::in_order,
                                     engine::Stage::parallel, engine::Stage::in_order,
                                     engine::Stage::parallel, engine::Stage::in_order};

  BatchTask(Transfer& transfer, std::unique_ptr<BatchSource::Job> job)
      : transfer_(transfer), source_job_(std::move(job)) {}

  void run(std::size_t stage) override {
    if (stage == 0) source_job_->load();
    if (stage == 1) hand_over();
    if (!sink_job_) return;
    if (stage == 2) sink_job_->process();
    if (stage + 1 == transfer_.stage_count) return std::exchange(sink_job_, {})->commit();
    if (stage == 3) sink_job_->place();
    if (stage == 4) sink_job_->seal();
  }

 private:
  void hand_over() {
    auto batch = std::exchange(source_job_, {})->finish();
    if (transfer_.selection != nullptr) transfer_.selection->filter(batch);
    throttle_and_report(batch, transfer_.limit, transfer_.context);
    if (!batch.pieces.empty()) sink_job_ = transfer_.sink.accept(std::move(batch));
  }

  Transfer& transfer_;
  std::unique_ptr<BatchSource::Job> source_job_;
  std::unique_ptr<BatchSink::Job> sink_job_;
};

}  // namespace

void transfer(BatchSource& source, BatchSink& sink, const engine::Context& context,
              Selection* selection) {
  Transfer shared{sink, context, selection, {context.most_bytes_per_second, Clock::now()}};
  const auto next = [&] {
    auto job = source.next();
    return job ? std::make_unique<BatchTask>(shared, std::move(job)) : nullptr;
  };
  engine::run_pipeline(context, next, std::span(BatchTask::stages).first(shared.stage_count));
  // What follows, such as a WAL segment in one large buffer, could not reuse the batches' memory.
  (void)::malloc_trim(0);
  source.finish();
  sink.finish();
}

}  // namespace barge::archive
