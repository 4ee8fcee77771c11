#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/spill_file.h"
#include "base/time.h"
#include "transport/store/store.h"

namespace barge::transport {

// What ends one attempt at a request early.
struct Attempt {
  const base::Cancellation& cancellation;
  // The attempt fails if the server is silent for this long.
  std::chrono::seconds timeout;
  // If this is set, a `put` calls it just before the object would appear. It may wait, or throw.
  std::function<void()> before_commit;
};

struct ListRequest {
  std::string prefix;
  // The caller needs only the names that sort after this one. A page may still have other names.
  std::string after;
  // The `next` of the previous page.
  std::string cursor;
  // A page may have more or fewer objects than this.
  unsigned page_size = 1000;
  // Lists every version of each object, and the deletions.
  bool wants_versions = false;
};

struct ListedObject {
  std::string name;
  std::uint64_t bytes = 0;
  // By the store's clock.
  std::optional<base::Time> received;
  // The fields below are set only in a listing of versions.
  std::string version;
  bool is_deletion = false;
  // When the version was replaced or removed, if the service tells.
  std::optional<base::Time> ended;
};

// The objects of a page may be in any order.
struct ListedPage {
  std::vector<ListedObject> objects;
  // This is empty on the last page.
  std::string next;
};

// Thrown by a service that answers a put with `IfTaken::keep` by saying that it cannot do that.
class NoConditionalWrites : public base::Error {
 public:
  explicit NoConditionalWrites(const std::string& message)
      : Error(base::ErrorKind::failed, message) {}
};

// The requests of one kind of server that has no barge on it. ServiceStore makes a store of them.
// Each call is one attempt, and throws `unreachable` if another attempt may succeed. A request that
// the client's rights or an immutable object forbid throws `failed`. Names are relative to the
// location, and may start with a dot. Every call throws if the bucket or directory is missing.
// Thread-safe.
class Service {
 public:
  struct Traits {
    bool is_redundant = true;
    // The service's documents promise conditional writes, so a put need not wait for a probe.
    bool promises_conditional_writes = false;
    // Two puts may both win a race, although a later put finds the name taken.
    bool must_prove_conditional_writes = false;
  };
  struct PutResult {
    bool is_stored = false;
    // The request was sent twice, so the name may have been taken by its first sending.
    bool was_repeated = false;
  };

  virtual ~Service() = default;
  virtual Traits traits() const = 0;
  // Creates the location, or checks that it exists.
  virtual void create(const Attempt& attempt) = 0;
  virtual PutResult put(const std::string& name, const base::SpillBuffer& content, IfTaken if_taken,
                        const Attempt& attempt) = 0;
  // An empty `version` means the current object.
  virtual std::optional<base::Buffer> get(const std::string& name, const std::string& version,
                                          base::Extent range, const Attempt& attempt) = 0;
  virtual std::optional<base::Time> time_of_receipt(const std::string& name,
                                                    const Attempt& attempt) = 0;
  virtual ListedPage list(const ListRequest& request, const Attempt& attempt) = 0;
  virtual void remove(const std::string& name, const Attempt& attempt) = 0;
  // Reads the server's clock. The result may be as old as the latest request.
  virtual base::Time now(const Attempt& attempt) = 0;
  // A test that the service has of its own, which may use the object `existing`. It fails if that
  // object is missing.
  virtual bool proves_conditional_writes(const std::string& /*existing*/,
                                         const Attempt& /*attempt*/) {
    return false;
  }
  virtual std::optional<Space> space(const Attempt& /*attempt*/) { return std::nullopt; }
};

}  // namespace barge::transport
