#include <algorithm>
#include <optional>
#include <vector>

#include "api/c/attributes.h"
#include "api/c/border.h"
#include "api/cpp/views.h"

using ge::Value;
using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ReadValues;

struct GsEditor {
  std::optional<ge::Graph> source;
  ge::Editor editor;
  ge::api::InfoStore store;  // Of the last GsEditorGetInfo.
};

namespace {

// Runs a body that gives a new value.
template <typename Body>
GsStatus* AddValue(const GsEditor* editor, GsValue* value, const Body& body) {
  return Call([&] {
    GS_REQUIRE(value);
    *value = GS_NO_VALUE;
    GS_REQUIRE(editor);
    GE_ASSIGN_OR_RETURN(const Value added, body());
    *value = static_cast<GsValue>(added);
    return absl::OkStatus();
  });
}

// Runs a body that takes the view of a node. Its handle is that of its result.
template <typename Body>
GsStatus* EditNode(const GsEditor* editor, GsNode node, const Body& body) {
  return Call([&]() -> absl::Status {
    GS_REQUIRE(editor);
    if (editor->source) {
      const auto& index = ge::GraphAccess::IndexOf(*editor->source);
      const ge::ir::Value* result = index->Find(Value{node});
      if (result != nullptr && result->producer() != nullptr) {
        return body(ge::ViewAccess::Of(index, *result->producer()));
      }
    }
    return ge::InvalidArgument(
        "expected a node of the graph that is being edited");
  });
}

}  // namespace

GsStatus* GsEditorCreate(const GsGraph* graph, GsEditor** editor) {
  return Create(editor, [&]() -> absl::StatusOr<GsEditor> {
    if (graph == nullptr) return GsEditor();
    return GsEditor{graph->graph, ge::Editor(graph->graph)};
  });
}

void GsEditorDestroy(GsEditor* editor) { delete editor; }

GsStatus* GsEditorInput(GsEditor* editor, GsDataType dtype,
                        const GsNamedShape* input, GsValue* value) {
  return AddValue(editor, value, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(input);
    GS_REQUIRE(input->name);
    GE_ASSIGN_OR_RETURN(const auto shape, ge::api::ReadDimensions(*input));
    return FromPublic(
        editor->editor.Input(input->name, ge::DataType{dtype}, shape));
  });
}

GsStatus* GsEditorConstant(GsEditor* editor, const GsTensor* tensor,
                           GsValue* value) {
  return AddValue(editor, value, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(tensor);
    return FromPublic(editor->editor.Constant(tensor->tensor));
  });
}

GsStatus* GsEditorOp(GsEditor* editor, const char* op, const GsValue* operands,
                     size_t operand_count, const GsAttribute* attributes,
                     size_t attribute_count, GsValue* value) {
  return AddValue(editor, value, [&]() -> absl::StatusOr<Value> {
    GS_REQUIRE(op);
    GE_ASSIGN_OR_RETURN(const auto values,
                        ReadValues("operands", operands, operand_count));
    GE_ASSIGN_OR_RETURN(const auto read,
                        ge::api::ReadAttributes(attributes, attribute_count));
    return FromPublic(editor->editor.Op(op, values, read));
  });
}

GsStatus* GsEditorResultOf(GsEditor* editor, GsValue sibling, size_t index,
                           GsValue* value) {
  return AddValue(editor, value, [&] {
    return FromPublic(editor->editor.ResultOf(Value{sibling}, index));
  });
}

GsStatus* GsEditorCall(GsEditor* editor, const GsGraph* graph,
                       const GsValue* inputs, size_t input_count,
                       GsValue* outputs, size_t output_count) {
  return Call([&] {
    GE_ASSIGN_OR_RETURN(const auto values,
                        ReadValues("inputs", inputs, input_count));
    GE_ASSIGN_OR_RETURN(const auto slots,
                        ge::api::ToSpan("outputs", outputs, output_count));
    std::ranges::fill(slots, GS_NO_VALUE);
    GS_REQUIRE(editor, graph);
    if (graph->graph.outputs().size() != output_count) {
      return ge::InvalidArgument("the graph has ",
                                 graph->graph.outputs().size(),
                                 " outputs, got room for ", output_count);
    }
    GE_ASSIGN_OR_RETURN(const auto results,
                        FromPublic(editor->editor.Call(graph->graph, values)));
    for (size_t i = 0; i < output_count; ++i) {
      slots[i] = static_cast<GsValue>(results[i]);
    }
    return absl::OkStatus();
  });
}

