#pragma once

#include <string>
#include <vector>

#include "archive/format/formats.h"
#include "archive/tree/read_options.h"
#include "archive/tree/write_options.h"
#include "backup/files/cluster_guard.h"
#include "cli/options/command_line.h"

namespace barge::cli {

struct CreateRequest {
  archive::ReadOptions read;
  std::string output = "-";
  archive::Format format = archive::Format::tar_zst;
  int level = 1;
  backup::RunningCluster running_cluster = backup::RunningCluster::refuse;
};

struct ExtractRequest {
  archive::WriteOptions write;
  std::string input = "-";
  std::vector<std::string> paths;
  bool is_salvage = false;
};

// The fast-archiver command line calls these functions too.
void create(CreateRequest request, Invocation& invocation);
void extract(const ExtractRequest& request, Invocation& invocation);
void verify(const std::string& input, Invocation& invocation);

// Declares the ownership and permission options of the commands that write a directory tree.
void declare_ownership(Options& options, bool& ignore_permissions, bool& ignore_owners,
                       bool& numeric_owners);

Command create_command();
Command extract_command();
Command list_command();
Command verify_command();
Command copy_command();
Command init_command();
Command backup_command();
Command export_command();
Command restore_command();
Command history_command();
Command key_write_only_command();
Command key_rotate_command();
Command serve_command();

}  // namespace barge::cli
