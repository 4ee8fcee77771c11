#include <strings.h>

#include "cli/commands/backup_input.h"
#include "cli/commands/upkeep_commands.h"
#include "cli/output/space_listing.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

struct DuRequest {
  BackupChoice backup;
  std::size_t top = 20;
};

void show_space(const DuRequest& request, Invocation& invocation) {
  const BackupInput input(request.backup, invocation, repository::Content::skip);
  const auto use = backup::measure_space(input.repository(), input.backup(), invocation.context());
  if (!use.has_names)
    invocation.console.tell("a write-only key cannot read the names of databases and schemas");
  invocation.result.append(space_as_json(use));
  invocation.print(space_as_text(use, request.top));
}

Action declare_du_options(Options& options) {
  const auto request = std::make_shared<DuRequest>();
  request->backup.declare(options);
  options.value(
      "--top", "N",
      [&top = request->top](const std::string& text) {
        top = ::strcasecmp(text.c_str(), "all") == 0
                  ? SIZE_MAX
                  : static_cast<std::size_t>(parse_number(text, 1, 1'000'000));
      },
      "Show only the N largest of each list, or all (default: 20)");
  return [request](Invocation& invocation) { show_space(*request, invocation); };
}

}  // namespace

Command du_command() {
  return {"du",
          "Show which databases and schemas take the space in a backup",
          {"barge du --repo /srv/backups/main",
           "barge du --repo /srv/backups/main --backup 20260301 --top all"},
          declare_du_options};
}

}  // namespace barge::cli
