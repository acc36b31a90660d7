// A row is the last axis that is resampled, together with all that follow it.
// Those make up a pixel, so channels come last, in blocks or not at all.
#include "engine/cpu/sampling/resampler.h"

#include <algorithm>
#include <array>
#include <utility>

#include "engine/cpu/sampling/sampling.h"

namespace ge::cpu {
namespace {

// A pixel of this many elements is long enough to be a row by itself.
constexpr int64_t kLongPixel = 256;

// What ColumnTaps points to, for a whole row.
class ColumnTable {
 public:
  ColumnTable(const AxisFilter& axis, int64_t pixel_size, int64_t lanes,
              const Blocking& blocking)
      : pixel_size_(pixel_size),
        taps_(axis.taps),
        weighs_(!axis.only_moves()),
        lanes_(pixel_size < lanes ? lanes : 1),
        group_size_(pixel_size < lanes ? lanes : pixel_size) {
    const double shrinking = std::max(1.0 * axis.input / axis.output, 1.0);
    const int64_t outputs = OutputsInPart(shrinking, group_size_, blocking);
    const int64_t total = axis.output * pixel_size;
    if (!axis.copies()) {
      const int64_t lanes_in_all = CeilDiv(total, group_size_) * lanes_;
      offsets_.reserve(lanes_in_all);
      if (weighs_) weights_.reserve(lanes_in_all * taps_);
    }
    for (int64_t begin = 0; begin < total; begin += outputs) {
      const Range out = {begin, std::min(begin + outputs, total)};
      parts_.push_back({out, axis.copies() ? out : AddPart(axis, out)});
    }
  }

  bool copies() const { return groups_.empty(); }
  const std::vector<RowPart>& parts() const { return parts_; }

  ColumnTaps TapsOf(const RowPart& part) const {
    const int64_t group = part.out.begin / group_size_;
    return {pixel_size_, taps_, &groups_[group], &offsets_[group * lanes_],
            weighs_ ? &weights_[group * lanes_ * taps_] : nullptr};
  }

 private:
  // Returns the elements of the input that `out` reads.
  Range AddPart(const AxisFilter& axis, Range out) {
    const size_t first_group = groups_.size();
    Range in = {INT64_MAX, 0};
    for (int64_t i = out.begin; i < out.end; i += group_size_) {
      const Range read = AddGroup(axis, i, std::min(i + lanes_, out.end));
      in = {std::min(in.begin, read.begin), std::max(in.end, read.end)};
    }
    for (ColumnGroup& group : std::span(groups_).subspan(first_group)) {
      group.start -= in.begin;
    }
    return in;
  }

  // Lanes past `end` repeat the last output.
  Range AddGroup(const AxisFilter& axis, int64_t begin, int64_t end) {
    std::array<int64_t, kMaxLanes> storage;
    const std::span firsts(storage.data(), lanes_);
    const size_t weights = weights_.size();
    if (weighs_) weights_.resize(weights + taps_ * lanes_);
    int64_t x = begin / pixel_size_;
    int64_t within = begin % pixel_size_;
    for (int64_t lane = 0; lane < lanes_; ++lane) {
      firsts[lane] = axis.reaches[x].first * pixel_size_ + within;
      for (int64_t t = 0; weighs_ && t < taps_; ++t) {
        weights_[weights + t * lanes_ + lane] = axis.weights[x * taps_ + t];
      }
      if (begin + lane + 1 < end && ++within == pixel_size_) {
        within = 0;
        ++x;
      }
    }
    const auto [low, high] = std::ranges::minmax(firsts);
    groups_.push_back({low, (high - low) / lanes_ + 1});
    for (const int64_t first : firsts) {
      offsets_.push_back(static_cast<int32_t>(first - low));
    }
    const int64_t last_tap = high + (taps_ - 1) * pixel_size_;
    return {low, last_tap + (lanes_ == 1 ? pixel_size_ : 1)};
  }

  int64_t pixel_size_;
  int64_t taps_;
  bool weighs_;
  int64_t lanes_;       // The offsets of a group.
  int64_t group_size_;  // The outputs of a group.
  std::vector<RowPart> parts_;
  std::vector<ColumnGroup> groups_;
  std::vector<int32_t> offsets_;
  std::vector<float> weights_;
};

struct BoundResampling {
  absl::Status operator()(const Frame& frame) const {
    schedule.Run(frame, [&](const RowSchedule::Band& band) {
      RunBand(frame.operands[0], band, frame.results[0]);
    });
    return absl::OkStatus();
  }

