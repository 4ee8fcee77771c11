#include "repository/snapshot/object_check.h"

#include <algorithm>

#include "base/damage.h"
#include "repository/snapshot/pack_table.h"

namespace barge::repository {

namespace {

void scan_whole(const Repository& repository, const transport::ObjectName& name,
                std::uint64_t data_bytes, const ObjectReader::FrameVisitor& visit) {
  const auto source =
      repository.objects().scan(name, ObjectReader::Size::large, [&](const CheckedFrame& frame) {
        if (frame.is_last() && frame.offset() + frame.bytes().size() != data_bytes)
          throw_damaged_object(name, "it does not end where its snapshot says");
        visit(frame);
      });
  if (!source) throw_damaged_object(name, "it is missing");
}

}  // namespace

ObjectState check_pack(const Repository& repository, ObjectId id, const PackUse& use,
                       const std::function<void(std::uint64_t bytes)>& on_read) {
  ObjectState state;
  const auto problem = base::damage_in([&] {
    const auto table = PackTable::load(repository, id, use.table);
    std::size_t block = 0;
    scan_whole(repository, pack_name(id), use.stored_bytes(), [&](const CheckedFrame& stored) {
      if (stored.offset() == 0) {
        block = 0;
        state.frames.clear();
      }
      if (stored.offset() >= use.table.offset) return;
      const auto content = repository.content_of(stored);
      const auto frame = content.bytes();
      for (auto rest = frame; !rest.empty(); rest = rest.subspan(table.lengths[block++])) {
        if (block < table.hashes.size() && table.lengths[block] <= rest.size() &&
            base::xxh3_128(rest.first(table.lengths[block]), repository.hash_seed()) ==
                table.hashes[block]) {
          continue;
        }
        state.has_wrong_blocks = true;
        throw_damaged_object(pack_name(id), "a block does not match its hash");
      }
      state.frames.emplace_back(stored.offset(), frame.size());
      on_read(frame.size());
    });
  });
  state.frames.shrink_to_fit();
  state.problem = problem.value_or("");
  return state;
}

ObjectState check_index(const Repository& repository, ObjectId id, std::uint64_t size) {
  const auto read = [&] {
    scan_whole(repository, index_name(id), size,
               [&](const CheckedFrame& frame) { repository.content_of(frame); });
  };
  return {base::damage_in(read).value_or("")};
}

}  // namespace barge::repository
