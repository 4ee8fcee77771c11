#include "repository/repair/backup_mender.h"

#include <algorithm>
#include <list>

#include "base/damage.h"
#include "base/memory_budget.h"
#include "repository/repair/block_mover.h"
#include "repository/repair/revision.h"

namespace barge::repository {
namespace {

// Opens the backups that may have the blocks of one damaged backup, when they are first needed.
class DonorList {
 public:
  DonorList(const Backup& damaged, const Repository& repository, const JournalState& own,
            const Repository* other, const JournalState& others)
      : damaged_(damaged), repository_(repository), own_(own), other_(other), others_(others) {}

  const std::vector<Donor>& get() {
    if (std::exchange(is_open_, true)) return donors_;
    if (other_ != nullptr) {
      if (others_.find(damaged_.id) != nullptr) add(*other_, damaged_.id);
      add_neighbours(*other_, others_.backups);
    }
    // A backup that was taken after the damage was found has stored the blocks again.
    if (repository_.can_read_content()) add_neighbours(repository_, own_.backups);
    return donors_;
  }

 private:
  void add(const Repository& repository, const std::string& id) {
    base::damage_in(
        [&] { donors_.push_back({&views_.emplace_back(repository, id), id == damaged_.id}); });
  }

  // Adds the next sound backup in each direction.
  void add_neighbours(const Repository& repository, const std::vector<Backup>& backups) {
    const Backup* before = nullptr;
    const Backup* after = nullptr;
    for (const auto& each : backups) {
      if (each.is_damaged || each.id == damaged_.id) continue;
      if (each.started < damaged_.started) before = &each;
      if (each.started >= damaged_.started && after == nullptr) after = &each;
    }
    for (const auto* const neighbour : {after, before})
      if (neighbour != nullptr) add(repository, neighbour->id);
  }

  const Backup& damaged_;
  const Repository& repository_;
  const JournalState& own_;
  const Repository* other_;
  const JournalState& others_;
  bool is_open_ = false;
  std::list<SnapshotView> views_;
  std::vector<Donor> donors_;
};

class Mender {
 public:
  Mender(const Repository& repository, const std::set<std::string>& damaged_objects,
         const engine::Context& context)
      : repository_(repository),
        damaged_objects_(damaged_objects),
        context_(context),
        uploads_(repository, 0, context.events.progress()),
        mover_(uploads_),
        pieces_(repository, base::memory_share(base::MemoryUse::packs)) {}

  void move_blocks(const std::string& id, DonorList& donors) {
    const auto snapshot = Snapshot::load(repository_, id);
    for (const auto& section : snapshot.sections) {
      std::optional<archive::RelativePath> path;
      for (const auto& piece : section.pieces) {
        for_each_item(piece, path, [&](const IndexItem& item) {
          const auto* const run = std::get_if<Run>(&item);
          if (path && is_in_damaged_pack(run, snapshot))
            mover_.move(section.name, *path, *run, snapshot.packs.at(run->place->pack),
                        [&] { return donors.get(); });
        });
      }
    }
    mover_.flush();
  }

  // Call this for each backup once all have been through `move_blocks`.
  std::vector<archive::Loss> revise(const std::string& id, Journal& journal) {
    mover_.close();
    const auto before = Snapshot::load(repository_, id);
    Draft draft{before};
    draft.snapshot.packs.clear();
    draft.snapshot.indexes.clear();
    for (auto& section : draft.snapshot.sections) {
      std::optional<archive::RelativePath> path;
      for (auto& piece : section.pieces) revise(piece, path, before, draft);
    }
    close_index();
    for (auto& [object, size] : draft.snapshot.indexes)
      size = (new_indexes_.contains(object) ? new_indexes_ : before.indexes).at(object);
    const auto objects = before.objects(id);
    const auto cause = std::ranges::find_first_of(objects, damaged_objects_);
    if (draft.has_changed && cause != objects.end())
      store_revision(uploads_, journal, id, std::move(draft.snapshot),
                     {before.revision + 1, *cause});
    uploads_.wait();
    return draft.losses.list();
  }

 private:
  struct Draft {
    Snapshot snapshot;
    archive::Losses losses;
    bool has_changed = false;
  };

  bool is_in_damaged_pack(const Run* run, const Snapshot& snapshot) const {
    return run != nullptr && run->place && snapshot.packs.contains(run->place->pack) &&
           damaged_objects_.contains(pack_name(run->place->pack).text());
  }

