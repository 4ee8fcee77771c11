#include "walstream/receiver/receiver.h"

#include <fmt/format.h>

#include <set>

#include "walstream/receiver/admission.h"
#include "walstream/receiver/resume.h"

namespace barge::walstream {
namespace {

using namespace std::chrono_literals;
using base::ErrorKind;
using Clock = std::chrono::steady_clock;

// Commits may be waiting, so the pauses stay short.
constexpr std::chrono::milliseconds first_pause = 50ms;
constexpr std::chrono::milliseconds longest_pause = 2s;
constexpr auto patience_at_exit = 30s;

// Says each thing once, so that a fault that lasts does not fill the log.
class WithoutRepeats : public base::Events {
 public:
  explicit WithoutRepeats(base::Events& events) : events_(events) {}

  void warn(const std::string& message, const std::string& hint) override {
    if (is_new(message)) events_.warn(message, hint);
  }
  void note(const std::string& message) override {
    if (is_new(message)) events_.note(message);
  }
  void visit(std::string_view) override {}
  void foresee(std::string_view, std::string_view) override {}
  void forget() { said_.clear(); }

 private:
  bool is_new(const std::string& message) {
    if (said_.size() >= 100) forget();
    return said_.insert(message).second;
  }

  base::Events& events_;
  std::set<std::string> said_;
};

class Receiver : StreamOwner {
 public:
  Receiver(const ReceiveOptions& options, const OpenRepository& open_repository, Counters& counters,
           base::Events& events, base::Cancellation& cancellation)
      : options_(options),
        open_repository_(open_repository),
        counters_(counters),
        events_(events),
        log_(events),
        cancellation_(cancellation),
        claim_(options.spool, "wal receive"),
        hosts_(options.server) {
    record_.slot = options.slot.text();
    record_.interval = options.pace.upload_interval;
  }

  void run() {
    if (!options_.spool.is_in_repository) {
      events_.note(
          fmt::format("until they are uploaded, commits are only as safe as the disk of {}",
                      base::quote(options_.spool.path)));
    }
    try {
      if (claim_.identity()) open_intake();
      while (!cancellation_.requested()) connect_and_wait();
    } catch (const std::exception& error) {
      if (base::as_error(error).kind() != ErrorKind::cancelled) {
        finish();
        throw;
      }
    }
    finish();
  }

 private:
  Intake& open_intake() {
    if (intake_) return *intake_;
    return intake_.emplace(claim_, open_repository_, counters_, events_,
                           [this] { cancellation_.request(); });
  }

  archive::Repository open_repository() const {
    auto repository = open_repository_(cancellation_);
    claim_.check_repository(repository);
    return repository;
  }

  void connect_and_wait() {
    try {
      return follow();
    } catch (const base::Error& error) {
      has_lost_slot_ = server_ && tells_of_lost_slot(*server_, error);
      if (!has_lost_slot_ && !can_pass(error)) throw;
      announce_retry(error);
    } catch (const std::exception& error) {
      // Such as a thread that cannot start.
      if (!has_joined_) throw;
      announce_retry(base::as_error(error));
    }
    server_.reset();
    ++counters_.retries;
    has_caught_up_ = false;
    if (std::exchange(record_.is_streaming, false) || Clock::now() >= next_bulletin_) publish(true);
    cancellation_.sleep_until(Clock::now() + pause_);
    pause_ = std::min(2 * pause_, longest_pause);
  }

  void announce_retry(const base::Error& error) {
    if (has_caught_up_) {
      log_.forget();
      pause_ = first_pause;
    }
    log_.warn(fmt::format("{}; trying again", error.what()), error.hint());
  }

  // A refusal at the start is most likely a mistake, and somebody is there to read it. Later, a
  // server's commits may hang until this is back.
  bool can_pass(const base::Error& error) const {
    if (error.kind() == ErrorKind::cancelled || dynamic_cast<const Misdirected*>(&error) != nullptr)
      return false;
    const auto* refusal = dynamic_cast<const postgres::ServerError*>(&error);
    return has_joined_ || error.kind() == ErrorKind::unreachable ||
           (refusal != nullptr && refusal->sqlstate() == postgres::sqlstate::slot_in_use);
  }

