#pragma once

// The engine's parts joined up in memory.

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "archive/format/formats.h"
#include "archive/tree/read_options.h"
#include "archive/tree/transfer.h"
#include "archive/tree/write_options.h"
#include "tests/support/errors.h"

namespace barge::testing {

// A context that keeps its warnings. Each transfer needs a new one.
class Job : public base::Events {
 public:
  explicit Job(unsigned jobs = 2) : context{*this, cancellation, jobs} {}

  void warn(const std::string& message, const std::string& /*hint*/) override;
  void visit(std::string_view path) override;

  std::vector<std::string> warnings;
  std::vector<std::string> visited;
  base::Cancellation cancellation;
  engine::Context context;

 private:
  std::mutex mutex_;
};

class StringInput : public base::Input, public base::SharedInput {
 public:
  // One that cannot seek gives few bytes at a time, as a pipe may.
  StringInput(std::string_view bytes, bool can_seek) : bytes_(bytes), can_seek_(can_seek) {}

  std::string description() const override { return "'test'"; }
  std::size_t read_some(base::MutableBytes bytes) override;
  std::optional<std::uint64_t> size() const override;
  void seek(std::uint64_t offset) override { position_ = offset; }
  const SharedInput* shared() const override { return can_seek_ ? this : nullptr; }
  std::size_t read_at(std::uint64_t offset, base::MutableBytes bytes) const override;
  void prefetch(base::Extent /*range*/) const override {}

  mutable std::atomic<std::size_t> bytes_read = 0;

 private:
  std::string_view bytes_;
  bool can_seek_;
  std::size_t position_ = 0;
};

class StringOutput : public base::Output {
 public:
  void write(base::Bytes more) override { bytes += base::as_text(more); }
  void commit() override {}

  std::string bytes;
};

// An entry and its content, for archives that no tree would give.
struct Member {
  archive::Entry entry;
  std::string content;
};

Member file(std::string_view path, std::string content);
Member directory(std::string_view path, std::uint32_t mode = 0755);
Member symlink(std::string_view path, std::string target);
Member hard_link(std::string_view path, std::string target);

// Gives members in batches of at most `batch_bytes` of content and headers, a multiple of 512.
class MemberSource : public archive::BatchSource {
 public:
  explicit MemberSource(std::vector<Member> members,
                        std::size_t batch_bytes = archive::batch_bytes);
  std::unique_ptr<Job> next() override;

 private:
  std::vector<archive::Batch> batches_;
  std::size_t taken_ = 0;
};

// Collects what it is given, with the pieces of each file joined.
class MemberSink : public archive::BatchSink {
 public:
  std::unique_ptr<Job> accept(archive::Batch batch) override;

  std::vector<Member> members;
};

std::string encode(archive::BatchSource& source, archive::Format format = archive::Format::tar_zst,
                   unsigned jobs = 2);
std::string archive_tree(const std::string& directory, unsigned jobs = 2);

std::vector<Member> decode(std::string_view archive);
void extract(std::string_view archive, const std::string& directory, unsigned jobs = 2,
             bool can_seek = false);

}  // namespace barge::testing
