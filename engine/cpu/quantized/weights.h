#ifndef GEARSHIFT_ENGINE_CPU_QUANTIZED_WEIGHTS_H_
#define GEARSHIFT_ENGINE_CPU_QUANTIZED_WEIGHTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/kernel_support.h"

// The weights of an IntegerMatMul or IntegerConv, in the forms that kernels
// read. These hold signed bytes, so unsigned weights and their zero points are
// 128 less there.
namespace ge::cpu {

// What turns a byte of weights of this type into a signed one, by exclusive or.
inline uint8_t SignFlipOf(DataType weights) {
  return weights == DT_UINT8 ? 0x80 : 0;
}

// OK if the input is of uint8 and has one zero point, and the weights are bytes
// with at most one zero point for each column.
absl::Status CheckByteFactors(const ir::Node& anchor);
// The same, and that the weights and their zero points are constants.
absl::Status CheckByteWeights(const ir::Node& anchor);

// The zero point of the first operand.
class InputZero {
 public:
  static absl::StatusOr<InputZero> Of(const ir::Node& step);

  uint8_t operator()(const Frame& frame) const {
    return source_ ? *source_->bytes(frame) : 0;
  }

 private:
  std::optional<Source> source_;
};

// What takes the zero points out of the sums, if the weights are constant.
struct ZeroPoints {
  static absl::StatusOr<ZeroPoints> Create(const ir::Node& step,
                                           KernelContext& context);

  // Without row sums, which a product needs unless the weights are symmetric.
  IntegerTerms Terms(const Frame& frame) const {
    return {.zero = input(frame),
            .column_sums = ElementsOf<int32_t>(column_sums).data(),
            .column_zeros = is_symmetric ? nullptr : column_zeros.data()};
  }
  // Part of the name of a packed form that depends on the zero points.
  std::string Name() const;

  InputZero input;
  // Both have whole vectors. The sums are of the weights less their zero point.
  std::vector<int32_t> column_zeros;
  GeTensor column_sums;
  bool is_symmetric = true;  // Whether the zero points of the columns are 0.
};

// Constant weights in panels, and the fastest microkernel that is exact on
// them. Without VNNI, that is one for small pairs if few are large: one weight
// of each of those then moves to the corrections.
class BytePanels {
 public:
  struct Shape {
    int64_t groups = 1;
    int64_t columns;  // In one group.
    int64_t depth;    // In words.
  };
  // Writes the words of `weights` to panels of `width` columns that hold zeros.
  using Packer = absl::FunctionRef<void(const GeTensor& weights, int64_t width,
                                        int32_t* panels)>;

  // `form` is as in WeightCache::Get().
  static absl::StatusOr<BytePanels> Create(const ir::Value& weights,
                                           const std::string& form,
                                           const Shape& shape, Packer pack,
                                           KernelContext& context);

  const Microkernel& microkernel() const { return *microkernel_; }
  const float* group(int64_t index) const {
    return Floats(panels_) + index * group_words_;
  }
  // Each group starts a new vector of its columns.
  Corrections corrections() const;

 private:
  bool AreCorrectionsInRange(int64_t depth) const;

  const Microkernel* microkernel_ = nullptr;
  int64_t group_words_ = 0;
  GeTensor panels_;
  // The rest are empty if there are no corrections.
  GeTensor starts_;
  GeTensor entries_;  // All their words, and then all their rows.
  GeTensor row_lists_;
  std::vector<const int32_t*> row_list_of_vector_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_QUANTIZED_WEIGHTS_H_
