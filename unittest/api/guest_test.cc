// How the library behaves in someone else's process.
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <latch>
#include <locale>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "unittest/api/api_testing.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

// A sanitizer slows runs down, and keeps freed memory for itself.
#ifdef GEARSHIFT_SANITIZED
constexpr bool kSanitized = true;
#else
constexpr bool kSanitized = false;
#endif

constexpr char kProduct[] = "x: f32[n,64]; y = MatMul(x, f32[64,64] {0.5})";

NamedTensors Rows(int64_t count, float value) {
  return {{"x", Floats({count, 64}, std::vector<float>(count * 64, value))}};
}

// The value of a line such as "VmRSS:  100 kB" in a status file of /proc.
std::string StatusField(const std::filesystem::path& folder,
                        const std::string& name) {
  std::ifstream file(folder / "status");
  for (std::string word; file >> word;) {
    if (word == name + ":" && file >> word) return word;
  }
  return "";
}

int64_t ResidentKib() { return std::stoll(StatusField("/proc/self", "VmRSS")); }

// Their folders in /proc, once `count` have started.
std::vector<std::filesystem::path> Workers(size_t count) {
  std::vector<std::filesystem::path> workers;
  for (int tries = 0; tries < 10000 && (tries == 0 || workers.size() != count);
       ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    workers.clear();
    for (const auto& task :
         std::filesystem::directory_iterator("/proc/self/task")) {
      if (StatusField(task, "Name") == "gearshift") workers.push_back(task);
    }
  }
  return workers;
}

TEST(GuestTest, ModelsShareAPoolThatOutlivesItsHandle) {
  std::vector<Session> sessions;
  {
    const WorkerPool pool = Get(WorkerPool::Create(3));
    EXPECT_EQ(pool.threads(), 3);
    for (int i = 0; i < 4; ++i)
      sessions.push_back(Start(Parse(kProduct), {.pool = pool}));
    EXPECT_THAT(Parse(kProduct)
                    .Compile({.threads = 2, .pool = pool})
                    .status()
                    .message(),
                HasSubstr("2 threads and a pool of 3"));
  }
  {
    std::vector<std::jthread> callers;
    callers.reserve(sessions.size());
    for (Session& session : sessions) {
      callers.emplace_back([&session] {
        EXPECT_THAT(ValuesOf(Get(session.Run(Rows(999, 1))).at("y")), Each(32));
      });
    }
  }
  // A pool starts no more threads than the process has processors.
  cpu_set_t processors;
  ASSERT_EQ(sched_getaffinity(0, sizeof(processors), &processors), 0);
  const size_t workers = std::min(CPU_COUNT(&processors), 3) - 1;
  EXPECT_EQ(Workers(workers).size(), workers);
  sessions.clear();
  EXPECT_EQ(Workers(0).size(), 0);
  EXPECT_EQ(WorkerPool::Create(-1).status().code(),
            StatusCode::kInvalidArgument);
}

TEST(GuestTest, WorkersSleepAfterARunAndTakeNoSignals) {
  Session session = Start(Parse(kProduct), {.threads = 2});
  ASSERT_TRUE(session.Run(Rows(999, 1)).ok());
  const auto workers = Workers(1);
  ASSERT_EQ(workers.size(), 1);
  while (StatusField(workers[0], "State") != "S") std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::milliseconds(5));
  const std::string wakings =
      StatusField(workers[0], "voluntary_ctxt_switches");
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  EXPECT_EQ(StatusField(workers[0], "voluntary_ctxt_switches"), wakings);
  const uint64_t blocked =
      std::stoull(StatusField(workers[0], "SigBlk"), nullptr, 16);
  EXPECT_NE(blocked & (1U << (SIGTERM - 1)), 0);
}

TEST(GuestTest, WorkersDoNotInheritThePinOfTheirFirstCaller) {
  Session session = Start(Parse(kProduct), {.threads = 2});
  std::jthread([&] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_TRUE(session.Run(Rows(999, 1)).ok());
  }).join();
  EXPECT_EQ(StatusField(Workers(1).at(0), "Cpus_allowed"),
            StatusField("/proc/self", "Cpus_allowed"));
}

TEST(GuestTest, PrintsNothingAndLeavesSignalsAlone) {
  const auto handling = [] {
    // The C library's own two signals, from 32 on, come with the first thread.
    const auto usual = [](const char* name) {
      return std::stoull(StatusField("/proc/thread-self", name), nullptr, 16) &
             0x7FFFFFFF;
    };
    return std::array{usual("SigCgt"), usual("SigIgn"), usual("SigBlk")};
  };
  const auto before = handling();
  testing::internal::CaptureStdout();
  testing::internal::CaptureStderr();
  // An ONNX model whose name is not UTF-8, and one that is cut short.
  for (const std::string file : {"\x08\x08\x12\x01\xFF", "\x08\x08\x3A\x7F"}) {
    EXPECT_FALSE(Graph::LoadFromMemory(file.data(), file.size()).ok());
  }
  Session session = Start(Parse(kProduct), {.device = "auto", .threads = 2});
  EXPECT_TRUE(session.Run(Rows(999, 1)).ok());
  EXPECT_FALSE(session.Run({}).ok());
  EXPECT_EQ(testing::internal::GetCapturedStderr() +
                testing::internal::GetCapturedStdout(),
            "");
  EXPECT_EQ(handling(), before);
}

