// Makes the processor look like one without AVX-512, VNNI and AMX to the
// calling process. ONNX Runtime has no setting for that, and ONEDNN_MAX_CPU_ISA
// does not reach the products that OpenVINO runs on MLAS.
#include <asm/prctl.h>
#include <cpuid.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <csignal>

namespace {

constexpr unsigned kFeatureLeaf = 7;
// Two instructions of this length: 0F, and then one of these.
constexpr int kCpuidLength = 2;
constexpr unsigned char kCpuid = 0xA2;
constexpr unsigned char kUndefined = 0x0B;
// Bits of EDX whose names differ between compilers, or that they lack.
constexpr unsigned kAmx = 1U << 22 | 1U << 24 | 1U << 25;
constexpr unsigned kLaterAvxVnni = 1U << 4 | 1U << 10;  // INT8 and INT16.

// While it is set, CPUID raises SIGSEGV in this thread and in its children.
bool SetTrap(bool trap) {
  return syscall(SYS_arch_prctl, ARCH_SET_CPUID, trap ? 0 : 1) == 0;
}

void AnswerCpuid(int signal, siginfo_t* info, void* context) {
  greg_t* registers = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  const auto* code = reinterpret_cast<const unsigned char*>(registers[REG_RIP]);
  const bool is_trapped = signal == SIGSEGV;
  if ((is_trapped && info->si_code != SI_KERNEL) || code[0] != 0x0F ||
      code[1] != (is_trapped ? kCpuid : kUndefined)) {
    std::signal(signal, SIG_DFL);  // A real fault, which will now recur.
    return;
  }
  const auto leaf = static_cast<unsigned>(registers[REG_RAX]);
  const auto subleaf = static_cast<unsigned>(registers[REG_RCX]);
  unsigned a = 0, b = 0, c = 0, d = 0;
  if (is_trapped) SetTrap(false);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  if (is_trapped) SetTrap(true);
  if (leaf == kFeatureLeaf && subleaf == 0) {
    b &= ~(bit_AVX512F | bit_AVX512DQ | bit_AVX512CD | bit_AVX512BW |
           bit_AVX512VL);
    c &= ~bit_AVX512VNNI;
    d &= ~(kAmx | bit_AVX512FP16);
  } else if (leaf == kFeatureLeaf && subleaf == 1) {
    a &= ~(bit_AVX512BF16 | bit_AVXVNNI);
    d &= ~kLaterAvxVnni;
  }
  registers[REG_RAX] = a;
  registers[REG_RBX] = b;
  registers[REG_RCX] = c;
  registers[REG_RDX] = d;
  registers[REG_RIP] += kCpuidLength;
}

bool AnswerOn(int signal) {
  struct sigaction action = {};
  action.sa_sigaction = AnswerCpuid;
  action.sa_flags = SA_SIGINFO;
  return sigaction(signal, &action, nullptr) == 0;
}

}  // namespace

// For code in which the instruction UD2 stands for CPUID.
extern "C" __attribute__((visibility("default"))) bool
AnswerUndefinedAsCpuid() {
  return AnswerOn(SIGILL);
}

// Acts on the libraries that are loaded afterwards. Returns false where the
// processor or the kernel cannot trap CPUID.
extern "C" __attribute__((visibility("default"))) bool TrapCpuid() {
  if (!__builtin_cpu_supports("avx512f") &&
      !__builtin_cpu_supports("avxvnni")) {
    return true;
  }
  return AnswerOn(SIGSEGV) && SetTrap(true);
}
