#include "unittest/engine/cuda/emulated_libraries.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <variant>
#include <vector>

#include "formats/cast.h"
#include "ir/ops/activations.h"

namespace ge::cuda {
namespace {

using Addresses = LibraryCall::Addresses;

std::vector<float> Read(DataType dtype, const uint8_t* data, int64_t count) {
  std::vector<float> values(count);
  CastElements(dtype, data, DT_FLOAT, values.data(), count);
  return values;
}

void Finish(std::vector<float> sums, int64_t columns, int64_t gap,
            DataType dtype, const Epilogue& epilogue, const Addresses& at) {
  EXPECT_EQ(at.operands[2] != nullptr, epilogue.bias);
  EXPECT_EQ(at.operands[3] != nullptr, epilogue.residual);
  const int64_t count = std::ssize(sums);
  const auto bias = Read(dtype, at.operands[2], epilogue.bias ? columns : 0);
  const auto residual =
      Read(dtype, at.operands[3], epilogue.residual ? count : 0);
  for (int64_t i = 0; i < count; ++i) {
    double y = sums[i];
    if (epilogue.bias) y += bias[i % columns];
    if (epilogue.residual) y += residual[i];
    if (epilogue.activation == Epilogue::Activation::kRelu) y = ir::Relu()(y);
    if (epilogue.activation == Epilogue::Activation::kTanhGelu) {
      y = ir::Gelu{.approximate = true}(y);
    }
    sums[i] = static_cast<float>(y);
  }
  for (int64_t row = 0; row < count / columns; ++row) {
    CastElements(DT_FLOAT, &sums[row * columns], dtype,
                 at.result + row * (columns + gap) * ElementSize(dtype),
                 columns);
  }
}

void Compute(const Product& p, const Addresses& at) {
  ASSERT_TRUE(p.result_dtype == p.dtype || p.result_dtype == DT_FLOAT);
  std::vector<float> sums;
  const int64_t size = ElementSize(p.dtype);
  for (int64_t n = 0; n < p.batch; ++n) {
    const auto a =
        Read(p.dtype, at.operands[0] + n * p.a_stride * size, p.rows * p.depth);
    const auto b = Read(p.dtype, at.operands[1] + n * p.b_stride * size,
                        p.depth * p.columns);
    for (int64_t i = 0; i < p.rows; ++i) {
      for (int64_t j = 0; j < p.columns; ++j) {
        float sum = 0;
        for (int64_t k = 0; k < p.depth; ++k) {
          sum += a[p.transpose_a ? k * p.rows + i : i * p.depth + k] *
                 b[p.transpose_b ? j * p.depth + k : k * p.columns + j];
        }
        sums.push_back(sum);
      }
    }
  }
  Finish(std::move(sums), p.columns, p.result_gap, p.result_dtype, p.epilogue,
         at);
}

void Compute(const Convolution& p, const Addresses& at) {
  const auto [images, channels, height, width] = p.input;
  const auto [outputs, inputs, tall, wide] = p.filter;
  for (const size_t i : {0, 1}) {
    const int64_t room = p.input[2 + i] + p.pads_before[i] + p.pads_after[i] -
                         (p.filter[2 + i] - 1) * p.dilations[i] - 1;
    ASSERT_EQ(p.output[2 + i], room / p.strides[i] + 1);
    ASSERT_GE(p.pads_after[i], 0);
  }
  const auto x =
      Read(p.dtype, at.operands[0], images * channels * height * width);
  const auto w = Read(p.dtype, at.operands[1], outputs * inputs * tall * wide);
  const int64_t group_outputs = outputs / (channels / inputs);
  std::vector<float> sums(images * p.output[2] * p.output[3] * outputs);
  for (int64_t i = 0; i < std::ssize(sums); ++i) {
    const int64_t output = i % outputs;
    const int64_t line = i / outputs / p.output[3];
    for (int64_t tap = 0; tap < tall * wide; ++tap) {
      const int64_t row = line % p.output[2] * p.strides[0] +
                          tap / wide * p.dilations[0] - p.pads_before[0];
      const int64_t column = i / outputs % p.output[3] * p.strides[1] +
                             tap % wide * p.dilations[1] - p.pads_before[1];
      if (row < 0 || row >= height || column < 0 || column >= width) continue;
      const int64_t pixel =
          (line / p.output[2] * height + row) * width + column;
      const float* cell =
          &x[pixel * channels + output / group_outputs * inputs];
      const float* weights = &w[(output * tall * wide + tap) * inputs];
      for (int64_t c = 0; c < inputs; ++c) sums[i] += cell[c] * weights[c];
    }
  }
  Finish(std::move(sums), outputs, /*gap=*/0, p.dtype, p.epilogue, at);
}

// One row of a tensor. An axis of extent 1 is broadcast.
uint8_t* RowOf(const FusedAttention::Tensor& tensor, uint8_t* data,
               int64_t sample, int64_t head, int64_t row) {
  int64_t at = 0;
  for (const auto& [axis, index] :
       {std::pair{0, sample}, {1, head}, {2, row}}) {
    EXPECT_GT(tensor.strides[axis], 0);
    at += tensor.dims[axis] == 1 ? 0 : index * tensor.strides[axis];
  }
  return data + at * ElementSize(tensor.dtype);
}

void Attend(const FusedAttention& p, const Addresses& at, int64_t sample,
            int64_t head, int64_t query) {
  const auto read = [&](const FusedAttention::Tensor& tensor, int operand,
                        int64_t own_head, int64_t row) {
    return Read(tensor.dtype,
                RowOf(tensor, at.operands[operand], sample, own_head, row),
                tensor.dims[3]);
  };
  const int64_t group = head / (p.q.dims[1] / p.k.dims[1]);
  const std::vector<float> q = read(p.q, 0, head, query);
  std::vector<float> scores(p.k.dims[2]);
  if (p.mask.dtype != DT_UNDEFINED) scores = read(p.mask, 3, head, query);
  float top = -INFINITY;
  for (int64_t key = 0; key < std::ssize(scores); ++key) {
    const std::vector<float> k = read(p.k, 1, group, key);
    scores[key] +=
        p.scale * std::inner_product(q.begin(), q.end(), k.begin(), 0.0F);
    top = std::fmax(top, scores[key]);
  }
  std::vector<float> sums(p.v.dims[3]);
  float total = 0;
  for (int64_t key = 0; key < std::ssize(scores) && top > -1e38F; ++key) {
    const float weight = std::exp(scores[key] - top);
    const std::vector<float> v = read(p.v, 2, group, key);
    for (size_t e = 0; e < sums.size(); ++e) sums[e] += weight * v[e];
    total += weight;
  }
  for (float& sum : sums) sum /= total == 0 ? 1 : total;
  CastElements(DT_FLOAT, sums.data(), p.result.dtype,
               RowOf(p.result, at.result, sample, head, query),
               std::ssize(sums));
}

void Compute(const FusedAttention& p, const Addresses& at) {
  const auto [samples, heads, queries, width] = p.q.dims;
  for (int64_t i = 0; i < samples * heads * queries; ++i) {
    Attend(p, at, i / queries / heads, i / queries % heads, i % queries);
  }
}

}  // namespace

void ComputeOnHost(const Problem& problem, const LibraryCall::Addresses& at) {
  std::visit([&](const auto& one) { Compute(one, at); }, problem);
}

}  // namespace ge::cuda
