#include "transport/store/cloud/http_service.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "transport/store/cloud/responses.h"

namespace barge::transport {
namespace {

constexpr long range_not_satisfiable = 416;

}  // namespace

HttpService::HttpService(BucketLocation location, std::string ca_file, std::string ca_setting,
                         FetchCredentials fetch)
    : location_(std::move(location)),
      http_(std::move(ca_file), std::move(ca_setting)),
      credentials_([this, fetch = std::move(fetch)](const Attempt& attempt) {
        return fetch(TokenClient(http_, attempt));
      }) {}

HttpService::Answer HttpService::send(const HttpRequest& request, const Attempt& attempt) {
  bool was_repeated = false;
  for (bool may_renew = true;; may_renew = false) {
    const auto credentials = credentials_.current(attempt);
    auto authorised = request;
    authorise(authorised, credentials);
    // No server stores an object of which a byte is missing.
    authorised.body.before_last_byte = attempt.before_commit;
    Answer answer{http_.send(authorised, attempt.timeout, attempt.cancellation)};
    was_repeated = answer.was_repeated = was_repeated || answer.was_repeated;
    if (const auto time = parse_http_date(answer.header("date"))) server_time_ = *time;
    if (answer.is_success()) return answer;
    auto& refusal = answer.refusal = classify(answer);
    refusal.message = first_line_of(credentials.remove_from(refusal.message));
    if (refusal.kind == Refusal::Kind::other && is_passing_failure(answer))
      refusal.kind = Refusal::Kind::passing;
    if (refusal.kind != Refusal::Kind::bad_credentials) return answer;
    if (!may_renew) {
      // Credentials that the cloud has just issued can take a moment to work, or lapse on the way.
      if (credentials.expiration != base::Time::max()) refusal.kind = Refusal::Kind::passing;
      return answer;
    }
    if (!credentials_.renew(credentials, attempt)) return answer;
  }
}

void HttpService::require_success(const Answer& answer) {
  const auto& [kind, code, message, hint] = answer.refusal;
  const auto explain = [&refusal = answer.refusal, &answer](const std::string& problem) {
    const auto text =
        problem + (problem.empty() || refusal.message.empty() ? "" : ": ") + refusal.message;
    return fmt::format(
        "{} ({})", text.empty() ? "the store has failed" : text,
        refusal.code.empty() ? fmt::format("HTTP {}", answer.status) : first_line_of(refusal.code));
  };
  switch (kind) {
    case Refusal::Kind::none:
      return;
    case Refusal::Kind::passing:
      throw_passing_failure(answer, explain(""));
    case Refusal::Kind::missing_bucket:
      base::throw_usage(explain("there is no such bucket"),
                        "check its name and the endpoint, or create it");
    case Refusal::Kind::bad_credentials:
      base::throw_usage(explain("the credentials are refused"), hint);
    case Refusal::Kind::denied:
      base::throw_failure(explain("access is denied"),
                          "barge's guide to off-site backups lists the rights that it needs");
    default:
      base::throw_failure(explain(""), hint);
  }
}

Service::PutResult HttpService::result_of_put(const Answer& answer, IfTaken if_taken) {
  if (if_taken == IfTaken::keep && answer.refusal.kind == Refusal::Kind::name_taken)
    return {false, answer.was_repeated};
  require_success(answer);
  return {true};
}

void HttpService::require_valid_listing(bool is_valid) {
  if (!is_valid) base::throw_failure("the server's listing is invalid", "check the endpoint");
}

void HttpService::add_to(ListedPage& page, std::string_view key, ListedObject object) const {
  if (!key.starts_with(location_.prefix)) return;
  object.name = key.substr(location_.prefix.size());
  page.objects.push_back(std::move(object));
}

void HttpService::create(const Attempt& attempt) { list({.page_size = 1}, attempt); }

// HTTP cannot request an empty range, so at least one byte is requested. HEAD is no alternative,
// because its response does not distinguish a missing object from a missing bucket.
HttpService::Answer HttpService::get_range(const std::string& name, const std::string& version,
                                           base::Extent range, const Attempt& attempt) {
  auto request = object_request("GET", name, version);
  request.headers["range"] = fmt::format(
      "bytes={}-{}", range.offset, range.offset + std::max<std::uint64_t>(range.length, 1) - 1);
  request.most_response_bytes = std::max<std::size_t>(range.length, base::mebibyte);
  auto answer = send(request, attempt);
  if (answer.refusal.kind == Refusal::Kind::missing_object) {
    confirm_bucket(attempt);
  } else if (answer.status != range_not_satisfiable) {
    require_success(answer);
  }
  return answer;
}

std::optional<base::Buffer> HttpService::get(const std::string& name, const std::string& version,
                                             base::Extent range, const Attempt& attempt) {
  auto answer = get_range(name, version, range, attempt);
  if (answer.status == range_not_satisfiable) return base::Buffer();
  if (!answer.is_success()) return std::nullopt;
  if (answer.status != 206 && range.offset > 0 && !answer.body.empty())
    base::throw_usage("the server ignores HTTP Range requests");
  answer.body.truncate(std::min(answer.body.size(), range.length));
  return std::move(answer.body);
}

std::optional<base::Time> HttpService::time_of_receipt(const std::string& name,
                                                       const Attempt& attempt) {
  const auto answer = get_range(name, "", {0, 0}, attempt);
  return answer.is_success() ? parse_http_date(answer.header("last-modified")) : std::nullopt;
}

void HttpService::remove(const std::string& name, const Attempt& attempt) {
  const auto answer = send(object_request("DELETE", name, ""), attempt);
  answer.refusal.kind == Refusal::Kind::missing_object ? confirm_bucket(attempt)
                                                       : require_success(answer);
}

base::Time HttpService::now(const Attempt& /*attempt*/) {
  return server_time_.load() == base::Time() ? base::now() : server_time_.load();
}

}  // namespace barge::transport
