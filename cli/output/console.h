#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include "base/error.h"
#include "base/events.h"

namespace barge::cli {

enum class Verbosity : std::uint8_t { quiet, normal, verbose };

// Prints messages to standard error, and escapes everything that it prints. Warnings and errors are
// always shown. Notes and the summary are shown only on a terminal or with --verbose. Thread-safe.
class Console : public base::Events {
 public:
  Console();

  void set_verbosity(Verbosity verbosity) { verbosity_ = verbosity; }
  // After this call, `note` behaves like `tell`.
  void always_show_notes() { always_shows_notes_ = true; }
  // Without this call, only the first hundred warnings are shown.
  void show_all_warnings() { shows_all_warnings_ = true; }
  void set_json(bool json) { json_ = json; }

  // Starts the JSON object on standard output with an array field. The array's elements can then be
  // printed one at a time.
  void begin_json_array(std::string_view key);
  // Returns the text to print before the remaining fields of the JSON object.
  std::string json_prefix() const { return json_array_begun_ ? "\n]," : "{"; }

  void warn(const std::string& message, const std::string& hint) override;
  void note(const std::string& message) override;
  void visit(std::string_view path) override;
  // Prints to standard output.
  void report_dry_run(std::string_view action, std::string_view path) override;
  // Like `note`, but the message is also shown without a terminal. Only --quiet suppresses it.
  void tell(const std::string& message);
  void fail(const base::Error& error);

  // `activity` is a word such as "archiving".
  void start_progress(std::string activity);
  // Also prints the number of warnings that were suppressed because there were too many.
  void stop_progress();
  // `summary_verb` is a word such as "archived".
  void summarise(std::string_view summary_verb);

  std::chrono::duration<double> elapsed() const;
  // Call these only after the work has ended. Only the first hundred warnings are kept.
  std::uint64_t warning_count() const { return warning_count_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  bool shows_details() const;
  std::string paint(std::string_view text, std::string_view colour) const;
  std::string with_hint(const std::string& message, const std::string& hint) const;
  void print(const std::string& lines);
  void draw_progress(std::string_view activity);

  bool on_terminal_;
  bool can_redraw_;
  bool coloured_;
  Verbosity verbosity_ = Verbosity::normal;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  bool always_shows_notes_ = false;
  bool shows_all_warnings_ = false;
  bool json_ = false;
  bool json_array_begun_ = false;
  std::mutex mutex_;
  bool progress_drawn_ = false;
  std::uint64_t warning_count_ = 0;
  std::vector<std::string> warnings_;
  std::jthread progress_thread_;
};

}  // namespace barge::cli
