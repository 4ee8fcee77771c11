#include "walstream/segments/copy_mark.h"

#include <fmt/format.h>

#include "base/checksum.h"
#include "base/error.h"
#include "base/file.h"
#include "base/time.h"

namespace barge::walstream {
namespace {

constexpr const char* directory = "adopted/";

}  // namespace

std::string new_copy_mark(const std::string& origin) { return origin + ':' + base::random_hex(); }

transport::ObjectName adoption_name(const std::string& mark) {
  return transport::ObjectName(
      fmt::format("{}{:016x}", directory, base::xxh3(base::as_bytes(mark))));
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
                      fmt::format("this cluster is a restored copy, and {} may hold its source",
                                  base::quote(repository.location())),
                      "give --adopt once if it has replaced its source, or if that repository is "
                      "its own; a test copy needs a repository of its own");
  }
  record_adoption();
}

void copy_adoptions(const archive::Repository& from, const archive::Repository& to) {
  std::vector<transport::ObjectName> names;
  from.store().list(
      directory, [&](const transport::ObjectName& name, std::uint64_t) { names.push_back(name); });
  for (const auto& name : names) {
    if (to.get_record(name)) continue;
    if (const auto record = from.get_record(name)) to.put_record(name, *record);
  }
}

}  // namespace barge::walstream
