#include <numbers>
#include <numeric>

#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/numerics.h"

// Fourier transforms, and the windows and filters that go with them.
namespace ge::onnx {
namespace {

Value* IntInput(NodeContext& n, size_t i) {
  return emit::Cast(n, AsScalar(n, n.input(i)), DT_INT64);
}

Value* RealInput(NodeContext& n, size_t i) {
  return emit::Cast(n, AsScalar(n, n.input(i)), DT_DOUBLE);
}

Value* RealRange(NodeContext& n, Value* count) {
  return emit::Cast(n, emit::Iota(n, count), DT_DOUBLE);
}

Value* Dft(NodeContext& n) {
  Value* axis = n.version() < 20 ? n.Int(n.GetInt("axis", 1))
                : n.has_input(2) ? n.input(2)
                                 : n.Int(-2);
  return n.Emit(ir::Fourier{.inverse = n.GetBool("inverse", false),
                            .onesided = n.GetBool("onesided", false)},
                {n.input(0), axis, n.optional_input(1)});
}

// [batch, count, length, parts], from a signal of [batch, samples, parts]. It
// gathers the longest runs of samples that every frame is made of.
Value* Frames(NodeContext& n, Value* signal, Value* count, Value* step,
              Value* length) {
  const int64_t run =
      std::gcd(KnownInt(step).value_or(1), KnownInt(length).value_or(1));
  Value* batch = emit::Extent(n, signal, 0);
  Value* parts = emit::Extent(n, signal, 2);
  Value* runs = emit::Div(n, emit::Extent(n, signal, 1), run);
  signal = emit::Slice(n, signal, 1, 0, emit::Mul(n, runs, run));
  signal = emit::Reshape(n, signal, {batch, runs, run, parts});
  Value* starts = emit::Mul(n, emit::Iota(n, count), emit::Div(n, step, run));
  Value* at = emit::Add(n, emit::Unsqueeze(n, starts, {1}),
                        emit::Iota(n, emit::Div(n, length, run)));
  return emit::Reshape(n, emit::Gather(n, signal, at, 1),
                       {batch, count, length, parts});
}

Value* Stft(NodeContext& n) {
  Value* signal = n.input(0);
  // PyTorch leaves out the last axis of a real signal.
  if (signal->type.rank() == 2) signal = emit::Unsqueeze(n, signal, {2});
  Value* step = IntInput(n, 1);
  if (KnownInt(step).value_or(1) < 1) {
    return n.Invalid("frame_step must be positive, got ", *KnownInt(step));
  }
  Value* window = n.optional_input(2);
  Value* samples = emit::Extent(n, signal, 1);
  Value* length = n.has_input(3) ? IntInput(n, 3)
                  : window       ? emit::Extent(n, window, 0)
                                 : samples;
  Value* count =
      emit::Add(n, emit::Div(n, emit::Sub(n, samples, length), step), 1);
  Value* frames = Frames(n, signal, count, step, length);
  if (window) frames = emit::Mul(n, frames, emit::Unsqueeze(n, window, {1}));
  return n.Emit(ir::Fourier{.onesided = n.GetBool("onesided", true)},
                {frames, n.Int(2)});
}

// a0 - a1 cos(t) + a2 cos(2 t), for t over one turn.
Value* CosineWindow(NodeContext& n, double a0, double a1, double a2 = 0) {
  Value* period =
      emit::Sub(n, RealInput(n, 0), n.GetBool("periodic", true) ? 0 : 1);
  Value* turns = emit::Div(n, RealRange(n, IntInput(n, 0)), period);
  const auto wave = [&](double height, int harmonic) {
    Value* angles = emit::Mul(n, turns, 2 * std::numbers::pi * harmonic);
    return emit::Mul(n, n.Emit(ir::Cos{}, {angles}), height);
  };
  Value* y = emit::Sub(n, a0, wave(a1, 1));
  if (a2 != 0) y = emit::Add(n, y, wave(a2, 2));
  return emit::Cast(n, y, GetDataType(n, "output_datatype", DT_FLOAT));
}

Value* HannWindow(NodeContext& n) { return CosineWindow(n, 0.5, 0.5); }

Value* HammingWindow(NodeContext& n) {
  return CosineWindow(n, 25.0 / 46, 21.0 / 46);
}

Value* BlackmanWindow(NodeContext& n) {
  return CosineWindow(n, 0.42, 0.5, 0.08);
}

// The bins of the filters' corners, which are evenly spaced in mels. Those are
// a logarithm of 1 + hertz / 700, so that grows geometrically.
Value* MelCorners(NodeContext& n) {
  constexpr double kBreakHertz = 700;
  Value* count = emit::Add(n, IntInput(n, 0), 2);
  Value* low = emit::Add(n, RealInput(n, 3), kBreakHertz);
  Value* high = emit::Add(n, RealInput(n, 4), kBreakHertz);
  Value* fractions =
      emit::Div(n, RealRange(n, count), emit::Cast(n, count, DT_DOUBLE));
  Value* growth = emit::Pow(n, emit::Div(n, high, low), fractions);
  Value* hertz = emit::Sub(n, emit::Mul(n, low, growth), kBreakHertz);
  Value* scaled = emit::Mul(n, hertz, emit::Add(n, RealInput(n, 1), 1));
  return n.Emit(ir::Floor{}, {emit::Div(n, scaled, RealInput(n, 2))});
}

// Each column is a triangle over three neighbouring corners.
Value* MelWeightMatrix(NodeContext& n) {
  Value* corners = MelCorners(n);
  Value* left = emit::Slice(n, corners, 0, 0, -2);
  Value* peak = emit::Slice(n, corners, 0, 1, -1);
  Value* right = emit::Slice(n, corners, 0, 2);
  Value* count = emit::Add(n, emit::Div(n, IntInput(n, 1), 2), 1);
  Value* bins = emit::Unsqueeze(n, RealRange(n, count), {1});
  Value* foot = emit::Where(n, emit::Less(n, bins, peak), left, right);
  Value* slope =
      emit::Div(n, emit::Sub(n, bins, foot), emit::Sub(n, peak, foot));
  Value* is_inside =
      emit::And(n, emit::Less(n, left, bins), emit::Less(n, bins, right));
  Value* y = emit::Where(n, emit::Equal(n, bins, peak), 1,
                         emit::Where(n, is_inside, slope, 0));
  return emit::Cast(n, y, GetDataType(n, "output_datatype", DT_FLOAT));
}

}  // namespace

void AddSignal(Bridge& bridge) {
  bridge.Add("BlackmanWindow", BlackmanWindow);
  bridge.Add("DFT", Dft);
  bridge.Add("HammingWindow", HammingWindow);
  bridge.Add("HannWindow", HannWindow);
  bridge.Add("MelWeightMatrix", MelWeightMatrix);
  bridge.Add("STFT", Stft);
}

}  // namespace ge::onnx
