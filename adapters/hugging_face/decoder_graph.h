#ifndef GEARSHIFT_ADAPTERS_HUGGING_FACE_DECODER_GRAPH_H_
#define GEARSHIFT_ADAPTERS_HUGGING_FACE_DECODER_GRAPH_H_

#include "adapters/hugging_face/checkpoint.h"
#include "adapters/hugging_face/decoder_settings.h"
#include "graph/graph.h"

namespace ge::hugging_face {

// The decoder in float32, with the inputs and outputs of the usual exports.
// It reads no weight. docs/hugging-face.md describes it.
absl::StatusOr<ir::Graph> BuildDecoder(const DecoderSettings& settings,
                                       Checkpoint checkpoint);

}  // namespace ge::hugging_face

#endif  // GEARSHIFT_ADAPTERS_HUGGING_FACE_DECODER_GRAPH_H_
