#ifndef GEARSHIFT_ENGINE_STATE_LOGITS_HEAD_H_
#define GEARSHIFT_ENGINE_STATE_LOGITS_HEAD_H_

#include "graph/graph.h"

namespace ge::engine {

// The product that gives the output "logits", if each token's row goes through
// it and the later steps by itself. Otherwise null. Its first operand is
// [batch, tokens, width].
const ir::Node* FindLogitsHead(const ir::Graph& graph, const ir::Dim& tokens);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_LOGITS_HEAD_H_
