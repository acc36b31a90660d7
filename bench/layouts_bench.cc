// Times conversions on one thread. `of_memcpy` is the speed at which one reads
// and writes bytes, as a fraction of memcpy's; the two are run in turns.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "base/memory.h"
#include "formats/converter.h"
#include "formats/layout.h"
#include "graph/data_type.h"
#include "graph/format_names.h"

namespace ge {
namespace {

constexpr int64_t kBytes = 50'000'000;

struct Case {
  // The first dimension is chosen to give the larger side about kBytes.
  std::vector<int64_t> dims;
  Format from;
  Format to;
  DataType type;
  DataType target_type = type;
};

Converter Plan(const Case& c) {
  const auto layout = [&](Format format, DataType type) {
    return Layout::OfFormat(c.dims,
                            c.dims.size() == 4 ? FORMAT_NCHW : FORMAT_ND,
                            format, type)
        .value();
  };
  return Converter::Plan(layout(c.from, c.type), layout(c.to, c.target_type),
                         c.type, {c.target_type})
      .value();
}

Case Scaled(Case c) {
  const Converter small = Plan(c);
  c.dims[0] *= std::max<int64_t>(
      kBytes / std::max(small.source_bytes(), small.target_bytes()), 1);
  return c;
}

double SecondsOf(auto work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  benchmark::ClobberMemory();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

// The arrays start `offset` bytes into a cache line.
void TimeConversion(benchmark::State& state, const Case& c, int64_t offset) {
  const Converter converter = Plan(c);
  const int64_t size =
      std::max(converter.source_bytes(), converter.target_bytes());
  const int64_t mean_size =
      (converter.source_bytes() + converter.target_bytes()) / 2;
  const auto source_memory = AllocateAligned(size + offset).value();
  const auto target_memory = AllocateAligned(size + offset).value();
  uint8_t* source = source_memory.get() + offset;
  uint8_t* target = target_memory.get() + offset;
  std::memset(source, 0x3C, size);
  std::memset(target, 0, size);

  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double copy =
        SecondsOf([&] { std::memcpy(target, source, mean_size); });
    const double ours = SecondsOf([&] { converter.Run(source, target); });
    state.SetIterationTime(ours);
    ratios.push_back(copy / ours);
  }
  std::ranges::sort(ratios);
  state.counters["of_memcpy"] = ratios[ratios.size() / 2];
  state.SetBytesProcessed(state.iterations() * mean_size);
}

void Register(const Case& unscaled) {
  const Case c = Scaled(unscaled);
  for (const int64_t offset : {0, 16}) {  // NumPy's large arrays are at 16.
    const std::string name =
        StrCat(c.from, ">", c.to, "/", ShortName(c.type),
               c.target_type != c.type ? ">" + ShortName(c.target_type) : "",
               "/", StrJoin(c.dims, "x"), "/+", offset);
    benchmark::RegisterBenchmark(name.c_str(), TimeConversion, c, offset)
        ->UseManualTime()
        ->Iterations(15)
        ->Unit(benchmark::kMillisecond);
  }
}

void RegisterAll() {
  using Dims = std::vector<int64_t>;
  for (const DataType type : {DT_FLOAT, DT_FLOAT16, DT_INT8}) {
    const auto both_ways = [&](const Dims& dims, Format plain, Format other) {
      Register({dims, plain, other, type});
      Register({dims, other, plain, type});
    };
    for (const Dims& dims : {Dims{1, 64, 112, 112}, Dims{1, 256, 56, 56},
                             Dims{1, 100, 82, 82}, Dims{1, 3, 224, 224}}) {
      both_ways(dims, FORMAT_NCHW, FORMAT_NC1HWC0);
      both_ways(dims, FORMAT_NCHW, FORMAT_NHWC);
    }
    both_ways({16, 4096}, FORMAT_ND, FORMAT_FRACTAL_NZ);
    both_ways({17, 3001}, FORMAT_ND, FORMAT_FRACTAL_NZ);
  }
  Register(
      {{1, 64, 112, 112}, FORMAT_NCHW, FORMAT_NC1HWC0, DT_FLOAT, DT_FLOAT16});
  Register({{16, 4096}, FORMAT_ND, FORMAT_FRACTAL_NZ, DT_FLOAT, DT_BF16});
  Register({{16, 4096}, FORMAT_ND, FORMAT_ND, DT_FLOAT16, DT_FLOAT});

  benchmark::RegisterBenchmark("planning", [](benchmark::State& state) {
    const Case c = {{1, 24, 56, 56}, FORMAT_NCHW, FORMAT_NC1HWC0, DT_FLOAT};
    while (state.KeepRunning()) benchmark::DoNotOptimize(Plan(c));
  });
}

}  // namespace
}  // namespace ge

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  ge::RegisterAll();
  benchmark::RunSpecifiedBenchmarks();
}
