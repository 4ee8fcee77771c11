#pragma once

#include "archive/tree/batch.h"
#include "base/stream.h"

namespace barge::archive {

// Writes a plain pax archive. The caller commits the output.
class TarEncoder : public BatchSink {
 public:
  explicit TarEncoder(base::Output& output) : output_(output) {}

  std::unique_ptr<Job> accept(Batch batch) override;
  void finish() override;

 private:
  base::Output& output_;
};

}  // namespace barge::archive
