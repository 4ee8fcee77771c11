#include "backup/restore/server_start.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <boost/algorithm/string/trim.hpp>

#include "base/error.h"
#include "base/small_file.h"
#include "base/text.h"
#include "mount/real_tree.h"
#include "postgres/client/programs.h"
#include "postgres/files/control_file.h"
#include "postgres/files/data_directory.h"

namespace barge::backup {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// By default pg_ctl gives up after a minute, but recovery can take days.
constexpr const char* pg_ctl_timeout_seconds = "1000000";

}  // namespace

void check_can_start(const RestoreOptions& options, int major_version,
                     const base::Cancellation& cancellation) {
  if (options.starts) postgres::require_programs(options.programs, major_version, cancellation);
}

const char* describe_started(const RestoreOptions& options) {
  return options.is_standby ? "runs as a standby"
         : options.pauses   ? "is paused at the target"
                            : "has reached the target, and accepts writes";
}

ServerStart::ServerStart(fs::path directory, const std::string& outside_configuration,
                         int major_version, const RestoreOptions& options,
                         const engine::Context& context)
    : directory_(std::move(directory)),
      real_directory_(base::open_file(directory_, O_RDONLY | O_DIRECTORY)),
      options_(options),
      context_(context),
      user_(directory_, context.cancellation),
      pg_ctl_(postgres::find_programs(options.programs, major_version, context.cancellation)
                  .value_or("") /
              "pg_ctl") {
  // pg_ctl passes the value of -o to a shell.
  if (!outside_configuration.empty())
    server_options_ = "-c config_file=" + base::shell_quote(outside_configuration);
}

std::string ServerStart::command() const {
  std::vector<std::string> words{pg_ctl_, "-t", pg_ctl_timeout_seconds, "-D", directory_, "start"};
  if (!server_options_.empty()) words.insert(words.begin() + 1, {"-o", server_options_});
  return user_.shell_command(words);
}

// A server accepts queries once it is at the target, but accepts writes only once it is promoted.
bool ServerStart::has_reached_target() const {
  const fs::path real = base::path_of_descriptor(real_directory_.get());
  if (base::read_small_file(real / "postmaster.pid").value_or("").find("\nready") ==
      std::string::npos)
    return false;
  if (options_.pauses || options_.is_standby) return true;
  auto content = base::read_small_file(real / mount::held_control_path);
  if (!content) content = base::read_small_file(real / postgres::control_file_path);
  // The server may be writing the file just now.
  const auto control = postgres::ControlFile::parse(content.value_or(""));
  return control && control->state == postgres::ClusterState::in_production;
}

void ServerStart::run(const std::string& advice, const std::string& settings) const {
  const auto log = log_file().lexically_relative(directory_);
  std::error_code no_log;
  const auto log_start =
      fs::file_size(base::path_of_descriptor(real_directory_.get()) / log, no_log);
  const auto read_log = [&] {
    const base::Extent added{no_log ? 0 : log_start, 64 * base::mebibyte};
    return std::string(
        base::as_text(base::read_if_there(real_directory_.get(), log, added).bytes()));
  };
  user_.run({"mkdir", "-p", "-m", "700", log_file().parent_path()});
  // If pg_ctl stops waiting, the server keeps running.
  std::vector<std::string> words{pg_ctl_,    "-s", "-t",       "10",   "-D",
                                 directory_, "-l", log_file(), "start"};
  if (const auto all = boost::trim_copy(server_options_ + ' ' + settings); !all.empty())
    words.insert(words.begin() + 1, {"-o", all});
  const auto started = user_.run(words);
  for (auto next_note = Clock::now(); !has_reached_target();) {
    if (!postgres::find_postmaster(real_directory_.get())) {
      const auto text = read_log();
      base::throw_failure("the copy is restored, but its server has not reached the target: " +
                              postgres::summarize_output(text.empty() ? started.errors : text),
                          fmt::format("see {}, correct the cause, and {}",
                                      base::quote(log_file().native()), advice));
    }
    if (started.status != 0 && Clock::now() >= next_note) {
      const auto text = boost::trim_copy(read_log());
      context_.events.note("the server is not at the target yet; its log ends with: " +
                           text.substr(text.rfind('\n') + 1, 300));
      next_note = Clock::now() + 1min;
    }
    context_.cancellation.sleep_until(Clock::now() + 10ms);
  }
}

void prepare_or_start_server(RestoreResult& result, const RestoreDestination& destination,
                             int major_version, const engine::Context& context) {
  const ServerStart start(destination.directory(), destination.outside_configuration(),
                          major_version, destination.options(), context);
  result.start_command = start.command();
  if (!destination.options().starts) return;
  result.log_file = start.log_file();
  start.run("start it with: " + result.start_command);
}

}  // namespace barge::backup
