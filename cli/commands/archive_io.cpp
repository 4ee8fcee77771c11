#include "cli/commands/archive_io.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <filesystem>

#include "archive/tree/transfer.h"
#include "base/small_file.h"
#include "transport/remote_file.h"

namespace barge::cli {
namespace {

// Recognises standard output under any name, such as /dev/stdout. /dev/null never counts as
// standard output.
bool is_standard_output(const std::string& path) {
  const auto identity = base::identity_at(AT_FDCWD, path);
  return path == "-" || (path != "/dev/null" && identity &&
                         identity == base::identity_at(STDOUT_FILENO, "", AT_EMPTY_PATH));
}

// Overwriting a key file or a repository's object could make every backup unusable.
void refuse_to_replace_keys_and_objects(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  if (!fs::is_regular_file(path, ignored)) return;
  const auto refuse = [&](std::string_view what) {
    base::throw_usage(fmt::format("will not replace {}, which is {}", base::quote(path), what),
                      "give -o another name");
  };
  const auto start = base::may_access(path, R_OK)
                         ? base::read_start_of_file(path, 2 * base::kibibyte)
                         : base::Buffer();
  const auto text = base::as_text(start.bytes());
  if (text.find("barge-key=") != text.npos && text.find('\0') == text.npos) refuse("a key file");
  for (auto ancestor = fs::canonical(path).parent_path(); ancestor.has_filename();
       ancestor = ancestor.parent_path())
    if (fs::is_regular_file(ancestor / "barge-repository", ignored)) refuse("part of a repository");
}

std::unique_ptr<base::Input> open_input(const std::string& path, Invocation& invocation) {
  if (const auto location = transport::Location::parse(path); location.host) {
    return transport::read_remote_file(location, invocation.options.store.remote,
                                       invocation.cancellation);
  }
  auto file = std::make_unique<base::FileInput>(path, invocation.cancellation);
  if (file->is_terminal()) {
    base::throw_usage("will not read an archive from a terminal",
                      "name it with -i FILE, or pipe it in");
  }
  return file;
}

}  // namespace

void declare_input(Options& options, std::string& path) {
  options.text("-i,--input", "FILE", path, "Read the archive from FILE or HOST:FILE");
}

ArchiveInput::ArchiveInput(const std::string& path, const std::vector<std::string>& paths,
                           Invocation& invocation, archive::IncrementalCheck check_incremental,
                           archive::Losses* losses)
    : invocation_(invocation),
      losses_(losses),
      selection_(paths),
      file_(open_input(path, invocation)),
      buffered_(*this) {
  if (paths.empty()) invocation.console.progress().archive_size = file_->size().value_or(0);
  decoder_ = archive::make_decoder(buffered_, selection_, std::move(check_incremental), losses);
}

void ArchiveInput::transfer_to(archive::BatchSink& sink) {
  archive::transfer(*decoder_, sink, invocation_.context(), &selection_);
  if (losses_ == nullptr || losses_->list().empty()) selection_.check_satisfied();
}

std::size_t ArchiveInput::read_some(base::MutableBytes bytes) {
  const auto count = file_->read_some(bytes);
  invocation_.console.progress().archive_bytes += count;
  return count;
}

std::size_t ArchiveInput::read_at(std::uint64_t offset, base::MutableBytes bytes) const {
  const auto count = file_->shared()->read_at(offset, bytes);
  invocation_.console.progress().archive_bytes += count;
  return count;
}

ArchiveOutput::ArchiveOutput(const std::string& path, Invocation& invocation)
    : progress_(invocation.console.progress()) {
  if (const auto location = transport::Location::parse(path); location.host) {
    file_ = transport::write_remote_file(location, invocation.options.store.remote,
                                         invocation.cancellation);
    return;
  }
  invocation.output_holds_data = is_standard_output(path);
  if (!invocation.output_holds_data) refuse_to_replace_keys_and_objects(path);
  auto file = std::make_unique<base::FileOutput>(invocation.output_holds_data ? "-" : path,
                                                 invocation.cancellation);
  if (file->is_terminal()) {
    base::throw_usage("will not write an archive to a terminal",
                      "name a file with -o FILE, or pipe it to another program");
  }
  local_ = file.get();
  file_ = std::move(file);
}

std::vector<base::FileIdentity> ArchiveOutput::files() const {
  return local_ != nullptr ? local_->files() : std::vector<base::FileIdentity>();
}

void ArchiveOutput::give_to_owner_of_directory() {
  if (!needs_no_cleanup()) local_->give_to_owner_of_directory();
}

void ArchiveOutput::write(base::Bytes bytes) {
  file_->write(bytes);
  progress_.archive_bytes += bytes.size();
}

}  // namespace barge::cli
