#include "repository/snapshot/verification.h"

#include <fmt/core.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "base/damage.h"
#include "base/memory_budget.h"
#include "base/rate_limit.h"
#include "engine/pipeline.h"
#include "repository/snapshot/coverage.h"
#include "repository/snapshot/object_check.h"
#include "repository/snapshot/read_ahead.h"
#include "repository/snapshot/run.h"

namespace barge::repository {
namespace {

using Clock = std::chrono::steady_clock;
using base::damage_in;
using transport::ObjectName;

using FrameKey = std::pair<ObjectId, std::uint64_t>;

struct ParsedIndexPiece {
  FrameKey key;
  StoredFrame stored;
  // Nothing if the piece is damaged.
  std::optional<Coverage> coverage;
  // The runs that lie in a pack.
  std::vector<Run> runs;

  void parse() {
    damage_in([&] {
      const auto content = stored.content();
      Coverage covered;
      for (base::FieldReader fields(content.bytes()); !fields.empty();) {
        const auto item = get_item(fields);
        if (!covered.add(item)) return;
        if (const auto* const run = std::get_if<Run>(&item); run != nullptr && run->place)
          runs.push_back(*run);
      }
      coverage = std::move(covered);
    });
  }
};

class Verifier {
 public:
  Verifier(const Repository& repository, Depth depth, const Sample& sample,
           const engine::Context& context)
      : repository_(repository),
        depth_(depth),
        sample_(sample),
        context_(context),
        limit_(context.most_bytes_per_second, Clock::now()),
        pieces_(repository, base::memory_share(base::MemoryUse::packs)) {}

  // Call this for each backup before `check_objects`.
  void collect_objects(const std::string& id) {
    const auto problem = damage_in([&] {
      const auto snapshot = Snapshot::load(repository_, id);
      packs_.insert(snapshot.packs.begin(), snapshot.packs.end());
      indexes_.insert(snapshot.indexes.begin(), snapshot.indexes.end());
    });
    problems_[snapshot_name(id).text()] = problem.value_or("");
  }

  void check_objects() {
    std::vector<std::function<void()>> steps;
    ObjectStates index_states;
    for (const auto& [id, size] : indexes_) {
      steps.emplace_back([this, id, size, &state = index_states[id]] {
        state = check_index(repository_, id, size);
      });
    }
    for (const auto& [id, use] : packs_) {
      auto& state = pack_states_[id];
      if (!reads(pack_name(id).text())) continue;
      steps.emplace_back([this, id, use, &state] {
        state = check_pack(repository_, id, use,
                           [this](std::uint64_t bytes) { count_and_throttle(bytes); });
      });
    }
    engine::parallel_for(steps.size(), context_, [&](std::uint64_t index) { steps[index](); });

    auto inventory = Inventory::of(repository_);
    for (const auto& [id, size] : indexes_)
      record_problem(index_name(id), index_states[id], inventory.indexes, id, size);
    for (const auto& [id, use] : packs_)
      record_problem(pack_name(id), pack_states_[id], inventory.packs, id, use.stored_bytes());
    stored_packs_ = std::move(inventory.packs);
  }

  // Call this for each backup after `check_objects`. Returns whether the backup can be restored.
  bool is_restorable(const std::string& id,
                     std::map<std::string, std::vector<std::string>>& users) {
    context_.cancellation.check();
    pieces_of_previous_ = std::exchange(examined_pieces_, {});
    std::vector objects{snapshot_name(id).text()};
    bool is_backup_valid = false;
    damage_in([&] {
      const auto snapshot = Snapshot::load(repository_, id);
      objects = snapshot.objects(id);
      is_backup_valid = std::ranges::all_of(
          snapshot.sections, [&](const Section& section) { return is_valid(section); });
    });
    for (const auto& object : objects) {
      if (!problems_[object].empty()) users[object].push_back(id);
    }
    return is_backup_valid;
  }

  bool reads(const std::string& object) const {
    return depth_ == Depth::full && sample_.includes(object);
  }

  // Maps each checked object to its problem, which is empty if the object is valid.
  const std::map<std::string, std::string>& problems() const { return problems_; }

 private:
  using ObjectStates = std::map<ObjectId, ObjectState>;

  void count_and_throttle(std::uint64_t bytes) {
    context_.events.progress().bytes += bytes;
    std::unique_lock lock(mutex_);
    const auto admitted_at = limit_.admit(bytes, Clock::now());
    lock.unlock();
    context_.cancellation.check();
    if (admitted_at > Clock::now()) context_.cancellation.sleep_until(admitted_at);
  }

  void record_problem(const ObjectName& name, ObjectState& state, const ObjectSizes& stored,
                      ObjectId id, std::uint64_t size) {
    const auto found = stored.find(id);
    if (found == stored.end()) {
      state.problem = fmt::format("the object {} is missing", base::quote(name.text()));
    } else if (!is_whole_size(name, size, found->second) &&
               !repository_.objects().is_readable(name)) {
      state.problem = fmt::format(
          "the object {} has {} bytes, and should have {}", base::quote(name.text()), found->second,
          found->second > size || !repository_.has_parity() ? size : size_with_parity(name, size));
    }
    problems_[name.text()] = state.problem;
  }

