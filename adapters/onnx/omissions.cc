// The operators that are left out on purpose.

#include <initializer_list>
#include <string>
#include <string_view>

#include "adapters/onnx/operators.h"

namespace ge::onnx {

void AddOmissions(Bridge& bridge) {
  const auto omit = [&](std::string_view domain,
                        std::initializer_list<std::string_view> names,
                        std::string reason) {
    Bridge::Omission omission = {.reason = std::move(reason)};
    for (const std::string_view name : names)
      omission.types.push_back(StrCat(domain, name));
    bridge.Omit(std::move(omission));
  };
  constexpr std::string_view kMicrosoft = "com.microsoft.";
  omit("com.microsoft.nchwc.",
       {"AveragePool", "Conv", "GlobalAveragePool", "GlobalMaxPool", "MaxPool",
        "ReorderInput", "ReorderOutput", "Upsample"},
       "ONNX Runtime's blocked layout depends on the processor that saved the "
       "model. Load the original model, or save it at the level "
       "ORT_ENABLE_EXTENDED.");
  omit(kMicrosoft,
       {"BeamSearch", "DecoderMaskedMultiHeadAttention", "GreedySearch",
        "Sampling", "WhisperBeamSearch"},
       "ONNX Runtime's search loops, and the attention that serves them, are "
       "not run. Export the decoder without "
       "the loop, and generate tokens with Gearshift's Generator.");
  omit(
      kMicrosoft,
      {"PagedAttention", "VarlenCausalConvWithState", "VarlenNGramHashMapping"},
      "Batches of packed requests need PagedAttention, which ONNX Runtime has "
      "no CPU kernel for either. Build the model without paged attention.");
  omit(kMicrosoft, {"GatherPacked", "MatMulFpQ4"},
       "Weights in the packed formats of other kernels are not read. Quantise "
       "the model to MatMulNBits and GatherBlockQuantized instead.");
  omit(
      kMicrosoft, {"SparseToDenseMatMul"},
      "Gearshift has no sparse inputs. Feed a dense matrix to MatMul instead.");
  omit(kMicrosoft,
       {"AttnLSTM", "BifurcationDetector", "MaxpoolWithMask",
        "WordConvEmbedding"},
       "No public exporter or optimiser writes this special-purpose operator. "
       "Export the model with standard operators, or register an op for it.");
  omit("", {"ImageDecoder"},
       "Images are not decoded. Decode the image first, and feed its pixels.");
}

}  // namespace ge::onnx
