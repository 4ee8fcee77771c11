#include "archive/format/formats.h"

#include "archive/format/fa1_decoder.h"
#include "archive/format/fa1_encoder.h"
#include "archive/format/foreign_tar_decoder.h"
#include "archive/format/pax_writer.h"
#include "archive/format/tar_zst_decoder.h"
#include "archive/format/tar_zst_encoder.h"
#include "archive/format/ustar.h"
#include "archive/tree/batch.h"
#include "base/stream.h"

namespace barge::archive {
namespace {

// Writes a plain pax archive. The caller commits the output.
class TarEncoder : public BatchSink {
 public:
  explicit TarEncoder(base::Output& output) : output_(output) {}

  std::unique_ptr<Job> accept(Batch batch) override;
  void finish() override;

 private:
  base::Output& output_;
};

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

std::unique_ptr<BatchSink::Job> TarEncoder::accept(Batch batch) {
  return std::make_unique<TarJob>(output_, std::move(batch));
}

void TarEncoder::finish() {
  base::Buffer end;
  output_.write(end.append_zeros(ustar::end_bytes));
}

}  // namespace

std::unique_ptr<BatchSink> make_encoder(Format format, int level, base::Output& output,
                                        base::Events& events) {
  if (format == Format::tar) return std::make_unique<TarEncoder>(output);
  if (format == Format::fa1) return std::make_unique<Fa1Encoder>(output, events);
  return std::make_unique<TarZstEncoder>(output, level);
}

std::unique_ptr<BatchSource> make_decoder(base::BufferedInput& input, const Selection& selection,
                                          IncrementalCheck check_incremental, Losses* losses) {
  const auto start = input.peek(signature_bytes);
  if (start.empty()) {
    throw base::Error(base::ErrorKind::damaged,
                      input.description() + " ends at offset 0: it holds no archive",
                      "if another program was to write it, look for that program's message");
  }
  if (has_tar_zst_signature(start))
    return std::make_unique<TarZstDecoder>(input, selection, losses);
  if (base::as_text(start).starts_with(fa1::signature)) return std::make_unique<Fa1Decoder>(input);
  return std::make_unique<ForeignTarDecoder>(input, std::move(check_incremental));
}

}  // namespace barge::archive
