#include "backup/capture/wal_capture.h"
#include "base/file.h"

#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <utility>

namespace barge::backup {

using namespace std::chrono_literals;
using postgres::Timeline;
using postgres::TimelineHistory;

WalCapture::WalCapture(postgres::ConnectParameters parameters,
                       const base::Cancellation& cancellation)
    : parameters_(std::move(parameters)),
      cancellation_(cancellation),
      server_(parameters_, cancellation),
      size_(server_.segment_size()),
      buffered_(size_) {}

// Ends the stream.
TimelineHistory WalCapture::current_history() {
  server_.stop();
  const auto timeline = server_.identify().timeline;
  return TimelineHistory(timeline, server_.history(timeline).value_or(""));
}

bool WalCapture::knows_later_timeline() {
  return server_.history(postgres::Timeline{number_of(current_history().timeline()) + 1})
      .has_value();
}

void WalCapture::hold_wal() {
  server_.create_temporary_slot(slot_.emplace("barge_backup_" + base::random_hex()));
}

// Only a flush position could advance the slot, and a client that reports one can become a
// synchronous standby. So the slot is made anew, at a moment when it holds no whole segment that is
// still needed.
void WalCapture::renew_slot() {
  const auto history = current_history();
  if (size_.start_of(flushed()) <= position_) {
    server_.drop_slot(slot_.value());
    hold_wal();
  }
  resume(history);
}

void WalCapture::start(ClusterRecord& record) {
  try {
    if (slot_) flushed();
  } catch (const base::Error& error) {
    // The backup's checkpoint ends a connection whose slot is past the server's limits.
    if (error.kind() != base::ErrorKind::unreachable) throw;
    server_ = postgres::Replication(parameters_, cancellation_);
    hold_wal();
  }
  const auto history = current_history();
  timeline_ = record.start_timeline = history.at(record.start).timeline;
  position_ = size_.start_of(record.start);
  resume(history);
}

void WalCapture::resume(const TimelineHistory& history) {
  const auto* span = history.find(timeline_);
  if (span == nullptr) {
    base::throw_failure(fmt::format("{} has left timeline {} for one that does not descend from it",
                                    server_.description(), number_of(timeline_)));
  }
  if (span->end <= position_) {
    timeline_ = history.at(span->end).timeline;
    position_ = size_.start_of(span->end);
  }
  server_.start(std::nullopt, timeline_, position_);
}

bool WalCapture::receive() {
  cancellation_.check();
  if (const auto message = server_.receive()) {
    buffered_.append(timeline_, message->start, message->wal);
    position_ = message->start + message->wal.size();
    if (message->wants_reply) server_.report({}, false);
    return true;
  }
  if (!server_.has_ended()) return false;
  resume(current_history());
  return true;
}

void WalCapture::follow(const base::Cancellation& done,
                        const std::function<void(postgres::Lsn)>& keep_alive) {
  constexpr auto pause = 500ms;
  auto due = std::chrono::steady_clock::now() + pause;
  for (unsigned pauses = 0; !done.requested();) {
    if (const auto now = std::chrono::steady_clock::now(); now >= due) {
      keep_alive(position_);
      if (slot_ && ++pauses % 10 == 0) renew_slot();
      server_.report({}, false);
      due = now + pause;
    }
    if (receive()) continue;
    std::array<pollfd, 3> watched{{{server_.socket(), POLLIN, 0},
                                   {done.descriptor(), POLLIN, 0},
                                   {cancellation_.descriptor(), POLLIN, 0}}};
    ::poll(watched.data(), watched.size(), pause.count());
  }
  // Nothing would answer the server's keepalives while the backup is being stopped.
  server_.stop();
}

void WalCapture::finish(ClusterRecord& record) {
  const auto history = current_history();
  record.stop_timeline = history.at(record.stop - 1).timeline;
  record.history = server_.history(record.stop_timeline).value_or("");
  const auto is_complete = [&] {
    return timeline_ > record.stop_timeline ||
           (timeline_ == record.stop_timeline && position_ >= record.end_of_own_wal());
  };
  if (!is_complete()) resume(history);
  while (!is_complete()) {
    if (receive() || cancellation_.wait_for_descriptor(server_.socket(), POLLIN, 1min)) continue;
    throw base::Error(base::ErrorKind::unreachable,
                      fmt::format("{} has sent no WAL after {} for a minute", server_.description(),
                                  position_.text()));
  }
  server_.stop();
}

}  // namespace barge::backup
