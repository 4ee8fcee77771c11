#include "walstream/receiver/wal_stream.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/this_thread.h"
#include "walstream/receiver/spool_claim.h"
#include "walstream/segments/wal_writer.h"

namespace barge::walstream {
namespace {

using Clock = std::chrono::steady_clock;

}  // namespace

WalStream::WalStream(Setting setting, Resumption resumption)
    : setting_(setting),
      resumption_(std::move(resumption)),
      timeline_(setting.spool.end().value().timeline),
      writer_(setting.spool, resumption_.write_start),
      waiter_(setting.server.socket(), setting.cancellation),
      pacer_(setting.pace, resumption_.write_start, Clock::now()),
      received_(resumption_.start) {}

void WalStream::run() {
  base::shorten_turns_of_this_thread();
  if (!setting_.server.start(setting_.slot, timeline_, received_)) return;
  try {
    join_if_proved();
    while (step()) continue;
  } catch (const std::exception&) {
    // The server may be gone for good, and this may be the only copy of the WAL that it sent last.
    if (pacer_.unflushed_bytes() > 0) flush();
    throw;
  }
  if (!setting_.cancellation.requested()) setting_.server.stop();
}

bool WalStream::step() {
  const auto now = Clock::now();
  if (setting_.cancellation.requested()) pacer_.stop(now);
  switch (pacer_.next(now)) {
    case Pacer::Step::read:
      read(now);
      return true;
    case Pacer::Step::flush:
      flush();
      return true;
    case Pacer::Step::report:
      report(now);
      return true;
    case Pacer::Step::publish:
      setting_.owner.on_upload_due();
      pacer_.published();
      return true;
    case Pacer::Step::probe:
      probe(now);
      return true;
    case Pacer::Step::wait:
      waiter_.wait_until(pacer_.wake_time());
      ++setting_.counters.wake_ups;
      pacer_.woke();
      return true;
    case Pacer::Step::give_up:
      throw base::Error(base::ErrorKind::unreachable,
                        setting_.server.description() + " has stopped answering");
    case Pacer::Step::finish:
      break;
  }
  return false;
}

void WalStream::read(Pacer::Instant now) {
  if (unwritten_.empty()) {
    const auto message = setting_.server.receive();
    if (!message) return setting_.server.has_ended() ? pacer_.end() : pacer_.found_nothing();
    take(*message, now);
  }
  if (!unwritten_.empty()) {
    const auto count = writer_.write(unwritten_.first(std::min(unwritten_.size(), pacer_.room())));
    unwritten_ = unwritten_.subspan(count);
    pacer_.wrote(count, now);
    setting_.counters.received_bytes += count;
  }
  // The end of the backlog is flushed at once, without waiting for the flush delay.
  if (!has_caught_up_ && caught_up_time_ && unwritten_.empty() && pacer_.unflushed_bytes() > 0)
    flush();
  notify_if_caught_up();
}

void WalStream::take(const postgres::StreamMessage& message, Pacer::Instant now) {
  if (message.wal.empty()) {
    pacer_.heard_keepalive(message.wants_reply, now);
  } else {
    pacer_.heard_wal(now);
    compare(message);
    received_ = message.start + message.wal.size();
    const auto write_start = std::clamp(resumption_.write_start, message.start, received_);
    unwritten_ = message.wal.subspan(write_start - message.start);
    // Only WAL messages give the server's end. A keepalive tells only how far the server has sent.
    setting_.server_end = message.server_end;
    join_if_proved();
  }
  if (has_joined_ && received_ >= setting_.server_end) caught_up_time_ = message.server_time;
}

void WalStream::compare(const postgres::StreamMessage& message) const {
  const auto offset = message.start - resumption_.start;
  if (offset >= resumption_.known.size()) return;
  const auto known = resumption_.known.bytes().subspan(offset);
  const auto [sent, held] = std::ranges::mismatch(message.wal, known);
  if (sent == message.wal.end() || held == known.end()) return;
  const Position place{timeline_, message.start + static_cast<std::uint64_t>(held - known.begin())};
  throw Refusal(base::ErrorKind::failed,
                fmt::format("the WAL of {} contradicts what is stored, at {}",
                            setting_.server.description(), place.text()),
                rollback_hint);
}

// Until the server has sent some WAL, a report could move the slot to WAL that the server has
// removed.
void WalStream::join_if_proved() {
  const bool has_wal = received_ > resumption_.start || received_ >= setting_.server_end;
  if (has_joined_ || !has_wal || received_ < resumption_.start + resumption_.known.size()) return;
  has_joined_ = true;
  resumption_.known = {};
  setting_.spool.advance(resumption_.write_start);
  pacer_.trust();
  setting_.owner.on_joined();
}

void WalStream::flush() {
  const auto start = Clock::now();
  writer_.flush();
  pacer_.flushed();
  const auto microseconds =
      static_cast<std::uint64_t>((Clock::now() - start) / std::chrono::microseconds(1));
  auto& counters = setting_.counters;
  ++counters.flushes;
  counters.flush_microseconds += microseconds;
  if (microseconds > counters.longest_flush_microseconds)
    counters.longest_flush_microseconds = microseconds;
  notify_if_caught_up();
}

void WalStream::notify_if_caught_up() {
  if (!caught_up_time_ || !unwritten_.empty() || pacer_.unflushed_bytes() > 0) return;
  setting_.owner.on_caught_up(*caught_up_time_);
  caught_up_time_.reset();
  has_caught_up_ = true;
}

void WalStream::report(Pacer::Instant now) {
  const auto [flushed, wants_reply] = pacer_.report(now);
  setting_.server.report(flushed, wants_reply);
  if (now < next_owner_check_) return;
  // Half an interval is used, since reports to an idle server are a whole interval apart.
  next_owner_check_ = now + setting_.pace.status_interval / 2;
  setting_.owner.on_report();
}

// The protocol does not tell a standby whether it is synchronous, and a streaming connection
// accepts no commands. So the stream is stopped for the query.
void WalStream::probe(Pacer::Instant now) {
  setting_.server.stop();
  pacer_.probed(setting_.owner.is_awaited(), now);
  if (!setting_.server.start(setting_.slot, timeline_, received_)) pacer_.end();
}

}  // namespace barge::walstream
