#ifndef GEARSHIFT_ADAPTERS_HUGGING_FACE_DECODER_SETTINGS_H_
#define GEARSHIFT_ADAPTERS_HUGGING_FACE_DECODER_SETTINGS_H_

#include <cstdint>
#include <string>
#include <vector>

#include "adapters/hugging_face/config_file.h"

namespace ge::hugging_face {

// What config.json says about a decoder of the Llama family.
struct DecoderSettings {
  std::string model_type;
  int64_t vocabulary = 0;
  int64_t hidden = 0;
  int64_t intermediate = 0;
  int64_t heads = 0;
  int64_t key_heads = 0;
  int64_t head_size = 0;
  double epsilon = 0;
  bool ties_head = false;
  bool has_qkv_bias = false;
  bool has_output_bias = false;
  bool has_mlp_bias = false;
  bool normalizes_heads = false;
  // The angle by which each pair of a head turns from one position to the next.
  std::vector<float> frequencies;
  // The sliding window of each layer, or 0.
  std::vector<int64_t> windows;
};

// Refuses another architecture, or a setting that is not implemented, by name.
absl::StatusOr<DecoderSettings> ReadDecoderSettings(const ConfigFile& config);

}  // namespace ge::hugging_face

#endif  // GEARSHIFT_ADAPTERS_HUGGING_FACE_DECODER_SETTINGS_H_
