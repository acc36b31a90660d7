// Prints the rate, in GB/s, at which the given number of threads read memory
// that no cache holds.
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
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

// Threads take chunks as they get free, so that a slow one holds up nothing.
constexpr size_t kChunkWords = (size_t{8} << 20) / sizeof(uint64_t);

// A way to read. On many processors one stream does not keep enough loads in
// flight, and prefetching helps on some.
struct Method {
  size_t streams;
  bool prefetches;
};

// Loads one word of each cache line, which fetches all of the line. Returns how
// many bytes that was.
size_t Read(std::span<const uint64_t> words, Method method) {
  // Parts a power of two apart would compete for the same sets of the cache.
  constexpr size_t kSkew = 33 * kWordsInLine;
  constexpr size_t kAhead = 16 * kWordsInLine;
  const size_t part = (words.size() / method.streams) - kSkew;
  uint64_t sum = 0;
  for (size_t i = 0; i < part; i += kWordsInLine) {
    for (size_t stream = 0; stream < method.streams; ++stream) {
      const size_t at = (stream * part) + i;
      if (method.prefetches) __builtin_prefetch(&words[at + kAhead]);
      sum += words[at];
    }
  }
  [[maybe_unused]] const volatile uint64_t kept = sum;
  return method.streams * part * sizeof(uint64_t);
}

double MeasureGigabytes(std::span<const uint64_t> words, size_t threads,
                        Method method) {
  std::atomic<size_t> next = 0;
  std::atomic<size_t> bytes = 0;
  const auto work = [&] {
    for (size_t at = next.fetch_add(kChunkWords); at < words.size();
         at = next.fetch_add(kChunkWords)) {
      bytes += Read(words.subspan(at, kChunkWords), method);
    }
  };
  const auto start = std::chrono::steady_clock::now();
  std::vector<std::jthread> others;
  for (size_t i = 1; i < threads; ++i) others.emplace_back(work);
  work();
  others.clear();
  const std::chrono::duration<double, std::nano> elapsed =
      std::chrono::steady_clock::now() - start;
  return static_cast<double>(bytes) / elapsed.count();
}

// The median of several passes, by the method that is fastest.
double BestRate(std::span<const uint64_t> words, size_t threads) {
  double best = 0;
  for (const size_t streams : {1U, 2U, 4U, 8U}) {
    for (const bool prefetches : {false, true}) {
      std::array<double, 5> rates{};
      for (double& rate : rates) {
        rate = MeasureGigabytes(words, threads, {streams, prefetches});
      }
      std::ranges::sort(rates);
      best = std::max(best, rates[rates.size() / 2]);
    }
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
