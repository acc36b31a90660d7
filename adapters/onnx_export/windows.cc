// Convolutions, pools, and the other ops that slide a window.

#include "adapters/onnx_export/windows.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/movement.h"
#include "ir/ops/pooling.h"
#include "ir/ops/positional.h"
#include "ir/ops/shapes.h"
#include "ir/ops/window_cells.h"

namespace ge::onnx_export {
namespace {

using Padding = ir::Window::Padding;

// The spatial extents of `x`. Each that varies is a symbol, which `shapes`
// learns to find.
ir::Dims SpatialExtents(Value* x, int64_t rank, ir::Dimensions& shapes,
                        Values& sources) {
  ir::Dims extents;
  for (int64_t axis = 2; axis < 2 + rank; ++axis) {
    if (extents.emplace_back(x->type.dim(axis)).is_constant()) continue;
    shapes.symbols.push_back(StrCat("n", sources.size()));
    shapes.axes.push_back(axis);
    sources.push_back(x);
    extents.back() = ir::Dim::Symbol(shapes.symbols.back());
  }
  return extents;
}

// The explicit pads with which `window` needs neither a rule for them nor
// `ceil_mode`.
ir::Dims PlainPads(const ir::Window& window, const ir::Dims& input,
                   const ir::Dims& size) {
  const size_t rank = input.size();
  const ir::Dims output =
      window.OutputExtents(input, size).value_or(ir::Dims(rank));
  ir::Dims pads(2 * rank);
  for (size_t i = 0; i < rank; ++i) {
    const ir::Dim total = Larger(
        (output[i] - 1) * ir::EntryOr(window.strides, i, 1) +
            (size[i] - 1) * ir::EntryOr(window.dilations, i, 1) + 1 - input[i],
        0);
    if (window.padding == Padding::kExplicit) {
      pads[i] = ir::EntryOr(window.pads, i, 0);
      pads[rank + i] =
          Larger(total - pads[i], ir::EntryOr(window.pads, rank + i, 0));
    } else if (size[i] == 1) {
      pads[i] = pads[rank + i] = 0;
    } else {
      pads[i] = window.padding == Padding::kSameUpper ? DivideDown(total, 2)
                                                      : DivideUp(total, 2);
      pads[rank + i] = total - pads[i];
    }
  }
  return pads;
}

void SetPads(ir::Window& window, std::vector<int64_t> pads) {
  window.pads = std::move(pads);
  window.padding = Padding::kExplicit;
  window.ceil_mode = false;
}

bool IsDilated(const ir::Window& window) {
  return std::ranges::any_of(window.dilations,
                             [](int64_t each) { return each != 1; });
}

// Whether the windows may leave cells out, so that a rule asks for pads below
// 0. ONNX Runtime then cuts the image.
bool MaySkipCells(const ir::Window& window, const ir::Dims& size) {
  for (size_t i = 0; i < size.size(); ++i) {
    const int64_t stride = ir::EntryOr(window.strides, i, 1);
    if (stride > 1 && !IsNonNegative(size[i] - stride)) return true;
  }
  return false;
}

// All but `ceil_mode`.
OperatorBuilder& WithWindow(OperatorBuilder& op, const ir::Window& window) {
  op.IntsIfAny("strides", window.strides);
  if (IsDilated(window)) op.Ints("dilations", window.dilations);
  if (window.padding == Padding::kExplicit) {
    return op.IntsIfAny("pads", window.pads);
  }
  return op.String("auto_pad", window.padding == Padding::kSameUpper
                                   ? "SAME_UPPER"
                                   : "SAME_LOWER");
}

// Some readers do not take it from the filter.
OperatorBuilder& WithKernelShape(OperatorBuilder& op, const Value* filter) {
  const auto dims = filter->type.StaticShape();
  return dims ? op.Ints("kernel_shape", std::span(*dims).subspan(2)) : op;
}

Value* PadSpatially(Context& n, Value* x, Value* pads, Value* zero) {
  const Values sides = emit::Split(n, pads, 0, 2);
  return n.Emit(ir::Pad{},
                {x, emit::Ints(n, {0, 0, sides[0], 0, 0, sides[1]}), zero});
}

// ONNX's convolutions have no `ceil_mode`, and ONNX Runtime's no rule for the
// pads of a dilated filter. Gives the image, which this may have padded.
Value* SimplifyPadding(Context& n, ir::Window& window, Value* x, Value* filter,
                       Value* zero) {
  const bool is_explicit = window.padding == Padding::kExplicit;
  if (is_explicit && !window.ceil_mode) return x;
  const int64_t rank = n.RankOf(filter) - 2;
  if (!n.ok()) return x;
  ir::Dimensions shapes = {.shape = {2 * rank}};
  Values sources;
  const ir::Dims input = SpatialExtents(x, rank, shapes, sources);
  const ir::Dims size = SpatialExtents(filter, rank, shapes, sources);
  shapes.values = PlainPads(window, input, size);
  if (const auto pads = ToConstants(shapes.values)) {
    SetPads(window, *pads);
    return x;
  }
  if (!is_explicit && !IsDilated(window) && !MaySkipCells(window, size))
    return x;
  SetPads(window, {});
  return PadSpatially(n, x, n.Emit(shapes, sources), zero);
}

Value* LowerConv(Context& n) {
  return EmitConvolution(n, "Conv", n.op<ir::Conv>(), n.node().operands(),
                         n.operand(1), nullptr);
}

// ONNX cannot cut a negative amount. It adds less than a stride at the end of
// an axis, and anything else takes a Pad.
Value* LowerConvTranspose(Context& n) {
  ir::ConvTranspose op = n.op<ir::ConvTranspose>();
  const size_t rank = op.pads.size() / 2;
  std::vector<int64_t> added;
  bool needs_pad = false;
  for (size_t i = 0; i < op.pads.size(); ++i) {
    added.push_back(std::max<int64_t>(-op.pads[i], 0));
    op.pads[i] += added[i];
    needs_pad |=
        added[i] >= (i < rank ? 1 : ir::EntryOr(op.strides, i - rank, 1));
  }
  if (needs_pad) {
    Value* y = PadSpatially(n, n.Emit(op, {n.operand(0), n.operand(1)}),
                            n.Ints(added), nullptr);
    Value* bias = n.operand(2);
    return bias ? emit::Add(n, y, emit::AlongAxis(n, bias, 1, rank + 2)) : y;
  }
  OperatorBuilder conv = n.Onnx("ConvTranspose");
  WithWindow(conv, {op.strides, op.dilations, op.pads});
  if (std::ranges::count(added, 0) < std::ssize(added)) {
    conv.Ints("output_padding", std::span(added).subspan(rank));
  }
  return WithKernelShape(conv, n.operand(1)).Int("group", op.groups).Emit();
}

// Whether `ceil_mode` may drop a window that would start after the input, which
// ONNX's shape inference does only since opset 22.
bool MayDropWindow(const ir::Window& window, std::span<const int64_t> size) {
  for (size_t i = 0; i < size.size(); ++i) {
    const int64_t reach = (size[i] - 1) * ir::EntryOr(window.dilations, i, 1);
    if (ir::EntryOr(window.pads, size.size() + i, 0) +
            ir::EntryOr(window.strides, i, 1) >
        reach + 1) {
      return true;
    }
  }
  return false;
}

OperatorBuilder& WithPoolWindow(OperatorBuilder& pool, Value* x,
                                const std::vector<int64_t>& size,
                                ir::Window window) {
  if (window.padding != Padding::kExplicit) {
    ir::Dimensions shapes;
    Values sources;
    const ir::Dims input = SpatialExtents(x, std::ssize(size), shapes, sources);
    const auto pads = ToConstants(PlainPads(window, input, ir::ToDims(size)));
    if (pads) SetPads(window, *pads);
  } else if (window.ceil_mode) {
    pool.Int("ceil_mode", 1);
    if (MayDropWindow(window, size)) pool.Since(22);
  }
  return WithWindow(pool.Ints("kernel_shape", size), window);
}

Value* LowerMaxPool(Context& n) {
  const auto& op = n.op<ir::MaxPool>();
  OperatorBuilder pool = n.Onnx("MaxPool");
  return WithPoolWindow(pool, n.operand(0), op.size, op.window).Emit();
}

// ONNX's indices count through the whole tensor. A window without cells has -1.
Value* LowerMaxPoolIndices(Context& n) {
  const auto& op = n.op<ir::MaxPoolIndices>();
  OperatorBuilder pool = n.Onnx("MaxPool");
  const Values results = WithPoolWindow(pool, n.operand(0), op.size, op.window)
                             .EmitAll({{.dtype = n.dtype()}, n.result_type()});
  return emit::Where(n, emit::Less(n, results[1], 0), -1,
                     emit::Mod(n, results[1], emit::Count(n, n.operand(0), 2)));
}

Value* LowerAveragePool(Context& n) {
  const auto& op = n.op<ir::AveragePool>();
  OperatorBuilder pool = n.Onnx("AveragePool");
  if (IsDilated(op.window)) pool.Since(19);
  return WithPoolWindow(pool, n.operand(0), op.size, op.window)
      .Int("count_include_pad", op.count_padding)
      .Emit();
}

Value* LowerCol2Im(Context& n) {
  const ir::Window& window = n.op<ir::Col2Im>().window;
  if (window.padding != Padding::kExplicit || window.ceil_mode) {
    return n.Refuse("ONNX's Col2Im has only explicit pads, and no ceil_mode");
  }
  OperatorBuilder op = n.Onnx(
      "Col2Im", {n.operand(0), n.Int64s(n.operand(1)), n.Int64s(n.operand(2))});
  return WithWindow(op, window).Since(18).Emit();
}

}  // namespace

Value* EmitConvolution(Context& n, std::string_view type, const ir::Conv& op,
                       Values inputs, Value* filter, Value* zero) {
  ir::Window window = op.window;
  inputs[0] = SimplifyPadding(n, window, inputs[0], filter, zero);
  OperatorBuilder conv = n.Onnx(type, inputs);
  return WithKernelShape(WithWindow(conv, window), filter)
      .Int("group", op.groups)
      .Emit();
}

void AddWindowRules(Rules& rules) {
  rules.Add({"AveragePool"}, LowerAveragePool, kFloats);
  rules.Add({"Col2Im"}, LowerCol2Im, kFloats | kWideIntegers);
  rules.Add({"Conv"}, LowerConv, kFloats);
  rules.Add({"ConvTranspose"}, LowerConvTranspose, kFloats);
  rules.Add({"MaxPool"}, LowerMaxPool, kFloats | kBytes);
  rules.Add({"MaxPoolIndices"}, LowerMaxPoolIndices, kFloats | kBytes);
}

}  // namespace ge::onnx_export