TEST(GuestTest, TheCallersFloatingPointStateNeitherCountsNorChanges) {
  const NamedTensors inputs = {{"x", Floats({3}, {1, 0, 3})}};
  std::fenv_t before;
  std::fegetenv(&before);
  std::feclearexcept(FE_ALL_EXCEPT);
  std::fesetround(FE_DOWNWARD);
  feenableexcept(FE_DIVBYZERO);
  const int traps = fegetexcept();
  const auto outputs =
      Start(Parse("x: f32[3]; y = Div(f32[] {1}, x)")).Run(inputs);
  const std::array after = {std::fegetround(), fegetexcept(),
                            std::fetestexcept(FE_ALL_EXCEPT)};
  std::fesetenv(&before);
  EXPECT_THAT(after, ElementsAre(FE_DOWNWARD, traps, 0));
  EXPECT_THAT(ValuesOf(Get(outputs).at("y")),
              ElementsAre(1, INFINITY, 1.0f / 3));
}

TEST(GuestTest, TheCallersLocaleNeitherCountsNorChanges) {
  struct German : std::numpunct<char> {
    char do_decimal_point() const override { return ','; }
    char do_thousands_sep() const override { return '.'; }
    std::string do_grouping() const override { return "\3"; }
  };
  const TemporaryFolder folder;
  const std::locale german(std::locale(), new German);
  const std::locale before = std::locale::global(german);
  EXPECT_TRUE(Parse("x: f32[1,1000]; y = Mul(x, f32[] {1234.5})")
                  .Save(folder / "m.getxt")
                  .ok());
  Session session = Start(Get(Graph::Load(folder / "m.getxt")));
  const auto outputs =
      session.Run({{"x", Floats({1, 1000}, std::vector<float>(1000, 2))}});
  EXPECT_TRUE(std::locale::global(before) == german);
  EXPECT_THAT(ValuesOf(Get(outputs).at("y")), Each(2469));
}

TEST(GuestTest, TrimGivesTheArenaBack) {
  if (kSanitized) GTEST_SKIP() << "a sanitizer keeps freed memory";
  Session session =
      Start(Parse("x: f32[n,64]; a = MatMul(x, f32[64,4096] {1}); y = "
                  "MatMul(a, f32[4096,1] {1})"));
  const NamedTensors inputs = Rows(1500, 1);
  const int64_t arena_kib = Get(session.ArenaBytes({{"x", {1500, 64}}})) / 1024;
  ASSERT_GT(arena_kib, 20000);
  // The heap treats a size differently once it has seen it freed.
  for (int i = 0; i < 3; ++i) {
    ASSERT_TRUE(session.Run(inputs).ok());
    const int64_t before = ResidentKib();
    ASSERT_TRUE(session.Trim().ok());
    EXPECT_GT(before - ResidentKib(), arena_kib * 9 / 10);
  }
}

TEST(GuestTest, EightThreadsWithChangingShapesKeepMemoryFlat) {
  constexpr int kThreads = 8;
  constexpr int kRunsEach = (kSanitized ? 4'000 : 100'000) / kThreads;
  const Model model = Get(Parse(R"(
      x: f32[n,64]; a = MatMul(x, f32[64,32] {0.5}); b = Relu(a)
      c = MatMul(b, f32[32,8] {0.25}); y = ReduceSum(c, axes=[0]))")
                              .Compile({.threads = 2}));
  std::atomic<int> wrong = 0;
  std::latch warm(kThreads);
  std::latch done(kThreads);
  std::latch measured(1);
  const auto serve = [&](int seed) {
    std::mt19937 random(seed);
    Session session = Get(model.CreateSession());
    for (int run = 0; run < kRunsEach; ++run) {
      if (run == kRunsEach / 5) warm.count_down();
      // More shapes than a session keeps plans for.
      const int64_t rows = 1 + random() % 100;
      const float value = random() % 8;
      const auto outputs = session.Run(Rows(rows, value));
      wrong += outputs.ok() && ValuesOf(outputs->at("y")) ==
                                   std::vector<float>(8, 256 * value * rows)
                   ? 0
                   : 1;
    }
    done.count_down();
    measured.wait();
  };
  std::vector<std::jthread> threads;
  threads.reserve(kThreads);
  for (int i = 0; i < kThreads; ++i) threads.emplace_back(serve, i);
  warm.wait();
  const int64_t early = ResidentKib();
  done.wait();
  const int64_t growth = ResidentKib() - early;
  measured.count_down();
  RecordProperty("growth_kib", std::to_string(growth));
  EXPECT_EQ(wrong, 0);
  // Less than the smallest block a run.
  EXPECT_TRUE(kSanitized || growth < 2000) << growth << " KiB";
}

}  // namespace
}  // namespace ge
