#pragma once

// The local or remote archive that a command reads or writes. Its bytes count towards the command's
// progress.

#include <memory>
#include <string>
#include <vector>

#include "archive/format/formats.h"
#include "archive/tree/batch.h"
#include "archive/tree/selection.h"
#include "base/file_stream.h"
#include "cli/invocation.h"
#include "cli/options/command_line.h"

namespace barge::cli {

void declare_input(Options& options, std::string& path);

class ArchiveInput : private base::Input, private base::SharedInput {
 public:
  // Throws if the input is a terminal or is not an archive. `paths` select entries, as in
  // Selection.
  ArchiveInput(const std::string& path, const std::vector<std::string>& paths,
               Invocation& invocation, archive::IncrementalCheck check_incremental = {},
               archive::Losses* losses = nullptr);

  // Throws after the transfer if a selected path was not in the archive.
  void transfer_to(archive::BatchSink& sink);

 private:
  std::string description() const override { return file_->description(); }
  std::size_t read_some(base::MutableBytes bytes) override;
  std::optional<std::uint64_t> size() const override { return file_->size(); }
  void seek(std::uint64_t offset) override { file_->seek(offset); }
  const SharedInput* shared() const override {
    return file_->shared() != nullptr ? static_cast<const SharedInput*>(this) : nullptr;
  }
  std::size_t read_at(std::uint64_t offset, base::MutableBytes bytes) const override;
  void prefetch(base::Extent range) const override { file_->shared()->prefetch(range); }

  Invocation& invocation_;
  archive::Losses* losses_;
  archive::Selection selection_;
  std::unique_ptr<base::Input> file_;
  base::BufferedInput buffered_;
  std::unique_ptr<archive::BatchSource> decoder_;
};

class ArchiveOutput : public base::Output {
 public:
  // Throws if the output is a terminal.
  ArchiveOutput(const std::string& path, Invocation& invocation);

  // True if an interrupt leaves nothing for this process to remove. Either the output is written in
  // place, as a pipe is, or the remote end cleans up when the connection closes.
  bool needs_no_cleanup() const { return local_ == nullptr || local_->is_written_in_place(); }
  // The local files that this output writes or replaces.
  std::vector<base::FileIdentity> files() const;

  // When running as root, gives a local output file to the owner of its directory.
  void give_to_owner_of_directory();

  void write(base::Bytes bytes) override;
  void commit() override { file_->commit(); }

 private:
  base::Progress& progress_;
  std::unique_ptr<base::Output> file_;
  base::FileOutput* local_ = nullptr;
};

}  // namespace barge::cli