  void RunBand(const uint8_t* input, const RowSchedule::Band& band,
               uint8_t* result) const {
    const RowPart& part = schedule.part(band);
    const bool of_floats = combination == RowCombination::kSum;
    const int64_t size = of_floats ? kFloatBytes : 1;
    uint8_t* out = result + (band.first_row * out_row + part.out.begin) * size;
    // Bytes wait as floats in scratch memory.
    const FilteredRows rows = {
        std::span(band.sources, band.taps.rows), part.out.size(),
        of_floats ? reinterpret_cast<float*>(out) : band.filtered,
        of_floats ? out_row : part.out.size()};
    const bool is_all = columns.copies();
    routines.combine[static_cast<size_t>(combination)](
        {input + part.in.begin * size, input + input_bytes, band.taps,
         part.in.size(), is_all ? rows.out : band.combined,
         is_all ? rows.out_stride : part.in.size(),
         is_all ? nullptr : band.sources});
    if (!is_all) routines.resample(rows, columns.TapsOf(part));
    for (int64_t row = 0; !of_floats && row < band.taps.rows; ++row) {
      routines.narrow(rows.out + row * rows.out_stride, rows.count,
                      combination == RowCombination::kSumOfInt8, rounds,
                      out + row * out_row);
    }
  }

  const FilterRoutines& routines;
  RowCombination combination;
  bool rounds;
  ColumnTable columns;
  RowSchedule schedule;
  int64_t input_bytes;
  int64_t out_row;
};

}  // namespace

AxisFilter FilterOfSamples(const ir::AxisSamples& samples, int64_t input) {
  const int64_t output = std::ssize(samples.indices) / samples.taps;
  const int64_t taps = std::min(samples.taps, input);
  AxisFilter filter = {.input = input, .output = output, .taps = taps};
  filter.reaches.reserve(output);
  filter.weights.reserve(output * taps);
  bool copies = input == output && taps == 1;
  std::vector<double> weights;
  for (int64_t i = 0; i < output; ++i) {
    const int64_t first =
        std::min(samples.indices[i * samples.taps], input - taps);
    // Taps beyond an end repeat the element there, and become one.
    weights.assign(taps, 0);
    for (int64_t t = i * samples.taps; t < (i + 1) * samples.taps; ++t) {
      weights[samples.indices[t] - first] += samples.weights[t];
    }
    filter.reaches.push_back({first, taps});
    filter.weights.insert(filter.weights.end(), weights.begin(), weights.end());
    copies &= first == i && filter.weights.back() == 1;
  }
  return copies ? AxisFilter::Copy(input) : filter;
}

absl::StatusOr<Launch> BindResampling(Resampling resampling, Isa isa,
                                      const Blocking& blocking, int threads) {
  std::vector<AxisFilter>& axes = resampling.axes;
  int64_t pixel_bytes = ElementSize(resampling.dtype);
  for (; !axes.empty() && axes.back().copies(); axes.pop_back()) {
    pixel_bytes *= axes.back().input;
  }
  int64_t input_bytes = pixel_bytes;
  bool only_moves = true;
  for (const AxisFilter& axis : axes) {
    input_bytes *= axis.input;
    only_moves &= axis.only_moves();
  }
  // Elements that are only moved go as floats, whose bits are kept, or as
  // bytes.
  const bool as_floats = only_moves ? pixel_bytes % kFloatBytes == 0
                                    : resampling.dtype == DT_FLOAT;
  const int64_t pixel = pixel_bytes / (as_floats ? kFloatBytes : 1);
  const bool is_long = axes.empty() || pixel >= kLongPixel;
  const AxisFilter x =
      is_long ? AxisFilter::Copy(pixel) : std::move(axes.back());
  if (!is_long) axes.pop_back();
  const int64_t pixel_size = is_long ? 1 : pixel;
  if (!is_long && pixel < LanesOf(isa)) {
    GE_RETURN_IF_ERROR(CheckPlaneSize(x.input * pixel));
  }

  ColumnTable columns(x, pixel_size, LanesOf(isa), blocking);
  RowSchedule schedule(std::move(axes), x.input * pixel_size, columns.parts(),
                       x.taps, blocking, threads);
  const int64_t scratch = schedule.scratch_bytes();
  const RowCombination of_bytes = resampling.dtype == DT_INT8
                                      ? RowCombination::kSumOfInt8
                                      : RowCombination::kSumOfUint8;
  return Launch{
      .run = BoundResampling{FilterRoutinesFor(isa),
                             as_floats ? RowCombination::kSum : of_bytes,
                             resampling.rounds, std::move(columns),
                             std::move(schedule), input_bytes,
                             x.output * pixel_size},
      .scratch_bytes = scratch};
}

}  // namespace ge::cpu
