#include "base/processor.h"

#include <sched.h>

#include <climits>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

#include "absl/strings/str_split.h"
#include "base/cgroup.h"
#include "base/output_file.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

// clang-format off
#include "base/simd_targets.h"
#include <hwy/highway.h>
// clang-format on

namespace ge {
namespace {

using testing::ElementsAre;
using Files = std::map<std::string, std::string>;

void Put(const TemporaryFolder& root, const std::string& folder,
         const Files& files) {
  for (const auto& [name, content] : files) {
    const std::filesystem::path path = root / (folder + name);
    std::filesystem::create_directories(path.parent_path());
    EXPECT_OK(WriteFile(path, content));
  }
}

// `files` are those under sys/devices/system/cpu.
Processor DetectWith(const Files& files) {
  const TemporaryFolder root;
  Put(root, "sys/devices/system/cpu/", files);
  return Processor::Detect(root / "");
}

// `files` are those under sys/fs/cgroup.
int QuotaWith(const std::string& groups, const Files& files) {
  const TemporaryFolder root;
  Put(root, "proc/self/", {{"cgroup", groups}});
  Put(root, "sys/fs/cgroup/", files);
  return CgroupQuota(root / "");
}

#ifdef __x86_64__
TEST(ProcessorTest, AsksForEveryFeatureThatATargetIsCompiledWith) {
  const auto names = [](const std::string& list) -> std::vector<std::string> {
    return absl::StrSplit(list, ',');
  };
  EXPECT_THAT(names(ToString(FeaturesOf(Isa::kAvx2))),
              testing::UnorderedElementsAreArray(names(HWY_TARGET_STR_AVX2)));
  EXPECT_THAT(names(ToString(FeaturesOf(Isa::kAvx512))),
              testing::UnorderedElementsAreArray(names(HWY_TARGET_STR_AVX3)));
}
#endif

TEST(ProcessorTest, OneMaskedFeatureRulesOutAnInstructionSet) {
  const Features all = FeaturesOf(Isa::kAvx512);
  EXPECT_THAT(Processor{.features = all}.Isas(),
              ElementsAre(Isa::kPortable, Isa::kAvx2, Isa::kAvx512));
  EXPECT_THAT(Processor{.features = all - Features{Feature::kAvx512Bw}}.Isas(),
              ElementsAre(Isa::kPortable, Isa::kAvx2));
  EXPECT_THAT(Processor{.features = all - Features{Feature::kF16c}}.Isas(),
              ElementsAre(Isa::kPortable));
}

TEST(ProcessorTest, ALimitRemovesBetterInstructionSets) {
  const Processor haswell = {.features = FeaturesOf(Isa::kAvx2)};
  EXPECT_EQ(haswell.LimitedTo(Isa::kPortable).isa, Isa::kPortable);
  EXPECT_EQ(haswell.LimitedTo(Isa::kNeon).isa, Isa::kPortable);
  EXPECT_EQ(haswell.LimitedTo(Isa::kAvx2).isa, Isa::kAvx2);
  EXPECT_EQ(haswell.LimitedTo(Isa::kAvx512).isa, Isa::kAvx2);
}

TEST(ProcessorTest, ReadsTheSizesOfDataCaches) {
  const Processor processor =
      DetectWith({{"cpu0/cache/index0/level", "1\n"},
                  {"cpu0/cache/index0/type", "Data\n"},
                  {"cpu0/cache/index0/size", "48K\n"},
                  {"cpu0/cache/index1/level", "1\n"},
                  {"cpu0/cache/index1/type", "Instruction\n"},
                  {"cpu0/cache/index1/size", "64K\n"},
                  {"cpu0/cache/index2/level", "2\n"},
                  {"cpu0/cache/index2/type", "Unified\n"},
                  {"cpu0/cache/index2/size", "1280K\n"},
                  // Some Arm systems list a cache without its size.
                  {"cpu0/cache/index3/level", "3\n"}});
  EXPECT_EQ(processor.l1_bytes, 48 << 10);
  EXPECT_EQ(processor.l2_bytes, 1280 << 10);
  EXPECT_EQ(processor.l3_bytes, Processor().l3_bytes);
}

TEST(ProcessorTest, ReadsWhichLogicalProcessorsShareACore) {
  EXPECT_THAT(DetectWith({{"present", "0-4\n"},
                          {"cpu0/topology/thread_siblings_list", "0,2\n"},
                          {"cpu1/topology/thread_siblings_list", "1,3\n"},
                          {"cpu2/topology/thread_siblings_list", "0,2\n"},
                          {"cpu3/topology/thread_siblings_list", "1,3\n"}})
                  .first_sibling,
              ElementsAre(0, 1, 0, 1, 4));
}

TEST(CoresTest, CountsPhysicalCores) {
  EXPECT_EQ(AvailableCores({.first_sibling = std::vector(CPU_SETSIZE, 0)}), 1);
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof(mask), &mask), 0);
  EXPECT_EQ(AvailableCores(DetectWith({})),
            std::min(CPU_COUNT(&mask), CgroupQuota()));
}

TEST(CoresTest, FindsAQuotaThatIsMountedWithAnotherController) {
  EXPECT_EQ(QuotaWith("3:cpu,cpuacct:/docker/a\n",
                      {{"cpu,cpuacct/cpu.cfs_quota_us", "300000\n"},
                       {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
            3);
}

TEST(CoresTest, FollowsTheTightestQuota) {
  EXPECT_EQ(QuotaWith("0::/\n", {}), INT_MAX);
  EXPECT_EQ(QuotaWith("0::/\n", {{"cpu.max", "max 100000\n"}}), INT_MAX);
  EXPECT_EQ(QuotaWith("0::/\n", {{"cpu.max", "150000 100000\n"}}), 2);
  EXPECT_EQ(QuotaWith("0::/a/b:c\n", {{"a/cpu.max", "300000 100000\n"},
                                      {"a/b:c/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(QuotaWith("4:cpuset:/b\n3:cpu,cpuacct:/a\n",
                      {{"cpu/cpu.cfs_quota_us", "-1\n"},
                       {"cpu/a/cpu.cfs_quota_us", "400000\n"},
                       {"cpu/a/cpu.cfs_period_us", "100000\n"},
                       {"cpu/b/cpu.cfs_quota_us", "100000\n"},
                       {"cpu/b/cpu.cfs_period_us", "100000\n"}}),
            4);
}

TEST(CoresTest, FollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(AvailableCores(), 1);
  }).join();
}

}  // namespace
}  // namespace ge
