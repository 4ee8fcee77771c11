#include "mount/replay_prefetch.h"

#include <deque>
#include <filesystem>
#include <map>
#include <set>

#include "base/small_file.h"
#include "engine/io_pool.h"
#include "postgres/files/relation_path.h"
#include "postgres/wal/record_parts.h"
#include "postgres/wal/wal_scanner.h"

namespace barge::mount {
namespace {

using postgres::Fork;
using postgres::PageAddress;

constexpr unsigned fetches_at_once = 16;
constexpr std::size_t most_remembered_pages = 250'000;
// These hold for a server that was built with the default sizes.
constexpr std::uint64_t page_bytes = 8192;
constexpr std::uint32_t pages_per_file = 131'072;
constexpr std::uint32_t pages_per_visibility_page = 32'672;
constexpr std::uint32_t pages_per_free_space_page = 4069;

// The free space map is a tree of three levels, stored depth first.
std::uint32_t free_space_page_of(std::uint32_t block) {
  const auto leaf = block / pages_per_free_space_page;
  return leaf + leaf / pages_per_free_space_page + 2;
}

class Prefetcher {
 public:
  Prefetcher(const std::string& version_directory,
             const std::function<void(const std::string&, Range)>& fetch)
      : version_directory_(version_directory), fetch_(fetch) {}

  // Replay also updates the two maps of a heap, although the record does not name their pages.
  void take(const postgres::WalRecord& record) {
    for (const auto& block : postgres::RecordParts::of(record).blocks) {
      const auto& [relation, fork, number] = block.address;
      touch(block.address, !block.replaces_page);
      if (!record.is_of_heap() || fork != Fork::main) continue;
      touch({relation, Fork::visibility, number / pages_per_visibility_page}, true);
      touch({relation, Fork::free_space, free_space_page_of(number)}, true);
    }
  }

  void wait(std::size_t most_left = 0) {
    for (; fetches_.size() > most_left; fetches_.pop_front()) fetches_.front().wait();
  }

 private:
  void touch(const PageAddress& page, bool is_read) {
    if (seen_.size() >= most_remembered_pages) seen_.clear();
    if (!seen_.insert(page).second || !is_read) return;
    const postgres::RelationFile file{page.relation.number, page.fork, page.block / pages_per_file};
    const auto offset = page.block % pages_per_file * page_bytes;
    wait(16 * fetches_at_once);
    fetches_.push_back(workers_.submit(
        [this, offset, path = page.relation.directory(version_directory_) + '/' + file.name()] {
          fetch_(path, {offset, offset + page_bytes});
        }));
  }

  const std::string& version_directory_;
  const std::function<void(const std::string&, Range)>& fetch_;
  std::set<PageAddress> seen_;
  std::deque<std::future<void>> fetches_;
  engine::IoPool workers_{fetches_at_once};
};

}  // namespace

void prefetch_for_replay(int wal, postgres::SegmentSize segment_size,
                         const std::string& version_directory,
                         const std::function<void(const std::string& path, Range)>& fetch,
                         const base::Cancellation& cancellation) try {
  // Of two segments at one position, the later timeline has the larger name.
  std::map<postgres::Lsn, std::string> names;
  for (const auto& item : std::filesystem::directory_iterator(base::path_of_descriptor(wal))) {
    const std::string name = item.path().filename();
    if (const auto id = segment_size.parse_name(name))
      names[id->start] = std::max(names[id->start], name);
  }
  Prefetcher prefetcher(version_directory, fetch);
  postgres::WalScanner scanner;
  for (const auto& [start, name] : names) {
    scanner.scan(start, base::read_if_there(wal, name, {0, segment_size.bytes()}).bytes(),
                 [&](const postgres::WalRecord& record) {
                   cancellation.check();
                   prefetcher.take(record);
                 });
  }
  prefetcher.wait();
} catch (const std::exception&) {
  return;
}

}  // namespace barge::mount
