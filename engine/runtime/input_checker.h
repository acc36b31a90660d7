#ifndef GEARSHIFT_ENGINE_RUNTIME_INPUT_CHECKER_H_
#define GEARSHIFT_ENGINE_RUNTIME_INPUT_CHECKER_H_

#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace ge::engine {

// Whether `type` is that of a tensor of shape [] or [1].
bool IsSingleElement(const ir::ValueType& type);
// Whether both are one element, and just one of them is a scalar.
bool HasOtherRank(const ir::Datum& given, const ir::ValueType& declared);

// Checks a caller's inputs against the types that a graph declares, on which
// the compiler has relied. The graph must outlive it.
class InputChecker {
 public:
  // Tensors in a device's memory, where they are allowed, are left as they are.
  explicit InputChecker(const ir::Graph& graph,
                        bool allows_device_memory = false);

  // Fills `accepted` with the inputs as kernels need them: defaults supplied,
  // aligned, in the declared storage form, and a single element in the declared
  // rank. Ordinary inputs cost no
  // allocation once `accepted` has its size.
  absl::Status Accept(ir::Arguments given, ir::Data& accepted) const;

  // Does only the checks of Accept() that need no more than descriptors.
  absl::Status CheckTypes(ir::Arguments inputs) const;

 private:
  // An input's axis whose extent is a symbol alone. The first such axis gives
  // the symbol its value.
  struct Definition {
    std::string_view symbol;
    size_t input;
    size_t axis;
  };

  const Definition* Find(std::string_view symbol) const;
  absl::Status CheckExtents(ir::Arguments inputs, size_t index) const;

  const ir::Graph& graph_;
  bool allows_device_memory_;
  std::vector<Definition> definitions_;
  // For each input, whether it has a default that nothing reads.
  std::vector<bool> needs_no_value_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_INPUT_CHECKER_H_
