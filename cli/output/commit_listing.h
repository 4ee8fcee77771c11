#pragma once

#include <string>

#include "backup/log/transaction_follower.h"
#include "walstream/segments/wal_log.h"

// One commit of `wal log`.
namespace barge::cli {

std::string commit_as_line(const walstream::LoggedCommit& commit,
                           const backup::CommitEffects& effects);
std::string commit_as_json(const walstream::LoggedCommit& commit,
                           const backup::CommitEffects& effects);

}  // namespace barge::cli
