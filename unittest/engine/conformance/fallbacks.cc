#include "unittest/engine/conformance/fallbacks.h"

#include "absl/strings/str_split.h"
#include "base/processor.h"
#include "engine/cpu/simd/lanes.h"
#include "unittest/engine/conformance/cases.h"

namespace ge::engine {
namespace {

// Adds the names in `text`, which are separated by white space.
CaseNames With(CaseNames names, const char* text) {
  names.merge(CaseNames(
      absl::StrSplit(text, absl::ByAnyChar(" \n"), absl::SkipEmpty())));
  return names;
}

// These have a node that the runtime itself interprets on every executor, or
// are nothing but shape arithmetic.
CaseNames InterpretedCases() {
  return With({}, R"(
      CastEach_0 CastEach_1 ChangeCase_0 Dimensions_0 FormatNumbers_0 HasValue_0
      If_0 JoinStrings_0 Loop_0 MatchRegex_0 OptionalOf_0 ParseNumbers_0
      SequenceConcat_0 SequenceEmpty_0 SequenceErase_0 SequenceInsert_0
      SplitStrings_0 Tokenize_0 ValueOf_0 WarpingPath_0)");
}

// The CPU has no kernel for a node of these, whether or not the passes run.
CaseNames CasesWithoutCpuKernel() {
  return With(InterpretedCases(), R"(
      Assert_0 CoupleProbabilities_0 Determinant_0 IntegerConv_0 Inverse_0
      LinearAttention_0 MurmurHash_0)");
}

}  // namespace

CaseNames CpuFallbacks() {
  // The passes leave no work in this case.
  return With(CasesWithoutCpuKernel(), "Concat_2");
}

CaseNames CpuWithoutPassesFallbacks() {
  // These reach a kernel only after a pass has rewritten them.
  CaseNames names =
      With(CasesWithoutCpuKernel(), "BatchNorm_0 Dequantize_0 ReduceMean_3");
  // As it stands, this one has too few outputs for a wider vector.
  if (cpu::LanesOf(DefaultIsa()) > 4) names.insert("ConvTranspose_0");
  return names;
}

CaseNames HostOnlyCases() {
  return With(InterpretedCases(), R"(
      Concat_2 NonMaxSuppression_0 NonZero_0 SequenceAt_0 SequenceLength_0
      SequenceOf_0 TransData_0 Unique_0)");
}

CaseNames CudaFallbacks() {
  return With(HostOnlyCases(), R"(
      ArgMax_0 ArgMax_1 BitCast_0 Col2Im_0 CountNgrams_0 CoupleProbabilities_0
      Cumulative_0 Cumulative_1 Determinant_0 Fourier_0 GridSample_0 IndexOf_0
      Inverse_0 LinearAttention_0 MaxPoolIndices_0 MaxPoolIndices_1
      MaxPoolIndices_2 MurmurHash_0 Random_0 Recurrent_0 Recurrent_1 RoiAlign_0
      RoiPool_0 ScatterElements_0 ScatterElements_1 ScatterND_0 ScatterND_1
      TopK_0 TreeEnsemble_0)");
}

CaseNames NpuSimulatorFallbacks() {
  // The simulator has few ops, so it is shorter to name the cases that it runs.
  const CaseNames taken = With({}, R"(
      Add_0 Add_3 AveragePool_0 AveragePool_3 Concat_0 Concat_1 Conv_0 Conv_1
      Conv_2 Conv_6 Conv_7 MaxPool_0 Relu_0 Relu_2 Relu_5 Split_0 Split_1)");
  CaseNames names;
  for (const ConformanceCase& test : ConformanceCases()) {
    if (!taken.contains(test.name)) names.insert(test.name);
  }
  return names;
}

}  // namespace ge::engine