  // Keeps `path` at the last entry. Returns false, and resets `path`, if the piece is lost.
  bool for_each_item(const IndexPiece& piece, std::optional<archive::RelativePath>& path,
                     const std::function<void(const IndexItem&)>& visit) {
    context_.cancellation.check();
    std::vector<IndexItem> items;
    const auto problem = base::damage_in([&] {
      const auto content = pieces_.fetch(index_name(piece.object), piece.frame).content();
      for (base::FieldReader fields(content.bytes()); !fields.empty();)
        items.push_back(get_item(fields));
    });
    if (problem) {
      if (path != piece.highest) path.reset();
      return false;
    }
    for (const auto& item : items) {
      if (const auto* const entry = std::get_if<std::shared_ptr<const archive::Entry>>(&item))
        path = (*entry)->path;
      visit(item);
    }
    return true;
  }

  void revise(IndexPiece& piece, std::optional<archive::RelativePath>& path, const Snapshot& before,
              Draft& draft) {
    base::Buffer content;
    bool has_changed = damaged_objects_.contains(index_name(piece.object).text());
    const auto put_run = [&](const Run& run) {
      put_item(content, run);
      if (!run.place) return;
      const auto pack = run.place->pack;
      const auto& uses = mover_.packs().contains(pack) ? mover_.packs() : before.packs;
      if (!uses.contains(pack)) return;
      const auto& known = uses.at(pack);
      draft.snapshot.packs.try_emplace(pack, PackUse{known.table, known.content_bytes})
          .first->second.live_bytes += run.range.length;
    };
    const bool is_readable = for_each_item(piece, path, [&](const IndexItem& item) {
      const auto* const run = std::get_if<Run>(&item);
      if (run == nullptr)
        return put_item(content, *std::get<std::shared_ptr<const archive::Entry>>(item));
      if (!is_in_damaged_pack(run, before)) return put_run(*run);
      for (const auto& part : mover_.follow(*run)) {
        put_run(part);
        if (part.place->pack != run->place->pack) {
          has_changed = true;
        } else if (path && is_lost(*part.place)) {
          draft.losses.add(*path, part.range);
        }
      }
    });
    if (!is_readable) {
      draft.losses.add_entries(piece.lowest.text(), piece.highest.text());
      // Nothing says which packs the lost piece uses, and a later repair may get the piece back.
      draft.snapshot.packs.insert(before.packs.begin(), before.packs.end());
    } else if (has_changed) {
      draft.has_changed = true;
      std::tie(piece.object, piece.frame) = store_piece(content.bytes());
    }
    draft.snapshot.indexes[piece.object];
  }

  // A write-only key cannot move a block from a frame that is intact.
  bool is_lost(const BlockPlace& place) {
    if (repository_.can_read_content()) return true;
    const auto name = pack_name(place.pack);
    return base::damage_in([&] {
             const auto stored = read_with_parity(repository_.store(), name, name, place.frame)
                                     .value_or(base::Buffer());
             const CheckedFrame frame(name, place.frame.offset, stored.bytes());
           })
        .has_value();
  }

  // Backups that shared a piece share its revision.
  std::pair<ObjectId, base::Extent> store_piece(base::Bytes content) {
    const auto [known, is_new] =
        stored_pieces_.try_emplace(base::xxh3_128(content, repository_.hash_seed()));
    if (!is_new) return known->second;
    if (!index_) {
      index_id_ = uploads_.new_id();
      index_ = repository_.writer(index_name(index_id_));
    }
    return known->second = {index_id_,
                            uploads_.append(*index_, Frame::of(content), Secrecy::metadata)};
  }

  void close_index() {
    if (!index_) return;
    new_indexes_[index_id_] =
        uploads_.append(*index_, {}, Secrecy::metadata, FramePlace::last).end();
    uploads_.commit(std::move(*index_));
    index_.reset();
  }

  const Repository& repository_;
  const std::set<std::string>& damaged_objects_;
  const engine::Context& context_;
  Uploads uploads_;
  BlockMover mover_;
  ReadAhead pieces_;
  ObjectId index_id_;
  std::optional<ObjectWriter> index_;
  ObjectSizes new_indexes_;
  std::map<base::Hash128, std::pair<ObjectId, base::Extent>> stored_pieces_;
};

}  // namespace

std::map<std::string, std::vector<archive::Loss>> mend_backups(
    const Repository& repository, Journal& journal, std::vector<Backup> backups,
    const std::set<std::string>& damaged_objects, const Repository* other,
    const engine::Context& context) {
  std::map<std::string, std::vector<archive::Loss>> losses;
  if (backups.empty()) return losses;
  repository.exclude_format_1_readers();
  const auto others = other != nullptr ? Journal(*other).state() : JournalState();
  // The backups that have a copy come first, so that the rest find the blocks that they share.
  std::ranges::stable_partition(
      backups, [&](const Backup& backup) { return others.find(backup.id) != nullptr; });
  Mender mender(repository, damaged_objects, context);
  for (const auto& backup : backups) {
    DonorList donors(backup, repository, journal.state(), other, others);
    mender.move_blocks(backup.id, donors);
  }
  for (const auto& backup : backups) losses[backup.id] = mender.revise(backup.id, journal);
  return losses;
}

}  // namespace barge::repository
