#include "backup/instant/instant_restore.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>

#include <csignal>

#include <future>
#include "backup/health/restore_check.h"
#include "backup/instant/instant_plan.h"
#include "backup/instant/server_guard.h"
#include "backup/restore/restore.h"
#include "backup/restore/server_start.h"
#include "backup/restore/skeleton.h"
#include "backup/scratch/scratch_directory.h"
#include "base/backoff.h"
#include "base/error.h"
#include "base/path_text.h"
#include "base/small_file.h"
#include "mount/mount_table.h"
#include "postgres/files/control_file.h"
#include "postgres/files/data_directory.h"
#include "postgres/files/relation_path.h"
#include "repository/snapshot/snapshot_reader.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

void require_fuse() {
  if (const auto problem = ScratchDirectory("").find_fuse_problem()) {
    base::throw_usage("--instant needs FUSE: " + *problem,
                      "provide that, or restore with --start in place of --instant");
  }
}

InstantPlan restore_skeleton(const repository::Repository& repository, RestoreOptions options,
                             Skeleton& skeleton, const engine::Context& context) {
  const bool is_delta = options.delta;
  options.delta = is_delta || RestoreDestination::holds_only_an_attempt(options.directory);
  // The progress and the rate are those of the fill.
  base::WithoutProgress events(context.events);
  InstantPlan plan{restore(repository, options, context.for_side_work(events), &skeleton)};
  if (options.dry_run) return plan;
  plan.record = base::from_record<ClusterRecord>(
      repository::Journal(repository).find(plan.result.backup).details);
  plan.tablespaces = plan.record.tablespaces;
  for (auto& [oid, location] : plan.tablespaces)
    location = fs::read_symlink(fs::path(plan.result.directory) / postgres::tablespace_path(oid));
  plan.outside_configuration = skeleton.outside_configuration;
  plan.pauses = options.pauses;
  plan.is_standby = options.is_standby;
  plan.token = base::random_hex();
  plan.is_delta = is_delta;
  plan.inode = base::identity_at(AT_FDCWD, plan.result.directory).value().inode;
  plan.write(plan.result.directory);
  return plan;
}

