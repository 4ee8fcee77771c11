#include "repository/journal_state.h"

#include <algorithm>
#include <utility>

namespace barge::repository {
namespace {

// When the record was written. Zero stands for nothing, as it does in a summary.
std::optional<base::Time> time_of(const Record& record) {
  if (!record.is_set("time")) return std::nullopt;
  return base::time_from_number(record.number("time"));
}

void apply_horizons(JournalState& state, const Record& record) {
  Horizons horizons;
  auto fields = base::Fields::reading(record);
  declare_horizons(horizons, fields);
  for (const auto& [log, position] : horizons)
    state.horizons[log] = std::max(state.horizons[log], position);
}

void apply_publication(JournalState& state, std::uint64_t number, const Record& record) {
  // A rebuilt journal can have more backups than records.
  if (!state.backups.empty()) number = std::max(number, state.backups.back().number + 1);
  auto& backup = state.backups.emplace_back(base::from_record<Backup>(record));
  backup.number = number;
  if (!backup.origin.empty()) state.copied.insert(backup.id);
  if (!state.first_published) state.first_published = time_of(record);
}

void update_backups(std::vector<Backup>& backups, const std::vector<std::string>& ids,
                    auto update) {
  const std::set wanted(ids.begin(), ids.end());
  for (auto& backup : backups) {
    if (wanted.contains(backup.id)) update(backup);
  }
}

void apply_verdict(JournalState& state, const Record& record) {
  for (const auto& object : record.each("sound_object")) state.damaged_objects.erase(object);
  for (const auto& object : record.each("damaged_object")) state.damaged_objects.insert(object);
  update_backups(state.backups, record.each("sound_backup"), [&](Backup& backup) {
    backup.is_damaged = false;
    backup.verified = time_of(record);
    if (record.is_set("covers_newest")) state.last_verified = backup.verified;
  });
  update_backups(state.backups, record.each("repaired_backup"),
                 [](Backup& backup) { backup.is_damaged = false; });
  if (!record.text("sample_position").empty())
    state.sample_position = record.number("sample_position");
  if (record.is_set("completes_samples")) state.last_verified = time_of(record);
  update_backups(state.backups, record.each("damaged_backup"),
                 [](Backup& backup) { backup.is_damaged = true; });
}

void apply_pin(JournalState& state, const Record& record) {
  update_backups(state.backups, record.each("backup"), [&](Backup& backup) {
    backup.is_pinned = true;
    backup.pin_origin = record.text("pin_origin");
    state.unpinned.erase(backup.id);
  });
}

void apply_unpin(JournalState& state, const Record& record) {
  update_backups(state.backups, record.each("backup"), [&](Backup& backup) {
    if (std::exchange(backup.is_pinned, false))
      state.unpinned[backup.id] = std::exchange(backup.pin_origin, "");
    if (record.is_set("ends_holds"))
      std::erase_if(state.holds, [&](const auto& hold) {
        return hold.second.backup == backup.id && hold.second.lapses == Hold::never;
      });
  });
}

void apply_expiry(JournalState& state, std::uint64_t number, const Record& record) {
  apply_horizons(state, record);
  update_backups(state.backups, record.each("backup"),
                 [&](const Backup& backup) { state.unswept[number].backups.push_back(backup); });
  for (const auto& id : record.each("backup")) {
    std::erase_if(state.backups, [&](const Backup& backup) { return backup.id == id; });
    std::erase_if(state.holds, [&](const auto& hold) { return hold.second.backup == id; });
    for (const auto prefix : {conflict_mark_prefix, stray_mark_prefix})
      state.damaged_objects.erase(std::string(prefix) + id);
  }
  for (const auto& object : state.unswept[number].objects = record.each("object")) {
    for (const auto prefix : {std::string_view(), healed_mark_prefix, retired_mark_prefix})
      state.damaged_objects.erase(std::string(prefix) + object);
  }
}

}  // namespace

void declare_fields(Backup& backup, base::Fields& field) {
  field("id", backup.id);
  field("number", backup.number);
  field("started", backup.started);
  field("finished", backup.finished);
  field("host", backup.host);
  field("files", backup.files);
  field("bytes", backup.bytes);
  field("stored_bytes", backup.stored_bytes);
  field("details", backup.details);
  field("origin", backup.origin);
  field("pinned", backup.is_pinned);
  field("damaged", backup.is_damaged);
  field("verified", backup.verified);
  field("pin_origin", backup.pin_origin);
  field("key_number", backup.key_number);
}

void declare_fields(Hold& hold, base::Fields& field) {
  field("backup", hold.backup);
  field("lapses", hold.lapses);
}

const Backup* JournalState::find(std::string_view id) const {
  const auto found = std::ranges::find(backups, id, &Backup::id);
  return found != backups.end() ? &*found : nullptr;
}

void JournalState::apply(std::uint64_t number, const Record& record) {
  const auto kind = record.text("kind");
  // A field that makes no sense must be found whatever the state is.
  (void)time_of(record);
  (void)record.is_set("covers_newest");
  (void)record.is_set("ends_holds");
  if (kind.empty()) base::throw_damaged("a record of the journal has no kind");
  if (kind == "publish") {
    apply_publication(*this, number, record);
  } else if (kind == "verdict") {
    apply_verdict(*this, record);
  } else if (kind == "pin") {
    apply_pin(*this, record);
  } else if (kind == "unpin") {
    apply_unpin(*this, record);
  } else if (kind == "hold") {
    holds[record.text("token")] = base::from_record<Hold>(record);
  } else if (kind == "release") {
    holds.erase(record.text("token"));
  } else if (kind == "expire") {
    apply_expiry(*this, number, record);
  } else if (kind == "swept") {
    unswept.erase(record.number("expiry"));
  } else if (kind == "drill") {
    last_drill = base::from_record<Drill>(record);
  } else if (kind == "adopt") {
    adoptions.push_back(record);
  } else if (kind == "remove_branch") {
    removed_branches.push_back(record);
  } else if (kind == "retention") {
    retention = record;
  } else if (kind == "rebuild") {
    *this = base::from_record<JournalState>(Record::from_field(record.text("state")));
    rebuilt_at = number;
  } else {
    throw UnknownRecordKind(base::ErrorKind::failed,
                            "the journal has a record of the kind " + base::quote(kind) +
                                ", which this barge does not know",
                            "upgrade barge");
  }
}

void declare_fields(JournalState& state, base::Fields& field) {
  field("backup", state.backups);
  field.entries("hold", state.holds, [](auto& token, auto& hold, auto& entry) {
    entry("token", token);
    declare_fields(hold, entry);
  });
  field("damaged_object", state.damaged_objects);
  field.entries("unswept", state.unswept, [](auto& number, auto& expiry, auto& entry) {
    entry("expiry", number);
    entry("object", expiry.objects);
    entry("backup", expiry.backups);
  });
  declare_horizons(state.horizons, field);
  field("adoption", state.adoptions);
  field("removed_branch", state.removed_branches);
  field("copied", state.copied);
  field.entries("unpinned", state.unpinned, [](auto& id, auto& origin, auto& entry) {
    entry("backup", id);
    entry("pin_origin", origin);
  });
  field("drill", state.last_drill);
  field("first_published", state.first_published);
  field("last_verified", state.last_verified);
  field("sample_position", state.sample_position);
  field("retention", state.retention);
  field("rebuilt_at", state.rebuilt_at);
}

void declare_fields(Drill& drill, base::Fields& field) {
  field("started", drill.time);
  field("backup", drill.backup);
  field("failure", drill.failure);
}

void declare_horizons(Horizons& horizons, base::Fields& field) {
  field.entries("horizon", horizons, [](auto& log, auto& position, auto& entry) {
    entry("log", log);
    entry("position", position);
  });
}

}  // namespace barge::repository
