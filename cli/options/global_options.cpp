#include "cli/options/global_options.h"

#include <boost/algorithm/string/case_conv.hpp>

#include <array>

#include "base/memory_budget.h"
#include "cli/units.h"

namespace barge::cli {

void declare_general_options(Options& options, GlobalOptions& global) {
  options.value(
      "-j,--jobs", "N",
      [&](const std::string& text) {
        global.jobs = static_cast<unsigned>(parse_number(text, 1, engine::most_jobs));
      },
      "Use N cores (default: all, up to 32)");
  options.value(
      "--max-memory", "SIZE",
      [&](const std::string& text) {
        global.most_memory_bytes = parse_size(text);
        // "32MB" is close enough, and the budget rounds it up.
        if (global.most_memory_bytes < base::least_memory_budget_bytes / base::mebibyte * 1'000'000)
          base::throw_usage("it must be at least 32MiB, and a number without a unit means bytes");
      },
      "Size all buffers and caches to fit in SIZE, such as 256MiB");
  options.value(
      "--max-rate", "RATE",
      [&](const std::string& text) { global.most_bytes_per_second = parse_rate(text); },
      "Transfer at most this much file content per second, such as 50MiB");
  options.flag("-q,--quiet", global.quiet, "Print only warnings and errors");
  options.flag("-v,--verbose", global.verbose,
               "Print each entry's name, and always print the summary");
  options.flag("--json", global.json, "Print the result as one JSON object");
  options.text("--config", "FILE", global.config_file, "Read further options from FILE");
  options.text("--profile", "NAME", global.profile,
               "Also use the options in this section of the configuration file");
  options.text("--key-file", "FILE", global.key.file, "The key of an encrypted repository");
  options.text("--key-command", "COMMAND", global.key.command,
               "Take that key from what this shell command prints");
}

void declare_priority(Options& options, bool& is_low) {
  options.value(
      "--priority", "LEVEL",
      [&](const std::string& text) { is_low = parse_choice(text, {"low", "normal"}) == 0; },
      "low (the default) lets other programs go first, and normal does not");
}

void declare_ssh_options(Options& options, transport::RemoteOptions& remote) {
  using transport::SshKind;
  auto& ssh = remote.ssh;
  options.value(
      "--ssh", "KIND",
      [&](const std::string& text) {
        ssh.kind = std::array{SshKind::automatic, SshKind::builtin, SshKind::openssh}.at(
            parse_choice(text, {"auto", "builtin", "openssh"}));
      },
      "auto (the default), builtin or openssh");
  options.text("--ssh-config", "FILE", ssh.config_file, "Use FILE in place of ~/.ssh/config");
  options.text("--identity", "FILE", ssh.identity_file, "Log in with the private key in FILE");
  options.text("--known-hosts", "FILE", ssh.known_hosts_file, "Check host keys against FILE");
  options.value(
      "--connections", "N",
      [&](const std::string& text) {
        remote.connections =
            static_cast<unsigned>(parse_number(text, 1, transport::most_connections));
      },
      "Spread the data over N connections (default: 1, and 4 on SFTP)");
  options.text("--remote-command", "COMMAND", remote.command,
               "Run COMMAND on the remote host in place of barge");
  options.value(
      "--timeout", "TIME",
      [&](const std::string& text) {
        ssh.timeout = std::chrono::floor<std::chrono::seconds>(parse_duration(text));
        if (ssh.timeout.count() == 0 || ssh.timeout > transport::longest_timeout)
          base::throw_usage("it must be from 1s to 24h");
      },
      "Give up on a host that is silent or failing this long (default: 60s)");
}

void declare_cloud_options(Options& options, transport::CloudOptions& cloud) {
  options.text("--credentials", "FILE", cloud.credentials_file,
               "Take the cloud's variables, such as AWS_PROFILE, from FILE");
  options.text("--azure-endpoint", "URL", cloud.azure_endpoint,
               "The storage account's blob service");
  options.text("--gcs-endpoint", "URL", cloud.gcs_endpoint,
               "The server for gs:// (default: Google's)");
  options.text("--s3-endpoint", "URL", cloud.s3_endpoint,
               "The server for s3:// (default: Amazon's)");
  options.text("--s3-region", "NAME", cloud.s3_region, "The bucket's region");
  options.value(
      "--s3-style", "STYLE",
      [&](const std::string& text) {
        cloud.s3_style =
            static_cast<transport::S3Style>(parse_choice(text, {"auto", "path", "host"}));
      },
      "Put the bucket name in the URL's path or host (default: auto)");
  options.text("--s3-ca-file", "FILE", cloud.s3_ca_file,
               "Trust the certificate authorities in FILE");
  options.value(
      "--s3-storage-class", "CLASS",
      [&](const std::string& text) {
        cloud.s3_storage_class = boost::to_upper_copy(text);
        if (cloud.s3_storage_class != "GLACIER" && cloud.s3_storage_class != "DEEP_ARCHIVE") return;
        base::throw_usage(
            "objects of that class cannot be read, and each backup must read the previous backup",
            "use GLACIER_IR");
      },
      "Store large objects in this class, such as STANDARD_IA");
  options.text("--s3-kms-key", "KEY", cloud.s3_kms_key,
               "Have S3 encrypt new objects with this KMS key");
}

}  // namespace barge::cli
