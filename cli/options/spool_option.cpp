#include "cli/options/spool_option.h"

#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <map>

#include "base/checksum.h"
#include "base/environment.h"
#include "base/path_text.h"
#include "walstream/segments/spool_reader.h"

namespace barge::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::seconds retry_period(2);

std::string hash_of(const std::string& text) {
  return fmt::format("{:016x}", base::xxh3(base::as_bytes(text)));
}

std::optional<walstream::SpoolIdentity> read_identity(const fs::path& spool,
                                                      const Invocation& invocation) {
  if (!base::may_access(spool / "", F_OK)) return std::nullopt;
  transport::LocalStore store(spool, invocation.cancellation);
  return walstream::SpoolIdentity::read(store);
}

// Returns the paths at which a spool with this name may be. A new spool is created at the first
// path, which is chosen by the same rule as the configuration file. The other paths find a spool
// that was created under different environment variables, because it may hold acknowledged WAL.
std::vector<fs::path> candidate_spool_paths(const std::string& name) {
  std::vector<fs::path> places;
  const auto add = [&](const fs::path& top, const char* below) {
    const auto directory = top / below;
    if (!top.empty() && (places.empty() || base::may_access(directory, R_OK | W_OK | X_OK)))
      places.push_back(fs::absolute(directory / name));
  };
  add(base::environment_variable("XDG_STATE_HOME"), "barge");
  add(base::home_directory(), ".local/state/barge");
  add(base::Accounts::home_directory(), ".local/state/barge");
  if (places.empty()) {
    base::throw_usage("this user has no home directory in which to keep a spool",
                      "set HOME, or give --spool");
  }
  return places;
}

// Returns the spools in use whose paths start with one of `stems`, keyed by repository id.
std::map<std::string, fs::path> find_similar_spools(const std::vector<fs::path>& stems,
                                                    const Invocation& invocation) {
  std::map<std::string, fs::path> spools;
  for (const auto& stem : stems) {
    if (!base::may_access(stem.parent_path(), F_OK)) continue;
    for (const auto& entry : fs::directory_iterator(stem.parent_path())) {
      if (!entry.path().native().starts_with(stem.native())) continue;
      if (const auto identity = read_identity(entry.path(), invocation))
        spools.emplace(identity->repository_id, fs::canonical(entry.path()));
    }
  }
  return spools;
}

// Waits until the repository tells its id. If the receiver guessed, it could acknowledge WAL that
// it had written to the spool of another repository.
std::string wait_for_id(const RepositoryOptions& repository, const fs::path& candidate,
                        Invocation& invocation) {
  for (bool has_warned = false;; has_warned = true) {
    try {
      return repository.open_with_any_key(invocation.options, invocation.cancellation).id();
    } catch (const base::Error& error) {
      if (error.kind() == base::ErrorKind::cancelled || error.kind() == base::ErrorKind::usage ||
          invocation.options.command != "wal receive")
        throw;
      if (!has_warned) {
        invocation.console.warn(
            fmt::format("waiting for the repository, to learn whether the spool {} is its own: {}",
                        base::quote(candidate.native()), error.what()),
            "if it is, name it with --spool to start without the repository");
      }
    }
    invocation.cancellation.sleep_until(std::chrono::steady_clock::now() + retry_period);
  }
}

// Earlier releases named the spool by the stem alone, regardless of user, port or endpoint. Such a
// spool, or a spool from before a change of port, may hold acknowledged WAL. Its repository
// therefore keeps using it.
fs::path find_remote_spool(const std::vector<fs::path>& stems, const RepositoryOptions& repository,
                           Invocation& invocation) {
  const auto suffix = '-' + hash_of(repository.address(invocation.options.store)->normal_form());
  for (const auto& stem : stems)
    if (const auto spool = stem.native() + suffix; read_identity(spool, invocation))
      return fs::canonical(spool);
  const fs::path own = stems.front().native() + suffix;
  // Remove a symlink whose spool no longer exists.
  std::error_code ignored;
  if (fs::is_symlink(own, ignored) && !fs::exists(own)) fs::remove(own);
  const auto similar = find_similar_spools(stems, invocation);
  if (similar.empty()) return own;
  const auto found = similar.find(wait_for_id(repository, similar.begin()->second, invocation));
  if (found == similar.end()) return own;
  // The symlink only saves the next start from asking the repository, so a failure is harmless.
  fs::create_directory_symlink(found->second, own, ignored);
  return found->second;
}

}  // namespace

walstream::SpoolPlace find_spool(const std::string& given, const RepositoryOptions& repository,
                                 Invocation& invocation) {
  const auto resolve = [](const fs::path& path) {
    return (fs::weakly_canonical(fs::absolute(path)) / "").parent_path();
  };
  if (const auto path = repository.local_path()) {
    const auto own = resolve(fs::path(*path) / walstream::own_spool_name);
    // Opening the repository also prevents creating a spool directory where a disk is not mounted.
    if ((given.empty() || resolve(given) == own) &&
        !repository.open_with_any_key(invocation.options, invocation.cancellation).is_encrypted())
      return {base::normal_path(*path) / walstream::own_spool_name, true};
    if (!given.empty() && resolve(given) == own) {
      base::throw_usage("a spool is not encrypted, so it cannot be in an encrypted repository",
                        "give --spool another directory");
    }
  }
  if (!given.empty()) return {resolve(given)};
  const auto places =
      candidate_spool_paths("spool-" + hash_of(repository.address({})->short_form()));
  if (!repository.local_path()) return {find_remote_spool(places, repository, invocation)};
  for (const auto& place : places)
    if (read_identity(place, invocation)) return {place};
  return {places.front()};
}

}  // namespace barge::cli
