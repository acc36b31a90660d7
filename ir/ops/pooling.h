#ifndef GEARSHIFT_IR_OPS_POOLING_H_
#define GEARSHIFT_IR_OPS_POOLING_H_

#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

// Ops that reduce each position of a sliding window.
namespace ge::ir {

struct MaxPool {
  static constexpr OpTraits kTraits = {
      .name = "MaxPool",
      .operands = "x",
      .meaning =
          "Gives the largest element in each window of the float or integer "
          "`x` of [N, C, spatial...]. Padding is ignored. For global pooling, "
          "use ReduceMax.",
      .folding = Folding::kNever,
      .channels_first_operands = 1,
  };
  std::vector<int64_t> size;
  Window window;
  void Fields(AttributeVisitor& visit) {
    visit("size", size,
          "The extent of the window along each spatial axis. It is required.");
    window.Fields(visit);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct MaxPoolIndices {
  static constexpr OpTraits kTraits = {
      .name = "MaxPoolIndices",
      .operands = "x",
      .meaning =
          "Gives the position in `x` at which MaxPool finds each of its "
          "results, as an int64 offset in row-major order over the spatial "
          "axes only. Of equal elements, the first counts. A window that holds "
          "only padding gives -1.",
      .folding = Folding::kNever,
      .channels_first_operands = 1,
  };
  std::vector<int64_t> size;
  Window window;
  void Fields(AttributeVisitor& visit) {
    visit("size", size,
          "The extent of the window along each spatial axis. It is required.");
    window.Fields(visit);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct AveragePool {
  static constexpr OpTraits kTraits = {
      .name = "AveragePool",
      .operands = "x",
      .meaning =
          "Gives the mean of each window of the float `x` of [N, C, "
          "spatial...]. For global pooling, use ReduceMean.",
      .folding = Folding::kNever,
      .channels_first_operands = 1,
  };
  std::vector<int64_t> size;
  Window window;
  bool count_padding = false;
  void Fields(AttributeVisitor& visit) {
    visit("size", size,
          "The extent of the window along each spatial axis. It is required.");
    window.Fields(visit);
    visit("count_padding", count_padding,
          "Counts padding as zeros in the mean. The part of a window that "
          "`ceil_mode` puts beyond the padding never counts.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_POOLING_H_
