#include "base/spill_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <boost/endian/conversion.hpp>
#include <cassert>
#include <cstdlib>

#include "base/binary.h"
#include "base/environment.h"
#include "base/error.h"

namespace barge::base {

void SpillBuffer::append(Bytes bytes) {
  if (pending_.size() + bytes.size() <= memory_bytes_) {
    pending_.append(bytes);
    return;
  }
  spill(pending_.bytes());
  spill(bytes);
  // Once there is a file, memory only saves system calls.
  if (memory_bytes_ > mebibyte) pending_ = {};
  memory_bytes_ = std::min(memory_bytes_, mebibyte);
  pending_.truncate(0);
}

void SpillBuffer::spill(Bytes bytes) try {
  if (!file_) {
    path_ = fmt::format("{}/{}", temporary_directory(), temporary_name());
    file_ = open_file(path_, O_RDWR | O_CREAT | O_EXCL, 0600);
    ::unlink(path_.c_str());
  }
  write_at(file_.get(), bytes, spilled_bytes_, path_);
  spilled_bytes_ += bytes.size();
} catch (const Error& error) {
  throw Error(error.kind(), error.what(), "set TMPDIR to a directory with room for scratch files");
}

std::size_t SpillBuffer::read_at(MutableBytes bytes, std::uint64_t offset) const {
  const auto from_file =
      offset < spilled_bytes_ ? base::read_at(file_.get(), bytes, offset, path_) : 0;
  if (offset + from_file < spilled_bytes_ || offset + from_file >= size()) return from_file;
  const auto pending = pending_.bytes().subspan(offset + from_file - spilled_bytes_);
  const auto count = std::min(pending.size(), bytes.size() - from_file);
  std::copy_n(pending.data(), count, bytes.data() + from_file);
  return from_file + count;
}

void SpillBuffer::overwrite(Bytes bytes, std::uint64_t offset) {
  assert(offset + bytes.size() <= size());
  const auto in_file = std::min(bytes.size(), spilled_bytes_ - std::min(offset, spilled_bytes_));
  if (in_file > 0) write_at(file_.get(), bytes.first(in_file), offset, path_);
  if (in_file == bytes.size()) return;
  std::ranges::copy(bytes.subspan(in_file),
                    &pending_.mutable_bytes()[offset + in_file - spilled_bytes_]);
}

void SpillBuffer::for_each_slice(std::size_t slice_bytes,
                                 const std::function<void(Bytes, std::uint64_t)>& visit) const {
  Buffer buffer;
  const auto space = buffer.extend(std::min<std::uint64_t>(slice_bytes, size()));
  for (std::uint64_t offset = 0; offset < size(); offset += space.size())
    visit(space.first(read_at(space, offset)), offset);
}

void SpillFile::append(Bytes record) {
  const auto length = boost::endian::native_to_little(static_cast<std::uint32_t>(record.size()));
  bytes_.append(std::as_bytes(std::span(&length, 1)));
  bytes_.append(record);
}

SpillFile::Reader::Reader(const SpillFile& file, Extent range, std::size_t buffer_bytes)
    : file_(file), unread_(range), input_(*this, buffer_bytes) {}

std::optional<Bytes> SpillFile::Reader::next() {
  if (input_.at_end()) return std::nullopt;
  record_.truncate(0);
  const auto length = FieldReader(input_.read_into(record_, 4)).get<std::uint32_t>();
  return input_.read_into(record_, length);
}

std::size_t SpillFile::Reader::read_some(MutableBytes bytes) {
  const auto count = file_.bytes_.read_at(
      bytes.first(std::min<std::uint64_t>(bytes.size(), unread_.length)), unread_.offset);
  unread_ = {unread_.offset + count, unread_.length - count};
  return count;
}

}  // namespace barge::base
