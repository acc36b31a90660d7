#include "unittest/engine/cuda/host_kernels.h"

#include <dlfcn.h>
#include <ucontext.h>

#include <cstdlib>
#include <cstring>
#include <memory>
#include <vector>

#include "base/output_file.h"
#include "engine/cuda/kernel_files.h"
#include "engine/cuda/kernel_writer.h"
#include "formats/cast.h"
#include "unittest/temporary_folder.h"

namespace ge::cuda {
namespace {

constexpr int kMaxThreads = 1024;
constexpr size_t kStackBytes = 64 << 10;
constexpr size_t kShareBytes = 32;

// What kernels reach the emulation through. kHostPrelude repeats it.
struct Machine {
  unsigned thread;
  unsigned block;
  void (*barrier)();
  // Gives what each lane of the warp passed, kShareBytes apart.
  const char* (*share)(const void* mine, int bytes);
  float (*widen)(uint16_t bits, bool brain);
  uint16_t (*narrow)(float x, bool brain);
};

// Stands for CUDA's built-in names, and for the first part of Prelude().
constexpr std::string_view kHostPrelude = R"host(
  struct Machine {
    struct {
      unsigned x;
    } thread, block;
    void (*barrier)();
    const char* (*share)(const void*, int);
    float (*widen)(unsigned short, bool);
    unsigned short (*narrow)(float, bool);
  };
  Machine* machine;
  namespace emulated {
#define threadIdx machine->thread
#define blockIdx machine->block
#define __shared__ static
#define __syncthreads machine->barrier
#define DEVICE inline
#define KERNEL(name, threads, P, N) \
    extern "C" void name(const Arguments<P, N>& arguments)
#define INFINITE __builtin_inff()
#define NOT_A_NUMBER __builtin_nanf("")
#define MATH(name)                       \
    template <class... T>                  \
    float name(float x, T... y) {          \
      return __builtin_##name##f(x, y...); \
    }                                      \
    template <class... T>                  \
    double name(double x, T... y) {        \
      return __builtin_##name(x, y...);    \
    }
  MATH(acos) MATH(acosh) MATH(asin) MATH(asinh) MATH(atan) MATH(atanh)
  MATH(ceil) MATH(cos) MATH(cosh) MATH(erf) MATH(erfc) MATH(exp) MATH(fabs)
  MATH(floor) MATH(fma) MATH(fmod) MATH(log) MATH(log1p) MATH(pow) MATH(rint) MATH(sin)
  MATH(sinh) MATH(sqrt) MATH(tan) MATH(tanh)
  float FromHalf(unsigned short bits) {
    return machine->widen(bits, false);
  }
  float FromBrain(unsigned short bits) { return machine->widen(bits, true); }
  unsigned short ToHalf(float x) { return machine->narrow(x, false); }
  unsigned short ToBrain(float x) { return machine->narrow(x, true); }

  unsigned __float_as_uint(float x) {
    unsigned bits;
    __builtin_memcpy(&bits, &x, sizeof(x));
    return bits;
  }
  unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
    return (unsigned __int128)a * b >> 64;
  }

  template <class T>
  T __shfl_sync(unsigned, T x, int lane) {
    __builtin_memcpy(&x, machine->share(&x, sizeof(x)) + 32 * lane, sizeof(x));
    return x;
  }
  template <class T>
  T __shfl_xor_sync(unsigned mask, T x, int bits) {
    return __shfl_sync(mask, x, threadIdx.x % 32 ^ bits);
  }

