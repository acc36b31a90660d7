#include "formats/converter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <string>
#include <vector>

#include "base/checked_math.h"
#include "formats/cast.h"
#include "graph/data_type.h"
#include "graph/format_names.h"
#include "unittest/formats/test_arrays.h"
#include "unittest/status_matchers.h"

namespace ge {
namespace {

// An element's index in the stored array, and that array's shape.
struct Place {
  Dims index;
  Dims shape;

  int64_t Offset() const {
    int64_t offset = 0;
    for (size_t i = 0; i < shape.size(); ++i) {
      offset = (offset * shape[i]) + index[i];
    }
    return offset;
  }
};

struct Point {
  int64_t n, c, d, h, w;
};

Point PointOf(const int64_t* values, size_t rank, int64_t no_depth) {
  if (rank == 4) return {values[0], values[1], no_depth, values[2], values[3]};
  return {values[0], values[1], values[2], values[3], values[4]};
}

Place FractalZPlace(Point at, Point size, int64_t groups, int64_t c0) {
  const int64_t k = size.n / groups;
  const int64_t e = std::min(
      groups, std::lcm(c0 / std::gcd(size.c, c0), 16 / std::gcd(k, 16)));
  const int64_t c1 = CeilDiv(e * size.c, c0);
  const int64_t per_group = std::max<int64_t>(k, 1);
  const int64_t g = at.n / per_group;
  const int64_t c = (g % e * size.c) + at.c;
  const int64_t n = (g % e * k) + (at.n % per_group);
  const Place first = {{g / e, at.d, c / c0, at.h, at.w},
                       {CeilDiv(groups, e), size.d, c1, size.h, size.w}};
  return {{first.Offset(), n / 16, n % 16, c % c0},
          {Product(first.shape), CeilDiv(e * k, 16), 16, c0}};
}

Place MatrixPlace(const int64_t* index, const Dims& dims, bool nz, int64_t c0) {
  const size_t batch = dims.size() - 2;
  const int64_t m = index[batch];
  const int64_t k = index[batch + 1];
  const int64_t k1 = CeilDiv(dims[batch + 1], c0);
  Place place = {{k / c0, m / 16, m % 16, k % c0},
                 {k1, CeilDiv(dims[batch], 16), 16, c0}};
  if (!nz) {
    place = {{m / c0, k / c0, m % c0, k % c0},
             {CeilDiv(dims[batch], c0), k1, c0, c0}};
  }
  place.index.insert(place.index.begin(), index, index + batch);
  place.shape.insert(place.shape.begin(), dims.begin(), dims.end() - 2);
  return place;
}

// The index formula of each format, for a logical NCHW or NCDHW array.
Place PlaceOf(const int64_t* index, const Dims& dims, Format format,
              DataType type) {
  const Point at = PointOf(index, dims.size(), 0);
  const Point s = PointOf(dims.data(), dims.size(), 1);
  const auto [n, c, d, h, w] = at;
  int64_t c0 = ElementSize(type) == 1 ? 32 : 16;
  if (GetC0Value(format) > 0) c0 = GetC0Value(format);
  const int64_t c1 = CeilDiv(s.c, c0);
  const int64_t k = (((h * s.w) + w) * 4) + c;
  switch (GetPrimaryFormat(format)) {
    case FORMAT_NHWC:
      return {{n, h, w, c}, {s.n, s.h, s.w, s.c}};
    case FORMAT_HWCN:
      return {{h, w, c, n}, {s.h, s.w, s.c, s.n}};
    case FORMAT_CHWN:
      return {{c, h, w, n}, {s.c, s.h, s.w, s.n}};
    case FORMAT_NDHWC:
      return {{n, d, h, w, c}, {s.n, s.d, s.h, s.w, s.c}};
    case FORMAT_DHWCN:
      return {{d, h, w, c, n}, {s.d, s.h, s.w, s.c, s.n}};
    case FORMAT_DHWNC:
      return {{d, h, w, n, c}, {s.d, s.h, s.w, s.n, s.c}};
    case FORMAT_NC1HWC0:
      return {{n, c / c0, h, w, c % c0}, {s.n, c1, s.h, s.w, c0}};
    case FORMAT_NC1HWC0_C04:
      return {{n, c / 4, h, w, c % 4}, {s.n, CeilDiv(s.c, 4), s.h, s.w, 4}};
    case FORMAT_NDC1HWC0:
      return {{n, d, c / c0, h, w, c % c0}, {s.n, s.d, c1, s.h, s.w, c0}};
    case FORMAT_C1HWNCoC0:
      return {{c / c0, h, w, n, c % c0, c % c0}, {c1, s.h, s.w, s.n, c0, c0}};
    case FORMAT_FRACTAL_Z_C04:
      return {{k / c0, n / 16, n % 16, k % c0},
              {CeilDiv(4 * s.h * s.w, c0), CeilDiv(s.n, 16), 16, c0}};
    case FORMAT_FRACTAL_Z:
    case FORMAT_FRACTAL_Z_3D:
      return FractalZPlace(at, s, std::max(GetSubFormat(format), 1), c0);
    case FORMAT_FRACTAL_Z_3D_TRANSPOSE:
      return FractalZPlace({c, n, d, h, w}, {s.c, s.n, s.d, s.h, s.w}, 1, c0);
    case FORMAT_FRACTAL_NZ:
      return MatrixPlace(index, dims, true, c0);
    case FORMAT_FRACTAL_ZZ:
      return MatrixPlace(index, dims, false, c0);
    default:
      return {{index, index + dims.size()}, dims};
  }
}

// A layout, and where a formula says that each element is.
struct Stored {
  Layout layout;
  DataType type;
  Dims offsets;

