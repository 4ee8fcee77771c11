#include "backup/catalog/cluster_record.h"
#include "repository/snapshot/pack_table.h"
#include "repository/snapshot/run.h"
#include "repository/snapshot/snapshot_reader.h"
#include "repository/snapshot/verification.h"
#include "tests/fuzz/targets.h"
#include "tests/support/archives.h"
#include "tests/support/memory_store.h"

namespace barge::fuzz {
namespace {

using transport::ObjectName;

// A disk would make each input a hundred times as slow.
using testing::MemoryStore;

constexpr repository::ObjectId object_id{1, 1};

// One backup, of one pack and one index object. Frames are not compressed, so that an index can
// know their places.
class SealedBackup {
 public:
  std::uint64_t hash_seed() const { return repository_.hash_seed(); }

  // Returns the frame of the blocks.
  base::Extent put_pack(std::string_view blocks, std::string_view table) {
    const auto frames = put(pack_name(object_id), {blocks, table});
    snapshot_.packs[object_id] = {frames[1], blocks.size(), blocks.size()};
    return frames[0];
  }

  void put_index(std::vector<std::string_view> pieces) {
    pieces.emplace_back("");
    auto frames = put(index_name(object_id), pieces);
    snapshot_.indexes[object_id] = frames.back().end();
    frames.pop_back();
    auto& section = snapshot_.sections.emplace_back(repository::Section{"files"});
    for (const auto frame : frames) section.pieces.push_back({object_id, frame});
  }

  void check() {
    repository_.put(repository::snapshot_name("id"), snapshot_.encode().bytes(),
                    repository::Secrecy::metadata);
    repository::Journal journal(repository_);
    const std::vector backups{journal.publish({.id = "id"}, {})};
    testing::Job job(1);
    const auto findings =
        verify_backups(repository_, journal, backups, repository::Depth::full, job.context);
    repository::SnapshotReader reader(repository_, snapshot_, {"files"});
    require(accepts("backup", [&] { drain(reader); }) || findings.verdict.valid_backups.empty(),
            "what is verified can be restored");
  }

 private:
  static repository::Repository create() {
    const auto store = std::make_shared<MemoryStore>();
    repository::Repository::create(store, "repo");
    return {store, "repo"};
  }

  std::vector<base::Extent> put(const ObjectName& name,
                                const std::vector<std::string_view>& parts) {
    auto writer = repository_.writer(name);
    std::vector<base::Extent> places;
    for (const auto& part : parts) {
      repository::Frame frame{repository::Codec::none, static_cast<std::uint32_t>(part.size())};
      frame.payload.append(part);
      places.push_back(writer.append(
          std::move(frame), repository::Secrecy::metadata,
          &part == &parts.back() ? repository::FramePlace::last : repository::FramePlace::inner));
    }
    (void)writer.commit();
    return places;
  }

  repository::Repository repository_ = create();
  repository::Snapshot snapshot_;
};

std::string table_of(std::string_view blocks, std::uint64_t seed) {
  repository::PackTable table;
  for (std::size_t start = 0; start < blocks.size(); start += repository::snapshot_block_bytes) {
    const auto block = blocks.substr(start, repository::snapshot_block_bytes);
    table.hashes.push_back(base::xxh3_128(base::as_bytes(block), seed));
    table.lengths.push_back(static_cast<std::uint16_t>(block.size()));
  }
  return std::string(base::as_text(table.encode().bytes()));
}

}  // namespace

// Each part is a piece of an index, whose pack has 10,000 bytes in two blocks.
void index(std::string_view input) {
  const std::string blocks(10'000, 'x');
  SealedBackup backup;
  backup.put_pack(blocks, table_of(blocks, backup.hash_seed()));
  backup.put_index(parts_of(input));
  backup.check();
}

// The parts are the blocks, and what is XORed into their table or added to it.
void pack(std::string_view input) {
  accepts([&] {
    const ObjectName name("pack");
    for (std::size_t offset = 0; offset < input.size();) {
      const repository::CheckedFrame frame(name, offset, base::as_bytes(input.substr(offset)));
      tally("frame", !frame.content(nullptr).empty());
      offset += frame.bytes().size();
    }
  });
  const auto parts = parts_of(input, 2);
  SealedBackup backup;
  auto table = table_of(parts[0], backup.hash_seed());
  table.resize(std::max(table.size(), parts[1].size()));
  std::ranges::transform(parts[1], table, table.begin(), std::bit_xor());
  const auto frame = backup.put_pack(parts[0], table);
  base::Buffer items;
  repository::put_item(items, testing::file("file", std::string(parts[0])).entry);
  if (!parts[0].empty())
    repository::put_item(items, repository::Run{{0, parts[0].size()}, {{object_id, frame}}});
  backup.put_index({base::as_text(items.bytes())});
  backup.check();
}

// Each part is a snapshot, a summary or the next record of a journal.
void records(std::string_view input) {
  repository::JournalState state;
  std::uint64_t number = 0;
  for (const auto part : parts_of(input)) {
    accepts([&] {
      const auto snapshot = repository::Snapshot::decode(base::as_bytes(part));
      tally("snapshot", !snapshot.sections.empty());
      snapshot.encode();
    });
    const auto record = base::Record::decode(base::as_bytes(part));
    accepts([&] {
      tally("summary", !base::from_record<repository::JournalState>(record).backups.empty());
    });
    accepts("journal", [&] { state.apply(++number, record); });
    for (const auto& each : state.backups)
      accepts([&] { base::from_record<backup::ClusterRecord>(each.details); });
  }
  const auto summary = base::to_record(state);
  require(base::to_record(base::from_record<repository::JournalState>(summary)).to_field() ==
              summary.to_field(),
          "a summary keeps all of the state");
}

}  // namespace barge::fuzz
