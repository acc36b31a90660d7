#ifndef GEARSHIFT_ADAPTERS_ASCEND_OPERATORS_H_
#define GEARSHIFT_ADAPTERS_ASCEND_OPERATORS_H_

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include "adapters/bridge.h"  // IWYU pragma: export
#include "ir/emit.h"          // IWYU pragma: export

// What the files that lower GraphEngine's operators share.
namespace ge::ascend {

using ir::Value;
using ir::Values;
namespace emit = ir::emit;

const Bridge& AscendBridge();

// Attributes that the importer adds to each node.
// The names of the attributes that an operator need not read.
inline constexpr std::string_view kNotes = "@notes";
// The format that names the logical axes of each input.
inline constexpr std::string_view kInputFormats = "@input_formats";
// What the descriptor of the first output says, inferred or not.
inline constexpr std::string_view kResultType = "@result_type";
inline std::string SubgraphName(int64_t i) { return StrCat("subgraph ", i); }

void IgnoreNotes(NodeContext& n);

// Registers `kLower` under each of `types`.
template <auto kLower>
void Add(Bridge& bridge, std::initializer_list<std::string_view> types) {
  for (const std::string_view type : types) {
    bridge.Add(
        type, +[](NodeContext& n) {
          IgnoreNotes(n);
          return kLower(n);
        });
  }
}

void AddLayers(Bridge& bridge);
void AddMovement(Bridge& bridge);

// ND if no descriptor names the axes.
Format InputFormat(NodeContext& n, size_t index);
// Transposes x between two plain formats with the same axes.
Value* Reorder(NodeContext& n, Value* x, Format from, Format to);

// An operator whose name ends in D has its constant operands as attributes, and
// exporters move them for others too. These take either form.
// An int64 vector.
Value* VectorOperand(NodeContext& n, size_t index, std::string_view name);
// These two refuse the node unless the numbers are known.
std::vector<int64_t> IntsOperand(NodeContext& n, size_t index,
                                 std::string_view name);
int64_t IntOperand(NodeContext& n, size_t index, std::string_view name);
// Whether such an operand, which others follow, takes no port. With it, the
// node would have at least `inputs` inputs.
bool TakesNoPort(NodeContext& n, std::string_view name, size_t inputs);

// An attribute that holds a number of ge::DataType.
DataType GetDataType(NodeContext& n, std::string_view name,
                     std::optional<int64_t> fallback = {});

}  // namespace ge::ascend

#endif  // GEARSHIFT_ADAPTERS_ASCEND_OPERATORS_H_
