#include "repository/snapshot/uploads.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/memory_budget.h"
#include "repository/full_disk.h"
#include "repository/snapshot/background_upload.h"

namespace barge::repository {
namespace {

constexpr std::size_t most_steps = 8;
// Where a commit sends the object, each pack's index and checkpoint must not keep the next packs
// from being sent. The bytes that wait in scratch files are bounded instead.
constexpr std::size_t most_sending_steps = 128;
constexpr std::uint64_t usual_unsent_bytes = 256 * base::mebibyte;
// A smaller pack would have more parity for its size.
constexpr std::uint64_t smallest_pack_bytes = 3 * base::mebibyte;
// Free space is measured repeatedly, because other programs write to the same disk.
constexpr std::uint64_t measure_every_bytes = 32 * base::mebibyte;
// Until its commit, a pack has up to 1.5 MiB in BackgroundUpload and DirectWriter, and no parity.
constexpr std::uint64_t most_unwritten_bytes_per_pack = 3 * base::mebibyte;
// This leaves room for the journal, and for partly filled disk blocks.
constexpr std::uint64_t slack_bytes = 64 * base::kibibyte;

double in_mebibytes(std::uint64_t bytes) { return static_cast<double>(bytes) / base::mebibyte; }

}  // namespace

Uploads::Uploads(const Repository& repository, std::optional<std::uint64_t> reserve_bytes,
                 base::Progress& progress)
    : repository_(repository),
      reserve_bytes_(reserve_bytes),
      progress_(progress),
      sends_at_commit_(repository.store().concurrent_commits() > 1),
      senders_(repository.store().concurrent_commits()) {
  measure_room(0);
}

Uploads::~Uploads() {
  if (!steps_.empty()) steps_.back().wait();
}

std::optional<std::uint64_t> require_room(const Repository& repository,
                                          std::optional<std::uint64_t> reserve_bytes,
                                          std::uint64_t needed_bytes) {
  const auto space = repository.store().space();
  if (!space) return std::nullopt;
  const auto reserve = reserve_bytes.value_or(
      std::min<std::uint64_t>(space->total_bytes / 20, 1024 * base::mebibyte));
  const auto room = space->free_bytes - std::min(space->free_bytes, reserve);
  if (room < needed_bytes + slack_bytes) {
    base::throw_failure(
        fmt::format("no space left for the backup in {}: its disk has {:.1f} MiB free, and a "
                    "backup leaves a reserve of {:.1f} MiB",
                    base::quote(repository.location()), in_mebibytes(space->free_bytes),
                    in_mebibytes(reserve)),
        (reserve > 0 ? "lower --reserve, " : "") +
            describe_way_to_free_space(repository.location(),
                                       repository.subject().value_or(Subject()).is_cluster()));
  }
  return room - slack_bytes;
}

std::uint64_t Uploads::count_unsent_bytes() const {
  const auto uncommitted = stored_bytes_ - std::min(stored_bytes_, committed_bytes_.load());
  if (sends_at_commit_) return uncommitted;
  // Each step may be the commit of a pack, and one more pack is open.
  return std::min(uncommitted, (steps_.size() + 1) * most_unwritten_bytes_per_pack);
}

void Uploads::measure_room(std::uint64_t needed_bytes) {
  const auto unsent_bytes = count_unsent_bytes();
  room_bytes_ = std::min(
      std::max(needed_bytes, measure_every_bytes),
      require_room(repository_, reserve_bytes_, needed_bytes + unsent_bytes).value_or(UINT64_MAX) -
          unsent_bytes);
}

ObjectId Uploads::new_id() { return next_id_ = next_id_.next(); }

// One connection sends a whole pack. So a pack should take it half a second, or else be a small
// part of the backup.
std::uint64_t Uploads::advise_pack_bytes() const {
  if (!sends_at_commit_) return UINT64_MAX;
  return std::max({smallest_pack_bytes, sent_bytes_per_second_ / 2, committed_bytes_ / 64});
}

std::unique_ptr<transport::Upload> Uploads::begin_pack(transport::ObjectName name) {
  return std::make_unique<BackgroundUpload>(repository_.store(), std::move(name), pack_writer_);
}

void Uploads::take_room(std::uint64_t bytes) {
  if (bytes > room_bytes_) measure_room(bytes);
  room_bytes_ -= bytes;
  stored_bytes_ += bytes;
  progress_.archive_bytes += bytes;
}

base::Extent Uploads::append(ObjectWriter& object, const SealedFrame& frame) {
  take_room(frame.size());
  return object.append(frame);
}

base::Extent Uploads::append(ObjectWriter& object, Frame frame, Secrecy secrecy, FramePlace place) {
  return append(object, object.sealer().seal(std::move(frame), object.size(), secrecy, place));
}

std::function<void()> Uploads::prepare_commit(ObjectWriter object) {
  take_room(object.parity_bytes());
  const auto bytes = object.size() + object.parity_bytes();
  return [this, bytes, object = std::make_shared<ObjectWriter>(std::move(object))] {
    const auto started = std::chrono::steady_clock::now();
    if (!object->commit())
      base::throw_failure("the random name of a new object is taken", "run the backup again");
    committed_bytes_ += bytes;
    const auto milliseconds =
        (std::chrono::steady_clock::now() - started) / std::chrono::milliseconds(1);
    if (bytes >= smallest_pack_bytes)
      sent_bytes_per_second_ = bytes * 1000 / static_cast<std::uint64_t>(milliseconds + 1);
  };
}

void Uploads::commit(ObjectWriter object) {
  auto step = prepare_commit(std::move(object));
  if (!sends_at_commit_) return then(std::move(step));
  auto sending = senders_.submit([this, step = std::move(step)] {
    if (!has_failed_) step();
  });
  then([sent = sending.share()] { sent.get(); });
}

void Uploads::put(ObjectWriter object, base::Bytes metadata) {
  do {
    const auto slice = metadata.first(std::min(metadata.size(), base::mebibyte));
    metadata = metadata.subspan(slice.size());
    append(object, Frame::of(slice), Secrecy::metadata,
           metadata.empty() ? FramePlace::last : FramePlace::inner);
  } while (!metadata.empty());
  then(prepare_commit(std::move(object)));
}

void Uploads::then(std::function<void()> step) {
  const auto is_full = [&] {
    return steps_.size() >= (sends_at_commit_ ? most_sending_steps : most_steps) ||
           count_unsent_bytes() > std::clamp(4 * base::memory_share(base::MemoryUse::requests),
                                             usual_unsent_bytes, 4 * usual_unsent_bytes);
  };
  for (; !steps_.empty() && (is_full() || engine::is_ready(steps_.front())); steps_.pop_front())
    steps_.front().get();
  steps_.emplace_back(thread_.submit([this, step = std::move(step)] {
    try {
      if (!has_failed_) step();
    } catch (const std::exception&) {
      has_failed_ = true;
      throw;
    }
  }));
}

void Uploads::wait() {
  for (; !steps_.empty(); steps_.pop_front()) steps_.front().get();
}

}  // namespace barge::repository
