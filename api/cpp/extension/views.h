#ifndef GEARSHIFT_API_CPP_EXTENSION_VIEWS_H_
#define GEARSHIFT_API_CPP_EXTENSION_VIEWS_H_

#include <span>

#include "api/core/snapshot.h"
#include "api/cpp/border.h"
#include "engine/kernel/executor.h"
#include "gearshift/extension.h"

namespace ge::inline v1::ext {

// Makes the public views, which wrap the snapshots of api/core.
struct ViewAccess {
  // Shows a node with the types that the graph gives its values.
  static NodeView Of(const ir::Node& node);
  // Shows `op` applied to values of these types. If `compiled` is not null, the
  // node's name and its constant operands are taken from that earlier view.
  static NodeView Of(const ir::Op& op, const ir::Operands& operands,
                     const ir::Types& results,
                     const NodeView* compiled = nullptr);
  // Shows a partition with the exact types that follow from `inputs`, or with
  // the graph's own types if `inputs` is null.
  static absl::StatusOr<PartitionView> Of(const engine::Partition& partition,
                                          const ir::Types* inputs);

 private:
  static ValueView Wrap(const api::ValueSnapshot& value);
  static NodeView Wrap(api::NodeSnapshot node);
};

// Presents addresses as a Frame. Pointers to bytes and to void are laid out
// alike, so nothing is copied.
template <typename Byte>
Frame FrameOf(std::span<Byte* const> inputs,
              std::span<uint8_t* const> outputs) {
  return {reinterpret_cast<const void* const*>(inputs.data()), inputs.size(),
          reinterpret_cast<void* const*>(outputs.data()), outputs.size()};
}

// Calls a user's callback. Its result, or an exception that it throws, comes
// back as a Status or a StatusOr.
template <typename Callback, typename... Arguments>
auto CallOut(const Callback& callback, const Arguments&... arguments) {
  return api::Guarded([&] { return api::FromPublic(callback(arguments...)); });
}

}  // namespace ge::inline v1::ext

#endif  // GEARSHIFT_API_CPP_EXTENSION_VIEWS_H_