  bool is_valid(const Section& section) {
    examine_new_pieces(section);
    Coverage coverage;
    return std::ranges::all_of(section.pieces,
                               [&](const IndexPiece& piece) {
                                 const auto& covered = examined_pieces_.at(key_of(piece));
                                 return covered && coverage.add(*covered);
                               }) &&
           coverage.is_complete();
  }

  static FrameKey key_of(const IndexPiece& piece) { return {piece.object, piece.frame.offset}; }

  // A piece gets no coverage if it, or a block that it refers to, is damaged.
  void examine_new_pieces(const Section& section) {
    std::vector<ParsedIndexPiece> group;
    const auto examine_group = [&] {
      engine::parallel_for(group.size(), context_,
                           [&](std::uint64_t index) { group[index].parse(); });
      for (auto& [key, stored, coverage, runs] : group) {
        const auto is_valid = [&](const Run& run) {
          return has_valid_run(run.place.value(), run.range.length);
        };
        if (std::ranges::all_of(runs, is_valid)) examined_pieces_[key] = std::move(coverage);
      }
      group.clear();
    };
    for (const auto& piece : section.pieces) {
      const auto key = key_of(piece);
      examined_pieces_.insert(pieces_of_previous_.extract(key));
      if (!examined_pieces_.try_emplace(key).second) continue;
      group.push_back({key, pieces_.fetch(index_name(piece.object), piece.frame)});
      if (group.size() == 16 * std::size_t{context_.jobs}) examine_group();
    }
    if (!group.empty()) examine_group();
  }

  bool has_valid_run(const BlockPlace& place, std::uint64_t bytes) {
    const auto pack = pack_states_.find(place.pack);
    const auto stored = stored_packs_.find(place.pack);
    if (pack == pack_states_.end() || stored == stored_packs_.end() ||
        (place.frame.end() > stored->second && !pack->second.problem.empty()) ||
        pack->second.has_wrong_blocks) {
      return false;
    }
    if (pack->second.frames.empty() && !reads(pack_name(place.pack).text())) return true;
    auto& frames = pack->second.frames;
    const auto offset = static_cast<std::uint32_t>(place.frame.offset);
    auto frame = std::ranges::lower_bound(frames, std::pair(offset, 0U));
    // The frames after a damaged frame may be intact.
    if (frame == frames.end() || frame->first != offset) {
      frame = frames.emplace(frame, offset, 0);
      damage_in([&, &size = frame->second] {
        size = static_cast<std::uint32_t>(
            read_frame(repository_, pack_name(place.pack), place.frame).size());
      });
    }
    return place.offset + bytes <= frame->second;
  }

  const Repository& repository_;
  Depth depth_;
  const Sample& sample_;
  const engine::Context& context_;
  std::mutex mutex_;
  base::RateLimit limit_;
  PackUses packs_;
  ObjectSizes indexes_;
  ObjectSizes stored_packs_;
  ObjectStates pack_states_;
  std::map<std::string, std::string> problems_;
  ReadAhead pieces_;
  // A backup shares pieces only with its parent, so the results of only two backups are kept.
  std::map<FrameKey, std::optional<Coverage>> examined_pieces_;
  std::map<FrameKey, std::optional<Coverage>> pieces_of_previous_;
};

void add_journal_faults(const Journal& journal, Depth depth, const engine::Context& context,
                        Findings& findings) {
  for (const auto& fault : journal.check(context, depth == Depth::quick)) {
    auto& object = findings.objects.emplace_back(DamagedObject{
        fault.object,
        fmt::format("the object {} is damaged or missing, and {}", base::quote(fault.object),
                    fault.is_lost
                        ? "so is the other copy of that record: a backup or a pin may be lost"
                        : "the journal has the same information elsewhere")});
    if (journal.state().find(fault.backup) != nullptr) object.backups = {fault.backup};
  }
}

}  // namespace

Findings verify_backups(const Repository& repository, Journal& journal,
                        const std::vector<Backup>& backups, Depth depth,
                        const engine::Context& context, const Sample& sample) {
  Findings findings;
  findings.verdict.covers_newest = !backups.empty() && !journal.backups().empty() &&
                                   backups.back().id == journal.backups().back().id;
  Verifier verifier(repository, depth, sample, context);
  for (const auto& backup : backups) verifier.collect_objects(backup.id);
  verifier.check_objects();
  std::map<std::string, std::vector<std::string>> users;
  std::set<std::string> restorable;
  for (const auto& backup : backups) {
    if (verifier.is_restorable(backup.id, users)) restorable.insert(backup.id);
  }

  journal.catch_up();
  auto& verdict = findings.verdict;
  for (const auto& backup : backups) {
    if (journal.state().find(backup.id) == nullptr) continue;
    context.events.progress().files += backup.files;
    if (!restorable.contains(backup.id)) {
      verdict.damaged_backups.push_back(backup.id);
    } else if (depth == Depth::full && sample.is_everything()) {
      verdict.valid_backups.push_back(backup.id);
    }
  }
  for (const auto& [object, problem] : verifier.problems()) {
    if (!problem.empty() && !journal.is_gone(object)) {
      findings.objects.push_back({object, problem, users[object]});
    } else if (problem.empty() && verifier.reads(object) && journal.is_damaged(object)) {
      verdict.valid_objects.push_back(object);
    }
  }
  add_journal_faults(journal, sample.is_last() ? depth : Depth::quick, context, findings);
  for (const auto& object : findings.objects) verdict.damaged_objects.push_back(object.name);
  return findings;
}

}  // namespace barge::repository
