// Convolutions, pooling, products, normalisation and resizing.
#include <algorithm>

#include "adapters/ascend/operators.h"
#include "graph/format_names.h"
#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/pooling.h"
#include "ir/ops/reductions.h"
#include "ir/ops/resize.h"

namespace ge::ascend {
namespace {

using Ints = std::vector<int64_t>;
using Padding = ir::Window::Padding;

Format GetDataFormat(NodeContext& n, std::string_view fallback = "NHWC") {
  const int choice = n.GetChoice("data_format", {"NHWC", "NCHW"}, fallback);
  return choice == 0 ? FORMAT_NHWC : FORMAT_NCHW;
}

// For operators whose data_format is absent or unreliable.
Format ImageFormat(NodeContext& n, size_t input,
                   std::string_view fallback = "NHWC") {
  n.Ignore("data_format");
  const Format format = InputFormat(n, input);
  const bool is_named = format == FORMAT_NCHW || format == FORMAT_NHWC;
  return is_named ? format : GetDataFormat(n, fallback);
}

// Input `index` in NCHW.
Value* Image(NodeContext& n, size_t index, Format format) {
  Value* x = n.input(index);
  if (!IsFloat(x->type.dtype)) {
    return n.Refuse("inputs of type ", x->type.dtype, " are not supported");
  }
  if (n.RankOf(x) != 4)
    return n.Refuse("expected an input of rank 4, got ", x->type);
  return Reorder(n, x, format, FORMAT_NCHW);
}

Ints GetList(NodeContext& n, std::string_view name, size_t size,
             int64_t fallback) {
  Ints values = n.GetInts(name);
  if (values.size() == size) return values;
  if (!values.empty()) {
    n.Invalid("attribute ", Quoted(name), " must have ", size, " entries, got ",
              values.size());
  }
  return Ints(size, fallback);
}

// The entries for H and W of an attribute that has one for each axis.
Ints GetSpatial(NodeContext& n, std::string_view name, Format format,
                int64_t fallback = 1) {
  const Ints all = GetList(n, name, 4, fallback);
  const bool channels_first = format == FORMAT_NCHW;
  if (all[0] != fallback || all[channels_first ? 1 : 3] != fallback) {
    n.Refuse("attribute ", Quoted(name), " must be ", fallback,
             " for N and C of ", format, ", got ", FormatList(all));
  }
  return channels_first ? Ints{all[2], all[3]} : Ints{all[1], all[2]};
}

// From top, bottom, left, right.
Ints GetPads(NodeContext& n, std::string_view name) {
  const Ints pads = GetList(n, name, 4, 0);
  if (std::ranges::min(pads) < 0) n.Refuse("negative pads are not supported");
  return {pads[0], pads[2], pads[1], pads[3]};
}

// Without these, a node has lost its attributes or never had them.
void Require(NodeContext& n, std::string_view name) {
  if (!n.Has(name)) n.Refuse("attribute ", Quoted(name), " is missing");
}

// Pads follow from `padding` or `auto_pad` where a framework left one.
ir::Window GetConvWindow(NodeContext& n, Format format) {
  Require(n, "strides");
  if (n.GetInt("offset_x", 0) != 0) n.Refuse("offset_x is not supported");
  ir::Window window = {.strides = GetSpatial(n, "strides", format),
                       .dilations = GetSpatial(n, "dilations", format)};
  const std::string mode =
      n.GetString("padding", "") + n.GetString("auto_pad", "");
  n.Ignore("pads");
  if (mode.starts_with("SAME")) {
    window.padding =
        mode == "SAME_LOWER" ? Padding::kSameLower : Padding::kSameUpper;
  } else {
    window.pads = mode.starts_with("VALID") ? Ints(4) : GetPads(n, "pads");
  }
  return window;
}

// Compiled graphs keep some parameters in a wider type than their data.
Value* Parameter(NodeContext& n, size_t index, const Value* like) {
  Value* x = n.optional_input(index);
  return x ? emit::Cast(n, x, like->type.dtype) : nullptr;
}

Value* Conv2D(NodeContext& n) {
  const Format format = ImageFormat(n, 0);
  Value* x = Image(n, 0, format);
  Value* filter = Image(n, 1, InputFormat(n, 1));
  ir::Conv op = {GetConvWindow(n, format), n.GetInt("groups", 1)};
  if (n.type() == "DepthwiseConv2D") {
    // From [multiplier, channels, H, W].
    filter = emit::Reshape(n, emit::Transpose(n, filter, {1, 0, 2, 3}),
                           {-1, 1, emit::Extents(n, filter, 2)});
  }
  // Graphs from TensorFlow leave the groups to follow from the channels.
  const int64_t channels = x->type.dim(1).value();
  const int64_t group_channels = filter->type.dim(1).value();
  if (op.groups == 1 && channels > 0 && group_channels > 0) {
    op.groups = std::max<int64_t>(channels / group_channels, 1);
  }
  return Reorder(n, n.Emit(op, {x, filter, Parameter(n, 2, x)}), FORMAT_NCHW,
                 format);
}

// Sets the pads that give the result's `size`, where that is known.
void FitPads(NodeContext& n, const ir::Window& window, const ir::Dims& full,
             const ir::Dims& size, Ints& pads) {
  for (size_t i = 0; i < 2; ++i) {
    const ir::Dim cut = full[i] - size[i];
    if (!cut.is_constant()) {
      n.Refuse("the size of its result must be known before the model runs");
      return;
    }
    if (window.padding != Padding::kExplicit) {
      const int64_t odd = window.padding == Padding::kSameLower ? 1 : 0;
      pads[i] = (std::max<int64_t>(cut.value(), 0) + odd) / 2;
    }
    pads[2 + i] = (cut - pads[i]).value();
  }
}

// Conv2DBackpropInput takes the filter before x, and Conv2DTranspose after it.
Value* ConvTranspose(NodeContext& n) {
  const bool is_gradient = n.type().starts_with("Conv2DBackpropInput");
  const size_t first = TakesNoPort(n, "input_size", 3) ? 0 : 1;
  const size_t x_port = first + (is_gradient ? 1 : 0);
  const size_t filter_port = first + (is_gradient ? 0 : 1);
  const Format format = ImageFormat(n, x_port);
  Value* x = Image(n, x_port, format);
  Value* filter = Image(n, filter_port, InputFormat(n, filter_port));
  const ir::Window window = GetConvWindow(n, format);
  const Ints extra = GetSpatial(n, "output_padding", format, 0);
  const Value* shape =
      VectorOperand(n, first == 0 ? SIZE_MAX : 0, "input_size");
  ir::Dims stated = shape->type.elements.value_or(ir::Dims());
  stated.resize(4);
  if (!n.ok()) return x;

  ir::ConvTranspose op = {window.strides, window.dilations, window.pads,
                          n.GetInt("groups", 1)};
  op.pads.resize(4);
  ir::Dims full;
  ir::Dims size;
  for (int i = 0; i < 2; ++i) {
    const ir::Dim input = x->type.dim(2 + i);
    full.push_back((input - 1) * op.strides[i] +
                   (filter->type.dim(2 + i) - 1) * op.dilations[i] + 1);
    size.push_back(stated[(format == FORMAT_NCHW ? 2 : 1) + i]);
    // Graphs from ONNX state zeros, and leave the size to the pads.
    if (size[i] != 0) continue;
    size[i] = window.padding != Padding::kExplicit
                  ? input * op.strides[i]
                  : full[i] - op.pads[i] - op.pads[2 + i] + extra[i];
  }
  FitPads(n, window, full, size, op.pads);
  return Reorder(n, n.Emit(op, {x, filter, Parameter(n, first + 2, x)}),
                 FORMAT_NCHW, format);
}

struct Pool {
  bool is_max;
  Format format;
  bool is_global = false;
  Ints size;
  ir::Window window;
  bool count_padding = false;
};

Value* EmitPool(NodeContext& n, Pool pool) {
  Value* x = Image(n, 0, pool.format);
  if (pool.is_global) {
    x = pool.is_max ? n.Emit(ir::ReduceMax{{2, 3}, /*keep_dims=*/true}, {x})
                    : emit::Mean(n, x, {2, 3}, /*keep_dims=*/true);
  } else if (pool.is_max) {
    x = n.Emit(ir::MaxPool{pool.size, pool.window}, {x});
  } else {
    x = n.Emit(ir::AveragePool{pool.size, pool.window, pool.count_padding},
               {x});
  }
  return Reorder(n, x, FORMAT_NCHW, pool.format);
}

Pool GetPool(NodeContext& n, Format format, bool is_global) {
  if (!is_global) Require(n, "ksize");
  return {.is_max = n.type().starts_with("Max"),
          .format = format,
          .is_global = is_global,
          .size = GetSpatial(n, "ksize", format),
          .window = {.strides = GetSpatial(n, "strides", format)}};
}

// TensorFlow's MaxPool and AvgPool.
Value* PlainPool(NodeContext& n) {
  Pool pool = GetPool(n, GetDataFormat(n), /*is_global=*/false);
  if (n.GetChoice("padding", {"VALID", "SAME"}) == 1) {
    pool.window.padding = Padding::kSameUpper;
  }
  return EmitPool(n, pool);
}

// MaxPoolV3 and AvgPoolV2.
Value* PaddedPool(NodeContext& n) {
  Pool pool =
      GetPool(n, GetDataFormat(n, "NCHW"), n.GetBool("global_pooling", false));
  const int mode = n.GetChoice("padding_mode", {"CALCULATED", "SAME", "VALID"});
  n.Ignore("pads");
  if (mode == 0) pool.window.pads = GetPads(n, "pads");
  if (mode == 1) pool.window.padding = Padding::kSameUpper;
  pool.window.ceil_mode = n.GetBool("ceil_mode", false) && mode == 0;
  if (pool.is_max) return EmitPool(n, pool);
  const int64_t divisor = n.GetInt("divisor_override", 0);
  pool.count_padding = !n.GetBool("exclusive", true) || divisor != 0;
  if (divisor == 0) return EmitPool(n, pool);
  if (pool.window.ceil_mode || pool.is_global) {
    return n.Refuse("divisor_override needs windows of one stated size");
  }
  const double cells =
      static_cast<double>(pool.size[0]) * static_cast<double>(pool.size[1]);
  return emit::Mul(n, EmitPool(n, pool), cells / static_cast<double>(divisor));
}

// Caffe's, where a mode of 0 means the maximum and a ceil_mode of 0 rounds up.
Value* Pooling(NodeContext& n) {
  return EmitPool(n, {.is_max = !n.GetBool("mode", false),
                      .format = ImageFormat(n, 0, "NCHW"),
                      .is_global = n.GetBool("global_pooling", false),
                      .size = GetList(n, "window", 2, 1),
                      .window = {.strides = GetList(n, "stride", 2, 1),
                                 .pads = GetPads(n, "pad"),
                                 .ceil_mode = !n.GetBool("ceil_mode", false)},
                      .count_padding = true});
}

Value* EmitProduct(NodeContext& n, const ir::MatMul& op, Value* a, Value* b) {
  if (ElementSize(a->type.dtype) == 1) {
    return n.Refuse("inputs of type ", a->type.dtype, " are not supported");
  }
  Value* product = n.Emit(op, {a, b});
  Value* bias = Parameter(n, 2, product);
  return bias ? emit::Add(n, product, bias) : product;
}

Value* MatMul(NodeContext& n) {
  const std::string_view flag =
      n.type().starts_with("Batch") ? "adj_x" : "transpose_x";
  return EmitProduct(
      n, {n.GetBool(StrCat(flag, 1), false), n.GetBool(StrCat(flag, 2), false)},
      n.input(0), n.input(1));
}

Value* FullyConnection(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t axis = n.ResolveAxis(n.GetInt("axis", 1), n.RankOf(x));
  const int64_t outputs = n.GetInt("num_output");
  const bool outputs_last = n.GetBool("transpose", false);
  x = emit::Reshape(n, x,
                    {emit::Extents(n, x, 0, axis), emit::Count(n, x, axis)});
  Value* weights = outputs_last ? emit::Reshape(n, n.input(1), {-1, outputs})
                                : emit::Reshape(n, n.input(1), {outputs, -1});
  return EmitProduct(n, {.transpose_b = !outputs_last}, x, weights);
}

Value* BiasAdd(NodeContext& n) {
  Value* x = n.input(0);
  Value* bias = emit::Cast(n, n.input(1), x->type.dtype);
  const std::string format = n.GetString("data_format", "NHWC");
  if (format.starts_with("NC") && n.RankOf(x) > 2) {
    bias = emit::AlongAxis(n, bias, 1, x->type.rank());
  }
  return emit::Add(n, x, bias);
}

Value* Variance(NodeContext& n, Value* x, Value* mean, const emit::Axes& axes) {
  Value* centered = emit::Sub(n, x, mean);
  return emit::Mean(n, emit::Mul(n, centered, centered), axes,
                    /*keep_dims=*/true);
}

// `parameters` are the scale, offset, mean and variance. Without the last two,
// the statistics are those of the batch.
Value* EmitBatchNorm(NodeContext& n, Format format, double epsilon,
                     Values parameters) {
  Value* x = emit::Widen(n, n.input(0));
  const int64_t rank = n.RankOf(x);
  if (rank < 2)
    return n.Invalid("expected an input of rank 2 or more, got ", x->type);
  emit::Axes forth = emit::AxisRange(0, rank);
  emit::Axes back = forth;
  if (format == FORMAT_NHWC) {
    std::rotate(forth.begin() + 1, forth.end() - 1, forth.end());
    std::rotate(back.begin() + 1, back.begin() + 2, back.end());
  }
  x = emit::Transpose(n, x, forth);
  if (parameters.size() == 2) {
    emit::Axes others = emit::AxisRange(1, rank);
    others[0] = 0;
    Value* mean = emit::Mean(n, x, others, /*keep_dims=*/true);
    parameters.insert(parameters.end(), {mean, Variance(n, x, mean, others)});
  }
  Values operands = {x};
  for (Value* vector : parameters) {
    if (vector->type.rank() != 1) vector = emit::Reshape(n, vector, {-1});
    operands.push_back(emit::Cast(n, vector, x->type.dtype));
  }
  Value* y = emit::Transpose(n, n.Emit(ir::BatchNorm{epsilon}, operands), back);
  return emit::Cast(n, y, n.input(0)->type.dtype);
}

Value* BatchNorm(NodeContext& n) {
  n.Ignore("exponential_avg_factor");
  Values parameters = {n.input(1), n.input(2), n.optional_input(3),
                       n.optional_input(4)};
  if (n.GetBool("is_training", true)) {
    parameters.resize(2);
  } else {
    parameters = {n.input(1), n.input(2), n.input(3), n.input(4)};
  }
  return EmitBatchNorm(n, GetDataFormat(n), n.GetFloat("epsilon", 1e-4),
                       parameters);
}

Value* BnInfer(NodeContext& n) {
  return EmitBatchNorm(n, ImageFormat(n, 0, "NCHW"), n.GetFloat("epsilon"),
                       {n.input(1), n.input(2), n.input(3), n.input(4)});
}

// Caffe keeps sums, and in `momentum` what to divide them by.
Value* BnInference(NodeContext& n) {
  n.Ignore("mode");
  if (!n.GetBool("use_global_stats", true))
    return n.Refuse("use_global_stats must be true");
  Value* count = emit::Widen(n, n.input(3));
  Value* factor =
      emit::Where(n, emit::Equal(n, count, 0), 0, emit::Div(n, 1, count));
  Value* mean = emit::Mul(n, emit::Widen(n, n.input(1)), factor);
  Value* variance = emit::Mul(n, emit::Widen(n, n.input(2)), factor);
  const auto input_or = [&](size_t index, double value) {
    return n.has_input(index)
               ? n.input(index)
               : emit::Full(n, mean->type.dtype, {emit::Shape(n, mean)}, value);
  };
  return EmitBatchNorm(n, ImageFormat(n, 0, "NCHW"),
                       n.GetFloat("epsilon", 1e-5),
                       {input_or(4, 1), input_or(5, 0), mean, variance});
}

Value* InverseRoot(NodeContext& n, Value* x, double epsilon) {
  return emit::Div(n, 1, n.Emit(ir::Sqrt{}, {emit::Add(n, x, epsilon)}));
}

Values LayerNorm(NodeContext& n) {
  const bool is_v3 = n.type() == "LayerNormV3";
  Value* x = n.input(0);
  const int64_t rank = n.RankOf(x);
  const ir::LayerNorm op = {n.ResolveAxis(n.GetInt("begin_norm_axis", 0), rank),
                            n.GetFloat("epsilon", is_v3 ? 1e-5 : 1e-7)};
  n.Ignore("begin_params_axis");  // Broadcasting finds it.
  Value* y = n.Emit(op, {x, Parameter(n, 1, x), Parameter(n, 2, x)});
  if (!n.has_output(1) && !n.has_output(2)) return {y};
  const emit::Axes axes = emit::AxisRange(op.axis, rank);
  Value* wide = emit::Widen(n, x);
  Value* mean = emit::Mean(n, wide, axes, /*keep_dims=*/true);
  Value* spread = Variance(n, wide, mean, axes);
  if (is_v3) spread = InverseRoot(n, spread, op.epsilon);
  return {y, emit::Cast(n, mean, x->type.dtype),
          emit::Cast(n, spread, x->type.dtype)};
}

// Over the axes that gamma has.
Values RmsNorm(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t rank = n.RankOf(x);
  const ir::RmsNorm op = {n.ResolveAxis(rank - n.RankOf(n.input(1)), rank),
                          n.GetFloat("epsilon", 1e-6)};
  Value* y = n.Emit(op, {x, Parameter(n, 1, x)});
  if (!n.has_output(1)) return {y};
  x = emit::Widen(n, x);
  Value* square =
      emit::Mean(n, emit::Mul(n, x, x), emit::AxisRange(op.axis, rank),
                 /*keep_dims=*/true);
  return {y, InverseRoot(n, square, op.epsilon)};
}

Value* Softmax(NodeContext& n) {
  const bool log = n.type() == "LogSoftmaxV2";
  const Ints axes = n.GetInts("axes");
  Value* x = n.input(0);
  if (axes.size() <= 1)
    return n.Emit(ir::Softmax{axes.empty() ? -1 : axes[0], log}, {x});
  x = emit::Widen(n, x);
  x = emit::Sub(n, x, n.Emit(ir::ReduceMax{axes, /*keep_dims=*/true}, {x}));
  Value* powers = n.Emit(ir::Exp{}, {x});
  Value* sum = emit::Sum(n, powers, axes, /*keep_dims=*/true);
  x = log ? emit::Sub(n, x, n.Emit(ir::Log{}, {sum}))
          : emit::Div(n, powers, sum);
  return emit::Cast(n, x, n.input(0)->type.dtype);
}

// As in TensorFlow. A bilinear result is float32, unless it is declared else.
Value* Resize(NodeContext& n) {
  using Coordinates = ir::Resize::Coordinates;
  using Rounding = ir::Resize::Rounding;
  const bool linear = n.type().starts_with("ResizeBilinear");
  const bool corners = n.GetBool("align_corners", false);
  ir::Resize op = {
      .axes = {2, 3},
      .mode = linear ? ir::Interpolation::kLinear : ir::Interpolation::kNearest,
      .coordinates =
          corners ? Coordinates::kAlignCorners : Coordinates::kAsymmetric,
      .rounding = corners ? Rounding::kHalfUp : Rounding::kDown,
      .stepped = !linear};
  if (n.GetBool("half_pixel_centers", false) && !corners) {
    op.coordinates =
        linear ? Coordinates::kHalfPixel : Coordinates::kAsymmetricMidpoint;
  }
  const Format format = ImageFormat(n, 0);
  Value* x = Reorder(n, n.input(0), format, FORMAT_NCHW);
  if (linear) x = emit::Cast(n, x, DT_FLOAT);
  return Reorder(n, n.Emit(op, {x, VectorOperand(n, 1, "size")}), FORMAT_NCHW,
                 format);
}

}  // namespace

void AddLayers(Bridge& bridge) {
  Add<BatchNorm>(bridge, {"BatchNorm"});
  Add<BiasAdd>(bridge, {"BiasAdd"});
  Add<BnInfer>(bridge, {"BNInfer"});
  Add<BnInference>(bridge, {"BNInference"});
  Add<Conv2D>(bridge, {"Conv2D", "DepthwiseConv2D"});
  Add<ConvTranspose>(bridge, {"Conv2DBackpropInput", "Conv2DBackpropInputD",
                              "Conv2DTranspose", "Conv2DTransposeD"});
  Add<FullyConnection>(bridge, {"FullyConnection"});
  Add<LayerNorm>(bridge, {"LayerNorm", "LayerNormV3"});
  Add<MatMul>(bridge, {"BatchMatMul", "BatchMatMulV2", "MatMul", "MatMulV2"});
  Add<PaddedPool>(bridge, {"AvgPoolV2", "MaxPoolV3"});
  Add<PlainPool>(bridge, {"AvgPool", "MaxPool"});
  Add<Pooling>(bridge, {"Pooling"});
  Add<Resize>(bridge, {"ResizeBilinearV2", "ResizeBilinearV2D",
                       "ResizeNearestNeighborV2", "ResizeNearestNeighborV2D"});
  Add<RmsNorm>(bridge, {"RmsNorm"});
  Add<Softmax>(bridge, {"LogSoftmaxV2", "SoftmaxV2"});
}

}  // namespace ge::ascend
