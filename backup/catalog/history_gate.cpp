#include "backup/catalog/history_gate.h"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <ranges>

#include "backup/catalog/branches.h"
#include "backup/catalog/conflicts.h"
#include "backup/catalog/continuity.h"
#include "backup/catalog/removed_branch.h"
#include "repository/journal_objects.h"
#include "transport/store/ask_ahead.h"
#include "walstream/segments/copy_mark.h"

namespace barge::backup {
namespace {

using base::ErrorKind;
using walstream::Admission;
using walstream::Branch;
using walstream::Refusal;
using walstream::WalWriter;
using Clock = std::chrono::steady_clock;

// How the writer fits one generation.
struct Fit {
  Fit(const repository::Repository& repository, const repository::Journal& journal,
      const walstream::Generation& generation, const WalWriter& writer,
      const base::Cancellation& cancellation)
      : catalog(repository, journal, cancellation, generation.id),
        continuity(prove_continuity(catalog, writer)) {}

  Catalog catalog;
  Continuity continuity;
};

// Chooses the generation that the writer is proved to continue furthest. Without proof, chooses the
// present generation, unless only another generation knows the writer's directory. Returns null if
// the writer fits no generation.
const Fit* choose_generation(const std::list<Fit>& fits) {
  const auto* present =
      !fits.empty() && fits.front().catalog.is_present() ? &fits.front() : nullptr;
  const Fit* best = nullptr;
  for (const auto& fit : fits) {
    if (!fit.continuity.refusal &&
        fit.continuity.proved > (best != nullptr ? best->continuity.proved : Lsn{}))
      best = &fit;
  }
  if (best != nullptr) return best;
  // A server that is rolled back keeps its directory. So the directory counts as evidence only once
  // the present generation has had the chance to record it.
  if (present == nullptr ||
      (!present->continuity.knows_directory && !present->catalog.backups().empty())) {
    for (const auto& fit : fits)
      if (!fit.continuity.refusal && fit.continuity.knows_directory) return &fit;
  }
  return present != nullptr && !present->continuity.refusal ? present : nullptr;
}

Refusal refuse_other_cluster(const repository::Repository& repository,
                             const repository::Subject& held, const WalWriter& writer) {
  const auto& found = writer.subject;
  const auto difference =
      held.system_identifier != found.system_identifier
          ? fmt::format("the cluster with system identifier {}, but {} has {}",
                        held.system_identifier, writer.description, found.system_identifier)
          : fmt::format("WAL segments of {} bytes, but {} has {}", held.wal_segment_bytes,
                        writer.description, found.wal_segment_bytes);
  return {ErrorKind::usage,
          fmt::format("{} holds {}", base::quote(repository.location()), difference),
          "check that you have named the right server. Another cluster needs a repository of its "
          "own: make one with 'barge init'. If it has replaced that cluster, as after pg_upgrade, "
          "run 'barge backup --adopt' on it"};
}

// A receiver's commits decide which side of a fork wins, so a receiver must not go back to a server
// that it has left.
void refuse_former_primary(const Catalog& catalog, const WalWriter& writer) {
  const bool has_own_wal =
      writer.spool_timeline != Timeline{} && writer.spool_generation == catalog.generation().id;
  auto received = has_own_wal ? writer.spool_timeline : Timeline{};
  for (const auto& receiver : catalog.wal().receivers())
    if (!has_own_wal) received = std::max(received, receiver.timeline);
  const auto timeline = writer.history.timeline();
  if (received <= timeline || catalog.is_removed(received)) return;
  const auto present = Branches(catalog).find_present();
  if (present.size() == 1 && present.front().timeline() == timeline) return;
  throw Refusal(ErrorKind::usage,
                fmt::format("{} is on timeline {}, but the archive has gone on to timeline {}",
                            writer.description, number_of(timeline), number_of(received)),
                "it is most likely a former primary; if it is the real server, run 'barge backup "
                "--adopt' on it");
}

[[noreturn]] void refuse(const Fit& fit, repository::Journal& journal, const WalWriter& writer) {
  const auto& catalog = fit.catalog;
  const auto timeline = writer.history.timeline();
  if (fit.continuity.has_rival_archiver && catalog.is_present() && !catalog.is_disputed(timeline))
    record_conflicts(journal, catalog.repository(), {catalog.dispute_mark(timeline)});
  throw Refusal(fit.continuity.refusal.value());
}

// A removed branch has lost its history file and earlier WAL, so new WAL on it would look like
// damage.
void refuse_removed_branch(const Catalog& catalog, const repository::Journal& journal,
                           const WalWriter& writer) {
  const auto branch = Branch::of(writer.history);
  for (const auto& record : journal.state().removed_branches) {
    const auto removed = base::from_record<RemovedBranch>(record);
    const auto is_adopted_since = [&](const walstream::Adoption& adoption) {
      return adoption.sequence > removed.sequence && adoption.branch.is_on(writer.history);
    };
    if (removed.generation != catalog.generation().id || removed.branch != branch ||
        std::ranges::any_of(catalog.adoptions(), is_adopted_since))
      continue;
    throw Refusal(ErrorKind::usage,
                  fmt::format("{} is on timeline {}, which 'barge expire --timeline' has removed",
                              writer.description, number_of(branch.timeline)),
                  "a test copy needs a repository of its own; if it is the real server, run 'barge "
                  "backup --adopt' on it");
  }
}

std::optional<base::Time> find_promotion_time(const WalWriter& writer, Branch branch) {
  std::optional<postgres::Promotion> first;
  const auto start = writer.segment_size().start_of(branch.fork);
  for (const auto& promotion : walstream::summarise(start, writer.read(start).bytes()).promotions)
    if (promotion.timeline == branch.timeline) first = promotion;
  // A server writes the history file just before the promotion record. A copy of the file has a
  // later time.
  const auto written = writer.history_time ? writer.history_time(branch.timeline) : std::nullopt;
  if (!first) return written;
  return written >= first->earliest ? std::min(*written, first->latest) : first->latest;
}

void record_timelines(const Catalog& catalog, const WalWriter& writer) {
  const auto timeline = writer.history.timeline();
  // A barge that knows only format 1 assumes that the highest timeline is the present one.
  if (!catalog.timelines().empty() && timeline != *catalog.timelines().begin())
    catalog.repository().exclude_format_1_readers();
  for (const auto& span : writer.history.spans()) {
    const Branch branch{span.timeline, span.begin};
    const auto is_of_branch = [&](const auto& record) { return record.is_of(branch); };
    if (span.timeline == Timeline::first ||
        std::ranges::any_of(catalog.timeline_records(), is_of_branch))
      continue;
    store_timeline_record(
        catalog.wal().archive(),
        {branch.timeline, branch.fork,
         branch.fork == Lsn{} ? std::nullopt : find_promotion_time(writer, branch)});
  }
}

Admission grant_admission(const Fit& fit, repository::Journal& journal, const WalWriter& writer) {
  const auto& catalog = fit.catalog;
  const auto number = journal.number();
  record_timelines(catalog, writer);
  record_conflicts(journal, catalog.repository(), fit.continuity.conflicts);
  Admission admission{catalog.generation(), number};
  const auto timeline = writer.history.timeline();
  for (const auto& each : catalog.backups())
    if (!each.is_stray() && each.record.stop_timeline == timeline)
      admission.backups_end = std::max(admission.backups_end, each.record.end_of_own_wal());
  for (const auto& receiver : catalog.wal().receivers())
    if (receiver.is_streaming && receiver.timeline == timeline)
      admission.backups_end = postgres::max_lsn;
  if (!catalog.is_present()) {
    admission.remark = fmt::format(
        "{} continues generation {}, but generation {} has been adopted since, and a default "
        "restore uses the adopted generation; if this is the real server, run 'barge backup "
        "--adopt' on it",
        writer.description, catalog.generation().number, catalog.generations().present().number);
  }
  return admission;
}

walstream::Adoption describe_adoption(const walstream::Generations& generations, const Fit* fit,
                                      const WalWriter& writer) {
  const auto& earlier = generations.adoptions();
  walstream::Adoption adoption{
      base::random_hex(),    earlier.empty() ? 1 : earlier.back().sequence + 1,
      base::now(),           fit != nullptr ? fit->catalog.generation().id : base::random_hex(),
      writer.subject,        Branch::of(writer.history),
      writer.history.text(), writer.source,
      writer.end()};
  const auto start = writer.segment_size().start_of(adoption.position - 1);
  if (const auto bytes = writer.read(start); !bytes.empty())
    adoption.fingerprint = walstream::Fingerprint::of(start, bytes.bytes());
  if (fit == nullptr) return adoption;
  for (const auto& history : fit->catalog.lines()) {
    for (const auto& span : history.spans()) {
      const Branch branch{span.timeline, span.begin};
      if (!branch.is_on(writer.history)) adoption.rivals.insert(branch);
    }
  }
  for (const auto& each : fit->catalog.backups())
    if (each.is_stray()) adoption.rival_backups.push_back(each.backup.id);
  for (const auto& mark : fit->continuity.conflicts)
    adoption.rival_backups.push_back(mark.substr(mark.find(':') + 1));
  return adoption;
}

std::list<Fit> find_fits(const repository::Repository& repository,
                         const repository::Journal& journal,
                         const walstream::Generations& generations, const WalWriter& writer,
                         const base::Cancellation& cancellation) {
  std::list<Fit> fits;
  for (const auto& generation : generations.all())
    if (generation.subject == writer.subject)
      fits.emplace_back(repository, journal, generation, writer, cancellation);
  return fits;
}

void refuse_stranger(const repository::Repository& repository,
                     const walstream::Generations& generations, const Fit* fit,
                     const WalWriter& writer) {
  if (generations.present().subject != writer.subject && fit == nullptr)
    throw refuse_other_cluster(repository, generations.present().subject, writer);
  if (!walstream::is_copy_adopted(repository, writer.copy_mark)) {
    throw Refusal(
        ErrorKind::usage,
        fmt::format("this cluster is a restored copy, and is not the server that {} follows",
                    base::quote(repository.location())),
        "a test copy needs a repository of its own; if this cluster has replaced the real "
        "server, run 'barge backup --adopt' on it once");
  }
}

Admission admit_or_refuse(const repository::Repository& repository, repository::Journal& journal,
                          const WalWriter& writer, bool adopts,
                          const base::Cancellation& cancellation) {
  while (true) {
    const walstream::Generations generations(repository, journal);
    const auto fits = find_fits(repository, journal, generations, writer, cancellation);
    const auto* fit = choose_generation(fits);
    if (adopts) {
      const bool needs_generation = fit == nullptr || fit->continuity.shares_a_number;
      const auto adoption =
          describe_adoption(generations, needs_generation ? nullptr : fit, writer);
      walstream::adopt_copy(repository, writer.copy_mark);
      // Once adopted, the writer is checked again as an ordinary writer of the present generation.
      adopts = !walstream::try_adopt(repository, journal, adoption);
      continue;
    }
    refuse_stranger(repository, generations, fit, writer);
    if (fit == nullptr) refuse(fits.front(), journal, writer);
    refuse_removed_branch(fit->catalog, journal, writer);
    if (writer.has_spool) refuse_former_primary(fit->catalog, writer);
    return grant_admission(*fit, journal, writer);
  }
}

}  // namespace

walstream::Generation check_admission(const repository::Repository& repository,
                                      const WalWriter& writer,
                                      const base::Cancellation& cancellation) {
  const auto held = repository.subject();
  if (!held) return {"", writer.subject};
  if (!held->is_cluster()) repository.claim_for(writer.subject);
  const repository::Journal journal(repository);
  const walstream::Generations generations(repository, journal);
  const auto fits = find_fits(repository, journal, generations, writer, cancellation);
  const auto* fit = choose_generation(fits);
  refuse_stranger(repository, generations, fit, writer);
  if (fit == nullptr) throw Refusal(fits.front().continuity.refusal.value());
  refuse_removed_branch(fit->catalog, journal, writer);
  return fit->catalog.generation();
}

Admission HistoryGate::admit(const repository::Repository& repository, const WalWriter& writer,
                             bool adopts) {
  repository::Journal journal(repository);
  return admit(journal, writer, adopts);
}

Admission HistoryGate::admit(repository::Journal& journal, const WalWriter& writer, bool adopts) {
  const auto started = Clock::now();
  const auto& repository = journal.repository();
  auto caught_up = transport::ask_ahead(repository.store(), [&] { journal.catch_up(); }).share();
  const auto held = repository.subject([&]() -> const repository::Journal& {
    caught_up.get();
    return journal;
  });
  if (!held) {
    // Adopt before the claim. Otherwise a crash in between would lock a restored cluster out of its
    // own repository.
    walstream::adopt_copy(repository, writer.copy_mark);
    repository.store_subject(writer.subject);
  }
  repository.claim_for(held && held->is_cluster() ? *held : writer.subject);
  caught_up.get();
  const auto cache_key = fmt::format("{} {} {} {} {} {}", journal.number(), adopts,
                                     writer.description, writer.subject.system_identifier,
                                     number_of(writer.history.timeline()), writer.copy_mark);
  if (last_refusal_ && last_refusal_->cache_key == cache_key && started < last_refusal_->expires)
    throw Refusal(last_refusal_->refusal);
  try {
    return admit_or_refuse(repository, journal, writer, adopts && held, cancellation_);
  } catch (const Refusal& refusal) {
    last_refusal_ = {refusal, cache_key, Clock::now() + 10 * (Clock::now() - started)};
    throw;
  }
}

void HistoryGate::review(const walstream::WalArchive& archive, postgres::SegmentId id,
                         base::Bytes bytes) {
  const auto& repository = archive.repository();
  const auto& generation = archive.generation().id;
  if (reviewed_journal_ && reviewed_journal_->first == generation && !backup_ends_.contains(id) &&
      repository::JournalEnd::find(repository, reviewed_journal_->second).number ==
          reviewed_journal_->second)
    return;
  repository::Journal journal(repository);
  reviewed_journal_.reset();
  backup_ends_.clear();
  const auto read = [&](Lsn start) {
    base::Buffer copy;
    if (start == id.start) copy.append(bytes);
    return copy;
  };
  std::vector<std::string> marks;
  for (const auto& backup : journal.backups()) {
    const ClusterBackup each{backup, base::from_record<ClusterRecord>(backup.details)};
    const auto& fingerprint = each.record.wal_end;
    if (each.record.generation != generation || !fingerprint) continue;
    const postgres::SegmentId last{each.record.stop_timeline, fingerprint->start};
    backup_ends_.insert(last);
    if (last == id && bytes.size() >= fingerprint->bytes && !fingerprint->matches(bytes) &&
        !has_conflict_mark(journal, backup.id))
      marks.push_back(mark_conflict(each, read, id.start + bytes.size()));
  }
  const auto number = journal.number();
  record_conflicts(journal, repository, marks);
  reviewed_journal_.emplace(generation, number);
}

}  // namespace barge::backup
