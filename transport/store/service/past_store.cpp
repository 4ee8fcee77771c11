#include <fmt/core.h>

#include <map>
#include <mutex>
#include <utility>

#include "transport/store/service/service_store.h"

namespace barge::transport {
namespace {

class PastStore : public Store {
 public:
  PastStore(std::unique_ptr<ServiceClient> client, base::Time time)
      : client_(std::move(client)), time_(time) {}

  void create() override { refuse_change(); }
  std::unique_ptr<Upload> put(const ObjectName& /*name*/) override { refuse_change(); }
  std::unique_ptr<Upload> replace(const ObjectName& /*name*/) override { refuse_change(); }
  void remove(const ObjectName& /*name*/) override { refuse_change(); }
  std::unique_ptr<StoreLock> lock(const std::string& /*holder*/) override { refuse_change(); }
  bool is_redundant() const override { return client_->traits().is_redundant; }
  bool is_far() const override { return true; }
  bool shows_the_past() const override { return true; }

  std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) override {
    check_get_range(range);
    const auto found = find(name.text());
    return found ? client_->get(name.text(), range, found->version) : std::nullopt;
  }

  std::optional<base::Time> time_of_receipt(const ObjectName& name) override {
    const auto found = find(name.text());
    return found ? found->received : std::nullopt;
  }

  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override {
    list_versions({prefix, after}, "", [&](const ListedObject& object) {
      if (!ObjectName::is_valid(object.name)) return;
      remember(object.name, object);
      visit(ObjectName(object.name), object.bytes);
    });
  }

 private:
  static constexpr std::size_t most_remembered_names = 20'000;

  [[noreturn]] void refuse_change() const {
    base::throw_failure(
        fmt::format("{} cannot be changed with --as-of", base::quote(client_->location())));
  }

  // Visits the version that each object had at the time. Unless `last` is empty, the listing ends
  // after that name. Of two versions with the same time, the service lists the later one first, or
  // tells when the earlier one ended.
  void list_versions(ListRequest request, const std::string& last,
                     const std::function<void(const ListedObject&)>& visit) {
    std::optional<ListedObject> newest;
    const auto finish_name = [&] {
      if (newest && !newest->is_deletion) visit(*newest);
      newest.reset();
    };
    request.wants_versions = true;
    client_->list(request, [&](const ListedObject& object) {
      if (newest && newest->name != object.name) finish_name();
      if (!last.empty() && object.name > last) return false;
      if (!object.received)
        base::throw_failure(fmt::format("{} does not tell when it received {}",
                                        base::quote(client_->location()),
                                        base::quote(object.name)));
      if (*object.received <= time_ && object.ended.value_or(base::Time::max()) > time_ &&
          (!newest || *object.received > *newest->received))
        newest = object;
      return true;
    });
    finish_name();
  }

  std::optional<ListedObject> find(const std::string& name) {
    {
      const std::lock_guard lock(mutex_);
      if (const auto known = versions_.find(name); known != versions_.end()) return known->second;
    }
    std::optional<ListedObject> found;
    list_versions({name}, name, [&](const ListedObject& object) { found = object; });
    remember(name, found);
    return found;
  }

  void remember(const std::string& name, const std::optional<ListedObject>& version) {
    const std::lock_guard lock(mutex_);
    if (versions_.size() >= most_remembered_names) versions_.clear();
    versions_[name] = version;
  }

  std::unique_ptr<ServiceClient> client_;
  base::Time time_;
  std::mutex mutex_;
  std::map<std::string, std::optional<ListedObject>> versions_;
};

}  // namespace

std::unique_ptr<Store> make_past_store(std::unique_ptr<ServiceClient> client, base::Time time) {
  return std::make_unique<PastStore>(std::move(client), time);
}

}  // namespace barge::transport
