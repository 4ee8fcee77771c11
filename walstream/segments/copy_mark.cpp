#include "walstream/segments/copy_mark.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/file.h"
#include "base/time.h"

namespace barge::walstream {

std::string new_copy_mark(const std::string& origin) { return origin + ':' + base::random_hex(); }

transport::ObjectName adoption_name(const std::string& mark) {
  return transport::ObjectName(fmt::format("adopted/{:016x}", base::xxh3(base::as_bytes(mark))));
}

void admit_cluster(const archive::Repository& repository, const archive::Subject& subject,
                   const std::string& mark, bool adopt) {
  const auto record_adoption = [&] {
    repository.put_record(
        adoption_name(mark),
        archive::Record().add("mark", mark).add_number("time", base::to_number(base::now())));
  };
  // Before the claim, or a crash between the two would shut the copy out of its own repository.
  if (!mark.empty() && !repository.subject()) record_adoption();
  repository.claim_for(subject);
  if (mark.empty() || repository.get_record(adoption_name(mark))) return;
  if (!adopt) {
    throw base::Error(base::ErrorKind::usage,
                      fmt::format("this cluster is a restored copy of the one in {}",
                                  base::quote(repository.location())),
                      "if it has replaced its source, give --adopt once; if it is a test copy, "
                      "give it a repository of its own");
  }
  record_adoption();
}

}  // namespace barge::walstream
