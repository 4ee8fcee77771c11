#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/error.h"
#include "base/fields.h"
#include "repository/identity.h"

namespace barge::repository {

using base::Record;

class Journal;

// What a repository, or a generation in it, holds: one PostgreSQL cluster, or plain directories.
struct Subject {
  // Both fields are zero for plain directories.
  std::uint64_t system_identifier = 0;
  std::uint64_t wal_segment_bytes = 0;

  bool is_cluster() const { return wal_segment_bytes != 0; }

  bool operator==(const Subject&) const = default;
};

void declare_fields(Subject& subject, base::Fields& field);

// The objects that `exclude_format_1_readers` adds. They are empty, and current readers skip them.
inline constexpr const char* journal_barrier_name = "summaries/999999999999";
inline constexpr const char* receiver_barrier_name = "receiver/needs-format-2";

// The state of the journal when the barriers were added. A snapshot of format 1 lacks the record of
// its backup, so a repair takes it from there.
inline constexpr const char* format_1_journal_name = "journal-of-format-1";

// The object that holds a Usage. It exists from the start, so that a client that may only append
// cannot write it.
inline constexpr const char* usage_name = "usage";

// A store with an identity, whose objects are checked as they are read. Thread-safe.
// docs/formats/repository-format.md specifies it.
class Repository {
 public:
  // Creates a repository in the store, which must be empty. Returns false, and changes nothing, if
  // the store is a repository already. `location` is for messages. If a key is given, the
  // repository is encrypted. By default, objects get parity unless the store is redundant.
  // The repository also gets one writer if the store fails to decide races.
  static bool create(const std::shared_ptr<transport::Store>& store, const std::string& location,
                     const std::optional<Key>& key = {}, std::optional<bool> has_parity = {},
                     bool has_one_writer = false);
  // Returns nothing if the store is not a repository.
  static std::optional<bool> is_encrypted(const std::shared_ptr<transport::Store>& store,
                                          const std::string& location);

  // Throws if the store is not a repository, or has a newer format. Throws `usage` if `key` is
  // wrong, is missing for an encrypted repository, or is given for an unencrypted repository. A key
  // that has been replaced can read what it has written, and can write nothing.
  Repository(std::shared_ptr<transport::Store> store, std::string location,
             const std::optional<Key>& key = {});

  const std::string& location() const { return location_; }
  // The id is random, so it differs for each repository.
  const std::string& id() const { return identity_.id; }
  const Identity& identity() const { return identity_; }
  std::uint64_t hash_seed() const { return hash_seed_; }
  // Use the store directly to list, remove, lock and read ranges.
  transport::Store& store() const { return objects_->store(); }
  const std::shared_ptr<transport::Store>& shared_store() const { return objects_->shared_store(); }
  const ObjectReader& objects() const { return *objects_; }

  bool is_encrypted() const { return keys_ != nullptr; }
  // Returns null unless the repository is encrypted.
  const KeyRing* keys() const { return keys_.get(); }
  std::optional<Key> key() const {
    return keys_ ? std::optional(keys_->current().key()) : std::nullopt;
  }
  bool can_read_content() const { return !keys_ || keys_->current().key().can_read_content(); }
  // Throws `usage` unless the content can be read.
  void require_content_key() const;
  // How many times the key had been changed when this key took over.
  std::uint64_t key_number() const { return keys_ ? keys_->rotation().changes.size() : 0; }
  // Whether the key had been replaced when the repository was opened.
  bool has_former_key() const { return key_replaced_.has_value(); }
  // Throws `usage` if it had.
  void require_current_key() const;

  // Returns the subject of the first generation, or nothing while the repository is unused. If the
  // subject object is lost, the subject is taken from the backups' records.
  std::optional<Subject> subject() const;
  // The same, for a caller that has a journal. `get_journal` is called only if it is needed.
  std::optional<Subject> subject(const std::function<const Journal&()>& get_journal) const;
  bool has_lost_subject() const { return !stored_subject() && subject(); }
  // The objects that should each hold the subject.
  std::vector<transport::ObjectName> subject_names() const;
  // The first call sets the subject. Throws `usage` if the repository holds a different subject.
  void claim_for(const Subject& subject) const;
  // Stores the copies of the subject that are missing. If another run has stored a different
  // subject, that one is kept.
  void store_subject(Subject subject) const;

  // Makes releases that know only format 1 refuse the repository. Call this before storing anything
  // that those releases would misread. It also works on an append-only store.
  void exclude_format_1_readers() const;
  // Until then, a repository of format 1 gets no parity and no frames of the page codec.
  bool has_format_2() const { return *has_format_2_; }
  bool has_parity() const;
  // Throws unless the location still holds this repository. A disk can be unmounted, and a
  // directory can be moved. Also throws if the key has been replaced.
  void check_still_there() const;

  std::shared_ptr<const FrameSealer> sealer(transport::ObjectName name) const;
  ObjectWriter writer(const transport::ObjectName& name) const;
  // Appends the content as `put` does.
  void append_content(ObjectWriter& object, base::Bytes content, Secrecy secrecy) const;

  // Throws `damaged`, or `usage` if a later key has written the frame.
  base::Buffer content_of(const CheckedFrame& frame) const;

  // Stores a whole object. Returns false if the name was taken. ObjectWriter::commit describes
  // `wait`.
  bool put(const transport::ObjectName& name, base::Bytes content, Secrecy secrecy,
           const std::function<void()>& wait = {}) const;
  // Returns nothing if the object is missing. Throws `damaged` if the object is damaged or holds
  // more than `most_bytes`.
  std::optional<base::Buffer> get(const transport::ObjectName& name, std::size_t most_bytes) const;

  // Like `get`, but reads the replacement `stored` of that object.
  std::optional<base::Buffer> get_replacement(const transport::ObjectName& name,
                                              const transport::ObjectName& stored,
                                              std::size_t most_bytes) const;

  bool put_record(const transport::ObjectName& name, const Record& record) const;
  std::optional<Record> get_record(const transport::ObjectName& name) const;

 private:
  struct KnownSubject;

  std::optional<Subject> stored_subject() const;

  ObjectReader::FrameVisitor collect_into(base::Buffer& content, const transport::ObjectName& name,
                                          std::size_t most_bytes) const;
  void put_barrier(const char* name) const;
  [[noreturn]] void throw_replaced_key(base::Time time) const;

  std::shared_ptr<const ObjectReader> objects_;
  std::string location_;
  Identity identity_;
  std::uint64_t hash_seed_ = 0;
  // Copies of a Repository share this flag.
  std::shared_ptr<std::atomic<bool>> has_format_2_;
  // A subject never changes, so it is read once.
  std::shared_ptr<KnownSubject> subject_;
  std::shared_ptr<const KeyRing> keys_;
  std::optional<base::Time> key_replaced_;
};

// Returns nothing if the object is missing or damaged, or if its content is not a record.
std::optional<Record> read_if_intact(const Repository& repository,
                                     const transport::ObjectName& name);

}  // namespace barge::repository
