#pragma once

#include <map>
#include <mutex>

#include "transport/store/store.h"

namespace barge::testing {

// For tests that make thousands of repositories.
class MemoryStore : public transport::Store {
 public:
  using ObjectName = transport::ObjectName;

  void create() override {}
  std::unique_ptr<transport::Upload> put(const ObjectName& name) override {
    return std::make_unique<MemoryUpload>(*this, name.text());
  }
  std::unique_ptr<transport::Upload> replace(const ObjectName& name) override {
    remove(name);
    return put(name);
  }
  std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) override {
    transport::check_get_range(range);
    const std::lock_guard lock(mutex_);
    const auto found = objects_.find(name.text());
    if (found == objects_.end()) return std::nullopt;
    const std::string_view content = found->second;
    base::Buffer bytes;
    bytes.append(content.substr(std::min(range.offset, content.size()), range.length));
    return bytes;
  }
  void list_after(const std::string& prefix, const std::string& after,
                  const Visitor& visit) override {
    std::vector<std::pair<std::string, std::size_t>> found;
    std::unique_lock lock(mutex_);
    for (auto each = objects_.lower_bound(prefix);
         each != objects_.end() && each->first.starts_with(prefix); ++each)
      if (each->first > after) found.emplace_back(each->first, each->second.size());
    lock.unlock();
    for (const auto& [name, size] : found) visit(ObjectName(name), size);
  }
  void remove(const ObjectName& name) override {
    const std::lock_guard lock(mutex_);
    objects_.erase(name.text());
  }
  std::unique_ptr<transport::StoreLock> lock(const std::string& /*holder*/) override {
    return std::make_unique<transport::StoreLock>();
  }

 private:
  class MemoryUpload : public transport::Upload {
   public:
    MemoryUpload(MemoryStore& store, std::string name) : store_(store), name_(std::move(name)) {}

    void write(base::Bytes bytes) override { content_ += base::as_text(bytes); }
    bool commit() override {
      const std::lock_guard lock(store_.mutex_);
      return store_.objects_.try_emplace(name_, std::move(content_)).second;
    }

   private:
    MemoryStore& store_;
    std::string name_;
    std::string content_;
  };

  std::mutex mutex_;
  std::map<std::string, std::string> objects_;
};

}  // namespace barge::testing
