#include "transport/store/service/service_store.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/memory_budget.h"
#include "transport/store/service/lease.h"

namespace barge::transport {
namespace {

bool is_allowed(const std::function<void()>& requests) try {
  requests();
  return true;
} catch (const base::Error& error) {
  if (error.kind() != base::ErrorKind::failed) throw;
  return false;
}

class ServiceUpload : public Upload {
 public:
  ServiceUpload(ServiceClient& client, const ObjectName& name, IfTaken if_taken)
      : client_(client), name_(name.text()), if_taken_(if_taken) {}

  void spare_memory() override { content_ = base::SpillBuffer(64 * base::kibibyte); }
  void write(base::Bytes bytes) override { content_.append(bytes); }
  bool commit() override { return client_.put(name_, content_, if_taken_); }
  bool commit_after(const std::function<void()>& wait) override {
    return client_.put(name_, content_, if_taken_, wait);
  }

 private:
  ServiceClient& client_;
  std::string name_;
  IfTaken if_taken_;
  // A WAL segment of the usual size stays in memory, so that a full disk does not stop archiving.
  base::SpillBuffer content_{17 * base::mebibyte};
};

class ServiceStore : public Store {
 public:
  explicit ServiceStore(std::unique_ptr<ServiceClient> client) : client_(std::move(client)) {}

  void create() override {
    client_->run("use", "",
                 [](Service& service, const Attempt& attempt) { service.create(attempt); });
  }

  std::unique_ptr<Upload> put(const ObjectName& name) override {
    return std::make_unique<ServiceUpload>(*client_, name, IfTaken::keep);
  }
  std::unique_ptr<Upload> replace(const ObjectName& name) override {
    return std::make_unique<ServiceUpload>(*client_, name, IfTaken::replace);
  }

  bool is_redundant() const override { return client_->traits().is_redundant; }
  bool is_far() const override { return true; }
  bool has_conditional_writes() override { return client_->has_conditional_writes(); }
  // A commit starts as soon as its object is ready, so a link gets as many as its delay and its
  // rate call for.
  unsigned concurrent_commits() const override {
    return base::affordable_requests(base::MemoryUse::requests);
  }

  // Some servers test the condition before they receive the content, and not when they store it.
  bool passes_races() override {
    if (!has_conditional_writes()) return false;
    for (int round = 0; round < 3 && !client_->traits().promises_conditional_writes; ++round) {
      const auto name = ".probe-" + base::random_hex();
      std::vector<std::future<bool>> writers;
      for (char letter = 'a'; letter < 'e'; ++letter) {
        writers.push_back(std::async(std::launch::async, [&, letter] {
          return client_->put(name, std::string(128 * base::kibibyte, letter));
        }));
      }
      const auto winners =
          std::ranges::count_if(writers, [](auto& writer) { return writer.get(); });
      is_allowed([&] { client_->remove(name); });
      if (winners != 1) return false;
    }
    return true;
  }

  // The trial needs a new object, because an object may be immutable only while it is young.
  bool may_replace() override {
    if (!has_tried_replacing_) {
      const auto name = ".probe-" + base::random_hex();
      may_replace_ = is_allowed([&] {
        client_->put(name, "first");
        client_->put(name, "second", IfTaken::replace);
        client_->remove(name);
      });
      has_tried_replacing_ = true;
    }
    return may_replace_;
  }

  std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) override {
    return client_->get(name.text(), range);
  }

  std::optional<base::Time> time_of_receipt(const ObjectName& name) override {
    return client_->run("read", name.text(), [&](Service& service, const Attempt& attempt) {
      return service.time_of_receipt(name.text(), attempt);
    });
  }

  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override {
    client_->list({prefix, after}, [&](const ListedObject& object) {
      if (ObjectName::is_valid(object.name)) visit(ObjectName(object.name), object.bytes);
      return true;
    });
  }

  void remove(const ObjectName& name) override { client_->remove(name.text()); }

  std::unique_ptr<StoreLock> lock(const std::string& holder) override {
    return std::make_unique<Lease>(*client_, holder);
  }

  std::optional<Space> space() override {
    return client_->run("examine", "", [](Service& service, const Attempt& attempt) {
      return service.space(attempt);
    });
  }

 private:
  std::unique_ptr<ServiceClient> client_;
  std::atomic<bool> has_tried_replacing_ = false;
  std::atomic<bool> may_replace_ = false;
};

}  // namespace

std::unique_ptr<Store> make_service_store(std::unique_ptr<ServiceClient> client) {
  return std::make_unique<ServiceStore>(std::move(client));
}

}  // namespace barge::transport
