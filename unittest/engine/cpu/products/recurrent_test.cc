#include <string>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

// A layer of `gates` on three steps. `rest` follows the operand `hidden`.
void ExpectLayerMatches(int batch, int gates, int units,
                        const std::string& rest) {
  const std::string state = StrCat("f32[", batch, ",", units, "]");
  ExpectMatchesReference(
      StrCat("x: f32[3,", batch, ",", gates * units, "]; h: ", state,
             "; c: ", state, "; n: i32[", batch, "]; w = Mul(f32[",
             gates * units, ",", units, "] {...}, f32[] {0.1}); y, last",
             gates == 4 ? ", d" : "", " = Recurrent(x, w, h", rest,
             "); return y, last", gates == 4 ? ", d" : ""),
      "Recurrent/steps", {}, 2e-5);
}

TEST(RecurrentKernelTest, TakesPeepholesAndCoupledGates) {
  ExpectLayerMatches(7, 4, 21, ", _, c, f32[63] {...}, cell=lstm");
  ExpectLayerMatches(7, 4, 21, ", n, _, cell=lstm, coupled=1");
}

TEST(RecurrentKernelTest, DividesTheUnitsOfOneSequenceAmongThreads) {
  ExpectLayerMatches(1, 4, 229, ", _, c, f32[687] {...}, cell=lstm, reverse=1");
  ExpectLayerMatches(2, 3, 229,
                     ", _, _, f32[229] {...}, cell=gru, reset_after=1");
  ExpectLayerMatches(1, 3, 229, ", n, cell=gru");
  ExpectLayerMatches(1, 1, 400, ", n");
}

TEST(RecurrentKernelTest, CarriesItsStateFromTaskToTask) {
  ExpectMatchesReference(
      "x: f32[4500,2,8]; h: f32[2,2]; "
      "y, last, c = Recurrent(x, f32[8,2] {...}, h, cell=lstm, reverse=1); "
      "return y, last, c",
      "Recurrent/steps");
}

TEST(RecurrentKernelTest, PacksWeightsThatAreNotConstant) {
  ExpectMatchesReference(
      "x: f32[3,2,63]; w: f32[63,21]; h: f32[2,21]; "
      "y, last = Recurrent(x, w, h, cell=gru); return y, last",
      "Recurrent/steps", {}, 1e-4);
}

TEST(RecurrentKernelTest, TakesOtherActivations) {
  ExpectLayerMatches(
      7, 4, 50,
      ", _, c, cell=lstm, "
      "gate_activation={x: f64[?]; t = Clip(x, min=-0.5, max=0.5); "
      "y = Sigmoid(t); return y}, "
      "candidate_activation={x: f64[?]; t = Mul(x, f64[] {0.3}); "
      "y = Add(t, f64[] {0.1}); return y}, "
      "cell_activation={x: f64[?]; y = Relu(x); return y}");
}

}  // namespace
}  // namespace ge::engine
