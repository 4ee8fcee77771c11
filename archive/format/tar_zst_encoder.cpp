#include "archive/format/tar_zst_encoder.h"

#include "archive/format/pax_writer.h"
#include "archive/format/ustar.h"
#include "base/checksum.h"
#include "base/compression.h"

namespace barge::archive {
namespace {

FrameHeader compress_frame(base::Bytes tar, int level, base::Buffer& compressed) {
  base::compress(tar, level, compressed);
  FrameHeader header;
  header.compressed_bytes = static_cast<std::uint32_t>(compressed.size());
  header.tar_bytes = static_cast<std::uint32_t>(tar.size());
  header.checksum = base::xxh3(compressed.bytes());
  return header;
}

}  // namespace

class TarZstEncoder::FrameJob : public Job {
 public:
  FrameJob(TarZstEncoder& encoder, Batch batch) : encoder_(encoder), batch_(std::move(batch)) {}

  void process() override {
    header_ = compress_frame(encode_pax(batch_), encoder_.level_, compressed_);
    for (const auto& piece : batch_.pieces) {
      if (piece.first) break;
      if (header_.continued_bytes == 0) header_.continued_offset = piece.offset;
      header_.continued_bytes += static_cast<std::uint32_t>(piece.data.size());
    }
    // `commit` needs the pieces' entries and sizes, and not their data.
    batch_.storage = {};
  }

  void commit() override {
    header_.number = encoder_.totals_.frames;
    const auto offset = encoder_.write_frame(header_, compressed_.bytes());
    encoder_.totals_.count(header_, batch_);
    base::Buffer entry;
    IndexEntry::of(batch_, offset).append_to(entry);
    encoder_.index_.append(entry.bytes());
  }

 private:
  TarZstEncoder& encoder_;
  Batch batch_;
  FrameHeader header_;
  base::Buffer compressed_;
};

std::unique_ptr<BatchSink::Job> TarZstEncoder::accept(Batch batch) {
  return std::make_unique<FrameJob>(*this, std::move(batch));
}

void TarZstEncoder::finish() {
  base::Buffer end_of_tar;
  base::Buffer compressed;
  auto header = compress_frame(end_of_tar.append_zeros(ustar::end_bytes), level_, compressed);
  header.number = totals_.frames;
  header.last = true;
  write_frame(header, compressed.bytes());

  totals_.index_offset = position_;
  base::SpillFile::Reader entries(index_, {0, index_.size()});
  for (auto entry = entries.next(); entry;) {
    base::Buffer body;
    for (; entry && body.size() < index_record_bytes; entry = entries.next()) body.append(*entry);
    base::Buffer record;
    append_record(record, RecordKind::index, body.bytes());
    write(record.bytes());
  }
  base::Buffer end_mark;
  totals_.append_to(end_mark);
  write(end_mark.bytes());
}

std::uint64_t TarZstEncoder::write_frame(const FrameHeader& header, base::Bytes compressed) {
  base::Buffer records(128);
  if (position_ == 0) append_opening(records);
  const auto offset = position_ + records.size();
  header.append_to(records);
  write(records.bytes());
  write(compressed);
  return offset;
}

void TarZstEncoder::write(base::Bytes bytes) {
  output_.write(bytes);
  position_ += bytes.size();
}

}  // namespace barge::archive
