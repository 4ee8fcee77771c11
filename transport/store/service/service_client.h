#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/error.h"
#include "transport/store/retry_policy.h"
#include "transport/store/service/service.h"

namespace barge::transport {

// Repeats the requests to a service that fail for a passing reason, and names the object in each
// error. Thread-safe.
class ServiceClient {
 public:
  // The visitor returns whether the listing shall go on.
  using Visitor = std::function<bool(const ListedObject&)>;

  // `location` is for messages. The cancellation of `attempt` must outlive the client.
  ServiceClient(std::shared_ptr<Service> service, std::string location, Attempt attempt,
                RetryPolicy policy);
  // Returns a client whose requests are sent even after a cancellation, with few attempts and a
  // short timeout.
  std::unique_ptr<ServiceClient> for_cleanup() const;

  const std::string& location() const { return location_; }
  Service::Traits traits() const { return service_->traits(); }

  // Calls `operation(service, attempt)` until it succeeds. An error says that barge cannot do
  // `action` to the object `name`.
  auto run(const char* action, const std::string& name, const auto& operation) {
    try {
      return policy_.run(attempt_.cancellation, has_given_up_, [&] {
        attempt_.cancellation.check();
        return operation(*service_, attempt_);
      });
    } catch (const base::Error& error) {
      throw_in_context(error, action, name);
    }
  }

  // Returns false if another object has the name.
  bool put(const std::string& name, const base::SpillBuffer& content, IfTaken if_taken,
           const std::function<void()>& before_commit = {});
  bool put(const std::string& name, std::string_view text, IfTaken if_taken = IfTaken::keep);
  std::optional<base::Buffer> get(const std::string& name, base::Extent range,
                                  const std::string& version = "");
  // Visits the objects in the order of their names.
  void list(ListRequest request, const Visitor& visit);
  void remove(const std::string& name);
  // The first call probes the service.
  bool has_conditional_writes();

 private:
  enum class Conditions : std::uint8_t { unknown, kept, ignored };

  [[noreturn]] void throw_in_context(const base::Error& error, const char* action,
                                     const std::string& name) const;

  std::shared_ptr<Service> service_;
  std::string location_;
  Attempt attempt_;
  RetryPolicy policy_;
  std::atomic<bool> has_given_up_ = false;
  // A client for cleanup shares this.
  std::shared_ptr<std::atomic<Conditions>> conditions_ =
      std::make_shared<std::atomic<Conditions>>(Conditions::unknown);
};

}  // namespace barge::transport
