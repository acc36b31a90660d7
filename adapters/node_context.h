#ifndef GEARSHIFT_ADAPTERS_NODE_CONTEXT_H_
#define GEARSHIFT_ADAPTERS_NODE_CONTEXT_H_

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "ir/builder.h"  // IWYU pragma: export

namespace ge {

class ForeignGraph;

// The value of an attribute, whatever the front end.
using ForeignValue =
    std::variant<int64_t, double, std::string, std::vector<int64_t>,
                 std::vector<double>, std::vector<std::string>, ir::ConstantPtr,
                 ir::ValueType, std::shared_ptr<const ForeignGraph>>;

using ForeignAttributes = std::vector<std::pair<std::string, ForeignValue>>;

bool IsEmptyList(const ForeignValue& value);

// A node of a foreign model, as its importer hands it to a bridge.
struct ForeignNode {
  struct Output {
    std::string name;        // Empty if the model does not ask for it.
    ir::ValueType declared;  // As far as the model states it.
  };
  std::string name;
  std::string type;
  int64_t version = 0;  // Of the operator set.
  ir::Values inputs;    // Absent ones are null.
  std::vector<Output> outputs;
  ForeignAttributes attributes;
  // The ranks that the model declares for the inputs, or -1. They count only
  // where the node needs a rank that cannot be inferred.
  std::vector<int64_t> declared_ranks;
};

bool HoldsGraphs(const ForeignNode& node);

inline constexpr std::string_view kRankIsNeeded =
    "the rank of an input must be known before the model runs";

// What an operator function works with: one foreign node, and the builder of
// the graph that it goes into.
//
//   Value* LowerLeakyRelu(NodeContext& n) {
//     return n.Emit(LeakyRelu{n.GetFloat("alpha", 0.01f)}, {n.input(0)});
//   }
//
// Errors are sticky, as in any builder: after one, the methods give harmless
// values. Refuse() and Invalid() make the node opaque, and any
// other error fails the import. An attribute or input that the function did not
// read is refused by name, as is an output that it did not give.
class NodeContext : public ir::Builder {
 public:
  NodeContext(ir::Graph& graph, const ForeignNode& node);

  bool ok() const { return status().ok(); }
  const ForeignNode& node() const { return node_; }
  const std::string& type() const { return node_.type; }
  int64_t version() const { return node_.version; }

  size_t input_count() const { return node_.inputs.size(); }
  bool has_input(size_t i) const;
  // Never null: a missing one is an error.
  ir::Value* input(size_t i);
  // Null if absent.
  ir::Value* optional_input(size_t i);
  // All from `first` on, none of which may be absent.
  ir::Values inputs(size_t first = 0);

  size_t output_count() const { return node_.outputs.size(); }
  bool has_output(size_t i) const;

  // Without a fallback, the attribute is required.
  bool Has(std::string_view name) const { return IndexOf(name).has_value(); }
  int64_t GetInt(std::string_view name, std::optional<int64_t> fallback = {});
  bool GetBool(std::string_view name, bool fallback);
  double GetFloat(std::string_view name, std::optional<double> fallback = {});
  std::string GetString(std::string_view name,
                        std::optional<std::string_view> fallback = {});
  // The position of the attribute's text in `choices`, or of `fallback`, which
  // is the first choice unless stated. Other text is refused.
  int GetChoice(std::string_view name,
                std::initializer_list<std::string_view> choices,
                std::string_view fallback = {});
  // These are empty if absent.
  std::vector<int64_t> GetInts(std::string_view name);
  std::vector<double> GetFloats(std::string_view name);
  std::vector<std::string> GetStrings(std::string_view name);
  // These are required. The graph is null after an error.
  ir::Value* GetTensor(std::string_view name);
  ir::ValueType GetType(std::string_view name);
  const ForeignGraph* GetGraph(std::string_view name);
  // For an attribute that has no bearing on the result.
  void Ignore(std::string_view name);

  // Emits the nodes of the subgraph `name` in place; gives its outputs, or one
  // placeholder after an error.
  ir::Values InlineGraph(std::string_view name, const ir::Values& inputs);

  // If the rank is unknown, this refuses the node and gives 0. The bridge then
  // tries again for each rank that the node's inputs may have.
  int64_t RankOf(const ir::Value* value);
  // `axis` counted from the front. One out of range is an error, and gives 0.
  int64_t ResolveAxis(int64_t axis, int64_t rank);

  // The node is valid, but not supported.
  template <typename... Pieces>
  ir::Value* Refuse(const Pieces&... reason) {
    return Fail(Unimplemented(reason...));
  }
  // The node is malformed.
  template <typename... Pieces>
  ir::Value* Invalid(const Pieces&... reason) {
    return Fail(InvalidArgument(reason...));
  }

  // For the importer: refuses what the function left unread or did not give.
  void Finish(const ir::Values& results);
  // The value for which RankOf() refused the node, or null.
  const ir::Value* unranked() const { return unranked_; }

 private:
  std::optional<size_t> IndexOf(std::string_view name) const;
  template <typename T>
  T Get(std::string_view name, std::optional<T> fallback);

  const ForeignNode& node_;
  std::vector<bool> read_inputs_;
  std::vector<bool> read_attributes_;
  const ir::Value* unranked_ = nullptr;
};

// The contents of `value` if they are small and follow from constants alone,
// so that a bridge can choose a better op. Nothing for a null `value`.
std::optional<GeTensor> KnownTensor(const ir::Value* value);
std::optional<std::vector<int64_t>> KnownInts(const ir::Value* value);
std::optional<std::vector<double>> KnownFloats(const ir::Value* value);
// The same for a tensor of one element, of any rank.
std::optional<int64_t> KnownInt(const ir::Value* value);
std::optional<double> KnownFloat(const ir::Value* value);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_NODE_CONTEXT_H_
