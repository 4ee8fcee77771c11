#include "cli/options/configuration_rules.h"

#include <algorithm>
#include <array>

#include "base/text.h"

namespace barge::cli {
namespace {

constexpr std::string_view keep_keys =
    "keep-last,keep-hourly,keep-daily,keep-weekly,keep-monthly,keep-yearly,keep-wal";
constexpr std::string_view cluster_keys =
    "dbname,host,port,username,pgdata,stream,via,prefer,checkpoint";

bool is_in(std::string_view list, std::string_view word) {
  return std::ranges::count(base::split(list, ','), word) > 0;
}

struct OverrideRule {
  // When any option in `given` is set, `commands` ignore the configured `keys`. Each field is a
  // comma-separated list. An empty `commands` means every command.
  std::string_view commands;
  std::string_view given;
  std::string_view keys;
};

constexpr std::array<OverrideRule, 18> override_rules{{
    {"", "input", "repo,quick,sample"},
    {"verify", "quick,backup", "sample"},
    {"verify", "sample", "quick"},
    {"", "key-file", "key-command"},
    {"", "key-command", "key-file"},
    {"", "to-key-file", "to-key-command"},
    {"", "to-key-command", "to-key-file"},
    {"", "from-key-file", "from-key-command"},
    {"", "from-key-command", "from-key-file"},
    {"backup", "output", "repo,files,directory,trust-timestamps,reserve"},
    {"backup", "output", keep_keys},
    {"backup", "files", cluster_keys},
    {"backup", cluster_keys, "files,directory,allow-running"},
    {"backup", "stream", "pgdata,via,prefer"},
    {"backup", "pgdata,via", "stream"},
    {"expire", "backup,timeline,discard-wal", keep_keys},
    {"restore", "pgdata", "waldir"},
    {"status", "prometheus", "json"},
}};

}  // namespace

bool is_command_line_only(const std::string& key) {
  return is_in(
      "adopt,all,append-only,as-of,backup,config,delete,delta,discard-wal,drops,dry-run,exclusive,"
      "follow,"
      "generation,"
      "input,instant,keep-settings,"
      "last,latest,lsn,name,only,output,"
      "overwrite,primary,profile,prometheus,read-only,root,salvage,schema,since,standby,start,"
      "table,take-over,time,"
      "timeline,until,waldir,xid",
      key);
}

bool is_for_own_section(const std::string& key, const std::string& command) {
  return command == "restore" && is_in("primary,waldir", key);
}

std::string key_for_sync(const std::string& key) {
  if (key == "repo") return "to";
  return is_in("key-file,key-command,credentials,s3-endpoint,s3-region,s3-kms-key", key)
             ? "to-" + key
             : "";
}

std::string key_of_second(const std::string& key) {
  const auto own = key == "to" ? "repo" : key.starts_with("to-") ? key.substr(3) : "";
  return key_for_sync(own) == key ? own : "";
}

bool is_rule_of_repository(const std::string& key) {
  return is_in(keep_keys, key) ||
         is_in("max-backup-age,max-wal-age,max-verify-age,quick,sample,verify-every", key);
}

bool holds_for_second(const std::string& key, const std::string& command) {
  // The server is checked together with the first repository.
  if (is_in("check,report", command) &&
      is_in("dbname,host,port,username,slot,require-synchronous", key))
    return false;
  return !is_rule_of_repository(key) && !is_in("repo,spool", key);
}

bool applies_to(const std::string& key, const std::string& command) {
  if (is_in("pgdata,exclude,directory,allow-running", key)) return command == "backup";
  if (key == "database") return command == "drill";
  // A configured port is that of the cluster that is backed up.
  if (key == "port") return command != "open";
  return command != "restore" || !is_in("slot,set", key);
}

bool is_overridden(const std::string& key, const std::string& command,
                   const std::set<std::string>& given) {
  if (command == "restore" && is_in("primary,slot", key) && !given.contains("standby")) return true;
  return std::ranges::any_of(override_rules, [&](const OverrideRule& rule) {
    return (rule.commands.empty() || is_in(rule.commands, command)) && is_in(rule.keys, key) &&
           std::ranges::any_of(given, [&](const auto& each) { return is_in(rule.given, each); });
  });
}

bool may_read_standard_input(const std::string& command, const std::set<std::string>& given) {
  return is_in("extract,list,verify", command) && std::ranges::none_of(given, [](const auto& key) {
           return is_in("input,repo,backup,profile,config,quick,sample", key);
         });
}

}  // namespace barge::cli
