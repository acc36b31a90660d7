#include "engine/cpu/sampling/row_schedule.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/limits.h"
#include "base/memory.h"
#include "engine/cpu/sampling/pool_simd.h"

namespace ge::cpu {
namespace {

// Enough rows to pay for the calls that a band takes, even if they are short.
constexpr int64_t kMaxBandRows = 32;

// Joins neighbouring axes that are copied, and leaves at least one axis.
std::vector<AxisFilter> JoinCopiedAxes(std::vector<AxisFilter> axes) {
  std::vector<AxisFilter> joined = {AxisFilter::Copy(1)};
  for (AxisFilter& axis : axes) {
    if (axis.copies() && joined.back().copies()) {
      joined.back() = AxisFilter::Copy(joined.back().input * axis.input);
    } else {
      joined.push_back(std::move(axis));
    }
  }
  return joined;
}

// Writes to `out` the taps that `tap` becomes along one more axis, whose
// elements are `size` apart. Returns their end.
inline Tap* Spread(Tap tap, const AxisFilter& axis, int64_t output,
                   int64_t size, Tap* out) {
  if (axis.copies()) {
    *out = {tap.offset + output * size, tap.weight};
    return out + 1;
  }
  const auto [first, count] = axis.reaches[output];
  const bool shared = std::ssize(axis.weights) == axis.output;
  const float* weights = &axis.weights[shared ? output : output * axis.taps];
  for (int64_t t = 0; t < count; ++t) {
    const float weight = weights[shared ? 0 : t];
    if (weight == 0) continue;
    *out++ = {tap.offset + (first + t * axis.step) * size, tap.weight * weight};
  }
  return out;
}

}  // namespace

bool AxisFilter::only_moves() const {
  return taps == 1 && std::ranges::count(weights, 1) == std::ssize(weights);
}

int64_t OutputsInPart(double inputs, int64_t grain, const Blocking& blocking) {
  const double fitting = blocking.l1_floats() / inputs;
  return std::max<int64_t>(static_cast<int64_t>(fitting) / grain, 1) * grain;
}

RowSchedule::RowSchedule(std::vector<AxisFilter> axes, int64_t row_size,
                         std::vector<RowPart> parts, int64_t column_taps,
                         const Blocking& blocking, int threads)
    : axes_(JoinCopiedAxes(std::move(axes))),
      row_size_(row_size),
      parts_(std::move(parts)),
      threads_(threads) {
  for (const AxisFilter& axis : axes_) {
    rows_ *= axis.output;
    row_taps_ *= axis.taps;
  }
  int64_t in = 1;
  int64_t out = 1;
  for (const RowPart& part : parts_) {
    in = std::max(in, part.in.size());
    out = std::max(out, part.out.size());
  }
  band_rows_ = std::clamp<int64_t>(
      blocking.l1_floats() / (in + out + 4 * row_taps_), 1, kMaxBandRows);
  if (band_rows_ > kPooledRows) band_rows_ -= band_rows_ % kPooledRows;
  const int64_t part_work = rows_ * (in * row_taps_ + out * column_taps);
  work_ = part_work * std::ssize(parts_);
  row_blocks_ = CutsOfWork(rows_, std::ssize(parts_), work_, threads);
  combined_floats_ = RoundUp(band_rows_ * in + kMaxLanes, kMaxLanes);
  filtered_floats_ = RoundUp(band_rows_ * out, kMaxLanes);
  const int64_t tap_bytes = sizeof(Tap) * (band_rows_ + 1) * row_taps_;
  worker_bytes_ =
      RoundUp((combined_floats_ + filtered_floats_) * kFloatBytes + tap_bytes,
              kAlignment);
}

void RowSchedule::Run(const Frame& frame,
                      absl::FunctionRef<void(const Band&)> filter) const {
  const int64_t parts = std::ssize(parts_);
  ForTasks(frame.pool, row_blocks_ * parts, work_ / kTapsPerOperation,
           [&](int64_t task, int worker) {
             RunRows(PartOf(rows_, row_blocks_, task / parts), task % parts,
                     frame.scratch + worker * worker_bytes_, filter);
           });
}

int64_t RowSchedule::FindPlanes(int64_t plane, Tap* taps) const {
  const auto outer = std::span(axes_).first(axes_.size() - 1);
  std::array<int64_t, kMaxRank + 1> outputs;
  std::array<int64_t, kMaxRank + 1> sizes;
  int64_t size = row_size_ * axes_.back().input;
  for (size_t i = outer.size(); i-- > 0; size *= outer[i].input) {
    outputs[i] = i == 0 ? plane : plane % outer[i].output;
    if (i > 0) plane /= outer[i].output;
    sizes[i] = size;
  }
  taps[0] = {0, 1};
  Tap* end = taps + 1;
  for (size_t i = 0; i < outer.size(); ++i) {
    // The list so far moves to the end of its room, and grows from the start.
    Tap* const room = taps + (end - taps) * outer[i].taps;
    const std::span old(
        room == end ? taps : std::copy_backward(taps, end, room), room);
    end = taps;
    for (const Tap tap : old) {
      end = Spread(tap, outer[i], outputs[i], sizes[i], end);
    }
  }
  return end - taps;
}

void RowSchedule::RunRows(Range rows, size_t part, uint8_t* scratch,
                          absl::FunctionRef<void(const Band&)> filter) const {
  auto* combined = reinterpret_cast<float*>(scratch);
  float* filtered = combined + combined_floats_;
  auto* planes = reinterpret_cast<Tap*>(filtered + filtered_floats_);
  Tap* taps = planes + row_taps_;
  std::array<int64_t, kMaxBandRows + 1> starts = {};
  std::array<const float*, kMaxBandRows> sources = {};

  const AxisFilter& last = axes_.back();
  int64_t plane = rows.begin / last.output;
  int64_t y = rows.begin % last.output;
  int64_t plane_count = FindPlanes(plane, planes);
  for (int64_t first = rows.begin; first < rows.end; first += band_rows_) {
    const int64_t count = std::min(band_rows_, rows.end - first);
    Tap* end = taps;
    for (int64_t row = 0; row < count; ++row, ++y) {
      if (y == last.output) {
        y = 0;
        plane_count = FindPlanes(++plane, planes);
      }
      for (int64_t i = 0; i < plane_count; ++i) {
        end = Spread(planes[i], last, y, row_size_, end);
      }
      starts[row + 1] = end - taps;
    }
    filter({first,
            {taps, starts.data(), count},
            part,
            combined,
            filtered,
            sources.data()});
  }
}

}  // namespace ge::cpu
