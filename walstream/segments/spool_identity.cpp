#include "walstream/segments/spool_identity.h"

#include "base/error.h"
#include "walstream/segments/wal_writer.h"

namespace barge::walstream {
namespace {

constexpr unsigned newest_format = 2;

}  // namespace

std::optional<SpoolIdentity> SpoolIdentity::read(transport::Store& store,
                                                 const std::string& prefix) {
  const transport::ObjectName name(spool_identity_name);
  const auto stored =
      store.get(transport::ObjectName(prefix + name.text()), {0, 64 * base::kibibyte});
  if (!stored) return std::nullopt;
  const auto fields = base::Record::decode(
      repository::CheckedFrame(name, 0, stored->bytes()).content(nullptr).bytes());
  if (fields.number("format") == 0 || fields.number("format") > newest_format) {
    base::throw_usage("the spool has a format that this barge does not know", "upgrade barge");
  }
  return SpoolIdentity{fields.text("spool_id"),
                       fields.text("repository_id"),
                       {fields.text("generation"), base::from_record<repository::Subject>(fields)}};
}

WalArchive archive_of(const SpoolIdentity& identity, const repository::Repository& repository) {
  if (identity.generation.id.empty()) return {repository, identity.generation};
  const Generations generations(repository, repository::Journal(repository));
  if (const auto* generation = generations.find(identity.generation.id))
    return {repository, *generation};
  throw Refusal(base::ErrorKind::failed,
                base::quote(repository.location()) + " does not know the generation of the spool",
                "the repository has been replaced by an earlier copy: put the later repository "
                "back, or run 'barge backup --adopt'");
}

void SpoolIdentity::write(transport::Store& spool) const {
  // A barge that knows only format 1 would assume that every spool belongs to the first generation.
  const auto fields = base::to_record(generation.subject)
                          .add_number("format", generation.id.empty() ? 1 : newest_format)
                          .add("spool_id", spool_id)
                          .add("repository_id", repository_id)
                          .add("generation", generation.id);
  const transport::ObjectName name(spool_identity_name);
  repository::ObjectWriter object(spool.put(name), std::make_shared<repository::FrameSealer>(name));
  object.append(repository::Frame::of(fields.encode().bytes()), repository::Secrecy::metadata,
                repository::FramePlace::last);
  if (!object.commit()) base::throw_failure("the spool has an identity already");
}

}  // namespace barge::walstream
