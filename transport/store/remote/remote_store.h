#pragma once

#include <functional>
#include <memory>

#include "transport/protocol/connection.h"
#include "transport/sandbox.h"
#include "transport/store/store.h"

namespace barge::transport {

// A store that the other end of a connection serves.
class RemoteStore : public Store {
 public:
  // This function is called for the first operation, and again after the connection is lost.
  using Connect = std::function<std::shared_ptr<Connection>()>;

  RemoteStore(Connect connect, std::string path, const base::Cancellation& cancellation);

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
  // The call keeps its connection alive.
  std::shared_ptr<Call> call(std::string_view method, Message arguments);

  Connect connect_;
  std::string path_;
  const base::Cancellation& cancellation_;
  std::mutex mutex_;
  std::shared_ptr<Connection> connection_;
};

// Returns the store at a path that the client has named. The store is used for one request.
using StoreFinder =
    std::function<std::shared_ptr<Store>(const std::string& path, const base::Cancellation&)>;

// Registers the server side of RemoteStore. Append-only access allows adding objects and taking the
// lock.
void serve_stores(Handlers& handlers, const StoreFinder& find, Access access);

}  // namespace barge::transport
