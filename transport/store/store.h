#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "base/spill_file.h"
#include "base/time.h"

namespace barge::transport {

inline constexpr std::size_t largest_get_bytes = 256 * base::mebibyte;

// After an interrupt, a store keeps working for this long so that pins and locks can be released.
inline constexpr std::chrono::seconds cleanup_time(3);

// An object name consists of components joined by slashes. Each component is made of letters,
// digits and "._-+=", and does not start with a dot. One object's name must not be a parent
// directory in another object's name.
class ObjectName {
 public:
  // Throws if `text` is not a valid name or is longer than 1,024 bytes.
  explicit ObjectName(std::string text);
  static bool is_valid(std::string_view text);

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// An object being written. One thread at a time; destroying it uncommitted leaves no trace.
class Upload {
 public:
  virtual ~Upload() = default;
  // Call this before the first write, if the object should not wait for its commit in memory.
  virtual void spare_memory() {}
  // Takes all of `bytes` or throws. Nothing is durable yet.
  virtual void write(base::Bytes bytes) = 0;
  // On return, a complete object is durable under the name. A partial object is never visible.
  // Returns false if another object already had the name; that object is kept.
  [[nodiscard]] virtual bool commit() = 0;
  // Like `commit`, but the object appears only after `wait` has returned, and never if `wait`
  // throws. The content may be sent before. `wait` may be called again, or not at all if the name
  // is taken.
  [[nodiscard]] virtual bool commit_after(const std::function<void()>& wait) {
    wait();
    return commit();
  }
};

// The lock is held until it is destroyed, or until its holder dies or loses its connection. The
// safety of the data must not depend on the lock.
class StoreLock {
 public:
  virtual ~StoreLock() = default;
};

// The capacity of the disk that holds a store.
struct Space {
  std::uint64_t total_bytes = 0;
  // The space that is available to a user other than root.
  std::uint64_t free_bytes = 0;
};

// A store holds objects that never change once they are written. Thread-safe. Uploads and locks
// must not outlive the store. After an `unreachable` error, the operation may or may not have taken
// effect.
class Store {
 public:
  using Visitor = std::function<void(const ObjectName& name, std::uint64_t size)>;

  virtual ~Store() = default;

  // Creates the store if it is missing. All other operations fail until the store exists.
  virtual void create() = 0;

  virtual std::unique_ptr<Upload> put(const ObjectName& name) = 0;

  // Like `put`, but the commit takes the place of any object of that name in one step. Only a
  // repair uses this.
  virtual std::unique_ptr<Upload> replace(const ObjectName& name) = 0;

  // An object store keeps redundant copies of its objects. A plain disk does not.
  virtual bool is_redundant() const { return false; }
  // Whether each request takes a round trip over a network.
  virtual bool is_far() const { return false; }
  // Whether exactly one of the writers that race for a name wins. Otherwise, a commit only keeps an
  // object that was there before the commit began. The first call may have to write to the store.
  virtual bool has_conditional_writes() { return true; }
  // A harder test of `has_conditional_writes`, in which writers really race. It takes many
  // requests.
  virtual bool passes_races() { return true; }
  // Returns false if the store lets this client remove objects, but refuses to replace them.
  virtual bool may_replace() { return true; }
  // How many commits may run at once, because each one sends a whole object.
  virtual unsigned concurrent_commits() const { return 1; }
  // Whether the store is shown as it was at an earlier time. Every change to it then fails.
  virtual bool shows_the_past() const { return false; }
  // Returns the part of `range` that lies within the object. `range` must not be longer than
  // `largest_get_bytes`. Returns nullopt only if the store exists and the object does not.
  virtual std::optional<base::Buffer> get(const ObjectName& name, base::Extent range) = 0;
  // Like `get`, but for a range that will not be read again soon.
  virtual std::optional<base::Buffer> get_once(const ObjectName& name, base::Extent range) {
    return get(name, range);
  }
  // Returns when the store received the object, by the store's own clock, which no client can set.
  // Copying a store may give all its objects a new time. Returns nullopt if the object is missing
  // or the store does not know the time.
  virtual std::optional<base::Time> time_of_receipt(const ObjectName& /*name*/) {
    return std::nullopt;
  }
  // Visits the objects whose names start with `prefix`, in bytewise order.
  void list(const std::string& prefix, const Visitor& visit) { list_after(prefix, {}, visit); }
  // Like `list`, but visits only the names that sort after `after`. Skipping the earlier names
  // costs almost nothing.
  virtual void list_after(const std::string& prefix, const std::string& after,
                          const Visitor& visit) = 0;
  // The removal is durable on return. Removing a missing object is not an error.
  virtual void remove(const ObjectName& name) = 0;
  // Takes the store's only lock. If the lock is held, this throws `locked` without waiting, and the
  // message names the current holder.
  virtual std::unique_ptr<StoreLock> lock(const std::string& holder) = 0;
  // Returns nullopt if the store has no size limit or does not know its capacity.
  virtual std::optional<Space> space() { return std::nullopt; }
};

// What a commit does if its name is taken.
enum class IfTaken : bool { keep, replace };

// A part of a store may have been moved to another disk, with a symlink in its place. A listing
// must not take that part for empty while the disk is gone.
[[noreturn]] void throw_dangling_link(const std::string& name);

// Throws if `range` is too large. Every implementation of `Store::get` calls this.
void check_get_range(base::Extent range);

// Returns whether the object exists and has exactly this content. If the response to a commit is
// lost and the next attempt finds the name taken, this tells whether the first attempt has stored
// the object. Writers that compete for a name must therefore write different bytes.
bool has_content(const std::function<std::optional<base::Buffer>(base::Extent)>& get,
                 const base::SpillBuffer& content);

}  // namespace barge::transport
