// The defaults are those of the configuration classes in transformers.
#include "adapters/hugging_face/decoder_settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <optional>
#include <string_view>

namespace ge::hugging_face {
namespace {

struct Family {
  std::string_view model_type;
  std::string_view architecture;
  std::optional<int64_t> key_heads;  // By default, as many as there are heads.
  std::optional<int64_t> head_size;  // By default, the heads share the width.
};
constexpr auto kFamilies = std::to_array<Family>({
    {"llama", "LlamaForCausalLM"},
    {"mistral", "MistralForCausalLM", 8},
    {"qwen2", "Qwen2ForCausalLM", 32},
    {"qwen3", "Qwen3ForCausalLM", 32, 128},
});

void RefuseSetting(const ConfigFile& config, std::string_view key,
                   std::string_view value = "", std::string_view remedy = "") {
  config.Fail(Unimplemented(
      "the setting ", Quoted(key), value.empty() ? "" : " = ", value,
      " is not supported", remedy.empty() ? "" : "; ", remedy));
}

// A positive integer. After an error it is 1.
int64_t ReadSize(const ConfigFile& config, std::string_view key,
                 std::optional<int64_t> fallback = {}) {
  constexpr int64_t kMaxSize = 1 << 24;
  const std::optional<int64_t> size =
      config.Has(key) ? config.Int(key) : fallback;
  if (size && *size >= 1 && *size <= kMaxSize) return *size;
  config.Fail(size ? InvalidArgument(Quoted(key), " must be from 1 to ",
                                     kMaxSize, ", got ", *size)
                   : InvalidArgument(Quoted(key), " is missing"));
  return 1;
}

double ReadPositive(const ConfigFile& config, std::string_view key,
                    std::optional<double> fallback = {}) {
  const std::optional<double> number =
      config.Has(key) ? config.Number(key) : fallback;
  if (number && *number > 0) return *number;
  config.Fail(
      number ? InvalidArgument(Quoted(key), " must be positive, got ", *number)
             : InvalidArgument(Quoted(key), " is missing"));
  return 1;
}

const Family* FindFamily(const ConfigFile& config) {
  const std::string type = config.String("model_type").value_or("");
  const std::vector<std::string> named = config.Strings("architectures");
  const auto* family = std::ranges::find(kFamilies, type, &Family::model_type);
  if (family != kFamilies.end() &&
      (named.empty() || std::ranges::count(named, family->architecture) > 0)) {
    return family;
  }
  config.Fail(Unimplemented(
      "the architecture ", named.empty() ? "" : Quoted(named[0]) + " ",
      "with model_type ", Quoted(type), " is not supported; expected one of ",
      StrJoin(kFamilies, ", ", [](const Family& f) { return f.architecture; }),
      ". Export other models to ONNX first"));
  return nullptr;
}

void RefuseOtherSettings(const ConfigFile& config) {
  if (config.Has("quantization_config")) {
    RefuseSetting(config, "quantization_config", "",
                  "load the float model, and compile it with the option "
                  "\"weights\"");
  }
  for (const char* key :
       {"dual_chunk_attention_config", "attention_chunk_size",
        "attn_logit_softcapping", "final_logit_softcapping"}) {
    if (config.Has(key)) RefuseSetting(config, key);
  }
  for (const char* key : {"rope_interleaved", "use_bidirectional_attention"}) {
    if (config.Bool(key) == true) RefuseSetting(config, key, "true");
  }
  if (config.Bool("is_causal") == false) {
    RefuseSetting(config, "is_causal", "false");
  }
  const std::string activation = config.String("hidden_act").value_or("silu");
  if (activation != "silu" && activation != "swish") {
    RefuseSetting(config, "hidden_act", Quoted(activation), "expected silu");
  }
}

// Llama 3 slows the low frequencies down, keeps the high ones, and blends
// those in between.
void StretchAsLlama3(const ConfigFile& rope, int64_t context,
                     std::vector<float>& frequencies) {
  const double factor = ReadPositive(rope, "factor");
  const double low = ReadPositive(rope, "low_freq_factor");
  const double high = ReadPositive(rope, "high_freq_factor");
  const auto original = static_cast<double>(
      ReadSize(rope, "original_max_position_embeddings", context));
  for (float& frequency : frequencies) {
    const double turns = original * frequency / (2 * std::numbers::pi);
    const double kept = turns <= low    ? 0
                        : turns >= high ? 1
                                        : (turns - low) / (high - low);
    frequency = static_cast<float>(frequency * (kept + (1 - kept) / factor));
  }
}

std::vector<float> ReadFrequencies(const ConfigFile& config,
                                   int64_t head_size) {
  const ConfigFile rope = config.Section(
      config.Has("rope_scaling") ? "rope_scaling" : "rope_parameters");
  for (const ConfigFile* place : {&config, &rope}) {
    const double part = place->Number("partial_rotary_factor").value_or(1);
    if (part != 1) RefuseSetting(config, "partial_rotary_factor", StrCat(part));
  }
  for (const char* kind : {"full_attention", "sliding_attention"}) {
    if (rope.Has(kind)) RefuseSetting(config, StrCat("rope_parameters.", kind));
  }
  const auto theta = static_cast<float>(ReadPositive(
      rope, "rope_theta", ReadPositive(config, "rope_theta", 10000)));
  // In float32, as transformers computes them.
  std::vector<float> frequencies;
  for (int64_t i = 0; i < head_size; i += 2) {
    frequencies.push_back(
        1 /
        std::pow(theta, static_cast<float>(i) / static_cast<float>(head_size)));
  }
  const std::string type =
      rope.String("rope_type")
          .value_or(rope.String("type").value_or("default"));
  if (type == "linear") {
    const auto factor = static_cast<float>(ReadPositive(rope, "factor"));
    for (float& frequency : frequencies) frequency /= factor;
  } else if (type == "llama3") {
    StretchAsLlama3(rope, ReadSize(config, "max_position_embeddings", 2048),
                    frequencies);
  } else if (type != "default") {
    RefuseSetting(config, "rope_type", Quoted(type),
                  "expected default, linear or llama3");
  }
  return frequencies;
}

std::vector<int64_t> ReadWindows(const ConfigFile& config,
                                 std::string_view model_type) {
  const int64_t layers = ReadSize(config, "num_hidden_layers");
  const bool is_mistral = model_type == "mistral";
  const bool slides = is_mistral || (model_type != "llama" &&
                                     config.Bool("use_sliding_window") == true);
  const int64_t window = slides && !config.IsNull("sliding_window")
                             ? ReadSize(config, "sliding_window", 4096)
                             : 0;
  std::vector<int64_t> windows;
  for (const std::string& type : config.Strings("layer_types")) {
    if (type != "full_attention" && (type != "sliding_attention" || !window)) {
      RefuseSetting(config, "layer_types", Quoted(type),
                    "expected full_attention, or sliding_attention with a "
                    "sliding window");
    }
    windows.push_back(type == "full_attention" ? 0 : window);
  }
  if (!config.Has("layer_types")) {
    const int64_t first =
        is_mistral ? 0 : config.Int("max_window_layers").value_or(28);
    for (int64_t i = 0; i < layers; ++i) {
      windows.push_back(i >= first ? window : 0);
    }
  }
  if (std::ssize(windows) != layers) {
    config.Fail(InvalidArgument("\"layer_types\" must have ", layers,
                                " entries, got ", windows.size()));
  }
  return windows;
}

void ReadHeads(const ConfigFile& config, const Family& family,
               DecoderSettings& s) {
  s.heads = ReadSize(config, "num_attention_heads");
  s.key_heads = config.IsNull("num_key_value_heads")
                    ? s.heads
                    : ReadSize(config, "num_key_value_heads",
                               family.key_heads.value_or(s.heads));
  s.head_size = ReadSize(config, "head_dim",
                         family.head_size.value_or(s.hidden / s.heads));
  if (s.heads % s.key_heads != 0) {
    config.Fail(InvalidArgument(
        "\"num_key_value_heads\" must divide \"num_attention_heads\", got ",
        s.key_heads, " and ", s.heads));
  }
  if (s.head_size % 2 != 0) {
    config.Fail(
        InvalidArgument("\"head_dim\" must be even, got ", s.head_size));
  }
}

}  // namespace

absl::StatusOr<DecoderSettings> ReadDecoderSettings(const ConfigFile& config) {
  const Family* family = FindFamily(config);
  if (family == nullptr) return config.status();
  RefuseOtherSettings(config);
  const std::string_view type = family->model_type;
  const bool attention_bias = (type == "llama" || type == "qwen3") &&
                              config.Bool("attention_bias") == true;
  DecoderSettings settings = {
      .model_type = std::string(type),
      .vocabulary = ReadSize(config, "vocab_size"),
      .hidden = ReadSize(config, "hidden_size"),
      .intermediate = ReadSize(config, "intermediate_size"),
      .epsilon = ReadPositive(config, "rms_norm_eps", 1e-6),
      .ties_head = config.Bool("tie_word_embeddings") == true,
      .has_qkv_bias = attention_bias || type == "qwen2",
      .has_output_bias = attention_bias,
      .has_mlp_bias = type == "llama" && config.Bool("mlp_bias") == true,
      .normalizes_heads = type == "qwen3",
      .windows = ReadWindows(config, type)};
  ReadHeads(config, *family, settings);
  settings.frequencies = ReadFrequencies(config, settings.head_size);
  GE_RETURN_IF_ERROR(config.status());
  return settings;
}

}  // namespace ge::hugging_face
