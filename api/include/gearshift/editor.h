#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_EDITOR_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_EDITOR_H_

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "gearshift/views.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Makes a new graph from another, for one thread at a time:
//
//   ge::Editor editor(graph);
//   ge::Result<ge::Value> y = editor.Op("Gelu", {relu.operands()[0]});
//   ge::Status status = editor.Replace(relu.results()[0], *y);
//   ge::Result<ge::Graph> edited = editor.Build();
//
// It takes the nodes and values of that graph's View(), and the values that it
// has made itself. An edit that fails changes nothing. An edit of a node is
// checked against that node at once, and against the later ones by Build(), so
// several edits may make up one change.
class GE_EXPORT Editor {
 public:
  Editor();  // Of an empty graph.
  explicit Editor(const Graph& graph);
  Editor(Editor&& other) noexcept;
  Editor& operator=(Editor&& other) noexcept;
  ~Editor();

  // These add a value, as those of Builder do.
  Result<Value> Input(const std::string& name, DataType dtype,
                      const std::vector<Dimension>& shape);
  Result<Value> Constant(const Tensor& tensor);
  Result<Value> Op(const std::string& op, const std::vector<Value>& operands,
                   const std::vector<Attribute>& attributes = {});
  Result<Value> ResultOf(Value value, size_t index);
  // Copies the nodes of `graph`, adapted to the shapes of `inputs`, and gives
  // its outputs. An input with a default may be absent, or left out at the end.
  Result<std::vector<Value>> Call(const Graph& graph,
                                  const std::vector<Value>& inputs);

  // What reads `old` reads `heir` instead, except for the nodes that `heir`
  // itself needs. From then on, `old` stands for `heir` in this editor.
  // But if `heir` was there before, `old` can only be read, not changed again.
  Status Replace(Value old, Value heir);
  // These replace the node's first result, the second by its first operand.
  // Nodes that were put after it stay.
  Status Replace(const NodeView& node, Value heir);
  Status Remove(const NodeView& node);
  Status SetOperand(const NodeView& node, size_t index, Value value);
  Status SetAttribute(const NodeView& node, const Attribute& attribute);
  // The attribute gets its default.
  Status RemoveAttribute(const NodeView& node, const std::string& name);
  // Gives a constant, or an input's default, a copy of `tensor`.
  Status SetData(Value value, const Tensor& tensor);
  // An output keeps its own name; Graph::Rename() changes that too.
  Status Rename(Value value, const std::string& name);
  Status Rename(const NodeView& node, const std::string& name);

  // Adds an output, or gives the one of that name another value.
  Status Output(const std::string& name, Value value);
  Status RemoveOutput(const std::string& name);
  // An input that was replaced, and is no longer read, goes by itself.
  Status RemoveInput(const std::string& name);
  Status SetMetadata(const std::string& key, const std::string& value);
  Status RemoveMetadata(const std::string& key);

  // The value as the edits so far have made it, without its neighbours.
  Result<ValueView> View(Value value);

  // The graph so far, without the nodes that no output needs. Editing may go
  // on, after a failure too.
  Result<Graph> Build();

 private:
  struct Impl;
  template <typename Edit>
  auto Apply(const Edit& edit);

  std::optional<Graph> source_;
  std::unique_ptr<Impl> impl_;  // Made by the first edit.
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_EDITOR_H_
