#include "cli/commands/commands.h"
#include "cli/options/key_file.h"

namespace barge::cli {
namespace {

void write_only(const std::string& output, Invocation& invocation) {
  if (!invocation.options.key.is_given() || output.empty()) {
    base::throw_usage("name the full key with --key-file, and the new file with -o");
  }
  write_key(read_key(invocation.options.key, invocation.cancellation)->write_only(), output);
  invocation.console.note("wrote a key that can back up and expire, but cannot restore, to " +
                          base::quote(output));
}

Action declare_key_options(Options& options) {
  const auto output = std::make_shared<std::string>();
  options.text("-o,--output", "FILE", *output, "Write the new key to FILE, which must not exist");
  return [output](Invocation& invocation) { write_only(*output, invocation); };
}

}  // namespace

Command key_write_only_command() {
  return {"key write-only",
          "Make a key that can back up but cannot restore",
          {"barge key write-only --key-file main.key -o db1.key"},
          declare_key_options};
}

}  // namespace barge::cli
