#include "archive/format/unpacked_input.h"

#include <archive.h>
#include <fmt/core.h>

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>

#include "base/error.h"

namespace barge::archive {
namespace {

// Passes on the bytes as they are.
class PlainInput : public base::Input {
 public:
  explicit PlainInput(base::BufferedInput& input) : input_(input) {}

  std::string description() const override { return input_.description(); }
  std::size_t read_some(base::MutableBytes bytes) override {
    const auto available = input_.peek(1);
    const auto count = std::min(available.size(), bytes.size());
    std::copy_n(available.data(), count, bytes.data());
    input_.skip(count);
    return count;
  }

 protected:
  base::BufferedInput& input() { return input_; }

 private:
  base::BufferedInput& input_;
};

// libarchive does not check gzip's CRC, and would pass damaged content as good.
class GzipInput : public PlainInput {
 public:
  explicit GzipInput(base::BufferedInput& input) : PlainInput(input) {
    constexpr int gzip_wrapper = 16;
    if (inflateInit2(&stream_, gzip_wrapper + MAX_WBITS) != Z_OK) throw std::bad_alloc();
  }
  GzipInput(const GzipInput&) = delete;
  ~GzipInput() override { inflateEnd(&stream_); }

  std::size_t read_some(base::MutableBytes bytes) override {
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = static_cast<uInt>(bytes.size());
    while (stream_.avail_out == bytes.size()) {
      const auto available = input().peek(1);
      if (between_members_ && available.empty()) break;
      if (between_members_ && available.front() == std::byte{0}) {
        input().skip(1);  // bsdtar pads what it writes to a pipe.
      } else {
        inflate_some(available);
      }
    }
    return bytes.size() - stream_.avail_out;
  }

 private:
  void inflate_some(base::Bytes available) {
    stream_.next_in = reinterpret_cast<const Bytef*>(available.data());
    stream_.avail_in = static_cast<uInt>(available.size());
    const int result = inflate(&stream_, Z_NO_FLUSH);
    input().skip(available.size() - stream_.avail_in);
    between_members_ = result == Z_STREAM_END;
    if (between_members_) {
      inflateReset(&stream_);
    } else if (result != Z_OK) {
      base::throw_damaged(stream_.msg != nullptr ? fmt::format("gzip: {}", stream_.msg)
                                                 : "it is cut short");
    }
  }

  z_stream stream_{};
  bool between_members_ = false;
};

class FilteredInput : public base::Input {
 public:
  explicit FilteredInput(base::BufferedInput& input)
      : packed_(input), reader_(packed_, [](::archive* reader) {
          archive_read_support_filter_bzip2(reader);
          archive_read_support_filter_lz4(reader);
          archive_read_support_filter_xz(reader);
          archive_read_support_filter_zstd(reader);
          archive_read_support_format_raw(reader);
          archive_read_support_format_empty(reader);
        }) {
    archive_entry* whole = nullptr;
    const int result = archive_read_next_header(reader_.get(), &whole);
    if (result == ARCHIVE_EOF) base::throw_damaged("it is empty");
    if (result != ARCHIVE_OK) reader_.fail();
  }

  std::string description() const override { return packed_.description(); }
  std::size_t read_some(base::MutableBytes bytes) override {
    const auto count = archive_read_data(reader_.get(), bytes.data(), bytes.size());
    if (count < 0) reader_.fail();
    return static_cast<std::size_t>(count);
  }

 private:
  PlainInput packed_;
  LibarchiveReader reader_;
};

}  // namespace

LibarchiveReader::LibarchiveReader(base::Input& input, void (*enable)(::archive*))
    : input_(input),
      space_(buffer_.extend(128 * base::kibibyte)),
      reader_(archive_read_new(), archive_read_free) {
  if (!reader_) throw std::bad_alloc();
  enable(get());
  const auto read = [](::archive*, void* context, const void** data) -> la_ssize_t {
    auto& self = *static_cast<LibarchiveReader*>(context);
    try {
      *data = self.space_.data();
      return static_cast<la_ssize_t>(self.input_.read_some(self.space_));
    } catch (...) {
      self.input_failure_ = std::current_exception();
      return ARCHIVE_FATAL;
    }
  };
  if (archive_read_open(get(), this, nullptr, read, nullptr) != ARCHIVE_OK) fail();
}

void LibarchiveReader::fail() const {
  if (input_failure_) std::rethrow_exception(input_failure_);
  const char* reason = archive_error_string(get());
  if (reason != nullptr && std::string_view(reason) == "Unrecognized archive format") {
    base::throw_damaged("it does not start like a tar or fast-archiver archive");
  }
  base::throw_damaged(reason != nullptr ? reason : "it is cut short");
}

std::unique_ptr<base::Input> unpack(base::BufferedInput& input) {
  if (base::as_text(input.peek(3)).starts_with("\x1f\x8b\x08")) {
    return std::make_unique<GzipInput>(input);
  }
  return std::make_unique<FilteredInput>(input);
}

}  // namespace barge::archive
