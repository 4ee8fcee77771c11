#pragma once

#include "backup/scratch/scratch_server.h"
#include "cli/options/repository_options.h"
#include "cli/options/target_options.h"

namespace barge::cli {

// The options that `drill`, `dump` and `open` share.
inline void declare_scratch(Options& options, backup::ScratchOptions& scratch, bool& is_latest) {
  declare_target(options, scratch.target, is_latest);
  options.text("--scratch", "DIR", scratch.directory,
               "Keep the server's files below DIR (default: $TMPDIR or /var/tmp)");
  options.text("--pg-bin", "DIR", scratch.programs, "The directory of PostgreSQL's programs");
  options.repeated("--set", "NAME=VALUE", scratch.settings,
                   "Give the server a setting; may be repeated");
}

}  // namespace barge::cli
