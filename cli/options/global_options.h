#pragma once

// The options that every command takes.

#include "cli/options/command_line.h"

namespace barge::cli {

void declare_general_options(Options& options, GlobalOptions& global);
// For the commands that run beside a busy server.
void declare_priority(Options& options, bool& is_low);
void declare_ssh_options(Options& options, transport::RemoteOptions& remote);
void declare_cloud_options(Options& options, transport::CloudOptions& cloud);

}  // namespace barge::cli
