#include "repository/run_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/text.h"

namespace barge::repository {
namespace {

using transport::ObjectName;

constexpr std::array<std::string_view, 4> run_part_names{"start", "ok", "failed", "withdrawn"};
// Numbers count down in names, so that a listing starts with the newest.
constexpr std::uint64_t last_run_number = 999'999'999;
constexpr std::size_t objects_in_a_page = 1000;
constexpr std::size_t most_listed_objects_each = 4 * objects_in_a_page;

// A visitor throws this to end a listing early.
struct EnoughListed : std::exception {};

// A directory holds a thousand runs, since a listing on a disk reads whole directories.
std::string run_stem(const ListedRun& run) {
  const auto digits = last_run_number - std::min(run.number, last_run_number);
  return fmt::format("{}-{:06}/{:03}-{}-{}.", run.command, digits / 1000, digits % 1000,
                     base::to_number(run.started), run.token);
}

std::string heartbeat_prefix(const ListedRun& run) { return "heartbeats/" + run_stem(run); }

std::optional<ListedRun> parse_run_name(const ObjectName& name) {
  auto text = name.text();
  std::ranges::replace_if(text, [](char letter) { return letter == '/' || letter == '.'; }, '-');
  const auto words = base::split(text, '-');
  if (words.size() != 7) return std::nullopt;
  const auto number_at = [&](std::size_t index) {
    return base::parse_integer<std::uint64_t>(words[index]).value_or(0);
  };
  const auto* const part = std::ranges::find(run_part_names, words[6]);
  // This keeps sums and differences of times from overflowing.
  if (part == run_part_names.end() || words[4].size() > 17) return std::nullopt;
  const ListedRun run{std::string(words[1]),
                      last_run_number - number_at(2) * 1000 - number_at(3),
                      base::time_from_number(number_at(4)),
                      std::string(words[5]),
                      {static_cast<RunPart>(part - run_part_names.begin())}};
  return run.name_of(run.last_part()).text() == name.text() ? std::optional(run) : std::nullopt;
}

// Collects the runs of one command from a listing.
struct RunSeries {
  // Returns false if there are enough runs without this one.
  bool add(const ListedRun& run, std::size_t most) {
    if (++objects > most_listed_objects_each) return false;
    if (!runs.empty() && runs.back().token == run.token && runs.back().number == run.number) {
      runs.back().parts.insert(run.last_part());
      if (run.last_part() == RunPart::withdrawn) ++withdrawn;
      return true;
    }
    if (runs.size() - withdrawn >= most && runs.back().number != run.number) return false;
    runs.push_back(run);
    if (run.last_part() == RunPart::withdrawn) ++withdrawn;
    return true;
  }

  std::vector<ListedRun> runs;
  std::size_t withdrawn = 0;
  std::size_t objects = 0;
};

}  // namespace

ObjectName ListedRun::name_of(RunPart part) const {
  return ObjectName(fmt::format("{}{}{}", runs_prefix, run_stem(*this),
                                run_part_names.at(static_cast<std::size_t>(part))));
}

ObjectName ListedRun::heartbeat_name(std::uint64_t count) const {
  return ObjectName(fmt::format("{}{:09}", heartbeat_prefix(*this), last_run_number - count));
}

// One listing serves all commands, unless the old runs of a command would cost a further page.
ListedRuns list_runs(transport::Store& store, const std::string& command, std::size_t most_each) {
  std::map<std::string, RunSeries> series;
  const auto prefix = runs_prefix + (command.empty() ? "" : command + '-');
  for (std::optional<std::string> after = ""; after;) {
    const auto start = *std::exchange(after, std::nullopt);
    std::size_t visited = 0;
    try {
      store.list_after(prefix, start, [&](const ObjectName& name, std::uint64_t /*size*/) {
        ++visited;
        const auto run = parse_run_name(name);
        if (!run || series[run->command].add(*run, std::max<std::size_t>(most_each, 1))) return;
        if (command.empty() && visited < objects_in_a_page) return;
        // "." follows "-" in ASCII.
        if (command.empty()) after = runs_prefix + run->command + '.';
        throw EnoughListed();
      });
    } catch (const EnoughListed&) {
      continue;
    }
  }
  ListedRuns listed;
  for (auto& [name, each] : series) {
    std::ranges::sort(each.runs, std::greater(),
                      [](const ListedRun& run) { return std::pair(run.number, run.started); });
    listed[name] = std::move(each.runs);
  }
  return listed;
}

ListedRun list_again(transport::Store& store, ListedRun run) {
  run.parts.clear();
  store.list(runs_prefix + run_stem(run), [&](const ObjectName& name, std::uint64_t /*size*/) {
    if (const auto found = parse_run_name(name)) run.parts.insert(found->last_part());
  });
  return run;
}

std::optional<ObjectName> find_last_heartbeat(transport::Store& store, const ListedRun& run) {
  std::optional<ObjectName> last;
  try {
    store.list(heartbeat_prefix(run), [&](const ObjectName& name, std::uint64_t /*size*/) {
      last = name;
      throw EnoughListed();
    });
  } catch (const EnoughListed&) {
    return last;
  }
  return std::nullopt;
}

}  // namespace barge::repository
