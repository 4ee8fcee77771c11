#include "cli/runs/hooks.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>

#include <cstdio>

#include "base/environment.h"
#include "base/program_run.h"
#include "base/text.h"
#include "transport/http/http_client.h"
#include "transport/store/retry_policy.h"

namespace barge::cli {
namespace {

constexpr std::chrono::seconds post_timeout(10);
constexpr std::chrono::seconds failure_command_timeout(20);

// Returns the host and the port, without any user or password.
std::string host_of_url(const std::string& url) {
  const auto authority = transport::authority_of(url);
  const auto host = authority.substr(authority.rfind('@') + 1);
  return host.substr(0, host.find_first_of("?#"));
}

void check_webhook(const std::string& url) {
  if ((boost::istarts_with(url, "https://") || boost::istarts_with(url, "http://")) &&
      !host_of_url(url).empty() && url.find_first_of(" \t\r\n") == url.npos)
    return;
  base::throw_usage("--notify must be one URL that starts with https:// or http://",
                    "repeat the option for each further URL");
}

// The body of a response is never shown, since a server may repeat the URL in it.
void post_to(const std::string& url, const std::string& json) {
  base::Cancellation deadline;
  deadline.request_after(post_timeout);
  transport::HttpClient client(base::environment_variable("SSL_CERT_FILE"), "SSL_CERT_FILE");
  const transport::HttpRequest request{
      .method = "POST",
      .url = url,
      .headers = {{"content-type", "application/json"}, {"user-agent", "barge"}},
      .body = {json},
      .most_response_bytes = base::mebibyte};
  std::atomic<bool> has_given_up = false;
  transport::RetryPolicy{.attempts = 3}.repeat(deadline, has_given_up, [&] {
    // The deadline comes first, so a server that is merely slow does not get the object twice.
    const auto response = client.send(request, 2 * post_timeout, deadline);
    if (response.is_success()) return;
    throw base::Error(response.status >= 500 || response.status == 429
                          ? base::ErrorKind::unreachable
                          : base::ErrorKind::failed,
                      fmt::format("it has answered with the status {}", response.status));
  });
}

}  // namespace

void Hooks::declare(Options& options) {
  options.repeated("--notify", "URL", urls,
                   "Post a failure, and the next success, to URL; may be repeated", check_webhook);
  options.flag("--notify-always", posts_always, "Post every success too");
  options.text("--on-failure", "COMMAND", failure_command,
               "After a failure, give the result to this shell command");
  options.text("--log", "FILE", log_file, "Add one line about the run to FILE, or - for stderr");
}

void Hooks::post(const std::string& json, base::Events& events) const {
  for (const auto& url : urls) {
    try {
      post_to(url, json);
    } catch (const std::exception& exception) {
      const auto error = base::as_error(exception);
      events.warn(fmt::format("cannot notify {}: {}", base::quote(host_of_url(url)),
                              error.kind() == base::ErrorKind::cancelled
                                  ? fmt::format("no answer within {} s", post_timeout.count())
                                  : error.what()),
                  error.hint());
    }
  }
}

void Hooks::run_failure_command(const std::string& json, base::Events& events) const try {
  if (failure_command.empty()) return;
  const auto run =
      base::run_to_end({"/bin/sh", "-c", failure_command}, json + '\n', base::Cancellation(),
                       failure_command_timeout, base::ProcessGroup::own);
  if (run.status == 0) return;
  const auto errors = boost::trim_copy(run.errors.substr(0, 500));
  base::throw_failure(
      fmt::format("it has exited with {}{}{}", run.status, errors.empty() ? "" : ": ", errors));
} catch (const std::exception& error) {
  events.warn(fmt::format("the command of --on-failure has failed: {}", error.what()), "");
}

// The line is one write to the end of the file, so several runs can share the file.
void Hooks::log(const std::string& line, base::Events& events) const try {
  if (log_file.empty()) return;
  const auto time = std::chrono::floor<std::chrono::seconds>(base::now());
  const auto text = fmt::format("{} {}\n", base::format_time(time), line);
  if (log_file == "-") return (void)std::fputs(text.c_str(), stderr);
  const auto file = base::try_open_at(AT_FDCWD, log_file.c_str(),
                                      O_WRONLY | O_APPEND | O_CREAT | O_NONBLOCK | O_NOCTTY, 0640);
  if (!file) base::throw_file_error("open the log", log_file);
  const auto written = ::write(file.get(), text.data(), text.size());
  if (written != std::ssize(text))
    base::throw_file_error("write the log", log_file, written < 0 ? errno : ENOSPC);
} catch (const std::exception& error) {
  events.warn(error.what(), "");
}

}  // namespace barge::cli
