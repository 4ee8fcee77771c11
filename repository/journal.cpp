#include "repository/journal.h"

#include <fmt/core.h>

#include <algorithm>
#include <deque>

#include "base/damage.h"
#include "base/text.h"
#include "engine/ordered_map.h"
#include "repository/declared_writer.h"
#include "repository/journal_objects.h"
#include "transport/store/ask_ahead.h"

namespace barge::repository {
namespace {

using base::ErrorKind;

constexpr std::uint64_t records_per_summary = 32;
constexpr std::uint64_t records_read_at_once = 16;
// This bounds every loop that repeats `try_append`.
constexpr unsigned most_lost_races = 1000;

Record of_kind(std::string_view kind) { return Record().add("kind", kind); }

}  // namespace

Journal::Journal(const Repository& repository) : repository_(repository) {
  load_summary();
  catch_up();
}

void Journal::load_summary() {
  auto numbers = list_summaries(repository_);
  for (; !numbers.empty(); numbers.pop_back()) {
    auto summary = read_summary(repository_, summary_name(numbers.back()));
    if (!summary) continue;
    state_ = std::move(*summary);
    last_number_ = summary_number_ = numbers.back();
    for (const auto& [number, expiry] : state_.unswept)
      expired_objects_.insert(expiry.objects.begin(), expiry.objects.end());
    return;
  }
}

void Journal::catch_up() {
  const auto end = JournalEnd::find(repository_, last_number_);
  std::deque<std::future<std::optional<Record>>> reads;
  while (last_number_ < end.number) {
    const auto number = last_number_ + 1;
    while (reads.size() < std::min(records_read_at_once, end.number - last_number_)) {
      reads.push_back(
          transport::ask_ahead(repository_.store(), [this, later = number + reads.size()] {
            return read_record(repository_, later, RecordCopy::first);
          }));
    }
    auto record = reads.front().get();
    reads.pop_front();
    if (!record) {
      record = read_record(repository_, number, RecordCopy::second);
      if (record) repository_.objects().note_healed(record_name(number, RecordCopy::first));
    }
    // The records from here on have a later key.
    if (!record && repository_.has_former_key()) return;
    if (record) {
      apply(*record);
    } else {
      has_lost_records_ = true;
      last_number_ = number;
    }
    record_without_second_copy_ =
        number == end.number && end.lacks_second_copy ? record : std::nullopt;
  }
}

void Journal::apply(const Record& record) {
  state_.apply(last_number_ + 1, record);
  const bool is_rebuilt = ++last_number_ == state_.rebuilt_at;
  if (is_rebuilt) has_lost_records_ = false;
  for (auto each = state_.unswept.lower_bound(is_rebuilt ? 0 : last_number_);
       each != state_.unswept.end(); ++each)
    expired_objects_.insert(each->second.objects.begin(), each->second.objects.end());
}

void Journal::complete_last_record() {
  if (record_without_second_copy_)
    repository_.put_record(record_name(last_number_, RecordCopy::second),
                           *record_without_second_copy_);
  record_without_second_copy_.reset();
}

// No summary is written while a record is lost. The summary would hide the loss, and readers would
// ignore the record even if it were put back.
void Journal::summarise_if_due() {
  const bool is_due =
      last_number_ - summary_number_ >= records_per_summary || last_number_ == state_.rebuilt_at;
  if (!is_due || has_lost_records_) return;
  repository_.put_record(summary_name(last_number_), base::to_record(state_));
  summary_number_ = last_number_;
  for (const auto number : list_summaries(repository_)) {
    if (number < summary_number_) repository_.store().remove(summary_name(number));
  }
}

bool Journal::try_append(Record record) {
  const auto turn = take_journal_turn(repository_);
  complete_last_record();
  const auto number = last_number_ + 1;
  const auto name = record_name(number, RecordCopy::first);
  if (!repository_.put_record(name, record.add_number("time", base::to_number(base::now())))) {
    catch_up();
    if (last_number_ < number)
      throw_damaged_object(name, "its name is taken by something that is not a record");
    if (++lost_races_ % most_lost_races != 0) return false;
    throw base::Error(
        ErrorKind::locked,
        fmt::format("other runs have written to the journal of {} first, {} times in a row",
                    base::quote(repository_.location()), most_lost_races),
        "try again");
  }
  lost_races_ = 0;
  apply(record);
  record_without_second_copy_ = std::move(record);
  try {
    complete_last_record();
    summarise_if_due();
  } catch (const base::Error&) {
    return true;  // The record is stored. The next writer adds the second copy and the summary.
  }
  return true;
}

void Journal::append(const Record& record, const std::function<void()>& check) {
  catch_up();
  do {
    if (check) check();
  } while (!try_append(record));
}

const Backup& Journal::find(std::string_view id) const {
  const auto location = base::quote(repository_.location());
  const auto refuse = [&](const std::string& problem, const std::string& hint) {
    if (has_lost_records_)
      return base::Error(ErrorKind::damaged, problem + ", but its journal has lost records",
                         "run 'barge repair'");
    return base::Error(ErrorKind::failed, problem, hint);
  };
  if (backups().empty()) throw refuse(location + " has no backup", "make one with 'barge backup'");
  if (id.empty() || id == "latest") return backups().back();
  const auto matches = [&](const Backup& backup) { return backup.id.starts_with(id); };
  const auto count = std::ranges::count_if(backups(), matches);
  const auto hint = fmt::format("'barge list --repo {}' shows the backups",
                                base::shell_quote(repository_.location()));
  if (count == 0) throw refuse(fmt::format("{} has no backup {}", location, base::quote(id)), hint);
  if (count > 1) {
    base::throw_usage(fmt::format("the ids of {} backups start with {}", count, base::quote(id)),
                      hint);
  }
  return *std::ranges::find_if(backups(), matches);
}

bool Journal::is_held(const std::string& id, base::Time now) const {
  return std::ranges::any_of(state_.holds, [&](const auto& hold) {
    return hold.second.backup == id && hold.second.lapses > now;
  });
}

bool Journal::is_suspect(const std::string& object) const {
  return is_damaged(object) || is_damaged(std::string(healed_mark_prefix) + object) ||
         is_damaged(std::string(retired_mark_prefix) + object);
}

void Journal::require(const std::string& id) const {
  if (state_.find(id) == nullptr)
    base::throw_failure("the backup " + base::quote(id) + " has expired");
}

const Backup& Journal::publish(const Backup& backup, const std::vector<std::string>& objects) {
  append(base::to_record(backup).add("kind", "publish"), [&] {
    for (const auto& object : objects) {
      if (!is_gone(object) && !is_damaged(object)) continue;
      base::throw_failure(
          fmt::format("cannot publish the backup: {} {} while it ran", base::quote(object),
                      is_gone(object) ? "expired" : "was found damaged"),
          "run the backup again");
    }
  });
  return backups().back();
}

void Journal::record(const Verdict& verdict, const std::vector<std::string>& objects) {
  auto record = of_kind("verdict")
                    .add_each("damaged_object", verdict.damaged_objects)
                    .add_each("damaged_backup", verdict.damaged_backups)
                    .add_each("sound_object", verdict.valid_objects)
                    .add_each("sound_backup", verdict.valid_backups)
                    .add_each("repaired_backup", verdict.repaired_backups)
                    .add_number("covers_newest", verdict.covers_newest);
  if (verdict.sample_position) {
    record.add_number("sample_position", *verdict.sample_position)
        .add_number("completes_samples", verdict.completes_samples);
  }
  append(record, [&] {
    for (const auto& object : objects)
      if (is_gone(object))
        base::throw_failure(base::quote(object) + " has expired meanwhile", "try again");
  });
}

void Journal::record_if_writer(const Verdict& verdict) try {
  record(verdict);
} catch (const NotTheWriter&) {
  return;
}

void Journal::record_retention(Record rules) { append(rules.add("kind", "retention")); }

void Journal::record(const Drill& drill) { append(base::to_record(drill).add("kind", "drill")); }

void Journal::set_pinned(const std::string& id, bool pinned) {
  auto record = of_kind(pinned ? "pin" : "unpin").add("backup", id);
  if (!pinned) record.add_number("ends_holds", 1);
  append(record, [&] { require(record.text("backup")); });
}

void Journal::copy_pin(const std::string& id, const std::string& origin) {
  const auto is_needed = [&] {
    const auto* backup = state_.find(id);
    return backup != nullptr && !backup->is_pinned;
  };
  while (is_needed() && !try_append(of_kind("pin").add("backup", id).add("pin_origin", origin)))
    continue;
}

void Journal::copy_unpin(const std::string& id, const std::string& origin) {
  const auto is_needed = [&] {
    const auto* backup = state_.find(id);
    return backup != nullptr && backup->is_pinned && backup->pin_origin == origin;
  };
  while (is_needed() && !try_append(of_kind("unpin").add("backup", id))) continue;
}

void Journal::hold(const std::string& token, const Hold& hold) {
  append(base::to_record(hold).add("token", token).add("kind", "hold"),
         [&] { require(hold.backup); });
}

void Journal::release(const std::string& token) { append(of_kind("release").add("token", token)); }

std::optional<std::uint64_t> Journal::try_expire(const std::vector<std::string>& backups,
                                                 const std::vector<std::string>& objects,
                                                 Horizons horizons) {
  if (has_lost_records_)
    base::throw_damaged("nothing can expire, because the journal has lost records");
  for (const auto& id : backups) {
    require(id);
    if (is_kept(*state_.find(id), base::now()))
      base::throw_failure("the backup " + base::quote(id) + " is pinned");
  }
  auto record = of_kind("expire").add_each("backup", backups).add_each("object", objects);
  auto fields = base::Fields::writing(record);
  declare_horizons(horizons, fields);
  if (!try_append(std::move(record))) return std::nullopt;
  return last_number_;
}

void Journal::mark_swept(std::uint64_t expiry) {
  append(of_kind("swept").add_number("expiry", expiry));
}

bool Journal::try_adopt(Record adoption) {
  repository_.exclude_format_1_readers();
  return try_append(adoption.add("kind", "adopt"));
}

bool Journal::try_remove_branch(Record branch) {
  repository_.exclude_format_1_readers();
  return try_append(branch.add("kind", "remove_branch"));
}

bool Journal::try_rebuild(const JournalState& state) {
  repository_.exclude_format_1_readers();
  return try_append(of_kind("rebuild").add("state", base::to_record(state).to_field()));
}

std::vector<JournalFault> Journal::check_record(std::uint64_t number) const {
  const auto first = read_record(repository_, number, RecordCopy::first);
  const auto second = number == last_number_ && record_without_second_copy_
                          ? record_without_second_copy_
                          : read_record(repository_, number, RecordCopy::second);
  const auto backup = first.value_or(second.value_or(Record())).text("id");
  const bool is_lost = !first && !second && number > summary_number_;
  std::vector<JournalFault> faults;
  if (!first)
    faults.push_back({record_name(number, RecordCopy::first).text(), backup, is_lost, second});
  if (!second)
    faults.push_back({record_name(number, RecordCopy::second).text(), backup, is_lost, first});
  return faults;
}

std::vector<JournalFault> Journal::check(const engine::Context& context, bool is_quick) const {
  const auto skipped =
      std::max(is_quick ? summary_number_ : 0, std::max<std::uint64_t>(state_.rebuilt_at, 1) - 1);
  std::vector<JournalFault> faults;
  engine::ordered_map(
      last_number_ - skipped, base::mebibyte, context,
      [&](std::uint64_t index) { return check_record(skipped + index + 1); },
      [&](std::uint64_t, const std::vector<JournalFault>& found) {
        faults.insert(faults.end(), found.begin(), found.end());
        return true;
      });
  for (const auto number : list_summaries(repository_)) {
    const auto name = summary_name(number);
    if (read_summary(repository_, name)) continue;
    // A writer may have removed the summary since the listing.
    bool is_there = true;
    base::damage_in([&] { is_there = repository_.get_record(name).has_value(); });
    if (is_there) faults.push_back({name.text()});
  }
  return faults;
}

std::optional<std::string> record_healed_objects(const Repository& repository) {
  const auto healed = repository.objects().healed();
  if (healed.empty()) return std::nullopt;
  auto message =
      fmt::format("{}{} is damaged, but nothing is lost yet; run 'barge repair'",
                  base::quote(*healed.begin()), healed.size() > 1 ? ", among others," : "");
  try {
    Journal journal(repository);
    Verdict verdict;
    for (const auto& name : healed) {
      if (auto mark = std::string(healed_mark_prefix) + name;
          !journal.is_damaged(mark) && !journal.is_gone(name))
        verdict.damaged_objects.push_back(std::move(mark));
    }
    if (!verdict.is_empty()) journal.record(verdict);
  } catch (const base::Error& error) {
    message += fmt::format(". The damage is not recorded: {}", error.what());
  }
  for (const auto& name : healed) repository.objects().forget_healed(transport::ObjectName(name));
  return message;
}

}  // namespace barge::repository
