#include "cli/output/console.h"

#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "base/environment.h"
#include "base/pause.h"
#include "base/text.h"
#include "cli/output/json.h"
#include "cli/output/progress_line.h"
#include "cli/units.h"

namespace barge::cli {
namespace {

constexpr std::size_t most_warnings_shown = 100;
constexpr std::string_view erase_line = "\r\033[K";

// Errors are ignored, because there is nowhere left to report them.
void write_error_stream(std::string_view text) {
  (void)std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace

Console::Console()
    : on_terminal_(::isatty(STDERR_FILENO) != 0),
      can_redraw_(on_terminal_ && base::environment_variable("TERM") != "dumb"),
      coloured_(can_redraw_ && base::environment_variable("NO_COLOR").empty()) {}

bool Console::shows_details() const {
  return verbosity_ == Verbosity::verbose || (verbosity_ == Verbosity::normal && on_terminal_);
}

std::string Console::paint(std::string_view text, std::string_view colour) const {
  return coloured_ ? fmt::format("\033[{}m{}\033[0m", colour, text) : std::string(text);
}

std::string Console::with_hint(const std::string& message, const std::string& hint) const {
  if (hint.empty()) return base::escape(message);
  return fmt::format("{}\n{} {}", base::escape(message), paint("hint:", "36"), base::escape(hint));
}

void Console::print(const std::string& lines) {
  const std::lock_guard lock(mutex_);
  write_error_stream(fmt::format("{}{}\n", progress_drawn_ ? erase_line : "", lines));
  progress_drawn_ = false;
}

void Console::warn(const std::string& message, const std::string& hint) {
  {
    const std::lock_guard lock(mutex_);
    if (++warning_count_ <= most_warnings_shown) {
      warnings_.push_back(base::escape(message));
    } else if (verbosity_ != Verbosity::verbose && !shows_all_warnings_) {
      return;
    }
  }
  print(fmt::format("barge: {} {}", paint("warning:", "1;33"), with_hint(message, hint)));
}

void Console::note(const std::string& message) {
  if (always_shows_notes_ || shows_details()) tell(message);
}

void Console::tell(const std::string& message) {
  if (verbosity_ != Verbosity::quiet) print("barge: " + base::escape(message));
}

void Console::visit(std::string_view path) {
  if (verbosity_ == Verbosity::verbose) print(base::escape(path));
}

void Console::begin_json_array(std::string_view key) {
  (void)std::fputs(fmt::format(R"({{"{}":[)", key).c_str(), stdout);
  json_array_begun_ = true;
}

// A write error is reported when the stream is flushed at the end of the run.
void Console::report_dry_run(std::string_view action, std::string_view path) {
  const std::lock_guard lock(mutex_);
  auto line = base::escape(fmt::format("{} {}", action, path)) + '\n';
  if (json_) {
    line = (json_array_begun_ ? ",\n" : "\n") +
           JsonObject().text("action", action).name("path", path).dump();
    if (!json_array_begun_) begin_json_array("changes");
  }
  (void)std::fputs(line.c_str(), stdout);
}

void Console::fail(const base::Error& error) {
  print(fmt::format("{} {}", paint("barge:", "1;31"), with_hint(error.what(), error.hint())));
}

void Console::start_progress(std::string activity) {
  if (!can_redraw_ || verbosity_ == Verbosity::quiet) return;
  progress_thread_ =
      std::jthread([this, activity = std::move(activity)](const std::stop_token& stop) {
        while (base::pause(stop, std::chrono::milliseconds(200))) {
          const std::lock_guard lock(mutex_);
          draw_progress(activity);
        }
        const std::lock_guard lock(mutex_);
        if (progress_drawn_) write_error_stream(erase_line);
        progress_drawn_ = false;
      });
}

void Console::draw_progress(std::string_view activity) {
  // A background job must not draw over the shell's prompt.
  const auto foreground = ::tcgetpgrp(STDERR_FILENO);
  if (foreground > 0 && foreground != ::getpgrp()) return;
  winsize window{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const std::size_t columns = window.ws_col > 0 ? window.ws_col : 80;
  write_error_stream(
      fmt::format("\r{}\033[K", render_progress(activity, progress(), elapsed(), columns - 1)));
  progress_drawn_ = true;
}

void Console::stop_progress() {
  progress_thread_ = {};
  if (warning_count_ > most_warnings_shown && verbosity_ != Verbosity::verbose &&
      !shows_all_warnings_) {
    print(fmt::format("barge: and {}, which --verbose shows",
                      format_count(warning_count_ - most_warnings_shown, "more warning")));
  }
}

void Console::summarise(std::string_view summary_verb) {
  if (!shows_details()) return;
  // Another barge process in the same pipeline may have drawn its progress bar on this line.
  progress_drawn_ = can_redraw_;
  const auto warnings = warning_count_ > 0 ? "; " + format_count(warning_count_, "warning") : "";
  print(render_summary(summary_verb, progress(), elapsed()) + warnings);
}

std::chrono::duration<double> Console::elapsed() const {
  return std::chrono::steady_clock::now() - start_;
}

}  // namespace barge::cli
