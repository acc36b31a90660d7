#include "base/processor.h"

#include <sched.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <fstream>
#include <set>
#include <thread>

#include "absl/strings/match.h"
#include "base/cgroup.h"
#include "base/logging.h"
#include "base/strings.h"
#include "base/system_file.h"

namespace ge {
namespace {

struct FeatureRow {
  Feature feature;
  std::string_view name;
  bool is_present;
};

// The built-in also checks that the system saves the registers concerned.
#ifdef __x86_64__
#define GE_X86(name) name, __builtin_cpu_supports(name) != 0
#else
#define GE_X86(name) name, false
#endif
#ifdef __aarch64__
#define GE_ARM(name, word, bit) name, (getauxval(word) & (bit)) != 0
#else
#define GE_ARM(name, word, bit) name, false
#endif

bool IsZen5OrLater() {
#ifdef __x86_64__
  // No earlier processor of AMD's has this extension.
  return __builtin_cpu_is("amd") &&
         __builtin_cpu_supports("avx512vp2intersect");
#else
  return false;
#endif
}

auto FeatureTable() {
  return std::to_array<FeatureRow>({
      {Feature::kSse2, GE_X86("sse2")},
      {Feature::kSsse3, GE_X86("ssse3")},
      {Feature::kSse41, GE_X86("sse4.1")},
      {Feature::kSse42, GE_X86("sse4.2")},
      {Feature::kAvx, GE_X86("avx")},
      {Feature::kAvx2, GE_X86("avx2")},
      {Feature::kBmi, GE_X86("bmi")},
      {Feature::kBmi2, GE_X86("bmi2")},
      {Feature::kFma, GE_X86("fma")},
      {Feature::kF16c, GE_X86("f16c")},
      {Feature::kAvx512F, GE_X86("avx512f")},
      {Feature::kAvx512Vl, GE_X86("avx512vl")},
      {Feature::kAvx512Dq, GE_X86("avx512dq")},
      {Feature::kAvx512Bw, GE_X86("avx512bw")},
      {Feature::kAvx512Bf16, GE_X86("avx512bf16")},
      {Feature::kAvx512Vnni, GE_X86("avx512vnni")},
      {Feature::kAvxVnni, GE_X86("avxvnni")},
      {Feature::kNeon, GE_ARM("neon", AT_HWCAP, HWCAP_ASIMD)},
      {Feature::kDotProd, GE_ARM("dotprod", AT_HWCAP, HWCAP_ASIMDDP)},
      {Feature::kI8mm, GE_ARM("i8mm", AT_HWCAP2, HWCAP2_I8MM)},
      {Feature::kBf16, GE_ARM("bf16", AT_HWCAP2, HWCAP2_BF16)},
      {Feature::kSeparateAdders, "separate-adders", IsZen5OrLater()},
  });
}

#undef GE_ARM
#undef GE_X86

// `folder` is that of one logical processor.
void ReadCacheSizes(const std::string& folder, Processor& processor) {
  const std::array sizes = {&processor.l1_bytes, &processor.l2_bytes,
                            &processor.l3_bytes};
  for (int index = 0;; ++index) {
    const std::string cache = StrCat(folder, "/cache/index", index);
    int level = 0;
    int64_t kibibytes = 0;
    std::string type;
    if (!(OpenSystemFile(cache + "/level") >> level)) return;
    OpenSystemFile(cache + "/size") >> kibibytes;  // "512K"
    OpenSystemFile(cache + "/type") >> type;
    if (type != "Instruction" && kibibytes > 0 && level >= 1 && level <= 3) {
      *sizes[level - 1] = kibibytes << 10;
    }
  }
}

std::vector<int> ReadFirstSiblings(const std::string& cpus) {
  std::string present;  // "0-63", or "0-3,8-11".
  OpenSystemFile(cpus + "/present") >> present;
  const int last = std::atoi(&present[present.find_last_of("-,") + 1]);
  std::vector<int> siblings;
  for (int cpu = 0; cpu <= std::min(last, CPU_SETSIZE - 1); ++cpu) {
    int first = 0;  // The list is in ascending order.
    const bool is_known = static_cast<bool>(
        OpenSystemFile(
            StrCat(cpus, "/cpu", cpu, "/topology/thread_siblings_list")) >>
        first);
    siblings.push_back(is_known ? first : cpu);
  }
  return siblings;
}

Isa LimitFromEnvironment() {
  const char* limit = std::getenv("GEARSHIFT_MAX_ISA");
  if (limit == nullptr || *limit == '\0') return kAllIsas.back();
  for (const Isa isa : kAllIsas) {
    if (absl::EqualsIgnoreCase(limit, ToAbsl(ToString(isa)))) return isa;
  }
  Log(Severity::kWarning,
      StrCat("GEARSHIFT_MAX_ISA=", Quoted(limit),
             " is ignored; expected one of ", StrJoin(kAllIsas, ", ")));
  return kAllIsas.back();
}

// A limit of AVX2 or NEON stands for the many processors that have nothing
// newer.
Processor DetectWithinLimit() {
  const Isa limit = LimitFromEnvironment();
  Processor processor = Processor::Detect().LimitedTo(limit);
  if (limit <= Isa::kAvx2) {
    processor.features = processor.features -
                         Features{Feature::kAvxVnni, Feature::kSeparateAdders};
  }
  if (limit <= Isa::kNeon) {
    processor.features =
        processor.features -
        Features{Feature::kDotProd, Feature::kI8mm, Feature::kBf16};
  }
  return processor;
}

}  // namespace

std::string ToString(Features features) {
  std::vector<std::string_view> names;
  for (const FeatureRow& row : FeatureTable()) {
    if (features.Contain({row.feature})) names.push_back(row.name);
  }
  return StrJoin(names, ",");
}

// A test compares these with what Highway asks the compiler for.
Features FeaturesOf(Isa isa) {
  using enum Feature;
  switch (isa) {
    case Isa::kPortable:
      return {};
    case Isa::kNeon:
      return {kNeon};
    case Isa::kAvx2:
      return {kSse2, kSsse3, kSse41, kSse42, kAvx,
              kAvx2, kBmi,   kBmi2,  kFma,   kF16c};
    case Isa::kAvx512:
      return FeaturesOf(Isa::kAvx2) +
             Features{kAvx512F, kAvx512Vl, kAvx512Dq, kAvx512Bw};
  }
  return {};
}

Processor Processor::Detect(const std::string& root) {
  Processor processor;
  for (const FeatureRow& row : FeatureTable()) {
    if (row.is_present) {
      processor.features = processor.features + Features{row.feature};
    }
  }
  processor.isa = processor.Isas().back();
  const std::string cpus = root + "/sys/devices/system/cpu";
  ReadCacheSizes(cpus + "/cpu0", processor);
  processor.first_sibling = ReadFirstSiblings(cpus);
  return processor;
}

std::vector<Isa> Processor::Isas() const {
  std::vector<Isa> isas;
  for (const Isa candidate : kAllIsas) {
    if (features.Contain(FeaturesOf(candidate))) isas.push_back(candidate);
  }
  return isas;
}

Processor Processor::LimitedTo(Isa limit) const {
  Processor limited = *this;
  for (const Isa candidate : Isas()) {
    if (candidate <= limit) limited.isa = candidate;
  }
  return limited;
}

const Processor& ThisProcessor() {
  static const auto* const kProcessor = new Processor(DetectWithinLimit());
  return *kProcessor;
}

int AvailableCores(const Processor& processor) {
  cpu_set_t mask;
  const bool has_mask = sched_getaffinity(0, sizeof(mask), &mask) == 0;
  const int cpus = has_mask
                       ? CPU_SETSIZE
                       : static_cast<int>(std::thread::hardware_concurrency());
  std::set<int> cores;
  for (int cpu = 0; cpu < cpus; ++cpu) {
    if (has_mask && !CPU_ISSET(cpu, &mask)) continue;
    const bool is_listed = cpu < std::ssize(processor.first_sibling);
    cores.insert(is_listed ? processor.first_sibling[cpu] : cpu);
  }
  return std::clamp(static_cast<int>(cores.size()), 1, CgroupQuota());
}

}  // namespace ge
