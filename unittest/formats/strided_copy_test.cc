#include "formats/strided_copy.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <vector>

#include "formats/cast.h"
#include "graph/data_type.h"
#include "unittest/formats/test_arrays.h"

namespace ge {
namespace {

// Compares a copy with a plain loop, on every instruction set and with both
// kinds of store. Bytes that the copy should not write must stay as they are.
void ExpectCopies(const std::vector<CopyAxis>& axes, DataType from, DataType to,
                  Chance& chance) {
  const int64_t source_size = ElementSize(from);
  const int64_t target_size = ElementSize(to);
  Dims dims;
  int64_t first = 0;
  int64_t source_count = 1;
  int64_t target_count = 1;
  std::string trace = StrCat(from, " to ", to);
  for (const auto& [extent, source_stride, target_stride] : axes) {
    dims.push_back(extent);
    trace += FormatList(Dims{extent, source_stride, target_stride});
    if (extent == 0) continue;
    if (source_stride < 0) first -= (extent - 1) * source_stride;
    source_count += (extent - 1) * std::abs(source_stride);
    target_count += (extent - 1) * target_stride;
  }
  const Bytes source = chance.RandomBytes(source_count * source_size);
  Bytes cast(source_count * target_size);
  CastElements(from, source.data(), to, cast.data(), source_count);

  const int64_t margin = 64 + chance.Below(64);
  const Bytes untouched((target_count * target_size) + (2 * margin), 0xA5);
  Bytes expected = untouched;
  ForEachIndex(dims, [&](const int64_t* index) {
    int64_t in = first;
    int64_t out = 0;
    for (const CopyAxis& axis : axes) {
      in += *index * axis.source_stride;
      out += *index++ * axis.target_stride;
    }
    std::memcpy(&expected[margin + (out * target_size)],
                &cast[in * target_size], target_size);
  });

  static ThreadPool pool(3, 3);
  for (const Isa isa : ThisProcessor().Isas()) {
    for (const Stores stores : {Stores::kCached, Stores::kStreamed}) {
      Bytes target = untouched;
      StridedCopy(axes, source_size, {isa, stores, from, to})
          .Run(&source[first * source_size], &target[margin],
               chance.Below(2) == 0 ? &pool : nullptr);
      ASSERT_TRUE(target == expected) << trace << " on " << ToString(isa);
    }
  }
}

TEST(StridedCopyTest, TransposesMatricesOfAnyShape) {
  Chance chance;
  const Dims extents = {1, 2, 3, 4, 5, 9, 16, 17, 33, 70};
  for (const DataType type : {DT_INT8, DT_INT16, DT_INT32, DT_INT64}) {
    for (const int64_t rows : extents) {
      for (const int64_t columns : extents) {
        ExpectCopies({{rows, 1, columns}, {columns, rows, 1}}, type, type,
                     chance);
        ExpectCopies({{rows, 1, columns + 3}, {columns, rows + 1, 1}}, type,
                     type, chance);
      }
    }
  }
}

TEST(StridedCopyTest, CopiesPlanesOfManyTiles) {
  Chance chance;
  for (const auto& [rows, columns] :
       {std::pair(3, 30011), {30011, 3}, {16, 5003}, {5003, 16}, {531, 523}}) {
    for (const DataType type : {DT_INT8, DT_INT32}) {
      ExpectCopies({{rows, 1, columns}, {columns, rows, 1}}, type, type,
                   chance);
    }
    ExpectCopies({{rows, 1, columns}, {columns, rows, 1}}, DT_INT16, DT_DOUBLE,
                 chance);
  }
  ExpectCopies({{37, 16, 1616}, {101, 592, 16}, {16, 1, 1}}, DT_INT16, DT_INT16,
               chance);
  ExpectCopies({{100003, 1, 1}}, DT_INT32, DT_FLOAT16, chance);
  ExpectCopies({{300007, 0, 1}}, DT_INT64, DT_INT64, chance);
}

// Rows that are short and adjacent or cut into bands, and columns that are
// adjacent, far apart, or a power of two apart.
TEST(StridedCopyTest, StreamsTranspositionsOfCellsOfEverySize) {
  Chance chance;
  for (const int64_t cell : {1, 2, 4, 8, 16, 32, 64}) {
    for (const int64_t width : {64, 192, 512, 576, 1024, 1088, 1600}) {
      const int64_t columns = (width / cell) + chance.Below(3);
      const int64_t rows = chance.Among<int64_t>({16, 19, 70, 131});
      for (const int64_t height :
           {rows, rows + 5, std::max(2048 / cell, rows)}) {
        const int64_t pitch = columns + (3 * chance.Below(2));
        ExpectCopies({{rows, cell, pitch * cell},
                      {columns, height * cell, cell},
                      {cell, 1, 1}},
                     DT_INT8, DT_INT8, chance);
      }
    }
  }
  for (const auto& [rows, columns] :
       {std::pair(2048, 200), {4099, 33}, {33, 4099}, {601, 701}}) {
    const DataType type = rows == 2048 ? DT_INT8 : DT_INT64;
    ExpectCopies({{rows, 1, columns}, {columns, rows, 1}}, type, type, chance);
  }
}

TEST(StridedCopyTest, PermutesSlicesReversesAndBroadcasts) {
  Chance chance;
  for (int round = 0; round < 600; ++round) {
    std::vector<CopyAxis> axes(chance.Below(5));
    int64_t stride = 1;
    for (CopyAxis& axis : axes) {
      axis.extent = stride > 500
                        ? chance.Below(4)
                        : chance.Among<int64_t>({1, 2, 3, 4, 8, 19, 67});
      axis.target_stride = stride * chance.Among<int64_t>({1, 1, 1, 1, 2});
      stride = axis.target_stride * std::max<int64_t>(axis.extent, 1);
    }
    stride = 1;
    for (const int64_t i : chance.Permutation(std::ssize(axes))) {
      axes[i].source_stride =
          stride * chance.Among<int64_t>({1, 1, 1, 1, 1, 0, -1, 2});
      stride =
          std::max(stride, std::abs(axes[i].source_stride) * axes[i].extent);
    }
    const auto from = chance.Among<DataType>(
        {DT_INT8, DT_INT16, DT_INT32, DT_INT64, DT_COMPLEX128});
    ExpectCopies(axes, from, round % 4 == 0 ? DT_INT16 : from, chance);
  }
}

TEST(StridedCopyTest, GathersIntoRowMajorOrder) {
  const std::vector<int32_t> source = {1, 2, 3, 4, 5, 6};
  std::vector<int32_t> target(6);
  StridedCopy::Gather(Dims{3, 2}, Dims{1, 3}, 4)
      .Run(source.data(), target.data());
  EXPECT_EQ(target, (std::vector<int32_t>{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(RowMajorStrides(Dims{2, 3, 4}), (Dims{12, 4, 1}));
}

}  // namespace
}  // namespace ge
