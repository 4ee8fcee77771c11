#include "transport/store/remote/remote_store.h"

#include "base/binary.h"

namespace barge::transport {
namespace {

class RemoteUpload : public Upload {
 public:
  explicit RemoteUpload(std::shared_ptr<Call> call) : call_(std::move(call)) {}

  void write(base::Bytes bytes) override { call_->write(bytes); }
  bool commit() override {
    call_->commit();
    return call_->result().is_set("stored");
  }

 private:
  std::shared_ptr<Call> call_;
};

// The remote end holds the lock for as long as the call is open. It sends one byte when it has
// acquired the lock.
class RemoteLock : public StoreLock {
 public:
  explicit RemoteLock(std::shared_ptr<Call> call) : call_(std::move(call)) {
    std::byte signal_byte{};
    if (call_->read_some({&signal_byte, 1}) == 0) throw_malformed("a lock that ended at once");
  }
  RemoteLock(const RemoteLock&) = delete;
  // Waits for the remote end, so that the lock is free on return.
  ~RemoteLock() override {
    try {
      call_->commit();
      call_->result();
    } catch (const base::Error&) {
      return;  // The lock is released when the call ends.
    }
  }

 private:
  std::shared_ptr<Call> call_;
};

Message serve_create(Store& store, Request& /*request*/) {
  store.create();
  return {};
}

template <auto Begin>
Message serve_upload(Store& store, Request& request) {
  const auto upload = (store.*Begin)(ObjectName(request.arguments.text("name")));
  base::BufferedInput input(request.call, 256 * base::kibibyte);
  for (auto bytes = input.peek(1); !bytes.empty(); bytes = input.peek(1)) {
    upload->write(bytes);
    input.skip(bytes.size());
  }
  return Message().add_number("stored", upload->commit() ? 1 : 0);
}

// Reads the object in slices, so that even a large request takes little memory.
Message serve_get(Store& store, Request& request) {
  const ObjectName name(request.arguments.text("name"));
  if (request.arguments.is_set("receipt")) {
    const auto time = store.time_of_receipt(name);
    return time ? Message().add_number("received", base::to_number(*time)) : Message();
  }
  base::Extent rest{request.arguments.number("offset"), request.arguments.number("length")};
  check_get_range(rest);
  while (true) {
    const auto wanted = std::min<std::uint64_t>(rest.length, 4 * base::mebibyte);
    const auto bytes = store.get(name, {rest.offset, wanted});
    if (!bytes) return {};
    request.call.write(bytes->bytes());
    rest = {rest.offset + wanted, rest.length - wanted};
    if (rest.length == 0 || bytes->size() < wanted) return Message().add_number("found", 1);
  }
}

Message serve_list(Store& store, Request& request) {
  base::Buffer records;
  store.list_after(request.arguments.text("prefix"), request.arguments.text("after"),
                   [&](const ObjectName& name, std::uint64_t size) {
                     base::put(records, size);
                     base::put(records, static_cast<std::uint16_t>(name.text().size()));
                     records.append(name.text());
                     if (records.size() < 64 * base::kibibyte) return;
                     request.call.write(records.bytes());
                     records.truncate(0);
                   });
  request.call.write(records.bytes());
  return {};
}

Message serve_remove(Store& store, Request& request) {
  store.remove(ObjectName(request.arguments.text("name")));
  return {};
}

Message serve_lock(Store& store, Request& request) {
  const auto lock = store.lock(request.arguments.text("holder"));
  std::byte signal_byte{};
  request.call.write({&signal_byte, 1});
  request.call.read_some({&signal_byte, 1});
  return {};
}

Message serve_space(Store& store, Request& /*request*/) {
  const auto space = store.space().value_or(Space());
  return Message().add_number("total", space.total_bytes).add_number("free", space.free_bytes);
}

}  // namespace

RemoteStore::RemoteStore(Connect connect, std::string path, const base::Cancellation& cancellation)
    : connect_(std::move(connect)), path_(std::move(path)), cancellation_(cancellation) {}

std::shared_ptr<Call> RemoteStore::call(std::string_view method, Message arguments) {
  struct Held {
    std::shared_ptr<Connection> connection;
    std::shared_ptr<Call> call;
  };
  const auto held = std::make_shared<Held>();
  {
    const std::lock_guard lock(mutex_);
    if (!connection_ || connection_->is_lost()) connection_ = connect_();
    held->connection = connection_;
  }
  held->call = held->connection->call(method, arguments.add("path", path_), cancellation_);
  return {held, held->call.get()};
}

void RemoteStore::create() { call("store.create", {})->result(); }

std::unique_ptr<Upload> RemoteStore::put(const ObjectName& name) {
  return std::make_unique<RemoteUpload>(call("store.put", Message().add("name", name.text())));
}

std::unique_ptr<Upload> RemoteStore::replace(const ObjectName& name) {
  return std::make_unique<RemoteUpload>(call("store.replace", Message().add("name", name.text())));
}

std::optional<base::Buffer> RemoteStore::get(const ObjectName& name, base::Extent range) {
  check_get_range(range);
  const auto answer = call("store.get", Message()
                                            .add("name", name.text())
                                            .add_number("offset", range.offset)
                                            .add_number("length", range.length));
  base::Buffer bytes;
  base::BufferedInput input(*answer, 256 * base::kibibyte);
  for (auto more = input.peek(1); !more.empty(); more = input.peek(1)) {
    if (more.size() > range.length - bytes.size())
      throw_malformed("more of an object than was asked for");
    bytes.append(more);
    input.skip(more.size());
  }
  if (!answer->result().is_set("found")) return std::nullopt;
  return bytes;
}

// A server of an earlier release treats this as a read of zero bytes, and returns no time.
std::optional<base::Time> RemoteStore::time_of_receipt(const ObjectName& name) {
  const auto answer =
      call("store.get", Message().add("name", name.text()).add_number("receipt", 1))->result();
  if (answer.text("received").empty()) return std::nullopt;
  return base::time_from_number(answer.number("received"));
}

void RemoteStore::list_after(const std::string& prefix, const std::string& after,
                             const Visitor& visit) {
  const auto answer = call("store.list", Message().add("prefix", prefix).add("after", after));
  base::BufferedInput input(*answer);
  while (!input.at_end()) {
    base::Buffer record;
    base::FieldReader fields(input.read_into(record, 10));
    const auto size = fields.get<std::uint64_t>();
    const ObjectName name(
        std::string(base::as_text(input.read_into(record, fields.get<std::uint16_t>()))));
    if (!name.text().starts_with(prefix)) throw_malformed("an object that was not asked for");
    if (name.text() > after) visit(name, size);
  }
  answer->result();
}

void RemoteStore::remove(const ObjectName& name) {
  call("store.remove", Message().add("name", name.text()))->result();
}

std::unique_ptr<StoreLock> RemoteStore::lock(const std::string& holder) {
  return std::make_unique<RemoteLock>(call("store.lock", Message().add("holder", holder)));
}

std::optional<Space> RemoteStore::space() {
  const auto answer = call("store.space", {})->result();
  if (!answer.is_set("total")) return std::nullopt;
  return Space{answer.number("total"), answer.number("free")};
}

void serve_stores(Handlers& handlers, const StoreFinder& find, Access access) {
  const auto serve = [&](const char* method, Access needed, const char* action,
                         Message (*handle)(Store&, Request&)) {
    handlers[method] = [=](Request& request) {
      const auto path = request.arguments.text("path");
      require_access(access, needed, action + (" " + base::quote(path)));
      return handle(*find(path, request.cancellation), request);
    };
  };
  serve("store.get", Access::read_only, "read", serve_get);
  serve("store.list", Access::read_only, "list", serve_list);
  serve("store.space", Access::read_only, "examine", serve_space);
  serve("store.create", Access::append_only, "create", serve_create);
  serve("store.put", Access::append_only, "add to", serve_upload<&Store::put>);
  serve("store.lock", Access::append_only, "lock", serve_lock);
  serve("store.replace", Access::full, "replace an object in", serve_upload<&Store::replace>);
  serve("store.remove", Access::full, "remove from", serve_remove);
}

}  // namespace barge::transport
