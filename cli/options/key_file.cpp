#include "cli/options/key_file.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>
#include <map>
#include <mutex>

#include "base/error.h"
#include "base/file_stream.h"
#include "base/ini_file.h"
#include "base/path_text.h"
#include "base/program_run.h"
#include "base/text.h"

namespace barge::cli {
namespace {

// Applies PostgreSQL's rule for the permissions of a private key. A file that root owns may be
// readable by its group, as container secrets and systemd credentials are.
void require_private(const std::string& path) {
  struct stat status{};
  if ((path == "-" ? ::fstat(STDIN_FILENO, &status) : ::stat(path.c_str(), &status)) != 0)
    base::throw_file_error("examine", path);
  const mode_t forbidden = S_IRWXO | (status.st_uid == 0 ? S_IWGRP | S_IXGRP : S_IRWXG);
  if (!S_ISREG(status.st_mode) || (status.st_mode & forbidden) == 0) return;
  base::throw_usage(
      fmt::format("the full key {} is open to other users: its permissions are {:04o}",
                  base::quote(path), status.st_mode & ALLPERMS),
      fmt::format("run: chmod 600 {}. A key that root owns may also have mode 640",
                  base::shell_quote(path)));
}

}  // namespace

std::optional<repository::Key> read_key(const std::string& path) {
  if (path.empty()) return std::nullopt;
  if (path.find("barge-key=") != std::string::npos)
    base::throw_usage("a key was given where the name of a key file is expected",
                      "write the key to a file, and give that file's name");
  // A pipe can be read only once, so its key is kept.
  static std::mutex mutex;
  static std::map<std::string, repository::Key> from_pipes;
  const std::lock_guard lock(mutex);
  if (const auto known = from_pipes.find(path); known != from_pipes.end()) return known->second;
  const auto key = repository::Key::parse(base::read_settings_text(path), path);
  if (key.can_read_content()) require_private(path);
  if (path == "-" || !std::filesystem::is_regular_file(path)) from_pipes.emplace(path, key);
  return key;
}

std::optional<repository::Key> read_key(const KeySource& source,
                                        const base::Cancellation& cancellation) {
  if (source.command.empty()) return read_key(source.file);
  if (!source.file.empty()) base::throw_usage("give either a key file or a key command, not both");
  const auto run = base::run_to_end({"/bin/sh", "-c", source.command}, "", cancellation,
                                    std::chrono::minutes(2));
  // Neither the command nor its output is shown, because either may hold a secret.
  if (run.status != 0) {
    const auto lines = base::split(run.errors, '\n');
    base::throw_failure(fmt::format("the key command has exited with {}{}{}", run.status,
                                    lines.empty() ? "" : ": ", lines.empty() ? "" : lines.back()),
                        "it must print a key of barge, and exit with 0");
  }
  return repository::Key::parse(run.output, "the output of the key command");
}

void refuse_key_inside(const std::optional<std::string>& repository, const std::string& path) {
  namespace fs = std::filesystem;
  if (repository && base::is_inside(fs::weakly_canonical(fs::absolute(path)),
                                    fs::weakly_canonical(base::normal_path(*repository))))
    base::throw_usage("a key inside its repository would protect nothing",
                      "give the key file a path outside the repository");
}

void make_key_durable(const std::string& path) {
  if (std::filesystem::is_regular_file(path) &&
      ::syncfs(base::open_file(path, O_RDONLY).get()) != 0)
    base::throw_file_error("sync", path);
}

void write_key(const repository::Key& key, const std::string& path, const std::string& comment) {
  const base::Cancellation never;
  const auto file = std::filesystem::absolute(path);
  base::FileOutput output(base::open_file(file.parent_path(), O_RDONLY | O_DIRECTORY),
                          file.filename(), path, never);
  output.give_to_owner_of_directory();
  output.write(base::as_bytes(key.text() + comment));
  if (!output.commit_if_absent())
    base::throw_usage(base::quote(path) + " exists, and barge never overwrites a file with a key",
                      "give another name");
}

}  // namespace barge::cli
