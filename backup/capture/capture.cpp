#include "backup/capture/capture.h"

#include <fmt/core.h>
#include <filesystem>

#include "backup/capture/local_files.h"
#include "backup/capture/stopped_wal.h"
#include "backup/capture/streamed_files.h"
#include "base/environment.h"
#include "engine/load_limiter.h"
#include "engine/pipeline.h"
#include "postgres/files/backup_label.h"
#include "postgres/files/relation_path.h"

namespace barge::backup {
namespace {

class Capture {
 public:
  Capture(Source& source, const CaptureOptions& options, ClusterSink& sink,
          const engine::Context& context)
      : source_(source),
        record_(source.record),
        options_(options),
        sink_(sink),
        context_(context) {}

  void run_online(BackupSession& session, WalCapture& wal) {
    // The slot must exist before the backup starts, or the first WAL segment could be removed.
    require_own_directory(source_, session.hold_wal());
    record_.start_time = session.now();
    record_.start = session.start(options_.spreads_checkpoint);
    read_beside_wal([&] { read_local_files(source_, options_, sink_, context_); },
                    [&](postgres::Lsn received) { session.keep_alive(received); });
    source_.control = postgres::read_control_file(record_.data_directory);
    auto stop = session.stop();
    record_.stop = stop.lsn;
    record_.stop_time = session.now();
    record_.locales = session.locales();
    wal.finish(record_);
    add_last_sections(std::move(stop.label));
  }

  void run_streamed(postgres::BaseBackup& stream, WalCapture& wal) {
    wal.hold_wal();
    record_.start_time = wal.now();
    const auto start = stream.begin(options_.spreads_checkpoint);
    record_.start = start.lsn;
    StreamedFiles files(source_, options_, sink_, context_);
    read_beside_wal([&] { files.read(start.tablespaces); }, [](postgres::Lsn /*received*/) {});
    record_.stop = stream.end();
    if (is_standby()) include_replayed_wal(wal);
    wal.finish(record_);
    record_.stop_time = wal.now();
    add_last_sections(files.label());
    source_.pages.value().settle(wal.wal(), record_);
  }

  void run_offline() {
    record_.start_time = record_.stop_time = base::now();
    find_stopped_wal(source_.control, record_);
    sink_.prepare();
    read_local_files(source_, options_, sink_, context_);
    read_stopped_wal(source_, sink_, context_);
    require_untouched();
    add_file(section::control, postgres::control_file_path, source_.control.content);
  }

 private:
  bool is_standby() const { return record_.kind == BackupKind::standby; }

  // A backup that pauses for the server's sake must hold more WAL, in a scratch file and for good.
  bool is_wal_piling_up(postgres::Lsn received) const {
    const auto wal_bytes = std::max(received, record_.start) - record_.start;
    std::error_code unknown;
    return wal_bytes > 256 * base::mebibyte + context_.events.progress().bytes / 2 ||
           wal_bytes > std::filesystem::space(base::temporary_directory(), unknown).available / 2;
  }

  void read_beside_wal(const std::function<void()>& read,
                       const std::function<void(postgres::Lsn)>& keep_alive) {
    sink_.prepare();
    source_.wal->start(record_);
    base::Cancellation has_read;
    engine::run_side_by_side(
        context_.cancellation,
        [&] {
          source_.wal->follow(has_read, [&](postgres::Lsn received) {
            keep_alive(received);
            engine::set_in_a_hurry(is_wal_piling_up(received));
          });
        },
        [&] {
          read();
          has_read.request();
        });
  }

  // Replay changes some files without advancing the end that a standby reports. Without SQL, the
  // WAL that the standby has stands in for the WAL that it has replayed. A record from
  // restore_command counts only once it is replayed, so it is given some time.
  void include_replayed_wal(WalCapture& wal) {
    using namespace std::chrono_literals;
    const auto reported = record_.stop;
    if (const auto session = source_.try_session()) {
      record_.stop = std::max(reported, session->finish_record_in_replay());
      return;
    }
    const auto first = wal.flushed();
    for (int waits = 0; waits < 60 && wal.flushed() == first; ++waits)
      context_.cancellation.sleep_until(std::chrono::steady_clock::now() + 50ms);
    record_.stop = std::max(reported, wal.flushed());
    wal.finish(record_);
    auto last_end = reported;
    wal.wal().scan(record_, record_.start, [&](const postgres::WalRecord& each) {
      const auto end =
          each.is_switch()
              ? postgres::Lsn{base::round_up(each.end.value, record_.wal_segment_bytes)}
              : each.end;
      if (end <= record_.stop) last_end = std::max(last_end, end);
    });
    record_.stop = last_end;
  }

  void add_last_sections(std::string label) {
    require_matching_label(postgres::BackupLabel::parse(label));
    // A restored cluster takes the end of the backup from the minimum recovery point. It neither
    // accepts connections nor ends recovery before that point.
    if (is_standby()) source_.control.set_min_recovery_point(record_.stop, record_.stop_timeline);
    GeneratedFiles segments(source_.file_metadata);
    source_.wal->wal().add_to(segments, record_);
    add_section(section::wal, segments);
    add_file(section::label, postgres::backup_label_path, std::move(label));
    add_file(section::control, postgres::control_file_path, source_.control.content);
  }

  void require_matching_label(const postgres::BackupLabel& label) const {
    if (label.start == record_.start && label.timeline == record_.start_timeline &&
        label.is_from_standby == is_standby() && label.checkpoint < record_.stop) {
      return;
    }
    base::throw_failure(
        source_.description() + " has changed its role or timeline during the backup",
        "take the backup again");
  }

  void require_untouched() const {
    const auto control = postgres::read_control_file(record_.data_directory);
    if (control.content == source_.control.content) {
      auto now = record_;
      find_stopped_wal(control, now);
      if (now.stop == record_.stop) return;
    }
    base::throw_failure(
        fmt::format("a server has run on {} during its offline backup",
                    base::quote(record_.data_directory)),
        "take the backup again. If the server runs in a container, name it with -h");
  }

  void add_section(const std::string& name, GeneratedFiles& files) {
    archive::transfer(files, sink_.begin_section(name), context_);
  }

  void add_file(const std::string& section, std::string_view path, std::string content) {
    GeneratedFiles files(source_.file_metadata);
    files.add(path, std::move(content));
    add_section(section, files);
  }

  Source& source_;
  ClusterRecord& record_;
  const CaptureOptions& options_;
  ClusterSink& sink_;
  const engine::Context& context_;
};

}  // namespace

void capture(Source& source, const CaptureOptions& options, ClusterSink& sink,
             const engine::Context& context) {
  Capture capture(source, options, sink, context);
  if (source.session) {
    capture.run_online(*source.session, *source.wal);
  } else if (source.stream) {
    capture.run_streamed(*source.stream, *source.wal);
  } else {
    capture.run_offline();
  }
}

}  // namespace barge::backup
