#include "archive/format/tar_encoder.h"

#include "archive/format/pax_writer.h"
#include "archive/format/ustar.h"

namespace barge::archive {
namespace {

class TarJob : public BatchSink::Job {
 public:
  TarJob(base::Output& output, Batch batch) : output_(output), batch_(std::move(batch)) {}

  void process() override { tar_ = encode_pax(batch_); }
  void commit() override { output_.write(tar_); }

 private:
  base::Output& output_;
  Batch batch_;
  base::Bytes tar_;
};

}  // namespace

std::unique_ptr<BatchSink::Job> TarEncoder::accept(Batch batch) {
  return std::make_unique<TarJob>(output_, std::move(batch));
}

void TarEncoder::finish() {
  base::Buffer end;
  output_.write(end.append_zeros(ustar::end_bytes));
}

}  // namespace barge::archive
