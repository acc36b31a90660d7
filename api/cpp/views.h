#ifndef GEARSHIFT_API_CPP_VIEWS_H_
#define GEARSHIFT_API_CPP_VIEWS_H_

#include <memory>

#include "api/core/graph_index.h"
#include "api/core/snapshot.h"
#include "api/cpp/border.h"
#include "engine/kernel/executor.h"
#include "gearshift/gearshift.h"

namespace ge::inline v2 {

// Makes the public views, which wrap the snapshots of api/core.
struct ViewAccess {
  using Index = std::shared_ptr<const api::GraphIndex>;

  // These show a graph that no longer changes, so they know their neighbours.
  static GraphView Of(const Index& index);
  static NodeView Of(const Index& index, const ir::Node& node);
  static ValueView Of(const Index& index, const ir::Value* value);
  static ValueView Of(const Index& index, const ir::Output& output);
  // The node that `view` shows, or null unless it is one of that graph.
  static const ir::Node* NodeIn(const api::GraphIndex& index,
                                const NodeView& view);

  // The others show what is so at the time of the call.
  static ValueView Of(api::ValueSnapshot value, Value handle);
  // A node with the types that the graph gives its values.
  static NodeView Of(const ir::Node& node);
  // `op` applied to values of these types. If `compiled` is not null, the
  // node's name and its constant operands are taken from that earlier view.
  static NodeView Of(const ir::Op& op, const ir::Operands& operands,
                     const ir::Types& results,
                     const NodeView* compiled = nullptr);
  // A partition with the exact types that follow from `inputs`, or with the
  // graph's own types if `inputs` is null.
  static absl::StatusOr<GraphView> Of(const engine::Partition& partition,
                                      const ir::Types* inputs);

 private:
  static ValueView Wrap(ValueView::Impl impl);
  static ValueView Wrap(const api::ValueSnapshot& value);
  static NodeView Wrap(NodeView::Impl impl);
  static NodeView Wrap(api::NodeSnapshot node);
  template <typename ViewOf>
  static NodeView InGraph(const Index& index, const ir::Node& node,
                          const ViewOf& view_of);
};

}  // namespace ge::inline v2

#endif  // GEARSHIFT_API_CPP_VIEWS_H_
