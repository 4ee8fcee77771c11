#pragma once

#include <functional>
#include <mutex>
#include <set>

#include "repository/object.h"

namespace barge::repository {

// A store that only appends keeps a damaged object. A repair adds a *replacement* beside it, whose
// frames are sealed for the original's name. A replacement is read only where the original is
// damaged, so adding one cannot alter anything that is intact. An empty replacement says that the
// object has been given up.
inline constexpr const char* replacements_prefix = "repairs/";
transport::ObjectName new_replacement_name(const transport::ObjectName& original);
// Returns the name of the object that a replacement stands in for.
std::string original_of(const std::string& replacement);

// Where the bytes of an object are taken from.
struct ObjectSource {
  // The object itself, or a replacement.
  transport::ObjectName stored;
  bool uses_parity = false;
};

// Reads the frames of a store's objects, without any key. If an object is damaged, the reader tries
// its replacements and its parity. Thread-safe.
class ObjectReader {
 public:
  using FrameVisitor = std::function<void(const CheckedFrame&)>;
  // A small object is read in one request. A large one is streamed past the page cache.
  enum class Size : bool { small, large };

  explicit ObjectReader(std::shared_ptr<transport::Store> store) : store_(std::move(store)) {}

  transport::Store& store() const { return *store_; }
  const std::shared_ptr<transport::Store>& shared_store() const { return store_; }

  // Visits each frame in order, and checks the parity too. If a frame or `visit` throws `damaged`,
  // the visits start again at offset zero, from the next source. Returns the source that has
  // served, or nothing if the object is missing or given up. Throws DamageFound if no source
  // serves.
  std::optional<ObjectSource> scan(const transport::ObjectName& name, Size size,
                                   const FrameVisitor& visit) const;
  // Like `scan`, but with only one source. Returns whether all that follows the frames is intact,
  // or nothing if the source is missing.
  std::optional<bool> scan_source(const transport::ObjectName& name, const ObjectSource& source,
                                  Size size, const FrameVisitor& visit) const;
  // Whether every frame of the object can be had from some source.
  bool is_readable(const transport::ObjectName& name) const;

  // Returns the content of the object's first frame, which is empty unless that frame has
  // Secrecy::none. Returns nothing if the object is missing.
  std::optional<base::Buffer> read_unencrypted(const transport::ObjectName& name) const;

  // Call this while handling the `damaged` error of one frame. It visits that frame from another
  // source, or throws the error again.
  void recover_frame(const transport::ObjectName& name, base::Extent frame,
                     const FrameVisitor& visit) const;

  std::vector<transport::ObjectName> list_replacements(const transport::ObjectName& name) const;
  // Like `list_replacements`, but the store is asked only once for all snapshots, until
  // `forget_revisions` is called.
  std::vector<transport::ObjectName> list_revisions(const transport::ObjectName& snapshot) const;
  void forget_revisions() const;

  // The objects that were found damaged, but whose content could be had from their parity or from
  // a second copy.
  std::set<std::string> healed() const;
  void note_healed(const transport::ObjectName& name) const;
  void forget_healed(const transport::ObjectName& name) const;

 private:
  std::optional<base::Buffer> read(const transport::ObjectName& name, const ObjectSource& source,
                                   base::Extent range, Size size) const;
  std::vector<ObjectSource> list_other_sources(const transport::ObjectName& name) const;

  std::shared_ptr<transport::Store> store_;
  mutable std::mutex mutex_;
  mutable std::set<std::string> healed_;
  mutable std::optional<std::vector<transport::ObjectName>> revisions_;
};

}  // namespace barge::repository
