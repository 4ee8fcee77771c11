#pragma once

#include <boost/icl/interval_set.hpp>
#include <functional>
#include <mutex>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/file.h"

namespace barge::mount {

// A set of byte ranges of a file.
using Ranges = boost::icl::interval_set<std::uint64_t, std::less,
                                        boost::icl::right_open_interval<std::uint64_t>>;
using Range = Ranges::interval_type;
inline constexpr std::uint64_t end_of_any_file = std::uint64_t{1} << 63;

// The durable record of the ranges that no longer come from the backup, as
// docs/formats/instant-restore.md specifies. Thread-safe.
class FillLog {
 public:
  struct Item {
    std::string path;
    Ranges settled;
  };

  // Visits each item of the log, and cuts off a batch that a crash has torn. Throws `damaged` if
  // any other batch is unreadable.
  FillLog(std::string path, const std::function<void(const Item&)>& visit);

  // The items are durable on return.
  void append(const std::vector<Item>& items);

 private:
  std::string path_;
  base::Descriptor file_;
  std::mutex mutex_;
  std::uint64_t size_ = 0;
};

}  // namespace barge::mount
