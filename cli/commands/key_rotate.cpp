#include <fmt/format.h>

#include "backup/retention/key_reach.h"
#include "base/ini_file.h"
#include "base/text.h"
#include "cli/commands/commands.h"
#include "cli/options/key_file.h"
#include "cli/options/repository_options.h"
#include "cli/output/status_report.h"
#include "repository/keys/key_rotation.h"
#include "repository/lock.h"
#include "repository/repair/vital_copies.h"

namespace barge::cli {
namespace {

struct RotateRequest {
  RepositoryOptions repository;
  std::string output;
  std::chrono::milliseconds wait{};
};

// A run that was killed may have left its new key. The comment tells that key from any other.
repository::Key provide_new_key(const repository::Repository& repository, const std::string& path) {
  const auto comment = fmt::format("# It was made to replace the key {}.\n",
                                   repository.key()->fingerprint(repository.id()));
  if (std::filesystem::is_regular_file(path) && base::read_settings_text(path).ends_with(comment)) {
    make_key_durable(path);
    return read_key(path).value();
  }
  repository.require_current_key();
  auto key = repository::Key::generate();
  write_key(key, path, comment);
  return key;
}

void tell_consequences(const repository::Repository& repository, const std::string& path,
                       Invocation& invocation) {
  auto& console = invocation.console;
  console.tell(fmt::format(
      "the key of {} is now {}. Keep a copy on another machine: losing it loses the backups",
      base::quote(repository.location()), base::quote(path)));
  console.tell(fmt::format(
      "replace the old full key wherever it is used for this repository, and each write-only key "
      "with one from 'barge key write-only --key-file {} -o FILE'",
      base::shell_quote(path)));
  console.tell(
      "until then, backups and 'wal push' fail, and a running receiver keeps its WAL in its spool");
  console.tell("the next backup is full-size, because it reuses nothing that the old key opens");
  const auto reach = backup::find_former_key_reach(
                         repository, repository::Journal(repository).state(), base::now())
                         .value();
  console.tell(fmt::format(
      "the old key still opens the earlier backups and WAL until they expire, and pinned backups "
      "for as long as they are pinned (backups: {}, pinned: {}); 'barge status' shows until when",
      reach.backups, reach.pinned));
  invocation.result.name("key_file", path).object("old_key", former_keys_as_json(reach));
}

void rotate(const RotateRequest& request, Invocation& invocation) {
  if (request.output.empty() || request.output == "-" || !invocation.options.key.is_given()) {
    base::throw_usage("name the full key with --key-file, and a file for the new key with -o",
                      "only an encrypted repository has a key");
  }
  refuse_key_inside(request.repository.local_path(), request.output);
  const auto before =
      request.repository.open_with_any_key(invocation.options, invocation.store_cancellation);
  before.require_content_key();
  // The lock waits for a backup that is being written with the old key.
  const auto lock = lock_repository(before, "key rotate", request.wait, invocation.cancellation);
  const auto key = provide_new_key(before, request.output);
  if (!before.has_former_key()) rotate_key(before, key);
  const auto& after = invocation.repository.emplace(before.shared_store(), before.location(), key);
  after.require_current_key();
  restore_copies(after);
  tell_consequences(after, request.output, invocation);
}

Action declare_rotate_options(Options& options) {
  const auto request = std::make_shared<RotateRequest>();
  request->repository.declare(options);
  options.text("-o,--output", "FILE", request->output,
               "Write the new key to FILE, which must not exist");
  declare_wait(options, request->wait);
  return [request](Invocation& invocation) { rotate(*request, invocation); };
}

}  // namespace

Command key_rotate_command() {
  return {"key rotate",
          "Give an encrypted repository a new key",
          {"barge key rotate --repo /srv/backups/main --key-file main.key -o new.key"},
          declare_rotate_options};
}

}  // namespace barge::cli
