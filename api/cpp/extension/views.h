#ifndef GEARSHIFT_API_CPP_EXTENSION_VIEWS_H_
#define GEARSHIFT_API_CPP_EXTENSION_VIEWS_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "api/cpp/border.h"
#include "engine/kernel/executor.h"
#include "gearshift/extension.h"

namespace ge::inline v1::ext {

// Makes the views. They copy what they show, and share only constants.
struct ViewAccess {
  // With the node's own types.
  static NodeView Of(const ir::Node& node);
  // Of `op` on these types. `node`, if not null, gives the names and constants.
  static NodeView Of(const ir::Op& op, const ir::Operands& operands,
                     const ir::Types& results, const NodeView* node = nullptr);
  // With exact types, unless `inputs` is null.
  static absl::StatusOr<PartitionView> Of(const engine::Partition& partition,
                                          const ir::Types* inputs);

 private:
  static ValueView OfValue(const ir::Value* value, const ir::ValueType* type,
                           engine::Form form = {},
                           std::optional<size_t> id = {});
  static NodeView OfOp(const ir::Op& op, std::string name,
                       std::vector<ValueView> operands,
                       std::vector<ValueView> results);
};

// Addresses as a Frame wants them. Pointers to bytes and to void are alike.
template <typename Byte>
Frame FrameOf(std::span<Byte* const> inputs,
              std::span<uint8_t* const> outputs) {
  return {reinterpret_cast<const void* const*>(inputs.data()), inputs.size(),
          reinterpret_cast<void* const*>(outputs.data()), outputs.size()};
}

// What a callback returns, or what it throws, as one of Abseil's types.
template <typename Callback, typename... Arguments>
auto CallOut(const Callback& callback, const Arguments&... arguments) {
  return api::Guarded([&] { return api::FromPublic(callback(arguments...)); });
}

}  // namespace ge::inline v1::ext

#endif  // GEARSHIFT_API_CPP_EXTENSION_VIEWS_H_
