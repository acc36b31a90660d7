#ifndef GEARSHIFT_BASE_FLOATING_POINT_H_
#define GEARSHIFT_BASE_FLOATING_POINT_H_

#include <cfenv>
#include <cstdint>

namespace ge {

// While it lives, this thread rounds to nearest, keeps subnormals and traps
// nothing, and so do the threads that it starts. Afterwards the thread has its
// own modes and flags again.
class DefaultFloatingPoint {
 public:
  DefaultFloatingPoint(const DefaultFloatingPoint&) = delete;
  DefaultFloatingPoint& operator=(const DefaultFloatingPoint&) = delete;

#ifdef __x86_64__
  // <cfenv> would also save the x87 unit, which is slow and which we do not
  // use.
  DefaultFloatingPoint() { Set((before_ & kFlags) | kDefaultModes); }
  ~DefaultFloatingPoint() { Set(before_); }

 private:
  static constexpr uint32_t kFlags = 0x3F;
  static constexpr uint32_t kDefaultModes = 0x1F80;

  static void Set(uint32_t state) {
    if (__builtin_ia32_stmxcsr() != state) __builtin_ia32_ldmxcsr(state);
  }

  uint32_t before_ = __builtin_ia32_stmxcsr();
#else
  DefaultFloatingPoint() {
    std::fegetenv(&before_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatingPoint() { std::fesetenv(&before_); }

 private:
  std::fenv_t before_;
#endif
};

// While it lives, this thread takes subnormal operands and results for zero.
// Many x86 processors need over a hundred cycles to multiply one. Other
// processors do not, and there it changes nothing.
class FlushSubnormals {
 public:
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

#ifdef __x86_64__
  // One inside another leaves the modes alone, which is quicker.
  FlushSubnormals() {
    if (is_outermost()) __builtin_ia32_ldmxcsr(before_ | kFlushModes);
  }
  ~FlushSubnormals() {
    if (is_outermost()) __builtin_ia32_ldmxcsr(before_);
  }

 private:
  static constexpr uint32_t kFlushModes = 0x8040;

  bool is_outermost() const { return (before_ & kFlushModes) != kFlushModes; }

  uint32_t before_ = __builtin_ia32_stmxcsr();
#else
  FlushSubnormals() {}  // NOLINT: a trivial one would count as unused.
#endif
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_FLOATING_POINT_H_
