#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_VIEWS_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_VIEWS_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gearshift/builder.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Views of a graph and its parts. They are immutable, cheap to copy, and may be
// kept. Those that Graph::View() gives keep their graph alive, and lead to
// their neighbours. Those that an op, a kernel or an executor is shown have
// none.

class NodeView;

class GE_EXPORT ValueView {
 public:
  // False for an optional operand that is absent.
  bool is_present() const;
  // Numbers the values of a graph or a partition from 0. Names may repeat, or
  // be missing.
  size_t id() const;
  const std::string& name() const;
  // NOLINTNEXTLINE(google-explicit-constructor): an Editor takes views.
  operator Value() const;

  // As the model declares them.
  DataType dtype() const;
  const std::vector<int64_t>& shape() const;
  // The same shape with its symbols.
  std::vector<Dimension> dimensions() const;
  // Its formats, and whether it is a sequence or has a default.
  ValueInfo info() const;
  // As the value is held in memory: for an executor, in the Form that it asked
  // for. The size is set where the shape is exact.
  const TensorDesc& desc() const;

  bool is_constant() const;
  // Of a constant or of an input's default, as desc() describes it. It shares
  // the graph's memory unless it has to be converted, and nobody may write to
  // it. Read a partition's weights while compiling: they are let go afterwards.
  // It also gives the contents of a shape, where they are known.
  Result<Tensor> Data() const;

  // Nothing for an input or a constant.
  std::optional<NodeView> producer() const;
  // The nodes that read it, each once, in the graph's order.
  std::vector<NodeView> users() const;

 private:
  friend struct ViewAccess;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

class GE_EXPORT NodeView {
 public:
  // Its position among the nodes of its graph or partition.
  size_t id() const;
  const std::string& name() const;
  const std::string& op() const;
  const std::vector<ValueView>& operands() const;
  const std::vector<ValueView>& results() const;

  // All its attributes, with the defaults. A subgraph is one of them.
  Result<std::vector<Attribute>> Attributes() const;
  // The attributes that differ from the op's defaults. Refuse a node that has
  // one you do not know: ops may gain attributes. A custom op lists all.
  const std::vector<std::string>& attribute_names() const;
  // These give `fallback` for any other name, and for another kind of value.
  // Booleans are 0 or 1; choices, types and formats are strings.
  int64_t GetInt(const std::string& name, int64_t fallback = 0) const;
  double GetFloat(const std::string& name, double fallback = 0) const;
  std::string GetString(const std::string& name,
                        const std::string& fallback = "") const;
  std::vector<int64_t> GetInts(const std::string& name,
                               const std::vector<int64_t>& fallback = {}) const;
  std::vector<double> GetFloats(const std::string& name,
                                const std::vector<double>& fallback = {}) const;
  std::vector<std::string> GetStrings(
      const std::string& name,
      const std::vector<std::string>& fallback = {}) const;
  // Fails if there is no such tensor. Nobody may write to it.
  Result<Tensor> GetTensor(const std::string& name) const;

 private:
  friend struct ViewAccess;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

class GE_EXPORT GraphView {
 public:
  const std::vector<ValueView>& inputs() const;
  const std::vector<ValueView>& outputs() const;
  // In an order in which they can run.
  const std::vector<NodeView>& nodes() const;
  // The ids of its values are below this.
  size_t value_count() const;

  // By name, in a view that Graph::View() gave. Of several, an input or output
  // counts, or else the last. The error gives the nearest names.
  Result<ValueView> FindValue(const std::string& name) const;
  // The name of its result finds a node too.
  Result<NodeView> FindNode(const std::string& name) const;

 private:
  friend struct ViewAccess;
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_VIEWS_H_
