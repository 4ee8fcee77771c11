#include "repository/repository.h"

#include <fmt/core.h>

#include <mutex>
#include <ranges>
#include "base/damage.h"
#include "base/file.h"
#include "base/refused.h"
#include "base/text.h"
#include "repository/journal.h"
#include "repository/keys/key_objects.h"
#include "repository/repair/vital_copies.h"

namespace barge::repository {
namespace {

using base::ErrorKind;
using transport::ObjectName;

constexpr const char* subject_name = "subject";
// In a repository that was created with format 1, this copy takes the place of `subject`.
constexpr const char* second_subject_name = "subject.2";
// No release will give a meaning to this number.
constexpr Codec unreadable_codec{0xFF};
constexpr std::size_t largest_record_bytes = 64 * base::mebibyte;

// Someone who controls the storage could replace the identity with an unencrypted identity and wait
// for unencrypted backups. So a key for an unencrypted repository is an error too.
void check_key(const std::string& location, bool is_encrypted, const std::optional<Key>& key) {
  if (is_encrypted == key.has_value()) return;
  base::throw_usage(
      base::quote(location) + (key ? " is not encrypted, but a key was given" : " is encrypted"),
      key ? "leave out --key-file and --key-command; if it was encrypted, somebody has replaced it"
          : "name its key with --key-file FILE or --key-command COMMAND");
}

Identity require_identity(const ObjectReader& objects, const std::string& location) {
  const auto& store = objects.store();
  const char* const hint_for_bucket = store.shows_the_past()
                                          ? "check the location, or give --as-of another time"
                                          : "if objects were destroyed in a versioned bucket, read "
                                            "it with --as-of. Otherwise run 'barge repair'";
  try {
    if (auto identity = Identity::read(objects, location)) return std::move(*identity);
  } catch (const DamageFound& damage) {
    if (!store.is_redundant()) throw;
    throw DamageFound(identity_names[0], damage.what(), hint_for_bucket);
  }
  if (store.shows_the_past()) {
    base::throw_usage(base::quote(location) +
                          " did not exist at that time, or its bucket has not kept the versions",
                      hint_for_bucket);
  }
  base::throw_usage(
      base::quote(location) + " is not a barge repository",
      store.is_redundant()
          ? std::string("check the prefix and the endpoint, or make one with 'barge init'; ") +
                hint_for_bucket
          : "check the path and that its disk is mounted, or make one with 'barge init'. If files "
            "were deleted there, run 'barge repair'");
}

std::string describe(const Subject& subject) {
  return subject.is_cluster()
             ? fmt::format("the cluster with system identifier {}", subject.system_identifier)
             : "plain directories";
}

}  // namespace

struct Repository::KnownSubject {
  std::optional<Subject> get() {
    const std::lock_guard lock(mutex);
    return value;
  }
  Subject set(const Subject& subject) {
    const std::lock_guard lock(mutex);
    return value.emplace(subject);
  }

