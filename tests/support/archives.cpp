#include "tests/support/archives.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "archive/tree/tree_reader.h"
#include "archive/tree/tree_writer.h"

namespace barge::testing {
namespace {

using archive::EntryType;

Member member(std::string_view path, EntryType type, std::uint32_t mode, std::string target = {}) {
  Member made;
  made.entry.path = archive::RelativePath::parse(path);
  made.entry.type = type;
  made.entry.metadata = {mode, ::geteuid(), ::getegid(),
                         "",   "",          archive::Timestamp{1'700'000'000, 5}};
  made.entry.link_target = std::move(target);
  return made;
}

void decode_into(std::string_view archive, archive::BatchSink& sink, Job& job,
                 bool can_seek = false) {
  StringInput input(archive, can_seek);
  // The jobs read only what is not in the buffer.
  base::BufferedInput buffered(input, can_seek ? 512 : 64 * base::kibibyte);
  archive::transfer(*archive::make_decoder(buffered, archive::Selection({})), sink, job.context);
}

}  // namespace

void Job::warn(const std::string& message, const std::string& /*hint*/) {
  const std::lock_guard lock(mutex_);
  warnings.push_back(message);
}

void Job::visit(std::string_view path) { visited.emplace_back(path); }

std::size_t StringInput::read_some(base::MutableBytes bytes) {
  const auto count = read_at(
      position_, can_seek_ ? bytes : bytes.first(std::min<std::size_t>(bytes.size(), 4099)));
  position_ += count;
  return count;
}

std::size_t StringInput::read_at(std::uint64_t offset, base::MutableBytes bytes) const {
  const auto count = bytes_.copy(reinterpret_cast<char*>(bytes.data()), bytes.size(),
                                 std::min(offset, bytes_.size()));
  bytes_read += count;
  return count;
}

std::optional<std::uint64_t> StringInput::size() const {
  return can_seek_ ? std::optional(bytes_.size()) : std::nullopt;
}

Member file(std::string_view path, std::string content) {
  auto made = member(path, EntryType::file, 0644);
  made.entry.size = content.size();
  made.content = std::move(content);
  return made;
}

Member directory(std::string_view path, std::uint32_t mode) {
  return member(path, EntryType::directory, mode);
}

Member symlink(std::string_view path, std::string target) {
  return member(path, EntryType::symlink, 0777, std::move(target));
}

Member hard_link(std::string_view path, std::string target) {
  return member(path, EntryType::hard_link, 0644, std::move(target));
}

MemberSource::MemberSource(std::vector<Member> members, std::size_t batch_bytes) {
  std::size_t weight = batch_bytes;
  for (auto& item : members) {
    const auto entry = std::make_shared<const archive::Entry>(std::move(item.entry));
    archive::ContentCursor cursor(*entry);
    for (bool first = true; first || cursor.remaining_bytes() > 0; first = false) {
      const auto range = cursor.take(batch_bytes);
      weight += range.length + 512;
      if (weight > batch_bytes) {
        batches_.emplace_back().storage.reserve(batch_bytes);
        weight = range.length + 512;
      }
      auto& batch = batches_.back();
      const auto data = base::as_bytes(item.content).subspan(range.offset, range.length);
      batch.pieces.push_back(
          {entry, range.offset, batch.storage.append(data), first, cursor.remaining_bytes() == 0});
    }
  }
}

std::unique_ptr<archive::BatchSource::Job> MemberSource::next() {
  if (taken_ == batches_.size()) return nullptr;
  return std::make_unique<archive::LoadedBatch>(std::move(batches_[taken_++]));
}

std::unique_ptr<archive::BatchSink::Job> MemberSink::accept(archive::Batch batch) {
  for (const auto& piece : batch.pieces) {
    if (piece.first) members.push_back({*piece.entry, ""});
    auto& content =
        std::ranges::find(members.rbegin(), members.rend(), *piece.entry, &Member::entry)->content;
    content.resize(piece.offset);
    content += base::as_text(piece.data);
    if (piece.last) content.resize(piece.file_size());
  }
  return nullptr;
}

std::string encode(archive::BatchSource& source, archive::Format format, unsigned jobs) {
  Job job(jobs);
  StringOutput output;
  archive::transfer(source, *archive::make_encoder(format, 1, output, job), job.context);
  return std::move(output.bytes);
}

std::string archive_tree(const std::string& directory, unsigned jobs) {
  Job job(jobs);
  archive::TreeReader reader({.directory = directory, .paths = {"."}}, job.context);
  auto bytes = encode(reader, archive::Format::tar_zst, jobs);
  EXPECT_EQ(job.warnings, std::vector<std::string>());
  return bytes;
}

std::vector<Member> decode(std::string_view archive) {
  Job job;
  MemberSink sink;
  decode_into(archive, sink, job);
  return std::move(sink.members);
}

void extract(std::string_view archive, const std::string& directory, unsigned jobs, bool can_seek) {
  Job job(jobs);
  archive::TreeWriter writer({.directory = directory}, job.context);
  decode_into(archive, writer, job, can_seek);
  EXPECT_EQ(job.warnings, std::vector<std::string>());
}

}  // namespace barge::testing
