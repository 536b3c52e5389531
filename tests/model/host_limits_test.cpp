#include "model/host_limits.hpp"

#include "io/scratch.hpp"

namespace fringekit::test {
namespace {

/// The scratch folder stands for both /proc/self and the mounted hierarchies.
struct ControlGroups : ScratchTest {
  void write(const std::string& name, const std::string& text) const {
    create_directories((folder / name).parent_path());
    std::ofstream(folder / name) << text;
  }

  std::string mount(const std::string& top, const std::string& point, const std::string& kind) const {
    return "40 36 0:36 " + top + " " + (folder / point).string() + " rw,relatime shared:9 - " + kind + "\n";
  }
};

TEST_F(ControlGroups, AJobsLimitHoldsForTheTasksBelowIt) {
  write("mountinfo", mount("/", "unified", "cgroup2 cgroup2 rw"));
  write("cgroup", "0::/slurm/job_7/step_0/task_0\n");
  write("unified/slurm/job_7/step_0/task_0/memory.max", "max\n");
  EXPECT_EQ(detail::cgroup_memory_bytes(folder), std::nullopt);
  write("unified/slurm/job_7/step_0/memory.max", "5000\n");
  write("unified/slurm/job_7/memory.max", "3000\n");
  write("unified/slurm/memory.max", "9000\n");
  write("unified/slurm/job_8/memory.max", "10\n");
  EXPECT_EQ(detail::cgroup_memory_bytes(folder), 3000);
}

TEST_F(ControlGroups, Version1IsReadBelowAContainersOwnGroup) {
  write("mountinfo", mount("/", "cpu", "cgroup cgroup rw,cpu") + mount("/box", "memory", "cgroup cgroup rw,memory"));
  write("cgroup", "5:cpu,cpuacct:/other\n4:memory:/box/job\n0::/\n");
  write("memory/memory.limit_in_bytes", "9223372036854771712\n");
  write("memory/job/memory.limit_in_bytes", "4000\n");
  EXPECT_EQ(detail::cgroup_memory_bytes(folder), 4000);
  write("memory/memory.limit_in_bytes", "2000\n");
  EXPECT_EQ(detail::cgroup_memory_bytes(folder), 2000);
}

TEST_F(ControlGroups, AQuotaOfTimeIsCountedInCores) {
  write("mountinfo", mount("/", "unified", "cgroup2 cgroup2 rw") + mount("/", "cpu", "cgroup cgroup rw,cpu,cpuacct"));
  write("cgroup", "6:cpuset:/other\n5:cpu,cpuacct:/box\n0::/box\n");
  write("unified/box/cpu.max", "max 100000\n");
  write("cpu/box/cpu.cfs_quota_us", "-1\n");
  write("cpu/box/cpu.cfs_period_us", "50000\n");
  EXPECT_EQ(detail::cgroup_cores(folder), std::nullopt);
  write("unified/box/cpu.max", "250000 100000\n");
  EXPECT_EQ(detail::cgroup_cores(folder), 2.5);
  write("cpu/box/cpu.cfs_quota_us", "75000\n");
  EXPECT_EQ(detail::cgroup_cores(folder), 1.5);
}

}  // namespace
}  // namespace fringekit::test
