#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include "base/damage.h"
#include "base/file.h"
#include "cli/commands/commands.h"
#include "cli/options/key_file.h"
#include "cli/options/repository_options.h"
#include "cli/units.h"
#include "repository/declared_writer.h"

namespace barge::cli {
namespace {

using repository::Repository;

struct InitRequest {
  RepositoryOptions repository;
  bool encrypts = false;
  bool has_one_writer = false;
  bool takes_over = false;
  std::optional<bool> has_parity;
};

// Creates the key file or checks the existing one. The key is made durable before anything is
// encrypted with it.
void provide_key(const InitRequest& request, Invocation& invocation) {
  const auto& path = invocation.options.key.file;
  refuse_key_inside(request.repository.local_path(), path);
  const bool exists = base::may_access(path, F_OK);
  if (exists) {
    read_key(path)->require_content();
    make_key_durable(path);
  } else {
    write_key(repository::Key::generate(), path);
  }
  invocation.console.tell((exists ? "using the key that is in " : "wrote the key to ") +
                          base::quote(path) +
                          ". Keep a copy on another machine: losing it loses the backups");
}

// barge only advises here. It cannot change the mode of another user's directory, and it leaves an
// existing repository unchanged.
void tell_if_writable_by_all(const std::string& directory, Invocation& invocation) {
  if ((std::filesystem::status(directory).permissions() & std::filesystem::perms::others_write) ==
      std::filesystem::perms::none)
    return;
  invocation.console.tell("every user can remove backups from " + base::quote(directory) +
                          ". Have its owner run 'chmod 700' on it, or mount it with a umask");
}

// On a store without conditional writes, the first host becomes the writer.
void settle_writer(const Repository& repository, bool takes_over, Invocation& invocation) {
  const bool is_conditional = !needs_declared_writer(repository);
  invocation.result.boolean("conditional_writes", is_conditional);
  if (is_conditional) {
    if (takes_over)
      invocation.console.tell("the store has conditional writes, so every host may write already");
    return;
  }
  std::optional<repository::DeclaredWriter> writer;
  const auto damage = base::damage_in([&] { writer = read_declared_writer(repository); });
  if (damage && !takes_over)
    throw base::Error(base::ErrorKind::damaged, *damage,
                      "declare the writer again with --take-over");
  if (!writer || (takes_over && !writer->is_here())) writer = declare_writer(repository);
  invocation.result.text("writer", writer->name());
  invocation.console.tell(
      fmt::format("the store has no conditional writes, so only {} may back up, expire, pin and "
                  "repair. Any host may restore and add WAL{}",
                  writer->name(),
                  writer->is_here() ? "" : ". To hand the role to this host, give --take-over"));
}

void init(const InitRequest& request, Invocation& invocation) {
  const auto& location = request.repository.location;
  const auto& source = invocation.options.key;
  if (request.encrypts && !source.is_given())
    base::throw_usage("--encrypt needs --key-file FILE", "the new key is written to that file");
  const std::shared_ptr store =
      request.repository.address(invocation.options.store)->open(invocation.store_cancellation);
  if (request.takes_over && !Repository::is_encrypted(store, location).has_value())
    base::throw_usage(base::quote(location) + " is not a barge repository",
                      "--take-over makes no new one");
  store->create();
  const auto is_encrypted = Repository::is_encrypted(store, location);
  if (!is_encrypted.has_value() && request.encrypts && source.command.empty())
    provide_key(request, invocation);
  if (!is_encrypted.has_value() && !request.encrypts && source.is_given())
    base::throw_usage("a key is named, but --encrypt is not given");
  if (request.encrypts && is_encrypted == false) {
    base::throw_usage(base::quote(location) + " is a repository already, and is not encrypted",
                      "make an encrypted one elsewhere, and fill it with 'barge sync'");
  }
  const auto key = read_key(source, invocation.cancellation);
  if (key && !is_encrypted.has_value()) key->require_content();
  const bool created =
      Repository::create(store, location, key, request.has_parity, request.has_one_writer);
  const Repository repository(store, location, key);
  repository.require_current_key();
  if (request.has_one_writer && !needs_declared_writer(repository)) {
    base::throw_usage(
        base::quote(location) + " is a repository already, and any host may write to it",
        "make a new one with --one-writer, and fill it with 'barge sync'");
  }
  if (created) {
    invocation.console.note("made the repository " + base::quote(location));
  } else {
    invocation.console.tell(base::quote(location) +
                            " is a repository already, and is left as it is");
  }
  if (const auto path = request.repository.local_path()) tell_if_writable_by_all(*path, invocation);
  invocation.result.text("repository_id", repository.id())
      .boolean("created", created)
      .boolean("encrypted", repository.is_encrypted())
      .boolean("parity", repository.has_parity());
  settle_writer(repository, request.takes_over, invocation);
}

Action declare_init_options(Options& options) {
  const auto request = std::make_shared<InitRequest>();
  request->repository.declare(options);
  options.flag("--encrypt", request->encrypts,
               "Encrypt the repository, and write a new key to --key-file");
  options.choice("--parity", request->has_parity,
                 "Add 2% of parity, which heals damage (default: on, except in a bucket)");
  options.flag("--one-writer", request->has_one_writer,
               "Declare a writer even if the store seems to have conditional writes");
  options.flag("--take-over", request->takes_over,
               "On a store without conditional writes, make this host the writer");
  return [request](Invocation& invocation) { init(*request, invocation); };
}

}  // namespace

Command init_command() {
  return {"init",
          "Make a repository for backups and WAL",
          {"barge init --repo /srv/backups/main", "barge init --repo vault:/srv/backups/main",
           "barge init --repo s3://backups/main --encrypt --key-file main.key"},
          declare_init_options};
}

}  // namespace barge::cli
