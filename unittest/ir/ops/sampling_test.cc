#include <gtest/gtest.h>

#include "unittest/ir/ops/op_testing.h"

namespace ge::ir {
namespace {

TEST(ResizeTest, NearestRoundsAsTold) {
  ExpectResults({
      {"Resize([1,2,3,4], [8], axes=[0], rounding=down)", "[1,1,1,2,2,3,3,4]"},
      {"Resize([1,2,3,4], [8], axes=[0], rounding=up)", "[1,2,2,3,3,4,4,4]"},
      {"Resize([1,2,3,4], [2], axes=[0])", "[1,3]"},
      {"Resize([1,2,3,4,5], [2], f32[1] {0.5}, axes=[0], "
       "coordinates=align_scaled_corners)",
       "[1,5]"},
      {"Resize([1,2,3,4], [2], axes=[0], rounding=half_up)", "[2,4]"},
  });
}

TEST(ResizeTest, Interpolates) {
  ExpectResults({
      {"Resize(f32[2] {0,4}, [4], axes=[0], mode=linear)", "f32[4] {0,1,3,4}"},
      {"Resize(f32[2] {1,inf}, [3], axes=[0], mode=linear, "
       "coordinates=align_corners)",
       "f32[3] {1,inf,inf}"},
      {"Resize(f32[4] {0,8,0,0}, [2], axes=[0], mode=linear, antialias=true)",
       "f32[2] {3,1}"},
      {"Resize(f32[2] {0,4}, [3], _, f32[2] {0.5,1.5}, axes=[0], mode=linear, "
       "coordinates=region, fill=9)",
       "f32[3] {2,4,9}"},
      {"Resize(f32[4] {0,1,0,0}, [1], axes=[0], mode=cubic)",
       "f32[1] {0.59375}"},
  });
}

TEST(ResizeTest, WildNumbersReadNothingStray) {
  ExpectResults({
      {"Resize(f32[2] {1,1}, [2], f32[1] {1e-38}, axes=[0], mode=cubic, "
       "antialias=true)",
       "f32[2] {1,1}"},
      {"Resize([1,2], [2], _, f32[2] {nan,inf}, axes=[0], coordinates=region)",
       "[0,0]"},
      {"GridSample(f32[1,1,2] {1,2}, f32[1,3,1] {nan,inf,-1e30})",
       "f32[1,1,3] {0}"},
      {"GridSample(f32[1,1,1] {5}, f32[1,2,1] {nan,1e30}, padding=reflect, "
       "range=centers)",
       "f32[1,1,2] {5}"},
  });
  ExpectErrors({
      {"Resize([1], [2], f32[1] {nan}, axes=[0])", "scales must be positive"},
      {"Resize(i64[0] {}, [2], axes=[0])", "an extent of 0 to 2"},
      {"RoiAlign(f32[1,1,1,1] {0}, f32[1,4] {0,0,1e30,1}, [0])",
       "needs more than"},
      {"RoiPool(f32[1,1,1,1] {0}, f32[1,4] {0}, [1])",
       "index 1 is out of range"},
  });
}

TEST(GridSampleTest, ReadsAtPoints) {
  ExpectResults({
      {"GridSample(f32[1,1,2,2] {1,2,3,4}, f32[1,2,2] {0,0,1,-1})",
       "f32[1,1,2] {2.5,0.5}"},
      {"GridSample(f32[1,1,2] {0,4}, f32[1,2,1] {0.25,1.25}, range=indices, "
       "padding=reflect)",
       "f32[1,1,2] {1,3}"},
  });
}

TEST(DetectionTest, PoolsRegions) {
  ExpectResults({
      {"RoiAlign(f32[1,1,2,2] {1,2,3,4}, f32[1,4] {0,0,2,2}, [0], "
       "aligned=true, width=2)",
       "f32[1,1,1,2] {2,3}"},
      {"RoiPool(f32[1,1,2,2] {1,2,3,4}, f32[2,4] {0,0,0,1,5,5,6,6}, [0,0])",
       "f32[2,1,1,1] {3,0}"},
  });
}

TEST(DetectionTest, SuppressesOverlapsAndLowScores) {
  ExpectResults({
      {"NonMaxSuppression(f32[1,4,4] {0,0,2,2, 2,2.1,0,0, 5,5,6,6, 8,8,9,9},"
       " f32[1,1,4] {0.8,0.9,0.7,nan}, 9, f32[] {0.5})",
       "i64[2,3] {0,0,1,0,0,2}"},
      {"NonMaxSuppression(f32[1,1,4] {0}, f32[1,1,1] {0.5}, 9, f32[] {0}, "
       "f32[] {0.5})",
       "i64[0,3] {}"},
  });
}

}  // namespace
}  // namespace ge::ir