GsStatus* GsEditorReplace(GsEditor* editor, GsValue old, GsValue heir) {
  return Call([&] {
    GS_REQUIRE(editor);
    return FromPublic(editor->editor.Replace(Value{old}, Value{heir}));
  });
}

GsStatus* GsEditorReplaceNode(GsEditor* editor, GsNode node, GsValue heir) {
  return EditNode(editor, node, [&](const ge::NodeView& view) {
    return FromPublic(editor->editor.Replace(view, Value{heir}));
  });
}

GsStatus* GsEditorRemove(GsEditor* editor, GsNode node) {
  return EditNode(editor, node, [&](const ge::NodeView& view) {
    return FromPublic(editor->editor.Remove(view));
  });
}

GsStatus* GsEditorSetOperand(GsEditor* editor, GsNode node, size_t index,
                             GsValue value) {
  return EditNode(editor, node, [&](const ge::NodeView& view) {
    return FromPublic(editor->editor.SetOperand(view, index, Value{value}));
  });
}

GsStatus* GsEditorSetAttribute(GsEditor* editor, GsNode node,
                               const GsAttribute* attribute) {
  return EditNode(editor, node, [&](const ge::NodeView& view) {
    GS_REQUIRE(attribute);
    GE_ASSIGN_OR_RETURN(const auto read, ge::api::ReadAttributes(attribute, 1));
    return FromPublic(editor->editor.SetAttribute(view, read[0]));
  });
}

GsStatus* GsEditorRemoveAttribute(GsEditor* editor, GsNode node,
                                  const char* name) {
  return EditNode(editor, node, [&](const ge::NodeView& view) {
    GS_REQUIRE(name);
    return FromPublic(editor->editor.RemoveAttribute(view, name));
  });
}

GsStatus* GsEditorSetData(GsEditor* editor, GsValue value,
                          const GsTensor* tensor) {
  return Call([&] {
    GS_REQUIRE(editor, tensor);
    return FromPublic(editor->editor.SetData(Value{value}, tensor->tensor));
  });
}

GsStatus* GsEditorRenameValue(GsEditor* editor, GsValue value,
                              const char* name) {
  return Call([&] {
    GS_REQUIRE(editor, name);
    return FromPublic(editor->editor.Rename(Value{value}, name));
  });
}

GsStatus* GsEditorRenameNode(GsEditor* editor, GsNode node, const char* name) {
  return EditNode(editor, node, [&](const ge::NodeView& view) {
    GS_REQUIRE(name);
    return FromPublic(editor->editor.Rename(view, name));
  });
}

GsStatus* GsEditorOutput(GsEditor* editor, const char* name, GsValue value) {
  return Call([&] {
    GS_REQUIRE(editor, name);
    return FromPublic(editor->editor.Output(name, Value{value}));
  });
}

GsStatus* GsEditorRemoveOutput(GsEditor* editor, const char* name) {
  return Call([&] {
    GS_REQUIRE(editor, name);
    return FromPublic(editor->editor.RemoveOutput(name));
  });
}

GsStatus* GsEditorRemoveInput(GsEditor* editor, const char* name) {
  return Call([&] {
    GS_REQUIRE(editor, name);
    return FromPublic(editor->editor.RemoveInput(name));
  });
}

GsStatus* GsEditorSetMetadata(GsEditor* editor, const char* key,
                              const char* value) {
  return Call([&] {
    GS_REQUIRE(editor, key);
    return FromPublic(value != nullptr ? editor->editor.SetMetadata(key, value)
                                       : editor->editor.RemoveMetadata(key));
  });
}

GsStatus* GsEditorGetInfo(GsEditor* editor, GsValue value,
                          const GsValueInfo** info) {
  return Call([&] {
    GS_REQUIRE(info);
    *info = nullptr;
    GS_REQUIRE(editor);
    GE_ASSIGN_OR_RETURN(const ge::ValueView view,
                        FromPublic(editor->editor.View(Value{value})));
    editor->store = {};
    GE_ASSIGN_OR_RETURN(*info, editor->store.AddValue(view));
    return absl::OkStatus();
  });
}

GsStatus* GsEditorBuild(GsEditor* editor, GsGraph** graph) {
  return Create(graph, [&]() -> absl::StatusOr<ge::Graph> {
    GS_REQUIRE(editor);
    return FromPublic(editor->editor.Build());
  });
}