// One run of barge on a directory that has a plan.
class InstantRun {
 public:
  InstantRun(const repository::Repository& repository, const InstantPlan& plan,
             const RestoreOptions& options, const engine::Context& context)
      : repository_(repository),
        plan_(plan),
        context_(context),
        directory_(base::normal_path(options.directory)),
        name_(base::quote(directory_.native())),
        lock_(base::open_file(directory_, O_RDONLY | O_DIRECTORY)),
        real_(base::path_of_descriptor(lock_.get())),
        options_{
            .pauses = plan.pauses, .is_standby = plan.is_standby, .programs = options.programs},
        start_(directory_, plan.outside_configuration, plan.record.major_version, options_,
               context) {
    if (::flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw base::Error(base::ErrorKind::locked, "another barge still serves " + name_);
  }

  RestoreResult run(Skeleton& skeleton) {
    plan_.refuse_copy(directory_);
    for (const auto& tablespace : plan_.tablespaces) mount::detach_dead_mounts(tablespace.location);
    is_filled() ? start_on_plain_files() : serve(skeleton);
    auto result = plan_.result;
    result.directory = directory_;
    result.start_command = start_.command();
    result.log_file = start_.log_file();
    return result;
  }

 private:
  bool is_filled() const { return fs::exists(real_ / postgres::control_file_path); }
  void tell(const std::string& message) const { context_.events.note(message); }

  void sync(const fs::path& directory) const {
    if (::fsync(base::open_file(directory, O_RDONLY).get()) != 0)
      base::throw_file_error("sync", directory_.native());
  }

  // The root of a detached mount has no path, and shows as "/".
  bool has_server_on_plain_files() const {
    const auto pid = postgres::find_running_server(lock_.get());
    std::error_code unknown;
    return pid && postgres::find_postmaster(lock_.get()) &&
           fs::read_symlink(fmt::format("/proc/{}/cwd", *pid), unknown) != "/";
  }

  void start_on_plain_files() {
    mark_as_finished();
    release_hold();
    if (!has_server_on_plain_files()) {
      clear_former_server(lock_.get());
      start_.run("start it with: " + start_.command());
    }
    remove_own_files();
    tell(fmt::format("the instant restore into {} had finished; its server now runs without barge",
                     name_));
  }

  void list_files(Skeleton& skeleton) const {
    if (repository::Journal(repository_).state().find(plan_.result.backup) == nullptr) {
      base::throw_usage(fmt::format("{} does not have the backup {}",
                                    base::quote(repository_.location()), plan_.result.backup),
                        "name the repository of the first run, or one that 'barge sync' has copied "
                        "the backup to");
    }
    const auto snapshot = repository::Snapshot::load(repository_, plan_.result.backup);
    skeleton.lay_out(directory_, plan_.tablespaces);
    for (auto& part : skeleton.parts) {
      for_each_entry(repository_, snapshot, part.files.section(),
                     [&](const archive::Entry& entry) { part.files.add(entry); });
    }
  }

  void hold() const try {
    if (repository_.store().shows_the_past()) return;
    repository::Journal(repository_)
        .hold(plan_.token, {plan_.result.backup, repository::Hold::never});
  } catch (const base::Error& error) {
    if (error.kind() == base::ErrorKind::cancelled) throw;
    context_.events.warn(
        fmt::format("cannot pin the backup {}: {}", plan_.result.backup, error.what()),
        "see to it that it does not expire before the fill has ended");
  }

  void release_hold() const try {
    repository::Journal journal(repository_);
    if (journal.state().holds.contains(plan_.token)) journal.release(plan_.token);
  } catch (const base::Error& error) {
    context_.events.warn(fmt::format("cannot unpin the backup: {}", error.what()),
                         fmt::format("run 'barge unpin {}'", plan_.result.backup));
  }

  void serve(Skeleton& skeleton) {
    const bool resumes = skeleton.parts.empty();
    if (resumes) {
      tell(
          fmt::format("going on with the restore of the backup {} to {}; the target, the settings "
                      "and the places are those of its first run",
                      plan_.result.backup, plan_.result.last_record.text()));
      plan_.check_marks(directory_);
      clear_former_server(lock_.get());
      list_files(skeleton);
    }
    hold();
    skeleton.pin.reset();
    const ServerGuard guard(directory_, start_.user());
    for (auto& part : skeleton.parts)
      part.options.log_path = InstantPlan::log_path(real_, part.files.section());
    skeleton.parts.front().options.hidden_names = {std::string(instant_path), unfinished_mark};
    skeleton.parts.front().options.wal_link = guard.wal_path();
    serve_mount(*skeleton.mount(repository_, plan_.result.backup, plan_.record, context_), resumes);
    remove_own_files();
  }

  // The marks are reached through the tablespaces' paths, so no mount may be left.
  void remove_own_files() const {
    plan_.remove_marks(directory_);
    fs::remove_all(directory_ / instant_path);
  }

  void serve_mount(mount::ClusterMount& mounted, bool resumes) const {
    try {
      start_and_fill(mounted, resumes);
      finish(mounted);
      wait_for_server(mounted);
    } catch (const std::exception&) {
      stop_server(lock_.get(), SIGINT, 60s);
      mounted.sync();
      tell(is_filled() ? "the server has stopped; start it with the same command, or with: " +
                             start_.command()
                       : "the server has stopped, and the same command goes on with the restore");
      throw;
    }
  }

  // A failure of the fill must not take down the server, so the fill is tried again and again.
  void fill(mount::ClusterMount& mounted, const engine::Context& context) const {
    base::Backoff backoff(1s, 1min);
    for (std::string last_problem;;
         context.cancellation.sleep_until(Clock::now() + backoff.next())) {
      try {
        if (!last_problem.empty()) mounted.source().reload();
        return mounted.fill(context);
      } catch (const base::Error& error) {
        context.cancellation.check();
        const bool is_away = mounted.source().shows_store_away(error);
        const std::string problem =
            is_away ? base::quote(repository_.location()) + " is out of reach" : error.what();
        if (std::exchange(last_problem, problem) == problem) continue;
        const auto message = "the fill will be tried again: " + problem;
        if (is_away) {
          tell(message);
          continue;
        }
        record_damage(repository_, error);
        context.events.warn(message, error.hint());
      }
    }
  }

  void start_and_fill(mount::ClusterMount& mounted, bool resumes) const {
    const engine::ChildContext child(context_);
    std::promise<void> started;
    auto filling = std::async(std::launch::async, [&, start = started.get_future()] {
      // A short start is quicker without the fill beside it.
      start.wait_for(5s);
      auto work = std::async(std::launch::async, [&] { fill(mounted, child.get()); });
      try {
        while (work.wait_for(1s) != std::future_status::ready) mounted.sync();
      } catch (const std::exception&) {
        child.get().cancellation.request();
        throw;
      }
      work.get();
    });
    try {
      // barge has synced the files, and the server would open each of them to do so again.
      start_.run("repeat this command", resumes && plan_.record.major_version >= 14
                                            ? "-c recovery_init_sync_method=syncfs"
                                            : "");
    } catch (const std::exception&) {
      child.get().cancellation.request();
      started.set_value();
      throw;
    }
    started.set_value();
    tell(fmt::format("the server {}; its log is {}", describe_started(options_),
                     base::quote(start_.log_file().native())));
    tell("barge now fills in the files behind it, and must keep running");
    filling.get();
  }

  void mark_as_finished() const {
    sync(real_ / "global");
    fs::remove(real_ / unfinished_mark);
    sync(real_);
  }

  void finish(mount::ClusterMount& mounted) const {
    mounted.sync();
    fs::rename(real_ / mount::held_control_path, real_ / postgres::control_file_path);
    mark_as_finished();
    mounted.release_data_directory();
    release_hold();
    tell(
        fmt::format("the fill has ended: {} is a plain data directory, and the repository is no "
                    "longer needed",
                    name_));
  }

  void wait_for_server(mount::ClusterMount& mounted) const {
    const auto server = postgres::find_postmaster(lock_.get());
    if (server) {
      tell(
          "the running server still works through barge. Restart it when it suits you, and barge "
          "will then exit");
    }
    while (server && postgres::find_postmaster(lock_.get()) == server)
      context_.cancellation.sleep_until(Clock::now() + 20ms);
    mounted.detach_all();
    // The server's other processes may still be writing, but a shell may stay in the mount for
    // days.
    for (const auto end = Clock::now() + 3s; mounted.is_in_use() && Clock::now() < end;)
      std::this_thread::sleep_for(10ms);
    mounted.sync();
  }

  const repository::Repository& repository_;
  const InstantPlan& plan_;
  const engine::Context& context_;
  fs::path directory_;
  std::string name_;
  base::Descriptor lock_;
  // This path leads beneath the mount.
  fs::path real_;
  RestoreOptions options_;
  ServerStart start_;
};

}  // namespace

RestoreResult restore_instantly(const repository::Repository& repository,
                                const RestoreOptions& options, const engine::Context& context) {
  repository.require_content_key();
  mount::detach_dead_mounts(options.directory);
  auto plan = InstantPlan::read(options.directory);
  const bool has_finished =
      plan && fs::exists(fs::path(options.directory) / postgres::control_file_path);
  if (has_finished && options.delta && !plan->is_delta) plan.reset();  // It is another command.
  if (!plan || !has_finished) require_fuse();
  if (plan && has_finished && options.delta) {
    context.events.warn("nothing is restored, since this may be the command that was interrupted",
                        "for a new restore, stop the server and run the command again");
  }
  Skeleton skeleton;
  if (!plan) plan = restore_skeleton(repository, options, skeleton, context);
  if (options.dry_run) return plan->result;
  check_can_start(options, plan->record.major_version, context.cancellation);
  return InstantRun(repository, *plan, options, context).run(skeleton);
}

}  // namespace barge::backup