  Bytes Pack(const Bytes& logical, uint8_t padding) const {
    const int64_t size = ElementSize(type);
    Bytes bytes(layout.size() * size, padding);
    for (size_t i = 0; i < offsets.size(); ++i) {
      std::memcpy(&bytes[offsets[i] * size], &logical[i * size], size);
    }
    return bytes;
  }
};

Stored InFormat(const Dims& dims, Format format, DataType type) {
  const Format origin = dims.size() == 4 ? FORMAT_NCHW : FORMAT_NCDHW;
  Stored stored = {Layout::OfFormat(dims, origin, format, type).value(), type};
  EXPECT_EQ(stored.layout.StorageDims(),
            PlaceOf(Dims(dims.size()).data(), dims, format, type).shape);
  ForEachIndex(dims, [&](const int64_t* index) {
    stored.offsets.push_back(PlaceOf(index, dims, format, type).Offset());
  });
  return stored;
}

Stored InBlocks(const Dims& dims, const std::vector<StorageAxis>& axes) {
  Stored stored = {Layout::Create(dims, axes).value(), DT_FLOAT};
  ForEachIndex(dims, [&](const int64_t* index) {
    Place place = {{}, stored.layout.StorageDims()};
    for (size_t i = 0; i < axes.size(); ++i) {
      place.index.push_back(index[axes[i].axis] / axes[i].step %
                            place.shape[i]);
    }
    stored.offsets.push_back(place.Offset());
  });
  return stored;
}

// The source's padding is not zero, and the target starts full of other bytes.
void ExpectConverts(const Stored& from, const Stored& to, Chance& chance) {
  const int64_t count = std::ssize(from.offsets);
  const Bytes logical = chance.RandomBytes(count * ElementSize(from.type));
  Bytes cast(count * ElementSize(to.type));
  CastElements(from.type, logical.data(), to.type, cast.data(), count);
  const Bytes source = from.Pack(logical, 0x77);
  Bytes expected = to.Pack(cast, 0);
  expected.resize(expected.size() + 64, 0xA5);
  for (const Isa isa : ThisProcessor().Isas()) {
    for (const Stores stores : {Stores::kCached, Stores::kStreamed}) {
      ASSERT_OK_AND_ASSIGN(const Converter converter,
                           Converter::Plan(from.layout, to.layout, from.type,
                                           {to.type, isa, stores}));
      Bytes target(converter.target_bytes() + 64, 0xA5);
      converter.Run(source.data(), target.data());
      ASSERT_TRUE(target == expected) << "on " << ToString(isa);
    }
  }
}

Dims AwkwardDims(int rank, int64_t groups, bool few_channels, Chance& chance) {
  while (true) {
    Dims dims(rank);
    for (int64_t& dim : dims) {
      dim = chance.Among<int64_t>({1, 1, 2, 3, 4, 7, 15, 16, 17, 31, 33});
    }
    dims[0] *= groups;
    if (few_channels) dims[1] = 1 + chance.Below(4);
    if (Product(dims) > 1500 || dims[0] * dims[1] > 600) continue;
    if (chance.Below(20) == 0) dims[rank - 1 - chance.Below(2)] = 0;
    return dims;
  }
}

void ExpectEveryPairConverts(const std::vector<Format>& formats, int rank) {
  Chance chance;
  const std::vector types = {DT_INT8, DT_INT16, DT_INT32, DT_INT64};
  for (const Format a : formats) {
    for (const Format b : formats) {
      for (const DataType type : types) {
        const int64_t groups = TakesGroups(a) || TakesGroups(b)
                                   ? chance.Among<int64_t>({1, 2, 3, 17, 32})
                                   : 1;
        const auto vary = [&](Format format) {
          const bool grouped = TakesGroups(format) && chance.Below(4) != 0;
          return *MakeFormat(format, grouped ? groups : 0,
                             chance.Among<int64_t>({0, 0, 0, 4, 8, 16}));
        };
        const Format from = vary(a);
        const Format to = vary(b);
        const Dims dims = AwkwardDims(
            rank, groups,
            a == FORMAT_FRACTAL_Z_C04 || b == FORMAT_FRACTAL_Z_C04, chance);
        const DataType cast = chance.Below(4) == 0 ? chance.Among(types) : type;
        SCOPED_TRACE(StrCat(FormatList(dims), " ", from, " ", type, " to ", to,
                            " ", cast));
        ExpectConverts(InFormat(dims, from, type), InFormat(dims, to, cast),
                       chance);
      }
    }
  }
}

TEST(ConverterTest, EveryPairOf4dFormatsFollowsTheIndexFormulas) {
  ExpectEveryPairConverts(
      {FORMAT_ND, FORMAT_NCHW, FORMAT_NHWC, FORMAT_HWCN, FORMAT_CHWN,
       FORMAT_NC1HWC0, FORMAT_NC1HWC0_C04, FORMAT_FRACTAL_Z,
       FORMAT_FRACTAL_Z_C04, FORMAT_FRACTAL_NZ, FORMAT_FRACTAL_ZZ,
       FORMAT_C1HWNCoC0},
      4);
}

TEST(ConverterTest, EveryPairOf5dFormatsFollowsTheIndexFormulas) {
  ExpectEveryPairConverts(
      {FORMAT_ND, FORMAT_NCDHW, FORMAT_NDHWC, FORMAT_DHWCN, FORMAT_DHWNC,
       FORMAT_NDC1HWC0, FORMAT_FRACTAL_Z_3D, FORMAT_FRACTAL_Z_3D_TRANSPOSE,
       FORMAT_FRACTAL_NZ, FORMAT_FRACTAL_ZZ},
      5);
}

TEST(ConverterTest, PadsImagesOfManyTiles) {
  Chance chance;
  const Dims dims = {1, 3, 61, 131};
  for (const DataType type : {DT_INT8, DT_INT32}) {
    const Stored packed = InFormat(dims, FORMAT_NC1HWC0, type);
    for (const Format format : {FORMAT_NCHW, FORMAT_NHWC, FORMAT_NC1HWC0_C04}) {
      const Stored other = InFormat(dims, format, type);
      ExpectConverts(other, packed, chance);
      ExpectConverts(packed, other, chance);
    }
  }
}

TEST(ConverterTest, PaddingStaysZeroBytesForATypeWithoutZero) {
  Chance chance;
  const Dims dims = {1, 3, 2, 2};
  ExpectConverts(InFormat(dims, FORMAT_NCHW, DT_INT8),
                 InFormat(dims, FORMAT_NC1HWC0, DT_FLOAT8_E8M0), chance);
}

TEST(ConverterTest, ConvertsBetweenLayoutsOfAnyBlockSizes) {
  Chance chance;
  const auto random_layout = [&](const Dims& dims) {
    std::vector<StorageAxis> parts;
    for (int axis = 0; axis < std::ssize(dims); ++axis) {
      int64_t step = 1;
      for (int64_t splits = chance.Below(3); splits > 0; --splits) {
        parts.push_back({axis, step, chance.Among<int64_t>({1, 2, 3, 4, 6})});
        step *= parts.back().extent;
      }
      parts.push_back(BlocksOf(axis, step));
    }
    std::vector<StorageAxis> axes;
    for (const int64_t i : chance.Permutation(std::ssize(parts))) {
      axes.push_back(parts[i]);
    }
    return InBlocks(dims, axes);
  };
  for (int round = 0; round < 300; ++round) {
    SCOPED_TRACE(round);
    const Dims dims = {1 + chance.Below(20), 1 + chance.Below(40)};
    const Stored from = random_layout(dims);
    ExpectConverts(from, random_layout(dims), chance);
  }
}

TEST(ConverterTest, PadsBlocksWiderThanATile) {
  Chance chance;
  const Dims dims = {3, 70};
  ExpectConverts(InBlocks(dims, {WholeAxis(1), WholeAxis(0)}),
                 InBlocks(dims, {WholeAxis(0), WithinBlock(1, 20000)}), chance);
}

TEST(LayoutTest, UnnamedAxesComeFirst) {
  ASSERT_OK_AND_ASSIGN(
      const Layout panels,
      Layout::Create(Dims{2, 5, 100},
                     {BlocksOf(-1, 64), WholeAxis(-2), WithinBlock(-1, 64)}));
  EXPECT_EQ(panels.StorageDims(), (Dims{2, 2, 5, 64}));
  EXPECT_EQ(panels.Offset(Dims{1, 2, 65}), 640 + 320 + 128 + 1);
}

TEST(LayoutTest, RefusesADescriptionThatLosesElements) {
  const Dims dims = {100};
  EXPECT_THAT(Layout::Create(dims, {BlocksOf(0, 8)}), FailsWith("no place"));
  EXPECT_THAT(Layout::Create(dims, {BlocksOf(0, 8), WithinBlock(0, 4)}),
              FailsWith("no place"));
  EXPECT_THAT(Layout::Create(dims, {WholeAxis(1)}), FailsWith("axis 1"));
  EXPECT_THAT(Converter::Plan(*Layout::RowMajor(dims),
                              *Layout::RowMajor(Dims{10, 10}), DT_FLOAT),
              FailsWith("[100] and [10,10]"));
}

TEST(ConverterTest, ConvertsMoreThanTwoBillionElements) {
  if (std::getenv("GEARSHIFT_TEST_HUGE") == nullptr) {
    GTEST_SKIP() << "needs 4.3 GB of memory: set GEARSHIFT_TEST_HUGE=1";
  }
  constexpr int64_t kPixels = int64_t{5801} * 5803;
  const Dims dims = {1, 64, 5801, 5803};
  static_assert(64 * kPixels > int64_t{1} << 31);
  Bytes source(64 * kPixels);
  const Bytes pattern = Chance().RandomBytes(1'000'003);
  for (size_t at = 0; at < source.size(); at += pattern.size()) {
    std::memcpy(&source[at], pattern.data(),
                std::min(pattern.size(), source.size() - at));
  }
  ASSERT_OK_AND_ASSIGN(
      const Converter converter,
      Converter::Plan(
          *Layout::RowMajor(dims),
          *Layout::OfFormat(dims, FORMAT_NCHW, FORMAT_NC1HWC0, DT_INT8),
          DT_INT8));
  Bytes target(converter.target_bytes());
  converter.Run(source.data(), target.data());
  const uint8_t* stored = target.data();
  int64_t wrong = 0;
  for (int64_t i = 0; i < 2 * kPixels; ++i) {
    const uint8_t* pixel =
        &source[(i / kPixels * 32 * kPixels) + (i % kPixels)];
    for (int64_t c = 0; c < 32; ++c) wrong += *stored++ != pixel[c * kPixels];
  }
  EXPECT_EQ(wrong, 0);
}

}  // namespace
}  // namespace ge
