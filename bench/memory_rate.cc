// Prints the rate, in GB/s, at which the given number of threads read memory
// that no cache holds.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <span>
#include <thread>
#include <vector>

namespace ge {
namespace {

constexpr size_t kBytes = size_t{512} << 20;
constexpr size_t kWordsInLine = 64 / sizeof(uint64_t);

// Loads one word of each cache line, which fetches all of the line. It walks
// `streams` parts of `words` side by side, because on many processors one
// stream does not keep enough loads in flight.
void Read(std::span<const uint64_t> words, size_t streams) {
  // Parts a power of two apart would compete for the same sets of the cache.
  constexpr size_t kSkew = 33 * kWordsInLine;
  const size_t part = (words.size() / streams) - kSkew;
  uint64_t sum = 0;
  for (size_t i = 0; i < part; i += kWordsInLine) {
    for (size_t stream = 0; stream < streams; ++stream)
      sum += words[(stream * part) + i];
  }
  [[maybe_unused]] const volatile uint64_t kept = sum;
}

double MeasureGigabytes(std::span<const uint64_t> words, size_t threads,
                        size_t streams) {
  const size_t share = words.size() / threads;
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> others;
  for (size_t i = 1; i < threads; ++i)
    others.emplace_back(Read, words.subspan(i * share, share), streams);
  Read(words.first(share), streams);
  others.clear();
  const std::chrono::duration<double, std::nano> elapsed =
      std::chrono::steady_clock::now() - start;
  return static_cast<double>(words.size_bytes()) / elapsed.count();
}

// The median of several passes, with the number of streams that is fastest.
double BestRate(std::span<const uint64_t> words, size_t threads) {
  double best = 0;
  for (const size_t streams : {1U, 2U, 4U, 8U}) {
    std::array<double, 5> rates{};
    for (double& rate : rates) rate = MeasureGigabytes(words, threads, streams);
    std::ranges::sort(rates);
    best = std::max(best, rates[rates.size() / 2]);
  }
  return best;
}

}  // namespace
}  // namespace ge

int main(int argc, char** argv) {
  const int threads = argc > 1 ? std::clamp(std::atoi(argv[1]), 1, 1024) : 1;
  void* memory = mmap(nullptr, ge::kBytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    std::cerr << "cannot allocate " << ge::kBytes << " bytes\n";
    return 1;
  }
  madvise(memory, ge::kBytes, MADV_HUGEPAGE);
  const std::span words(static_cast<uint64_t*>(memory),
                        ge::kBytes / sizeof(uint64_t));
  // Pages that were never written would all be the kernel's one page of zeros.
  std::ranges::fill(words, 1);
  std::cout << ge::BestRate(words, static_cast<size_t>(threads)) << '\n';
}
