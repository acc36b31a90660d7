#include "ir/ops/detection.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "base/interruption.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
// Along one axis of a box.
constexpr int64_t kMaxSamples = 1 << 16;

absl::StatusOr<ValueType> InferBins(const Operands& in, int64_t height,
                                    int64_t width) {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the input"));
  GE_RETURN_IF_ERROR(RequireRank(in[0], 4, "the input"));
  GE_RETURN_IF_ERROR(RequireFloat(in[1], "the boxes"));
  GE_RETURN_IF_ERROR(RequireShape(in[1], {in[1].dim(0), 4}, "the boxes"));
  GE_RETURN_IF_ERROR(RequireIndexType(in[2], "the images"));
  GE_RETURN_IF_ERROR(RequireShape(in[2], {in[1].dim(0)}, "the images"));
  GE_RETURN_IF_ERROR(RequireInRange(height, 1, kMaxSamples, "height"));
  GE_RETURN_IF_ERROR(RequireInRange(width, 1, kMaxSamples, "width"));
  return ValueType::Tensor(in[0].dtype,
                           Dims{in[1].dim(0), in[0].dim(1), height, width});
}

// The cells that one bin reads along one axis, with their weights.
struct Bin {
  std::vector<int64_t> cells;
  std::vector<double> weights;
};
using Bins = std::vector<Bin>;

// Box arithmetic is in float32, where frameworks decide the counts of cells.
absl::StatusOr<Bins> CutIntoBins(const RoiAlign& op, float low, float high,
                                 int64_t count, int64_t extent) {
  const auto scale = static_cast<float>(op.scale);
  const float shift = op.aligned ? 0.5f : 0;
  const float start = low * scale - shift;
  const float length = high * scale - shift - start;
  const float size = (op.aligned ? length : std::max(length, 1.0f)) / count;
  const float samples = op.samples > 0 ? op.samples : std::ceil(size);
  if (!(samples * count <= kMaxSamples)) {
    return InvalidArgument("a box from ", low, " to ", high,
                           " needs more than ", kMaxSamples, " samples");
  }
  Bins bins(count);
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t s = 0; s < samples; ++s) {
      const double at = start + i * size + (s + 0.5f) * size / samples;
      const bool inside = at >= -1 && at <= extent;
      const double x = inside ? std::clamp<double>(at, 0, extent - 1) : 0;
      const auto below = static_cast<int64_t>(x);
      const double share = !inside ? 0 : op.max ? 1 : 1.0 / samples;
      bins[i].cells.insert(bins[i].cells.end(),
                           {below, std::min(below + 1, extent - 1)});
      bins[i].weights.insert(bins[i].weights.end(),
                             {share * (1 - (x - below)), share * (x - below)});
    }
  }
  return bins;
}

absl::StatusOr<Bins> CutIntoBins(const RoiPool& op, float low, float high,
                                 int64_t count, int64_t extent) {
  const auto scale = static_cast<float>(op.scale);
  const float start = std::round(low * scale);
  const float size =
      std::max(std::round(high * scale) - start + 1, 1.0f) / count;
  const auto cell = [&](double at) {
    return static_cast<int64_t>(std::fmin(std::fmax(at + start, 0), extent));
  };
  Bins bins(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t end = cell(std::ceil((i + 1) * size));
    for (int64_t at = cell(std::floor(i * size)); at < end; ++at) {
      bins[i].cells.push_back(at);
      bins[i].weights.push_back(1);
    }
  }
  return bins;
}

double CombineBin(const double* plane, int64_t width, const Bin& rows,
                  const Bin& columns, bool max) {
  if (rows.cells.empty() || columns.cells.empty()) return 0;
  double result = max ? -kInfinity : 0;
  for (size_t i = 0; i < rows.cells.size(); ++i) {
    if (Interruption::IsDue(std::ssize(columns.cells))) break;
    const double* row = plane + rows.cells[i] * width;
    for (size_t j = 0; j < columns.cells.size(); ++j) {
      const double term =
          rows.weights[i] * columns.weights[j] * row[columns.cells[j]];
      result = max ? Max()(result, term) : result + term;
    }
  }
  return result;
}

absl::Status PoolRegions(const auto& op, bool max, Arguments in,
                         Datum& result) {
  const Extents& dims = in[0].dims();
  if (in[0].count() == 0) return InvalidArgument("the input must not be empty");
  const std::vector<double> x = ReadAs<double>(in[0]);
  const std::vector<double> boxes = ReadAs<double>(in[1]);
  GE_ASSIGN_OR_RETURN(const Extents images, ReadIndices(in[2], dims[0]));
  std::vector<double> y;
  for (size_t i = 0; i < images.size(); ++i) {
    GE_RETURN_IF_ERROR(Interruption::Check());
    const double* box = &boxes[4 * i];
    GE_ASSIGN_OR_RETURN(const Bins rows,
                        CutIntoBins(op, box[1], box[3], op.height, dims[2]));
    GE_ASSIGN_OR_RETURN(const Bins columns,
                        CutIntoBins(op, box[0], box[2], op.width, dims[3]));
    for (int64_t channel = 0; channel < dims[1]; ++channel) {
      const double* plane =
          &x[(images[i] * dims[1] + channel) * dims[2] * dims[3]];
      for (const Bin& row : rows) {
        for (const Bin& column : columns) {
          y.push_back(CombineBin(plane, dims[3], row, column, max));
        }
      }
    }
  }
  WriteTo(result, y);
  return absl::OkStatus();
}

