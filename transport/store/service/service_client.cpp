#include "transport/store/service/service_client.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace barge::transport {
namespace {

// No object can have this name. The probe stays, because a client may have no right to remove it.
constexpr const char* probe_name = ".probe";

base::SpillBuffer content_from(std::string_view text) {
  base::SpillBuffer content;
  content.append(base::as_bytes(text));
  return content;
}

}  // namespace

ServiceClient::ServiceClient(std::shared_ptr<Service> service, std::string location,
                             Attempt attempt, RetryPolicy policy)
    : service_(std::move(service)),
      location_(std::move(location)),
      attempt_(std::move(attempt)),
      policy_(policy) {}

std::unique_ptr<ServiceClient> ServiceClient::for_cleanup() const {
  static const base::Cancellation never;
  auto client = std::make_unique<ServiceClient>(
      service_, location_, Attempt{never, std::min(attempt_.timeout, cleanup_time)},
      RetryPolicy{3, std::chrono::milliseconds(50), cleanup_time});
  client->conditions_ = conditions_;
  return client;
}

void ServiceClient::throw_in_context(const base::Error& error, const char* action,
                                     const std::string& name) const {
  if (error.kind() == base::ErrorKind::cancelled) throw error;
  throw base::Error(
      error.kind(),
      fmt::format("cannot {} {}{}: {}", action, name.empty() ? "" : base::quote(name) + " in ",
                  base::quote(location_), error.what()),
      error.hint());
}

bool ServiceClient::has_conditional_writes() {
  const auto probe = [](Service& service, const Attempt& attempt) {
    const auto content = content_from("barge writes this object to test conditional writes.\n");
    const auto is_stored = [&] {
      return service.put(probe_name, content, IfTaken::keep, attempt).is_stored;
    };
    const auto has_proof = [&] { return service.proves_conditional_writes(probe_name, attempt); };
    if (has_proof()) return true;
    try {
      const bool was_missing = is_stored();
      return !(was_missing && is_stored()) &&
             (!service.traits().must_prove_conditional_writes || has_proof());
    } catch (const NoConditionalWrites&) {
      return false;
    }
  };
  if (*conditions_ == Conditions::unknown)
    *conditions_ = run("write to", "", probe) ? Conditions::kept : Conditions::ignored;
  return *conditions_ == Conditions::kept;
}

bool ServiceClient::put(const std::string& name, const base::SpillBuffer& content, IfTaken if_taken,
                        const std::function<void()>& before_commit) {
  const bool looks_first = if_taken == IfTaken::keep && !traits().promises_conditional_writes &&
                           !has_conditional_writes();
  unsigned attempts = 0;
  const auto result = run("write", name, [&](Service& service, const Attempt& attempt) {
    ++attempts;
    // A server that refuses a large body may close the connection before its answer arrives.
    const bool may_be_there =
        attempts > 1 && if_taken == IfTaken::keep && content.size() > base::mebibyte;
    if ((looks_first || may_be_there) && service.get(name, "", {0, 0}, attempt))
      return Service::PutResult();
    return service.put(name, content, looks_first ? IfTaken::replace : if_taken,
                       {attempt.cancellation, attempt.timeout, before_commit});
  });
  return result.is_stored ||
         ((attempts > 1 || result.was_repeated) &&
          has_content([&](base::Extent range) { return get(name, range); }, content));
}

bool ServiceClient::put(const std::string& name, std::string_view text, IfTaken if_taken) {
  return put(name, content_from(text), if_taken);
}

std::optional<base::Buffer> ServiceClient::get(const std::string& name, base::Extent range,
                                               const std::string& version) {
  check_get_range(range);
  return run("read", name, [&](Service& service, const Attempt& attempt) {
    return service.get(name, version, range, attempt);
  });
}

void ServiceClient::list(ListRequest request, const Visitor& visit) {
  do {
    auto page = run("list", "", [&](Service& service, const Attempt& attempt) {
      auto answer = service.list(request, attempt);
      if (!answer.next.empty() && answer.next == request.cursor)
        base::throw_failure("the server repeats a page of its listing");
      return answer;
    });
    std::ranges::stable_sort(page.objects, {}, &ListedObject::name);
    for (const auto& object : page.objects) {
      if (object.name > request.after && object.name.starts_with(request.prefix) && !visit(object))
        return;
    }
    request.cursor = std::move(page.next);
  } while (!request.cursor.empty());
}

void ServiceClient::remove(const std::string& name) {
  run("remove", name,
      [&](Service& service, const Attempt& attempt) { service.remove(name, attempt); });
}

}  // namespace barge::transport