  std::mutex mutex;
  std::optional<Subject> value;
};

bool Repository::create(const std::shared_ptr<transport::Store>& store, const std::string& location,
                        const std::optional<Key>& key, std::optional<bool> has_parity,
                        bool has_one_writer) {
  store->create();
  const ObjectName second(identity_names[1]);
  if (const auto existing = Identity::read(ObjectReader(store), location)) {
    // An earlier run may have ended between the two copies.
    if (!existing->is_of_format_1 && !read_identity_text(*store, second))
      existing->write_to(*store->put(second));
    return false;
  }
  store->list("", [&](const ObjectName& name, std::uint64_t) {
    if (base::is_one_of(name.text(), identity_names) || name.text() == usage_name)
      return;  // Another init is running.
    base::throw_usage(fmt::format("{} is not empty: it holds {}", base::quote(location),
                                  base::quote(name.text())),
                      "give the repository a directory of its own. If this was a repository, "
                      "'barge repair' rebuilds its identity");
  });
  const auto identity = Identity::generate(key, has_parity.value_or(!store->is_redundant()),
                                           has_one_writer || !store->passes_races());
  if (!identity.write_to(*store->put(ObjectName(identity_names[0])))) return false;
  identity.write_to(*store->put(second));
  Repository(store, location, key).put_record(ObjectName(usage_name), {});
  return true;
}

std::optional<bool> Repository::is_encrypted(const std::shared_ptr<transport::Store>& store,
                                             const std::string& location) {
  const auto identity = Identity::read(ObjectReader(store), location);
  return identity ? std::optional(identity->is_encrypted()) : std::nullopt;
}

Repository::Repository(std::shared_ptr<transport::Store> store, std::string location,
                       const std::optional<Key>& key)
    : objects_(std::make_shared<ObjectReader>(std::move(store))),
      location_(std::move(location)),
      subject_(std::make_shared<KnownSubject>()) {
  identity_ = require_identity(*objects_, location_);
  check_key(location_, identity_.is_encrypted(), key);
  has_format_2_ = std::make_shared<std::atomic<bool>>(
      !identity_.is_of_format_1 || objects_->store().get(ObjectName(journal_barrier_name), {0, 0}));
  hash_seed_ = identity_.hash_seed;
  if (!key) return;
  const auto opened = open_keys(*objects_, identity_, *key, location_);
  keys_ = opened.ring;
  key_replaced_ = opened.replaced;
  hash_seed_ = keys_->first_key().hash_seed(id());
}

bool Repository::has_parity() const {
  return has_format_2() && identity_.has_parity.value_or(!store().is_redundant());
}

void Repository::require_content_key() const {
  if (keys_) keys_->current().key().require_content();
}

void Repository::throw_replaced_key(base::Time time) const {
  base::throw_usage(fmt::format("the key of {} was replaced at {}, and this is the old key",
                                base::quote(location_),
                                base::format_time(std::chrono::floor<std::chrono::seconds>(time))),
                    "give the key that 'barge key rotate' wrote, or a write-only key made from it");
}

void Repository::require_current_key() const {
  if (key_replaced_) throw_replaced_key(*key_replaced_);
}

void declare_fields(Subject& subject, base::Fields& field) {
  field("system_identifier", subject.system_identifier);
  field("wal_segment_bytes", subject.wal_segment_bytes);
}

std::vector<ObjectName> Repository::subject_names() const {
  if (!identity_.is_of_format_1) return {ObjectName(subject_name), ObjectName(second_subject_name)};
  return {ObjectName(has_format_2() ? second_subject_name : subject_name)};
}

std::optional<Subject> Repository::stored_subject() const {
  auto names = subject_names();
  // Another run may be adding the barriers.
  if (!has_format_2()) names.emplace(names.begin(), second_subject_name);
  for (const auto& name : names)
    if (const auto record = read_if_intact(*this, name))
      return subject_->set(base::from_record<Subject>(*record));
  return std::nullopt;
}

std::optional<Subject> Repository::subject() const {
  std::optional<Journal> journal;
  return subject([&]() -> const Journal& { return journal.emplace(*this); });
}

std::optional<Subject> Repository::subject(
    const std::function<const Journal&()>& get_journal) const {
  if (const auto known = subject_->get()) return known;
  if (const auto stored = stored_subject()) return stored;
  const auto& journal = get_journal();
  if (journal.backups().empty()) return std::nullopt;
  // Prefer a backup of the first generation, whose generation id is empty.
  const auto backup = std::ranges::min_element(
      journal.backups(), {}, [](const Backup& each) { return each.details.text("generation"); });
  return base::from_record<Subject>(backup->details);
}

void Repository::put_barrier(const char* name) const {
  auto object = writer(ObjectName(name));
  object.append({unreadable_codec}, Secrecy::metadata, FramePlace::last);
  (void)object.commit();
}

// A reader of format 1 stops at an unknown encoding and asks for an upgrade. The two barriers are
// stored where such a reader lists the journal and the WAL.
void Repository::exclude_format_1_readers() const {
  if (has_format_2()) return;
  auto upgraded = *this;
  upgraded.has_format_2_ = std::make_shared<std::atomic<bool>>(true);
  upgraded.put_record(ObjectName(format_1_journal_name), base::to_record(Journal(*this).state()));
  identity_.write_to(*store().put(ObjectName(identity_names[1])));
  upgraded.put_barrier(receiver_barrier_name);
  // In format 1, `wal push` reads only the identity and the subject, so the subject must become a
  // barrier too.
  if (const auto existing = subject()) {
    upgraded.put_record(ObjectName(second_subject_name), base::to_record(*existing));
    try {
      store().remove(ObjectName(subject_name));
    } catch (const base::Error& error) {
      if (error.kind() != ErrorKind::failed) throw;  // An append-only store keeps the object.
    }
  }
  upgraded.put_barrier(subject_name);
  upgraded.put_barrier(journal_barrier_name);
  *has_format_2_ = true;
}

void Repository::check_still_there() const {
  const auto found = Identity::read(*objects_, location_);
  if (!found || found->id != id()) {
    base::throw_failure(
        fmt::format("{} is {}", base::quote(location_),
                    found ? "now another repository" : "no longer a barge repository"),
        "it has been moved, replaced or unmounted: put it back");
  }
  if (const auto time = keys_ ? find_replacement(*objects_, *keys_) : std::nullopt)
    throw_replaced_key(*time);
  if (!has_format_2() && store().get(ObjectName(journal_barrier_name), {0, 0}))
    *has_format_2_ = true;
}

// The last copy is stored first, and decides a race. The next writer completes the others.
void Repository::store_subject(Subject subject) const {
  // The subject is also missing in the empty mount point of a disk that is gone.
  check_still_there();
  const auto names = subject_names();
  for (const auto& name : names | std::views::reverse) {
    if (!put_record(name, base::to_record(subject))) subject = stored_subject().value_or(subject);
  }
}

void Repository::claim_for(const Subject& subject) const {
  const auto names = subject_names();
  const auto first = has_format_2() ? read_if_intact(*this, names.front()) : std::nullopt;
  if (first) subject_->set(base::from_record<Subject>(*first));
  if (has_format_2() ? !first : !stored_subject()) store_subject(this->subject().value_or(subject));
  const auto existing = this->subject();
  if (!existing) throw_damaged_object(names.front(), "nothing else says what the repository holds");
  const auto refuse = [&](const std::string& has, const std::string& given) {
    base::throw_refused(fmt::format("{} holds {}, not {}", base::quote(location_), has, given),
                        "each needs a repository of its own: make one with 'barge init'");
  };
  if (existing->system_identifier != subject.system_identifier)
    refuse(describe(*existing), describe(subject));
  if (existing->wal_segment_bytes != subject.wal_segment_bytes) {
    refuse(fmt::format("WAL segments of {} bytes", existing->wal_segment_bytes),
           std::to_string(subject.wal_segment_bytes));
  }
}

std::shared_ptr<const FrameSealer> Repository::sealer(ObjectName name) const {
  require_current_key();
  return std::make_shared<FrameSealer>(std::move(name), keys_, has_parity());
}

ObjectWriter Repository::writer(const ObjectName& name) const {
  auto frames = sealer(name);
  return {store().put(name), std::move(frames)};
}

void Repository::append_content(ObjectWriter& object, base::Bytes content, Secrecy secrecy) const {
  const bool may_hold_pages = secrecy == Secrecy::content && has_format_2();
  object.append_all(content, secrecy, may_hold_pages ? Frame::of_pages : Frame::of);
}

bool Repository::put(const ObjectName& name, base::Bytes content, Secrecy secrecy,
                     const std::function<void()>& wait) const {
  auto object = writer(name);
  append_content(object, content, secrecy);
  return object.commit(wait);
}

base::Buffer Repository::content_of(const CheckedFrame& frame) const try {
  return frame.content(keys_.get());
} catch (const UnknownKey& error) {
  // A reader that knows its key to be old goes on without what it cannot read.
  if (has_former_key()) {
    throw DamageFound(error.mark, "the old key cannot read " + base::quote(error.mark),
                      "give the key that 'barge key rotate' wrote");
  }
  if (const auto time = find_replacement(*objects_, *keys_)) throw_replaced_key(*time);
  // The objects of the rotation may be lost.
  if (const auto time = error.mark.starts_with("journal/")
                            ? find_replacement_in_snapshots(*objects_, *keys_)
                            : std::nullopt)
    throw_replaced_key(*time);
  throw;
}

ObjectReader::FrameVisitor Repository::collect_into(base::Buffer& content, const ObjectName& name,
                                                    std::size_t most_bytes) const {
  return [this, &content, &name, most_bytes](const CheckedFrame& frame) {
    if (frame.offset() == 0) content.truncate(0);
    // A snapshot starts with a copy of the identity. No other frame goes without authentication.
    if (frame.secrecy() == Secrecy::none && frame.offset() == 0 && !frame.is_last() &&
        name.text().starts_with("snapshots/"))
      return;
    if (content.size() + frame.content_bytes() > most_bytes)
      throw_damaged_object(name, "it is too large for an object of its kind");
    content.append(content_of(frame).bytes());
  };
}

std::optional<base::Buffer> Repository::get(const ObjectName& name, std::size_t most_bytes) const {
  base::Buffer content;
  if (!objects_->scan(name, ObjectReader::Size::small, collect_into(content, name, most_bytes)))
    return std::nullopt;
  return content;
}

std::optional<base::Buffer> Repository::get_replacement(const ObjectName& name,
                                                        const ObjectName& stored,
                                                        std::size_t most_bytes) const {
  base::Buffer content;
  if (!objects_
           ->scan_source(name, {stored, true}, ObjectReader::Size::small,
                         collect_into(content, name, most_bytes))
           .has_value())
    return std::nullopt;
  return content;
}

bool Repository::put_record(const ObjectName& name, const Record& record) const {
  const auto bytes = record.encode();
  if (bytes.size() > largest_record_bytes) base::throw_file_error("store", name.text(), EFBIG);
  return put(name, bytes.bytes(), Secrecy::metadata);
}

std::optional<Record> Repository::get_record(const ObjectName& name) const {
  const auto bytes = get(name, largest_record_bytes);
  try {
    return bytes ? std::optional(Record::decode(bytes->bytes())) : std::nullopt;
  } catch (const base::Error& error) {
    throw_damaged_object(name, error.what());
  }
}

std::optional<Record> read_if_intact(const Repository& repository, const ObjectName& name) {
  std::optional<Record> record;
  base::damage_in([&] { record = repository.get_record(name); });
  return record;
}

}  // namespace barge::repository
