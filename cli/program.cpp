#include "cli/program.h"

#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>
#include <boost/algorithm/string/case_conv.hpp>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>

#include "backup/health/restore_check.h"
#include "backup/restore/wal_advice.h"
#include "base/bytes.h"
#include "cli/commands/commands.h"
#include "cli/commands/fast_archiver.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/commands/wal_commands.h"
#include "cli/interrupt.h"
#include "cli/invocation.h"
#include "cli/options/command_line.h"

namespace barge::cli {
namespace {

// Returns the offset of the first secret in a connection string or a URI, or `npos`.
std::size_t find_secret(const std::string& argument) {
  const auto text = boost::to_lower_copy(argument);
  auto start = text.npos;
  if (const auto scheme = text.find("://"); scheme != text.npos) {
    const auto colon = text.find(':', scheme + 1);
    if (colon != text.npos && text.find('@', colon) != text.npos) start = colon + 1;
  }
  for (const auto* ending : {"password", "_secret", "_key"}) {
    for (auto place = text.find(ending); place < start; place = text.find(ending, place + 1)) {
      const auto sign = text.find_first_not_of(" \t\r\n", place + std::strlen(ending));
      if (sign != text.npos && text[sign] == '=') start = std::min(start, sign + 1);
    }
  }
  return start;
}

// All of a webhook's URL may be secret.
std::size_t find_secret(const std::string& previous, const std::string& argument) {
  constexpr std::string_view joined = "--notify=";
  if (previous == "--notify") return 0;
  return argument.starts_with(joined) ? joined.size() : find_secret(argument);
}

// Returns a copy of the arguments, and hides the secrets in the originals. An argument is
// overwritten from the start of a secret to its end, so that no quoting can leave a part visible.
std::vector<std::string> copy_and_hide_secrets(std::span<char*> originals) {
  std::vector<std::string> arguments(originals.begin(), originals.end());
  for (std::size_t i = 1; i < arguments.size(); ++i) {
    if (const auto start = find_secret(arguments[i - 1], arguments[i]); start != std::string::npos)
      std::ranges::fill(std::span(originals[i], arguments[i].size()).subspan(start), 'x');
  }
  return arguments;
}

void prepare_process() {
  // Fill any closed standard stream. Otherwise the next file to be opened would get the stream's
  // descriptor, and messages would be written into that file.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", stream == 0 ? O_WRONLY : O_RDONLY);
  }
  // With these signals ignored, the write fails with an error. barge can then print a message and
  // remove its partial output.
  (void)std::signal(SIGPIPE, SIG_IGN);
  (void)std::signal(SIGXFSZ, SIG_IGN);
  // If SIGCHLD were inherited as ignored, the exit status of child processes would be lost.
  (void)std::signal(SIGCHLD, SIG_DFL);
  // Batch-sized buffers are allocated and freed constantly. Returning each buffer to the kernel
  // would cost a page fault for each of its pages.
  ::mallopt(M_MMAP_THRESHOLD, 4 * base::mebibyte);   // NOLINT(concurrency-mt-unsafe)
  ::mallopt(M_TRIM_THRESHOLD, 32 * base::mebibyte);  // NOLINT(concurrency-mt-unsafe)
}

std::vector<Command> every_command() {
  std::vector commands{create_command(),  extract_command(), list_command(),   verify_command(),
                       copy_command(),    init_command(),    backup_command(), export_command(),
                       restore_command(), status_command(),  check_command(),  history_command(),
                       expire_command(),  pin_command(),     unpin_command(),  sync_command(),
                       repair_command(),  drill_command(),   dump_command(),   open_command()};
  commands.push_back(run_command());
  commands.push_back(report_command());
  commands.push_back(du_command());
  std::ranges::move(wal_commands(), std::back_inserter(commands));
  commands.push_back(
      {"key",
       "Work with the keys of encrypted repositories",
       {"barge key write-only --key-file main.key -o db1.key",
        "barge key rotate --repo /srv/backups/main --key-file main.key -o new.key"}});
  commands.push_back(key_write_only_command());
  commands.push_back(key_rotate_command());
  commands.push_back(serve_command());
  return commands;
}

}  // namespace

int run_program(std::span<char*> arguments) try {
  const auto words = copy_and_hide_secrets(arguments);
  prepare_process();
  Invocation invocation;
  std::optional<base::Error> failure;
  try {
    const auto command = uses_fast_archiver_syntax(words)
                             ? parse_fast_archiver(words, invocation.options)
                             : parse_command_line(words, every_command(), invocation.options);
    if (command) {
      invocation.start();
      command(invocation);
    }
  } catch (const std::exception& error) {
    failure = base::as_error(error);
    if (invocation.repository) backup::record_damage(*invocation.repository, error);
  }
  if (const auto healed =
          invocation.repository ? record_healed_objects(*invocation.repository) : std::nullopt;
      healed && invocation.options.exit_codes != ExitCodes::monitoring)
    invocation.console.tell(*healed);
  const int exit_code = invocation.conclude(failure);
  if (failure) die_if_interrupted();
  return exit_code;
} catch (const std::exception& error) {
  // The command is unknown here and may be `wal get`. PostgreSQL would treat a lower exit code as
  // the end of WAL.
  constexpr int exit_cannot_run = 126;
  Console().fail(base::as_error(error));
  return backup::is_run_by_standby() ? EXIT_FAILURE : exit_cannot_run;
}

}  // namespace barge::cli
