#ifndef GEARSHIFT_ADAPTERS_PADDLE_OPERATORS_H_
#define GEARSHIFT_ADAPTERS_PADDLE_OPERATORS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/bridge.h"            // IWYU pragma: export
#include "adapters/shared_lowerings.h"  // IWYU pragma: export
#include "ir/emit.h"                    // IWYU pragma: export

// What the files that lower Paddle's operators share. One function serves an
// operator in every generation: its inputs are in the order of PIR's operands,
// and what a legacy program has as an attribute instead is read through the
// helpers below.
namespace ge::paddle {

using ir::Value;
using ir::Values;
namespace emit = ir::emit;

const Bridge& PaddleBridge();

struct Operand {
  // The legacy slots that may give it, the one that prevails first.
  std::vector<std::string_view> slots;
  // A list of tensors follows all other inputs. Any other list holds integers,
  // and arrives as one vector.
  bool is_list = false;
};
struct Signature {
  std::vector<Operand> operands;
  // The legacy name of each of PIR's results, or "-" for one that only training
  // needs. Empty for an operator that gives just its main output.
  std::vector<std::string_view> results;
};

// Null for an unknown operator.
const Signature* FindSignature(std::string_view type);

// The bridge and the signatures, as each family's file fills them.
struct Operators {
  // Each is a list of words.
  struct Names {
    std::string_view legacy;
    std::string_view pir;
    // "A|B" takes slot A, or else B. "A*" is a list of tensors.
    std::string_view operands = "X";
    std::string_view results;
  };
  void Add(const Names& names, Bridge::OneOutput lower);
  void Add(const Names& names, Bridge::ManyOutputs lower);

  Bridge bridge = Bridge("Paddle");
  std::map<std::string, Signature, std::less<>> signatures;
};

// Whichever the node has, of an attribute's names in two generations.
std::string_view Either(NodeContext& n, std::string_view legacy,
                        std::string_view pir);

// These read input `index`, or without it the attribute `name`.
// An int64 vector, which is empty if both are absent.
Value* IntsOf(NodeContext& n, size_t index, std::string_view name);
// A scalar of `dtype`.
Value* NumberOf(NodeContext& n, size_t index, std::string_view name,
                DataType dtype, std::optional<double> fallback = {});
// These two refuse the node if the input is known only at run time.
std::vector<int64_t> FixedIntsOf(NodeContext& n, size_t index,
                                 std::string_view name);
int64_t AxisOf(NodeContext& n, size_t index, int64_t fallback);

DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<DataType> fallback = {});

// Where Paddle's operator means the same as ONNX's `type`, with these inputs
// and attributes.
Value* EmitOnnx(NodeContext& n, std::string_view type, Values inputs,
                ForeignAttributes attributes = {});

// Whether the node's images have their channels last.
bool IsChannelsLast(NodeContext& n);
// Between that layout and ours, for `rank` axes. Without `channels_last` they
// emit nothing.
Value* ToChannelsFirst(NodeContext& n, Value* x, bool channels_last,
                       int64_t rank = 4);
Value* FromChannelsFirst(NodeContext& n, Value* x, bool channels_last,
                         int64_t rank = 4);

}  // namespace ge::paddle

#endif  // GEARSHIFT_ADAPTERS_PADDLE_OPERATORS_H_