  // mma.m16n8k16. Element (row, k) of a is in lane 4 * (row % 8) + k % 8 / 2,
  // in register row / 8 + 2 * (k / 8); (k, column) of b is in lane 4 * column +
  // k % 8 / 2, in register k / 8. An odd k is in the upper half.
  template <bool kBrain>
  void MultiplyTiles(float (&c)[4], const unsigned (&a)[4],
                     const unsigned (&b)[2]) {
    const unsigned mine[6] = {a[0], a[1], a[2], a[3], b[0], b[1]};
    const char* all = machine->share(mine, sizeof(mine));
    const auto element = [&](int line, int k, int word) {
      unsigned short bits;
      __builtin_memcpy(
          &bits, all + 32 * (4 * line + k % 8 / 2) + 4 * word + 2 * (k % 2), 2);
      return machine->widen(bits, kBrain);
    };
    for (int i = 0; i < 4; ++i) {
      const int row = threadIdx.x % 32 / 4 + i / 2 * 8;
      const int column = threadIdx.x % 4 * 2 + i % 2;
      for (int k = 0; k < 16; ++k) {
        c[i] += element(row % 8, k, row / 8 + 2 * (k / 8)) *
                element(column, k, 4 + k / 8);
      }
    }
  }
)host";

using Kernel = void (*)(const int64_t* arguments);

struct Barrier {
  int arrived = 0;
  int64_t passed = 0;
};

struct Warp {
  Barrier barrier;
  // Lanes may still read one while the fastest fills the other.
  char shared[2][kWarpThreads][kShareBytes];
};

struct Fiber {
  ucontext_t context;
  std::unique_ptr<char[]> stack{new char[kStackBytes]};
  bool done;
};

// The launch in progress.
struct Running {
  Machine machine;
  Kernel kernel;
  const int64_t* arguments;
  int threads;
  bool waits;  // Whether a thread has reached a barrier.
  int64_t events;
  ucontext_t scheduler;
  std::vector<Fiber> fibers{kMaxThreads};
  Barrier block;
  Warp warps[kMaxThreads / kWarpThreads];
};

Running& State() {
  static Running running;
  return running;
}

void Wait(Barrier& barrier, int members) {
  Running& run = State();
  const int64_t passed = barrier.passed;
  run.waits = true;
  ++run.events;
  if (++barrier.arrived == members) barrier = {0, passed + 1};
  // Even the last to come gives way, so that no thread is always first.
  do {
    swapcontext(&run.fibers[run.machine.thread].context, &run.scheduler);
  } while (barrier.passed == passed);
}

const char* Share(const void* mine, int bytes) {
  const unsigned thread = State().machine.thread;
  Warp& warp = State().warps[thread / kWarpThreads];
  auto& shared = warp.shared[warp.barrier.passed % 2];
  std::memcpy(shared[thread % kWarpThreads], mine, bytes);
  Wait(warp.barrier, kWarpThreads);
  return shared[0];
}

float Widen(uint16_t bits, bool brain) {
  float x = 0;
  CastElements(brain ? DT_BF16 : DT_FLOAT16, &bits, DT_FLOAT, &x, 1);
  return x;
}

uint16_t Narrow(float x, bool brain) {
  uint16_t bits = 0;
  CastElements(DT_FLOAT, &x, brain ? DT_BF16 : DT_FLOAT16, &bits, 1);
  return bits;
}

void RunThread() {
  Running& run = State();
  run.kernel(run.arguments);
  run.fibers[run.machine.thread].done = true;
  ++run.events;
}

// Odd blocks run their threads backwards, so that a race goes both ways.
absl::Status RunBlockInFibers(Running& run) {
  run.block = {};
  for (Warp& warp : run.warps) warp.barrier = {};
  for (Fiber& fiber : std::span(run.fibers).first(run.threads)) {
    getcontext(&fiber.context);
    fiber.context.uc_stack = {.ss_sp = fiber.stack.get(),
                              .ss_size = kStackBytes};
    fiber.context.uc_link = &run.scheduler;
    makecontext(&fiber.context, RunThread, 0);
    fiber.done = false;
  }
  for (int left = run.threads; left > 0;) {
    const int64_t events = run.events;
    for (int i = 0; i < run.threads; ++i) {
      run.machine.thread = run.machine.block % 2 == 0 ? i : run.threads - 1 - i;
      Fiber& fiber = run.fibers[run.machine.thread];
      if (fiber.done) continue;
      swapcontext(&run.scheduler, &fiber.context);
      if (fiber.done) --left;
    }
    if (run.events == events) {
      return Internal("threads wait for one that never comes");
    }
  }
  return absl::OkStatus();
}

absl::Status CompileNewKernels(std::map<std::string, Kernel>& kernels) {
  std::string source = StrCat(kHostPrelude, Prelude());
  for (const auto& [name, text] : KernelTexts()) {
    if (!kernels.contains(name)) source += text;
  }
  const TemporaryFolder folder;
  const std::string path = folder / "kernels";
  GE_RETURN_IF_ERROR(WriteFile(path + ".cc", source + "}\n"));
  const std::string command = StrCat(
      "${CXX:-c++} -std=c++17 -w -shared -fPIC -fno-exceptions "
      "-ffp-contract=off "
      "-fsanitize=alignment,bounds -fsanitize-undefined-trap-on-error '",
      path, ".cc' -o '", path, ".so'");
  if (std::system(command.c_str()) != 0) return Internal("failed: ", command);
  void* const library = dlopen((path + ".so").c_str(), RTLD_NOW);
  if (library == nullptr) return Internal(dlerror());
  *static_cast<Machine**>(dlsym(library, "machine")) = &State().machine;
  for (const auto& [name, text] : KernelTexts()) {
    kernels.emplace(name,
                    reinterpret_cast<Kernel>(dlsym(library, name.c_str())));
  }
  return absl::OkStatus();
}

}  // namespace

std::map<std::string, std::string>& KernelTexts() {
  static std::map<std::string, std::string> texts;
  return texts;
}

absl::Status RunOnHost(const std::string& kernel, int64_t blocks, int threads,
                       std::span<const int64_t> arguments) {
  static std::map<std::string, Kernel> kernels;
  static absl::Status compiled;  // A failure is not tried again.
  if (!kernels.contains(kernel)) {
    if (compiled.ok()) compiled = CompileNewKernels(kernels);
    GE_RETURN_IF_ERROR(compiled);
  }
  if (blocks < 1 || threads > kMaxThreads || threads % kWarpThreads != 0 ||
      arguments.size_bytes() > 4096) {
    return Internal("a GPU would refuse this launch of ", kernel);
  }
  Running& run = State();
  run.machine = {.barrier = [] { Wait(State().block, State().threads); },
                 .share = Share,
                 .widen = Widen,
                 .narrow = Narrow};
  run.kernel = kernels.at(kernel);
  run.arguments = arguments.data();
  run.threads = threads;
  run.waits = false;
  for (; run.machine.block < blocks; ++run.machine.block) {
    // If the first block met at no barrier, the others need no fibers.
    if (run.machine.block == 0 || run.waits) {
      GE_RETURN_IF_ERROR(WithContext(RunBlockInFibers(run), kernel));
      continue;
    }
    for (int thread = 0; thread < threads; ++thread) {
      run.machine.thread = thread;
      run.kernel(run.arguments);
    }
  }
  return absl::OkStatus();
}

}  // namespace ge::cuda
