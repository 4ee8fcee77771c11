#pragma once

#include <deque>
#include <list>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "archive/tree/directory_prefetcher.h"
#include "archive/tree/read_options.h"
#include "archive/tree/relative_path.h"
#include "base/events.h"
#include "base/external_sort.h"
#include "base/file.h"

namespace barge::archive {

// An entry that the walk has found. It has been opened only if it is a directory.
struct Found {
  // The directory that holds `name`, or the found directory itself.
  std::shared_ptr<const base::Descriptor> directory;
  std::string name;
  RelativePath path;
  // A DT_ value of readdir(3).
  unsigned char type = 0;
  // `name` may be a symlink, and `type` is that of its target.
  bool follow = false;
};

// Lists trees in path order. The walker holds a descriptor and the sorted names of each directory
// that it is inside. One thread at a time.
class Walker {
 public:
  // Throws if a path is missing, or if two paths would get the same name in the archive. `options`
  // must outlive the walker.
  Walker(const ReadOptions& options, base::Events& events);

  std::optional<Found> next();

 private:
  struct Root {
    std::string typed_path;
    RelativePath path;
  };
  struct Level {
    std::shared_ptr<const base::Descriptor> directory;
    base::FileIdentity identity;
    RelativePath path;
    std::string typed_path;
    // Each record is a name, a NUL and a type.
    base::ExternalSort names;
    // The records that were taken from `names` for the prefetcher, and are not visited yet.
    std::list<std::string> upcoming;
  };

  void plan_roots();
  // Returns the next record of the innermost directory. The view is valid until the next call.
  std::optional<std::string_view> next_record();
  // Returns nothing if the entry is excluded or has vanished.
  std::optional<Found> visit(Found found, const std::string& typed_path);
  void resolve_symlink(Found& found, const std::string& typed_path) const;
  bool enter(Found& found, const std::string& typed_path);

  const ReadOptions& options_;
  base::Events& events_;
  std::shared_ptr<const base::Descriptor> start_;
  std::deque<Root> roots_;
  // The paths that were given, and their ancestors. A symlink to a directory among them is
  // followed.
  std::set<RelativePath> given_;
  std::deque<Level> levels_;
  std::string record_;
  unsigned slow_directories_ = 0;
  std::optional<DirectoryPrefetcher> prefetcher_;
};

// Warns that an entry was gone by the time it was to be read.
void warn_vanished(const ReadOptions& options, base::Events& events, const RelativePath& path);

}  // namespace barge::archive
