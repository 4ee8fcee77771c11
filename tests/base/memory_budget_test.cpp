#include "base/memory_budget.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

#include "base/container_limits.h"
#include "tests/support/files.h"

namespace barge::base {
namespace {

TEST(MemoryBudget, DefaultGrowsWithTheJobsAndStaysWithinAContainer) {
  const auto sort_bytes = [](unsigned jobs, std::optional<std::uint64_t> container) {
    return MemoryBudget(jobs, {}, container).share(MemoryUse::sort);
  };
  EXPECT_GT(sort_bytes(32, {}), 15 * sort_bytes(2, {}));
  EXPECT_EQ(sort_bytes(32, 120 * mebibyte), sort_bytes(2, {}));
  EXPECT_EQ(MemoryBudget(32, {}, 120 * mebibyte).affordable_jobs(), 3);
  EXPECT_EQ(MemoryBudget(32, {}, mebibyte).affordable_jobs(), 1);
}

TEST(MemoryBudget, NetworkGetsWhatItWantsOnlyWithoutALimit) {
  EXPECT_EQ(MemoryBudget(1, {}, {}).share(MemoryUse::requests), 32 * mebibyte);
  EXPECT_EQ(MemoryBudget(1, 40 * mebibyte, {}).share(MemoryUse::requests), 8 * mebibyte);
  EXPECT_EQ(MemoryBudget(1, {}, 80 * mebibyte).share(MemoryUse::requests), 8 * mebibyte);
  EXPECT_EQ(MemoryBudget(1, 1020 * mebibyte, {}).share(MemoryUse::requests), 400 * mebibyte);
}

class ControlGroups : public ::testing::Test {
 protected:
  void write(const std::string& name, const char* text) {
    const auto path = std::filesystem::path(scratch.path()) / name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  }

  ContainerLimits read() { return ContainerLimits::read(scratch.path()); }

  barge::testing::Scratch scratch;
};

TEST_F(ControlGroups, LowestLimitOfAllAncestorsCounts) {
  write("proc/self/cgroup", "0::/a.slice/b:c.service\n");
  write("sys/fs/cgroup/a.slice/b:c.service/cpu.max", "max 100000\n");
  write("sys/fs/cgroup/a.slice/b:c.service/memory.max", "max\n");
  EXPECT_FALSE(read().cores || read().memory_bytes);
  write("sys/fs/cgroup/a.slice/cpu.max", "250000 100000\n");
  write("sys/fs/cgroup/a.slice/memory.max", "9000\n");
  write("sys/fs/cgroup/a.slice/b:c.service/memory.high", "7000\n");
  EXPECT_EQ(read().cores, 3);
  EXPECT_EQ(read().memory_bytes, 7000);
}

TEST_F(ControlGroups, VersionOneIsFoundAtTheTopOfAContainersMount) {
  write("proc/self/cgroup", "5:cpuacct,cpu:/docker/1\n4:memory:/docker/1\n1:name=systemd:/\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  std::filesystem::create_symlink("cpu,cpuacct",
                                  std::filesystem::path(scratch.path()) / "sys/fs/cgroup/cpu");
  write("sys/fs/cgroup/memory/memory.limit_in_bytes", "8192\n");
  EXPECT_FALSE(read().cores);
  EXPECT_EQ(read().memory_bytes, 8192);
  write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(read().cores, 1);
}

}  // namespace
}  // namespace barge::base
