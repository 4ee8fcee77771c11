#pragma once

// These classes read and write local files. The path "-" means standard input or output.

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/file.h"
#include "base/stream.h"
#include "base/write_behind.h"

namespace barge::base {

class DirectWriter;

class FileInput : public Input, private SharedInput {
 public:
  FileInput(const std::string& path, const Cancellation& cancellation);

  bool is_terminal() const;

  std::string description() const override { return description_; }
  std::size_t read_some(MutableBytes bytes) override;
  std::optional<std::uint64_t> size() const override { return size_; }
  void seek(std::uint64_t offset) override;
  const SharedInput* shared() const override {
    return size_ ? static_cast<const SharedInput*>(this) : nullptr;
  }

 private:
  std::size_t read_at(std::uint64_t offset, MutableBytes bytes) const override;
  void prefetch(Extent range) const override;

  const Cancellation& cancellation_;
  std::string description_;
  Descriptor file_;
  // Standard input may already be positioned in the middle of a file.
  std::uint64_t start_ = 0;
  std::optional<std::uint64_t> size_;
};

// A regular file is created with mode 0600 and gets its name only on commit, when it replaces any
// file of that name. Destroying the output before the commit leaves no trace. Standard output,
// pipes and devices are written in place.
class FileOutput : public Output {
 public:
  FileOutput(const std::string& path, const Cancellation& cancellation);
  // Writes a regular file `name` in an open directory, regardless of what has that name now. `path`
  // is only used in messages.
  FileOutput(Descriptor directory, std::string name, const std::string& path,
             const Cancellation& cancellation);
  FileOutput(const FileOutput&) = delete;
  ~FileOutput() override;

  bool is_terminal() const;
  bool is_written_in_place() const { return !directory_; }
  // Returns the regular file being written, and the file that the commit will replace unless that
  // file has other hard links.
  const std::vector<FileIdentity>& files() const { return files_; }

  void give_to_owner_of_directory() {
    give_to_owner_of(directory_.get(), file_.get(), final_name_);
  }

  void write(Bytes bytes) override;
  void commit() override;
  // Like `commit`, but never replaces a file. If the name is taken, this keeps the existing file,
  // makes it durable too, and returns false.
  bool commit_if_absent();

 private:
  void create_beside(const std::string& path);
  void create_unnamed();
  void sync_content();
  bool link_as(const std::string& name);
  void sync_name();
  void write_plainly(Bytes bytes);
  void write_back() const;
  [[noreturn]] void fail_to_link() const;
  [[noreturn]] void fail() const;

  const Cancellation& cancellation_;
  std::string description_;
  Descriptor file_;
  std::vector<FileIdentity> files_;
  bool on_disk_ = false;
  Descriptor directory_;
  std::string final_name_;
  std::string temporary_name_;
  std::uint64_t plain_bytes_ = 0;
  // Takes over after the first mebibyte, where it can.
  std::unique_ptr<DirectWriter> direct_;
  // This member is last because its destructor waits for a sync that uses the other members.
  WriteBehind write_behind_{16 * mebibyte};
};

}  // namespace barge::base
