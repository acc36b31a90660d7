// The rules of TransData, which ir/ops/movement.h declares.

#include <vector>

#include "formats/converter.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "ir/ops/movement.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// Layouts take numbers only. Two trial extents for each symbolic axis show
// which storage axes count its blocks: those that grow with it.
absl::StatusOr<Dims> StorageShapeOf(const Dims& shape, const TransData& op,
                                    DataType dtype) {
  constexpr int64_t kBeyondOneBlock = (1 << 14) + 1;
  std::vector<int64_t> trial;
  for (const Dim& extent : shape) {
    trial.push_back(extent.is_constant() ? extent.value() : 1);
  }
  if (GetSubFormat(op.to) > 1 && !ToConstants(shape)) {
    return Unimplemented("a format with groups needs a static shape, got ",
                         FormatList(shape));
  }
  GE_ASSIGN_OR_RETURN(const Layout small,
                      Layout::OfFormat(trial, op.origin, op.to, dtype));
  Dims stored;
  for (size_t i = 0; i < small.digits().size(); ++i) {
    const Layout::Digit& digit = small.digits()[i];
    Dim extent = digit.extent;
    if (digit.axis < std::ssize(shape) && !shape[digit.axis].is_constant()) {
      std::vector<int64_t> grown = trial;
      grown[digit.axis] = kBeyondOneBlock;
      GE_ASSIGN_OR_RETURN(const Layout large,
                          Layout::OfFormat(grown, op.origin, op.to, dtype));
      if (large.digits()[i].extent != digit.extent) {
        extent = DivideUp(shape[digit.axis], digit.step);
      }
    }
    if (!digit.joined || stored.empty()) stored.emplace_back(1);
    stored.back() =
        stored.back() * (small.shear() && !ToConstants(shape) ? Dim() : extent);
  }
  return stored;
}

// A file may state any storage shape, and converting must not read past it.
absl::Status CheckStoredSize(const ValueType& x, Format origin) {
  const auto dims = x.StaticShape();
  if (!x.storage || !dims) return absl::OkStatus();
  const auto source =
      Layout::OfFormat(*dims, origin, x.storage->format, x.dtype);
  if (!source.ok() || !Differ(source->size(), Product(x.storage->shape))) {
    return absl::OkStatus();
  }
  return InvalidArgument(x, " is stored in ", x.storage->format, " as ",
                         FormatList(source->StorageDims()), ", got ",
                         FormatList(x.storage->shape));
}

}  // namespace

absl::StatusOr<ValueType> TransData::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(CheckHasLayout(to));
  GE_RETURN_IF_ERROR(CheckStoredSize(in[0], origin));
  ValueType result = TensorLike(in[0]);
  result.format = origin;
  if (to == origin) return result;
  if (!result.shape) return InvalidArgument("the input's rank must be known");
  GE_ASSIGN_OR_RETURN(Dims stored,
                      StorageShapeOf(*result.shape, *this, result.dtype));
  result.storage = {to, std::move(stored)};
  return result;
}

// Changing the layout only moves elements.
double TransData::Flops(const Operands& /*in*/,
                        const ValueType& /*result*/) const {
  return 0;
}

absl::Status TransData::Reference(Arguments in, Results out) const {
  const ValueType x = ExactType(in[0]);
  const std::vector<int64_t> dims = *x.StaticShape();
  const Format from = x.storage ? x.storage->format : origin;
  GE_ASSIGN_OR_RETURN(const Layout source,
                      Layout::OfFormat(dims, origin, from, x.dtype));
  GE_ASSIGN_OR_RETURN(const Layout target,
                      Layout::OfFormat(dims, origin, to, x.dtype));
  GE_ASSIGN_OR_RETURN(const Converter converter,
                      Converter::Plan(source, target, x.dtype));
  converter.Run(in[0].bytes(), out[0].mutable_bytes());
  return absl::OkStatus();
}

}  // namespace ge::ir
