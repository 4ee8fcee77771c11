#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "archive/tree/transfer.h"
#include "base/cancellation.h"
#include "base/error.h"
#include "cli/output/console.h"
#include "cli/output/json.h"
#include "engine/context.h"
#include "repository/repository.h"
#include "transport/protocol/greeting.h"
#include "transport/store/registry.h"

namespace barge::cli {

// The exit code convention of a command, which depends on the program that runs the command.
enum class ExitCodes : std::uint8_t {
  usual,
  // For a service manager or PostgreSQL's archiver, which treat any code but 0 as a failure.
  without_warnings,
  // For PostgreSQL in recovery, which treats the codes 1 to 125 as the end of WAL.
  restore_command,
  // For a monitoring system, which reads one line of output and treats the code 3 as "unknown".
  monitoring,
};

// Where a key comes from. At most one of the two may be set.
struct KeySource {
  std::string file;
  std::string command;

  bool is_given() const { return !file.empty() || !command.empty(); }
};

// The options that every command takes.
struct GlobalOptions {
  std::string command;
  ExitCodes exit_codes = ExitCodes::usual;
  // Zero selects the default.
  unsigned jobs = 0;
  std::optional<std::uint64_t> most_memory_bytes;
  std::uint64_t most_bytes_per_second = 0;
  bool quiet = false;
  bool verbose = false;
  bool json = false;
  std::string config_file;
  std::string profile;
  KeySource key;
  transport::StoreOptions store;
};

// The field "error" of a JSON object.
JsonObject error_as_json(const base::Error& error);

// Formats the single line that a monitoring plug-in prints.
std::string plugin_line(std::string_view state, std::string_view text);

// One run of a command, from its options to its exit code.
struct Invocation {
  GlobalOptions options;
  Console console;
  // Cancels the command's work. An interrupt or a failed transfer requests this cancellation.
  base::Cancellation cancellation;
  // Cancels requests to a store. Only an interrupt requests this cancellation. It takes effect at
  // once, so that nothing is published or expired after an interrupt.
  base::Cancellation store_cancellation;
  // The same for a store from which a backup is only read. It takes effect after
  // `transport::cleanup_time`, so that the hold on the backup can be released.
  base::Cancellation reader_cancellation;
  // The first words of the summary line, such as "archived". Empty if the command has no summary.
  std::string summary_verb;
  bool has_low_priority = false;
  // Standard output carries data such as an archive, so the JSON object goes to standard error.
  bool output_holds_data = false;

  // The exit code of a command that answers a question, such as `check`. A failure overrides it.
  std::optional<int> answer;
  // The fields that the command adds to the JSON object.
  JsonObject result;

  // The repository that the command reads. Damage that the command finds is recorded there.
  std::optional<repository::Repository> repository;
  // If this is set, `conclude` ends by passing it the JSON object.
  std::function<void(const JsonObject&)> announce;

  // Applies the options to the console and the memory budget. Call this once the options have been
  // parsed.
  void start();
  engine::Context context();
  // Prints to standard output, except with --json. `conclude` reports any write error.
  void print(const std::string& text) const;
  // Prints the summary or the failure, and the JSON object. Returns the exit code.
  int conclude(const std::optional<base::Error>& failure);
};

}  // namespace barge::cli
