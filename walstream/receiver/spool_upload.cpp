#include "walstream/receiver/spool_upload.h"

#include "walstream/receiver/spool.h"

namespace barge::walstream {

void upload_spool(const SpoolPlace& place, const archive::Repository& repository,
                  Counters& counters, base::Events& events,
                  const base::Cancellation& cancellation) {
  transport::LocalStore store(place.path, cancellation);
  if (!SpoolIdentity::read(store)) {
    throw base::Error(base::ErrorKind::usage, base::quote(place.path) + " is not a spool",
                      "name the directory that 'barge wal receive' had as its --spool");
  }
  SpoolClaim claim(place, "wal upload");
  claim.check_repository(repository);
  const auto identity = claim.identity().value();
  const WalArchive archive(repository, SegmentSize(identity.subject.wal_segment_bytes));
  const SpoolReader reader(claim.store(), "", archive.segment_size());
  SpoolDirectory directory(place.path, archive.segment_size());
  Uploader uploader(claim, directory, reader, events, counters);
  const Spool spool(
      directory, reader, [&](const auto& segment) { uploader.seal(archive, segment); }, events);
  spool.warn_of_strays();

  auto record = read_receiver_record(repository, identity.spool_id);
  record.time = base::now();
  record.is_streaming = false;
  uploader.publish(archive, {spool.end(), record, true});
}

}  // namespace barge::walstream