  void follow() {
    auto& server = server_.emplace(connect_to_source(hosts_, cancellation_));
    server.set_patience(options_.pace.patience());
    ++counters_.connections;
    admit_server(server, claim_, options_.adopt, [&] { return open_repository(); });
    auto& intake = open_intake();
    for (std::optional<Timeline> ended; !cancellation_.requested();) {
      is_server_standby_ = server.is_standby();
      const auto identity = server.identify();
      const auto& held = intake.spool.end();
      check_timeline(
          server, identity.timeline,
          held ? held->timeline : newest_timeline_with_wal(open_repository(), cancellation_));
      const auto history =
          collect_histories(server, identity.timeline, claim_, intake.reader.histories());
      if (ended == identity.timeline)
        throw base::Error(ErrorKind::unreachable, server.description() + " has ended the stream");
      if (std::exchange(has_lost_slot_, false)) server.drop_slot(options_.slot);
      prepare_slot(server, options_.slot, log_);
      auto pace = options_.pace;
      pace.is_awaited = is_awaited();
      Resumer({{server, options_.slot, intake.spool, *this, counters_, cancellation_, pace,
                identity.flushed},
               intake.sealer,
               history,
               [&] { return open_repository(); },
               log_})
          .run();
      ended = intake.spool.end().value().timeline;
    }
  }

  // A restore follows the newest timeline, and would pass over what such a server commits.
  void check_timeline(postgres::Replication& server, Timeline timeline, Timeline held) {
    if (held <= timeline || options_.adopt) return;
    throw base::Error(
        rotate_hosts(hosts_, server) || server.is_standby() ? ErrorKind::unreachable
                                                            : ErrorKind::usage,
        fmt::format("{} is on timeline {}, but the archive has gone on to timeline {}",
                    server.description(), number_of(timeline), number_of(held)),
        "it is most likely a former primary; if it is the right one, give --adopt once, and "
        "--timeline to restores");
  }

  bool is_awaited() override {
    const bool is_listed = is_listed_as_standby(server_.value(), log_);
    if (is_listed) {
      log_.note("the server waits for this receiver, so each commit is flushed at once");
    } else if (options_.pace.is_synchronous) {
      log_.warn("the server does not wait for this receiver, so a disaster can lose commits",
                "add its name to synchronous_standby_names");
    }
    if (std::exchange(record_.is_synchronous, is_listed) != is_listed && record_.is_streaming)
      publish(false);
    return is_listed;
  }

  void on_joined() override {
    counters_.has_streamed = has_joined_ = record_.is_streaming = true;
    log_.note(fmt::format("receiving from {}, at {}", server_.value().description(),
                          intake_.value().spool.end().value().text()));
    publish(true);
  }

  void on_caught_up(base::Time time) override {
    record_.caught_up = time;
    record_.is_from_standby = is_server_standby_;
    if (std::exchange(has_caught_up_, true)) return;
    events_.note("caught up at " + intake_.value().spool.end().value().text());
    publish(false);
  }

  void on_upload_due() override { publish(false); }

  void publish(bool is_thorough) {
    if (!intake_) return;
    record_.time = base::now();
    next_bulletin_ = Clock::now() + options_.pace.upload_interval;
    intake_->sealer.publish({intake_->spool.end(), record_, is_thorough});
  }

  void finish() {
    server_.reset();
    if (!intake_) return;
    intake_->sealer.check();
    record_.is_streaming = false;
    publish(true);
    try {
      if (intake_->sealer.drain(base::Cancellation(), Clock::now() + patience_at_exit)) return;
    } catch (const base::Error&) {
      intake_->sealer.check();
    }
    if (options_.spool.is_in_repository) return;
    events_.warn(fmt::format("the spool {} may hold WAL that the repository lacks",
                             base::quote(options_.spool.path)),
                 "the next start uploads it, and so does 'barge wal upload'");
  }

  const ReceiveOptions& options_;
  const OpenRepository& open_repository_;
  Counters& counters_;
  base::Events& events_;
  WithoutRepeats log_;
  base::Cancellation& cancellation_;
  SpoolClaim claim_;
  postgres::ConnectParameters hosts_;
  std::optional<Intake> intake_;
  std::optional<postgres::Replication> server_;

  ReceiverRecord record_;
  Clock::time_point next_bulletin_;
  std::chrono::milliseconds pause_ = first_pause;
  bool has_lost_slot_ = false;
  // A promotion ends the stream, after which this is asked again.
  bool is_server_standby_ = false;
  // Ever.
  bool has_joined_ = false;
  // On this connection.
  bool has_caught_up_ = false;
};

}  // namespace

void receive_wal(const ReceiveOptions& options, const OpenRepository& open_repository,
                 Counters& counters, base::Events& events, base::Cancellation& cancellation) {
  Receiver(options, open_repository, counters, events, cancellation).run();
}

}  // namespace barge::walstream
