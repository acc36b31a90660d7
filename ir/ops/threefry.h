#ifndef GEARSHIFT_IR_OPS_THREEFRY_H_
#define GEARSHIFT_IR_OPS_THREEFRY_H_

#include <array>
#include <bit>
#include <cstdint>

// The generator Threefry-2x32-20, from Salmon et al., "Parallel random numbers:
// as easy as 1, 2, 3". It turns a key and a counter into 64 random bits, so any
// part of a stream can be made without the parts before it.
namespace ge::ir {

inline constexpr int kThreefryRounds = 20;
inline constexpr std::array<int, 8> kThreefryRotations = {13, 15, 26, 6,
                                                          17, 29, 16, 24};

// The words that are added to the state at the start, for a `step` of 0, and
// after every fourth round.
constexpr std::array<uint32_t, 2> ThreefrySubkey(uint64_t key, uint32_t step) {
  const auto low = static_cast<uint32_t>(key);
  const auto high = static_cast<uint32_t>(key >> 32);
  const std::array<uint32_t, 3> words = {low, high, low ^ high ^ 0x1BD11BDA};
  return {words[step % 3], words[(step + 1) % 3] + step};
}

constexpr uint64_t Threefry(uint64_t key, uint64_t counter) {
  auto [low, high] = ThreefrySubkey(key, 0);
  low += static_cast<uint32_t>(counter);
  high += static_cast<uint32_t>(counter >> 32);
  for (int round = 0; round < kThreefryRounds; ++round) {
    low += high;
    high = std::rotl(high, kThreefryRotations[round % 8]) ^ low;
    if (round % 4 != 3) continue;
    const std::array<uint32_t, 2> subkey = ThreefrySubkey(key, round / 4 + 1);
    low += subkey[0];
    high += subkey[1];
  }
  return uint64_t{high} << 32 | low;
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_THREEFRY_H_
