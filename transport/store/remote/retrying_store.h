#pragma once

#include <chrono>

#include "base/cancellation.h"
#include "base/error.h"
#include "transport/store/retry_policy.h"
#include "transport/store/store.h"

namespace barge::transport {

// Wraps another store, and retries the operations that fail as `unreachable`.
//
// An upload keeps a copy of its data, on disk if the data is large.
class RetryingStore : public Store {
 public:
  RetryingStore(std::unique_ptr<Store> store, const base::Cancellation& cancellation,
                RetryPolicy policy = {});

  void create() override;
  bool is_far() const override { return true; }
  std::unique_ptr<Upload> put(const ObjectName& name) override;
  std::unique_ptr<Upload> replace(const ObjectName& name) override;
  std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) override;
  std::optional<base::Time> time_of_receipt(const ObjectName& name) override;
  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override;
  void remove(const ObjectName& name) override;
  std::unique_ptr<StoreLock> lock(const std::string& holder) override;
  std::optional<Space> space() override;

 private:
  class RetryingUpload;

  auto retry(const auto& operation) { return policy_.run(cancellation_, has_given_up_, operation); }

  std::unique_ptr<Store> store_;
  const base::Cancellation& cancellation_;
  RetryPolicy policy_;
  std::atomic<bool> has_given_up_ = false;
};

}  // namespace barge::transport