// Computes in float32, as frameworks do, since a pair of boxes near the
// threshold is decided by how it rounds. Boxes that only touch never overlap.
bool Overlap(const float* a, const float* b, double max_overlap) {
  const auto area = [](const float* box) {
    return std::abs((box[2] - box[0]) * (box[3] - box[1]));
  };
  float common = 1;
  for (int i = 0; i < 2; ++i) {
    const auto [a_low, a_high] = std::minmax(a[i], a[i + 2]);
    const auto [b_low, b_high] = std::minmax(b[i], b[i + 2]);
    common *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
  }
  return common > 0 && common / (area(a) + area(b) - common) > max_overlap;
}

struct Suppressor {
  int64_t limit;
  double max_overlap;
  std::optional<double> min_score;

  Extents Select(const float* boxes, std::span<const double> scores) const {
    Extents candidates;
    for (size_t i = 0; i < scores.size(); ++i) {
      if (min_score ? scores[i] > *min_score : !std::isnan(scores[i])) {
        candidates.push_back(i);
      }
    }
    std::ranges::sort(candidates, [&](int64_t a, int64_t b) {
      return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
    });
    Extents kept;
    for (const int64_t box : candidates) {
      if (std::ssize(kept) >= limit || Interruption::IsDue(std::ssize(kept))) {
        break;
      }
      const auto overlaps = [&](int64_t other) {
        return Overlap(boxes + 4 * box, boxes + 4 * other, max_overlap);
      };
      if (std::ranges::none_of(kept, overlaps)) kept.push_back(box);
    }
    return kept;
  }
};

}  // namespace

absl::StatusOr<ValueType> RoiAlign::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireInRange(samples, 0, kMaxSamples, "samples"));
  return InferBins(in, height, width);
}

absl::Status RoiAlign::Reference(Arguments in, Results out) const {
  return PoolRegions(*this, max, in, out[0]);
}

absl::StatusOr<ValueType> RoiPool::Infer(const Operands& in) const {
  return InferBins(in, height, width);
}

absl::Status RoiPool::Reference(Arguments in, Results out) const {
  return PoolRegions(*this, /*max=*/true, in, out[0]);
}

absl::StatusOr<ValueType> NonMaxSuppression::Infer(const Operands& in) const {
  const ValueType& boxes = in[0];
  const ValueType& scores = in[1];
  GE_RETURN_IF_ERROR(RequireFloat(boxes, "the boxes"));
  GE_RETURN_IF_ERROR(RequireFloat(scores, "the scores"));
  GE_RETURN_IF_ERROR(RequireRank(scores, 3, "the scores"));
  GE_RETURN_IF_ERROR(
      RequireShape(boxes, {scores.dim(0), scores.dim(2), 4}, "the boxes"));
  GE_RETURN_IF_ERROR(RequireScalar(in[2], "the limit"));
  GE_RETURN_IF_ERROR(RequireScalar(in[3], "the overlap threshold"));
  if (in.has(4))
    GE_RETURN_IF_ERROR(RequireScalar(in[4], "the score threshold"));
  return ValueType::Tensor(DT_INT64, Dims{Dim(), 3});
}

absl::Status NonMaxSuppression::Reference(Arguments in, Results out) const {
  const std::vector<float> boxes = ReadAs<float>(in[0]);
  const std::vector<double> scores = ReadAs<double>(in[1]);
  const Suppressor suppressor = {
      .limit = ReadAs<int64_t>(in[2])[0],
      .max_overlap = ReadAs<double>(in[3])[0],
      .min_score = in[4].has_value() ? std::optional(ReadAs<double>(in[4])[0])
                                     : std::nullopt};
  const int64_t count = in[1].dims()[2];
  Extents rows;
  for (Walker at(std::span(in[1].dims()).first(2)); count > 0 && !at.done();
       at.Next()) {
    const int64_t image = at.index()[0];
    for (const int64_t box : suppressor.Select(
             &boxes[image * count * 4],
             std::span(scores).subspan(at.position() * count, count))) {
      rows.insert(rows.end(), {image, at.index()[1], box});
    }
  }
  return AssignTo(out[0], DT_INT64, {std::ssize(rows) / 3, 3}, rows);
}

void AddDetectionOps(OpDefinitions& ops) {
  AddOps<NonMaxSuppression, RoiAlign, RoiPool>(ops);
}

}  // namespace ge::ir
