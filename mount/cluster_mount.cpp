#include "mount/cluster_mount.h"

#include <fcntl.h>

#include <algorithm>

#include "mount/fill.h"
#include "mount/replay_prefetch.h"

namespace barge::mount {

// A checkpoint counts once pg_control has it, so all earlier changes must be durable by then. The
// server's own calls do not ensure that: it never syncs a removal, and syncfs does not reach FUSE.
ClusterMount::ClusterMount(const repository::Repository& repository, const std::string& backup_id,
                           std::vector<MountPart> parts, const engine::Context& context)
    : real_(base::open_file(parts.front().directory, O_RDONLY | O_DIRECTORY)),
      wal_(base::open_file(parts.front().directory / "pg_wal", O_RDONLY | O_DIRECTORY)),
      source_(repository, backup_id, context),
      ending_(&context.cancellation) {
  parts.front().options.before_control_write = [this] { sync(); };
  parts.front().options.before_server_exit = [this] {
    if (is_released_) detach_all();
  };
  for (auto& part : parts) {
    parts_.push_back({std::make_unique<Overlay>(part.directory, std::move(part.files), source_,
                                                std::move(part.options))});
  }
  for (auto index = parts.size(); index-- > 0;)
    parts_[index].mount =
        std::make_unique<FuseMount>(parts[index].directory, *parts_[index].overlay);
}

// The data directory's requests use the other parts, so its mount ends first.
ClusterMount::~ClusterMount() {
  ending_.request();
  source_.give_up();
  prefetcher_ = {};
  is_released_ = false;
  for (auto& part : parts_) part.mount.reset();
}

void ClusterMount::fetch(const std::string& path, Range range) {
  for (const auto& [overlay, mount] : parts_) {
    const std::string inside(overlay->backup_files().path_in_mount(path));
    if (const auto file = overlay->lazy_files().open(inside)) file->fetch(range);
  }
}

void ClusterMount::start_prefetch(postgres::SegmentSize segment_size,
                                  const std::string& version_directory) {
  prefetcher_ = std::jthread([=, this] {
    prefetch_for_replay(
        wal_.get(), segment_size, version_directory,
        [this](const std::string& path, Range range) { fetch(path, range); }, ending_);
  });
}

// Damage in one part does not hold up the others.
void ClusterMount::fill(const engine::Context& context) {
  std::exception_ptr damage;
  for (const auto& part : parts_) {
    try {
      mount::fill(*part.overlay, source_, engine::ChildContext(context).get());
    } catch (const repository::DamageFound&) {
      damage = std::current_exception();
    }
  }
  if (damage) std::rethrow_exception(damage);
}

void ClusterMount::sync() {
  for (const auto& part : parts_) part.overlay->lazy_files().sync_all();
}

void ClusterMount::release_data_directory() {
  is_released_ = true;
  parts_.front().mount->detach();
}

void ClusterMount::detach_all() {
  for (const auto& part : parts_) part.mount->detach();
}

bool ClusterMount::is_in_use() const {
  return !std::ranges::all_of(parts_, [](const Mounted& part) { return part.mount->has_ended(); });
}

}  // namespace barge::mount
