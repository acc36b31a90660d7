#ifndef GEARSHIFT_ENGINE_CPU_BLOCKING_H_
#define GEARSHIFT_ENGINE_CPU_BLOCKING_H_

#include <algorithm>
#include <cstdint>

#include "base/processor.h"

namespace ge::cpu {

// How much data kernels work on at a time, in floats. It follows from the
// caches of one core, and never affects how a weight is packed.
class Blocking {
 public:
  Blocking() : Blocking(Processor()) {}
  // Larger caches count as these, since larger blocks have not been measured.
  // Much smaller ones would leave no room for a tile.
  explicit Blocking(const Processor& processor)
      : l1_(std::clamp<int64_t>(processor.l1_bytes, 4 << 10, 32 << 10) / 4),
        l2_(std::clamp<int64_t>(processor.l2_bytes, 32 << 10, 1 << 20) / 4) {}

  // What a kernel reads again and again may fill 5/8 of a cache. The rest is
  // for results on their way out, and for lines that collide.
  int64_t l1_floats() const { return l1_ * 5 / 8; }
  int64_t l2_floats() const { return l2_ * 5 / 8; }

  // A product divides that between a block of A, the weights of one pass over
  // the inner dimension, and those of the next pass, which it prefetches.
  int64_t block_of_a() const { return l2_floats() * 4 / 10; }
  int64_t pass_of_b() const { return l2_floats() * 3 / 10; }

  // Values that are larger have probably left a core's caches and its share of
  // the L3, which is a few times its L2.
  int64_t cached_floats() const { return 6 * l2_; }

 private:
  int64_t l1_;
  int64_t l2_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_BLOCKING_H_
