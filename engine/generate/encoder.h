#ifndef GEARSHIFT_ENGINE_GENERATE_ENCODER_H_
#define GEARSHIFT_ENGINE_GENERATE_ENCODER_H_

#include <memory>
#include <utility>
#include <vector>

#include "base/status.h"
#include "engine/compile/session.h"

namespace ge::engine {

// What a decoder attends to for one sequence. Both have a batch of 1.
struct Encoding {
  GeTensor hidden_states;
  GeTensor mask;
};
using EncodingPtr = std::shared_ptr<const Encoding>;

// Runs the first half of an encoder-decoder model, and keeps its last result.
class Encoder {
 public:
  explicit Encoder(std::shared_ptr<const Model> model)
      : session_(std::move(model)) {}

  // Gives an encoding for each of `count` prompts. `inputs`, in the model's
  // order, have a batch of `count`, or of 1 for all prompts. The model's
  // attention_mask may be left out. If `inputs` are empty or equal the last
  // ones, the result is the same objects as then.
  absl::StatusOr<std::vector<EncodingPtr>> Encode(ir::Arguments inputs,
                                                  size_t count,
                                                  const RunOptions& options);

  void Reset();

 private:
  absl::StatusOr<std::vector<EncodingPtr>> Run(ir::Arguments given,
                                               const RunOptions& options);

  Session session_;
  ir::Data inputs_;  // Copies of those that gave `encodings_`.
  std::vector<EncodingPtr> encodings_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_GENERATE_ENCODER_H_
