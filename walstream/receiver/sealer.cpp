#include "walstream/receiver/sealer.h"

#include <algorithm>
#include <ranges>

#include "base/backoff.h"
#include "base/error.h"
#include "base/this_thread.h"
#include "repository/full_disk.h"
#include "repository/journal.h"

namespace barge::walstream {
namespace {

using namespace std::chrono_literals;

// 16 TiB of WAL with the default segment size.
constexpr std::size_t most_waiting_segments = 1 << 20;

}  // namespace

Sealer::Sealer(SpoolClaim& claim, SpoolDirectory& directory, const SpoolReader& reader,
               UploadContext& context, OpenRepository open_repository,
               std::function<void()> on_fatal)
    : uploader_(claim, directory, reader, context, abandon_),
      claim_(claim),
      directory_(directory),
      open_repository_(std::move(open_repository)),
      events_(context.events),
      on_fatal_(std::move(on_fatal)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

Sealer::~Sealer() { abandon_.request(); }

void Sealer::add(const SpooledSegment& segment) {
  const std::lock_guard lock(mutex_);
  tasks_.emplace_back(segment);
  if (tasks_.size() == 1) wanted_.notify_one();
}

void Sealer::publish(StatusUpdate update) {
  const std::lock_guard lock(mutex_);
  const auto waiting = std::find_if(tasks_.begin() + (tasks_.empty() ? 0 : 1), tasks_.end(),
                                    [](const Task& task) { return get_if<StatusUpdate>(&task); });
  if (waiting != tasks_.end()) {
    update.is_thorough = update.is_thorough || get<StatusUpdate>(*waiting).is_thorough;
    update.asks_server = update.asks_server || get<StatusUpdate>(*waiting).asks_server;
    tasks_.erase(waiting);
  }
  tasks_.emplace_back(std::move(update));
  if (tasks_.size() == 1) wanted_.notify_one();
}

void Sealer::inspect() {
  const std::lock_guard lock(mutex_);
  if (!tasks_.empty()) return;
  tasks_.emplace_back(Inspection{});
  wanted_.notify_one();
}

bool Sealer::drain(const base::Cancellation& cancellation,
                   std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  const auto failures_before = failure_count_;
  is_awaited_ = true;
  wanted_.notify_one();
  while (!tasks_.empty()) {
    if (terminal_error_) std::rethrow_exception(terminal_error_);
    if (failure_count_ > failures_before) throw base::Error(failure_.value());
    cancellation.check();
    if (std::chrono::steady_clock::now() >= deadline) return false;
    attempted_.wait_for(lock, 100ms);
  }
  return true;
}

void Sealer::check() {
  const std::lock_guard lock(mutex_);
  if (terminal_error_) std::rethrow_exception(terminal_error_);
}

void Sealer::require_room() {
  const std::lock_guard lock(mutex_);
  if (tasks_.size() < most_waiting_segments) return;
  throw base::Error(
      base::ErrorKind::unreachable, "too many segments in the spool are waiting for upload",
      "make the repository reachable; the replication slot keeps newer WAL meanwhile");
}

void Sealer::run(const std::stop_token& stop) {
  base::lower_priority_of_this_thread();
  base::Backoff backoff(250ms, 15s);
  std::string last_warning;
  std::unique_lock lock(mutex_);
  while (wanted_.wait(lock, stop, [&] { return !tasks_.empty(); }) && !stop.stop_requested()) {
    const auto task = tasks_.front();
    const auto later = list_later_segments();
    is_awaited_ = false;
    lock.unlock();
    const auto [failure, terminal_error, is_fatal] = attempt(task, later);
    if (abandon_.requested()) return;
    if (!failure && !last_warning.empty()) events_.note("the repository accepts WAL again");
    if (failure && !terminal_error && failure->what() != last_warning) {
      events_.warn(std::string(failure->what()) + "; the spool keeps the WAL meanwhile",
                   has_met_full_disk_ && !location_.empty()
                       ? repository::describe_way_to_free_space(location_, true)
                       : failure->hint());
    }
    last_warning = failure ? failure->what() : "";
    lock.lock();
    attempted_.notify_all();
    if (!failure) {
      tasks_.pop_front();
      backoff.reset();
      continue;
    }
    ++failure_count_;
    failure_ = failure;
    terminal_error_ = terminal_error;
    if (is_fatal) on_fatal_();
    if (terminal_error) return;
    wanted_.wait_for(lock, stop, backoff.next(), [&] { return is_awaited_; });
  }
}

std::vector<SpooledSegment> Sealer::list_later_segments() const {
  std::vector<SpooledSegment> later;
  for (const auto& task :
       tasks_ | std::views::drop(1) | std::views::take(SegmentUploads::most_uploads)) {
    if (!holds_alternative<SpooledSegment>(task)) break;
    later.push_back(get<SpooledSegment>(task));
  }
  return later;
}

Sealer::Outcome Sealer::attempt(const Task& task, std::span<const SpooledSegment> later) {
  try {
    if (std::exchange(has_met_full_disk_, false)) directory_.drop_spares();
    if (!archive_) {
      const auto repository = open_repository_(abandon_);
      claim_.check_repository(repository);
      if (repository.is_encrypted()) directory_.stop_recycling();
      location_ = repository.location();
      archive_ = archive_of(claim_.identity().value(), repository);
    }
    if (const auto* segment = get_if<SpooledSegment>(&task)) {
      uploader_.seal(*archive_, *segment, later);
    } else if (const auto* update = get_if<StatusUpdate>(&task)) {
      uploader_.publish(*archive_, *update);
    } else {
      uploader_.inspect(*archive_);
    }
    if (const auto healed = record_healed_objects(archive_->repository());
        healed && *healed != last_healed_)
      events_.warn(last_healed_ = *healed, "");
    return {};
  } catch (const Misdirected& error) {
    return {error, std::current_exception(), true};
  } catch (const Refusal& error) {
    return {error, std::current_exception()};
  } catch (const base::Error& error) {
    archive_.reset();
    has_met_full_disk_ = repository::is_disk_full_error(error);
    return {error};
  } catch (const std::exception& error) {
    return {base::as_error(error)};
  }
}

}  // namespace barge::walstream
