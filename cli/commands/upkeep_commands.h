#pragma once

#include "cli/options/command_line.h"

namespace barge::cli {

Command status_command();
Command check_command();
Command run_command();
Command expire_command();
Command pin_command();
Command unpin_command();
Command sync_command();
Command repair_command();
Command drill_command();
Command dump_command();
Command open_command();
Command du_command();
Command report_command();

}  // namespace barge::cli
