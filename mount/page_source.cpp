#include "mount/page_source.h"

#include <fmt/format.h>

#include <thread>

#include "base/backoff.h"
#include "base/error.h"
#include "base/memory_budget.h"

namespace barge::mount {
namespace {

using namespace std::chrono_literals;

constexpr unsigned ahead_workers = 16;

std::uint64_t cache_bytes() { return base::memory_share(base::MemoryUse::mount_cache); }

}  // namespace

PageSource::PageSource(const repository::Repository& repository, std::string backup_id,
                       const engine::Context& context)
    : repository_(repository),
      backup_id_(std::move(backup_id)),
      events_(context.events),
      ending_(&context.cancellation),
      cache_(std::make_shared<repository::FrameCache>(cache_bytes())),
      view_(std::make_shared<repository::SnapshotView>(repository, backup_id_, cache_)),
      workers_(ahead_workers) {}

std::shared_ptr<const repository::SnapshotView> PageSource::view() const {
  const std::lock_guard lock(mutex_);
  return view_;
}

void PageSource::reload() {
  repository_.objects().forget_revisions();
  auto loaded = std::make_shared<repository::SnapshotView>(repository_, backup_id_, cache_);
  const std::lock_guard lock(mutex_);
  view_ = std::move(loaded);
}

bool PageSource::shows_store_away(const base::Error& error) const try {
  if (error.kind() == base::ErrorKind::unreachable) return true;
  repository_.check_still_there();
  return false;
} catch (const base::Error& absence) {
  return absence.kind() == base::ErrorKind::failed ||
         absence.kind() == base::ErrorKind::unreachable;
}

void PageSource::read_patiently(const std::function<void()>& attempt) {
  base::Backoff backoff(100ms, 5s);
  for (bool has_reloaded = false, must_reload = false;;) {
    try {
      if (std::exchange(must_reload, false)) reload();
      attempt();
      if (is_store_away_.exchange(false)) events_.note("the repository is back");
      return;
    } catch (const base::Error& error) {
      if (!shows_store_away(error)) {
        if (error.kind() != base::ErrorKind::damaged || has_reloaded) throw;
        must_reload = has_reloaded = true;
        continue;
      }
      has_reloaded = false;
      if (!is_store_away_.exchange(true))
        events_.note(fmt::format("{} is out of reach, so reads wait for it",
                                 base::quote(repository_.location())));
    }
    ending_.sleep_until(std::chrono::steady_clock::now() + backoff.next());
  }
}

void PageSource::read(const std::string& section, const archive::RelativePath& path,
                      std::uint64_t offset, base::MutableBytes bytes) {
  ++reader_count_;
  try {
    read_patiently([&] { view()->read_into(section, path, offset, bytes); });
    --reader_count_;
  } catch (const std::exception& exception) {
    --reader_count_;
    const auto error = base::as_error(exception);
    const std::lock_guard lock(mutex_);
    if (error.kind() != base::ErrorKind::cancelled && failed_files_.insert(path.text()).second) {
      if (!first_failure_) first_failure_ = std::current_exception();
      events_.warn(
          fmt::format("a read of {} has failed: {}", base::quote(path.text()), error.what()),
          error.hint());
    }
    base::throw_file_error("read", path.text(), EIO);
  }
}

// A failure is left for `read` to meet.
bool PageSource::read_ahead(const std::string& section, const archive::RelativePath& path,
                            base::Extent range) {
  if (ahead_bytes_ >= cache_bytes() / 2 || is_store_away_) return false;
  ahead_bytes_ += range.length;
  workers_.submit([=, this] {
    const std::shared_ptr<void> done(nullptr, [&](void*) { ahead_bytes_ -= range.length; });
    view()->load(section, path, range);
  });
  return true;
}

void PageSource::give_way() const {
  for (int waits = 0; waits < 50 && reader_count_ > 0; ++waits) std::this_thread::sleep_for(1ms);
}

std::exception_ptr PageSource::first_failure() const {
  const std::lock_guard lock(mutex_);
  return first_failure_;
}

}  // namespace barge::mount
