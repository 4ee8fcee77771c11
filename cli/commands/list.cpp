#include <csignal>

#include "cli/archive_io.h"
#include "cli/commands/commands.h"
#include "cli/listing.h"

namespace barge::cli {
namespace {

struct ListRequest {
  std::string input = "-";
  bool long_lines = false;
  bool null_terminated = false;
};

void list(const ListRequest& request, Invocation& invocation) {
  if (request.null_terminated && (request.long_lines || invocation.options.json)) {
    throw base::Error(base::ErrorKind::usage, "--null goes with neither --long nor --json");
  }
  // As with ls, a reader such as head may stop early, and that is no news.
  (void)std::signal(SIGPIPE, SIG_DFL);
  // The list is the output, so --verbose has no names to add.
  invocation.console.set_verbosity(Verbosity::quiet);
  ArchiveInput input(request.input, {}, invocation);
  if (invocation.options.json) invocation.console.begin_json_array("entries");
  Listing listing(invocation.options.json                            ? ListStyle::json
                  : request.null_terminated                          ? ListStyle::null_terminated
                  : request.long_lines || invocation.options.verbose ? ListStyle::long_lines
                                                                     : ListStyle::names);
  input.transfer_to(listing);
}

Action declare(Options& options) {
  const auto request = std::make_shared<ListRequest>();
  declare_input(options, request->input);
  options.flag("-l,--long", request->long_lines, "Show mode, owner, size and time too");
  options.flag("--null", request->null_terminated, "Print exact names, each followed by a NUL");
  return [request](Invocation& invocation) { list(*request, invocation); };
}

}  // namespace

Command list_command() {
  return {"list",
          "Print what an archive holds",
          {"barge list --long -i main.tar.zst",
           "barge list --json -i main.tar.zst | jq -r '.entries[].path'"},
          declare};
}

}  // namespace barge::cli
