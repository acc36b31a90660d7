// Compiled programs rely on these numbers. Add to them; never change one.
#include <gtest/gtest.h>

#include <cstddef>
#include <vector>

#include "gearshift/c_api.h"

namespace {

using Offsets = std::vector<size_t>;

TEST(CLayoutTest, StructsThatCallersPutInArraysKeepTheirSize) {
  EXPECT_EQ((Offsets{sizeof(GsShape), sizeof(GsPin), sizeof(GsInput),
                     sizeof(GsInputShape), sizeof(GsAttribute)}),
            (Offsets{264, 24, 16, 272, 32}));
}

TEST(CLayoutTest, TensorDesc) {
  using T = GsTensorDesc;
  EXPECT_EQ(
      (Offsets{offsetof(T, dtype), offsetof(T, format), offsetof(T, shape),
               offsetof(T, has_origin), offsetof(T, origin_format),
               offsetof(T, origin_shape), offsetof(T, size)}),
      (Offsets{8, 12, 16, 280, 284, 288, 552}));
}

TEST(CLayoutTest, CompileOptions) {
  using T = GsCompileOptions;
  EXPECT_EQ(
      (Offsets{offsetof(T, device), offsetof(T, precision),
               offsetof(T, threads), offsetof(T, winograd),
               offsetof(T, disabled_passes), offsetof(T, disabled_pass_count),
               offsetof(T, fetch), offsetof(T, fetch_count),
               offsetof(T, parallel), offsetof(T, pins), offsetof(T, pin_count),
               offsetof(T, pool), offsetof(T, weights)}),
      (Offsets{8, 16, 24, 28, 32, 40, 48, 56, 64, 72, 80, 88, 96}));
}

TEST(CLayoutTest, LoadOptionsAndMetadata) {
  using T = GsMetadataEntry;
  EXPECT_EQ((Offsets{offsetof(GsLoadOptions, mmap),
                     offsetof(GsMetadata, entries), offsetof(T, key_size),
                     offsetof(T, value), offsetof(T, value_size)}),
            (Offsets{8, 8, 8, 16, 24}));
}

TEST(CLayoutTest, ValuesAndNodes) {
  using V = GsValueInfo;
  using N = GsNodeInfo;
  EXPECT_EQ(
      (Offsets{offsetof(V, has_default), offsetof(V, id), offsetof(V, handle),
               offsetof(V, is_constant), offsetof(V, producer),
               offsetof(V, users), offsetof(N, id), offsetof(N, handle),
               offsetof(N, attributes), offsetof(GsGraphInfo, values)}),
      (Offsets{32, 40, 48, 56, 64, 80, 24, 32, 48, 48}));
}

TEST(CLayoutTest, EditsAndSchemas) {
  EXPECT_EQ((Offsets{sizeof(GsNamePair), sizeof(GsNamedShape),
                     offsetof(GsSaveOptions, types),
                     offsetof(GsDrawOptions, shape_arithmetic),
                     offsetof(GsOpSchema, kernels),
                     offsetof(GsAttributeSchema, choices),
                     offsetof(GsKernelInfo, layout)}),
            (Offsets{16, 32, 12, 24, 56, 40, 20}));
}

TEST(CLayoutTest, RunOptions) {
  using T = GsRunOptions;
  EXPECT_EQ((Offsets{offsetof(T, stream), offsetof(T, outputs_on_device),
                     offsetof(T, timeout_seconds), offsetof(T, cancelled),
                     offsetof(T, cancel_context), offsetof(T, memory_limit)}),
            (Offsets{8, 16, 24, 32, 40, 48}));
}

TEST(CLayoutTest, SessionOptions) {
  using T = GsSessionOptions;
  EXPECT_EQ((Offsets{offsetof(T, state), offsetof(T, state_count),
                     offsetof(T, capacity), offsetof(T, cache_dtype),
                     offsetof(GsStatePair, output), sizeof(GsStatePair)}),
            (Offsets{8, 16, 24, 32, 8, 16}));
}

TEST(CLayoutTest, GeneratorOptions) {
  using T = GsGeneratorOptions;
  EXPECT_EQ((Offsets{offsetof(T, encoder), offsetof(T, capacity),
                     offsetof(T, cache_dtype), offsetof(GsTokens, count),
                     sizeof(GsTokens)}),
            (Offsets{8, 16, 24, 8, 16}));
}

TEST(CLayoutTest, GenerateOptions) {
  using T = GsGenerateOptions;
  EXPECT_EQ(
      (Offsets{offsetof(T, max_new_tokens), offsetof(T, temperature),
               offsetof(T, top_k), offsetof(T, top_p),
               offsetof(T, repetition_penalty), offsetof(T, seed),
               offsetof(T, stop_tokens), offsetof(T, suppress_tokens),
               offsetof(T, encoder_inputs), offsetof(T, encoder_input_count)}),
      (Offsets{8, 16, 24, 32, 40, 48, 56, 64, 72, 80}));
}

TEST(CLayoutTest, ValueInfo) {
  using T = GsValueInfo;
  EXPECT_EQ((Offsets{offsetof(T, name), offsetof(T, desc),
                     offsetof(T, dim_names), offsetof(T, is_sequence),
                     offsetof(T, is_optional), offsetof(T, has_default)}),
            (Offsets{0, 8, 16, 24, 28, 32}));
}

TEST(CLayoutTest, Signature) {
  using T = GsSignature;
  EXPECT_EQ((Offsets{offsetof(T, input_count), offsetof(T, inputs),
                     offsetof(T, output_count), offsetof(T, outputs)}),
            (Offsets{0, 8, 16, 24}));
}

TEST(CLayoutTest, NodeInfo) {
  using T = GsNodeInfo;
  EXPECT_EQ(
      (Offsets{offsetof(T, name), offsetof(T, op), offsetof(T, signature)}),
      (Offsets{0, 8, 16}));
}

TEST(CLayoutTest, UnsupportedOp) {
  using T = GsUnsupportedOp;
  EXPECT_EQ((Offsets{offsetof(T, op), offsetof(T, reason), offsetof(T, count)}),
            (Offsets{0, 8, 16}));
}

TEST(CLayoutTest, GraphInfo) {
  using T = GsGraphInfo;
  EXPECT_EQ((Offsets{offsetof(T, signature), offsetof(T, node_count),
                     offsetof(T, nodes), offsetof(T, unsupported_count),
                     offsetof(T, unsupported)}),
            (Offsets{0, 8, 16, 24, 32}));
}

TEST(CLayoutTest, NodePlacement) {
  using T = GsNodePlacement;
  EXPECT_EQ((Offsets{offsetof(T, node), offsetof(T, op), offsetof(T, device),
                     offsetof(T, reason), offsetof(T, source_count),
                     offsetof(T, sources)}),
            (Offsets{0, 8, 16, 24, 32, 40}));
}

TEST(CLayoutTest, Placement) {
  using T = GsPlacement;
  EXPECT_EQ((Offsets{offsetof(T, node_count), offsetof(T, nodes),
                     offsetof(T, note_count), offsetof(T, notes)}),
            (Offsets{0, 8, 16, 24}));
}

}  // namespace
