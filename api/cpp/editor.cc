#include "ir/edit/editor.h"

#include <algorithm>
#include <map>
#include <memory>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/dimensions.h"
#include "api/core/graph_builder.h"
#include "api/core/graph_formats.h"
#include "api/cpp/attributes.h"
#include "api/cpp/border.h"
#include "api/cpp/views.h"
#include "ir/ops/registry.h"

namespace ge {

// Turns handles and views into the values and nodes of the IR's editor.
struct Editor::Impl {
  explicit Impl(const Graph& graph)
      : source(graph), editor(*GraphAccess::Unwrap(graph)) {}

  Value Handle(ir::Value* value) {
    made.push_back(value);
    return Value{first_handle + made.size() - 1};
  }

  // The value that the handle was made for, whatever has replaced it since.
  absl::StatusOr<ir::Value*> FindOriginal(Value handle) const {
    const uint64_t position = static_cast<uint64_t>(handle) - first_handle;
    if (position < made.size()) return made[position];
    const ir::Value* original = GraphAccess::IndexOf(source)->Find(handle);
    if (original != nullptr) return editor.TwinOf(*original);
    return InvalidArgument(
        "expected a value of this editor, or of the graph that it edits");
  }

  // What stands for a value that was replaced.
  struct Heir {
    ir::Value* value;
    // It had a life of its own, so a change to it would reach other readers.
    bool is_shared = false;
  };

  Heir Latest(ir::Value* original) {
    std::vector<Heir*> chain;
    Heir last = {original};
    for (; heirs.contains(last.value); last.value = chain.back()->value) {
      chain.push_back(&heirs.at(last.value));
    }
    // The next search takes one step.
    for (Heir* link : std::views::reverse(chain)) {
      last.is_shared |= link->is_shared;
      *link = last;
    }
    return last;
  }

  absl::StatusOr<ir::Value*> Find(Value handle) {
    GE_ASSIGN_OR_RETURN(ir::Value* const original, FindOriginal(handle));
    return Latest(original).value;
  }

  // The same for a value that is to be changed.
  absl::StatusOr<ir::Value*> FindTarget(Value handle) {
    GE_ASSIGN_OR_RETURN(ir::Value* const original, FindOriginal(handle));
    const auto [value, is_shared] = Latest(original);
    if (!is_shared) return value;
    return absl::FailedPreconditionError(
        StrCat("the value has been merged into ", Quoted(value->name), " (",
               value->type,
               "), which others read too; change that one if you mean all its "
               "readers"));
  }

  // Value{} gives null.
  absl::StatusOr<ir::Values> Find(const std::vector<Value>& handles) {
    ir::Values values;
    for (const Value handle : handles) {
      const auto value = handle == Value{} ? nullptr : Find(handle);
      if (!value.ok()) {
        return WithContext(value.status(), StrCat("operand ", values.size()));
      }
      values.push_back(*value);
    }
    return values;
  }

  absl::StatusOr<ir::Node*> Find(const NodeView& view) const {
    const ir::Node* original =
        ViewAccess::NodeIn(*GraphAccess::IndexOf(source), view);
    if (original == nullptr) {
      return InvalidArgument(
          "expected a node of the graph that is being edited");
    }
    ir::Node* node = editor.TwinOf(*original);
    if (!HasGone(*node)) return node;
    return absl::FailedPreconditionError(
        StrCat(Describe(*original), " has been replaced or removed"));
  }

  bool HasGone(const ir::Node& node) const {
    return std::ranges::all_of(node.results(), [&](ir::Value* result) {
      return heirs.contains(result) && !result->is_used();
    });
  }

  // If nodes were put after `old`, they stay, and still stand for it.
  void Replace(ir::Value& old, ir::Value& heir) {
    if (&old == &heir) return;
    const bool is_shared = heir.is_used() || heir.id() < source_id_limit;
    editor.Replace(old, heir);
    if (Latest(&heir).value != &old)
      heirs.emplace(&old, Heir{&heir, is_shared});
    if (old.producer() && HasGone(*old.producer()))
      editor.Detach(*old.producer());
  }

  // With `value`, sets the attribute, and otherwise removes it.
  absl::Status ChangeAttribute(const NodeView& view, const std::string& name,
                               const Attribute::Content* value) {
    GE_ASSIGN_OR_RETURN(ir::Node* const node, Find(view));
    ir::Attributes attributes = node->op().attributes();
    const bool had_it =
        0 < std::erase_if(attributes, [&](const ir::Attribute& a) {
          return a.name == name;
        });
    if (value != nullptr) {
      GE_ASSIGN_OR_RETURN(const auto added,
                          api::ToIr(view.op(), {{name, *value}}));
      attributes.push_back(added[0]);
    } else if (!had_it) {
      GE_ASSIGN_OR_RETURN(const auto all,
                          api::AllAttributes(view.op(), attributes));
      if (std::ranges::count(all, name, &Attribute::name) == 0) {
        return NotFound(Describe(*node), " has no attribute ", Quoted(name));
      }
    }
    GE_ASSIGN_OR_RETURN(const ir::OpPtr op, ir::MakeOp(view.op(), attributes));
    return editor.Change(*node, op, node->operands());
  }

  Graph source;
  ir::Editor editor;
  size_t source_id_limit = editor.graph().id_limit();
  uint64_t first_handle = api::NewHandleRange();
  ir::Values made;
  std::map<ir::Value*, Heir> heirs;
};

Editor::Editor() = default;
Editor::Editor(const Graph& graph) : source_(graph) {}
Editor::Editor(Editor&& other) noexcept = default;
Editor& Editor::operator=(Editor&& other) noexcept = default;
Editor::~Editor() = default;

template <typename Edit>
auto Editor::Apply(const Edit& edit) {
  return api::AtBorder([&] {
    if (!impl_) {
      impl_ = std::make_unique<Impl>(
          source_ ? *source_
                  : GraphAccess::Wrap(std::make_shared<const ir::Graph>()));
    }
    return edit(*impl_);
  });
}

Result<Value> Editor::Input(const std::string& name, DataType dtype,
                            const std::vector<Dimension>& shape) {
  return Apply([&](Impl& self) -> absl::StatusOr<Value> {
    const absl::StatusOr<ir::ValueType> type = api::InputType(dtype, shape);
    if (!type.ok()) return WithContext(type.status(), "input " + Quoted(name));
    GE_ASSIGN_OR_RETURN(ir::Value* const input,
                        self.editor.AddInput(name, *type));
    return self.Handle(input);
  });
}

Result<Value> Editor::Constant(const Tensor& tensor) {
  return Apply([&](Impl& self) -> absl::StatusOr<Value> {
    GE_ASSIGN_OR_RETURN(const ir::ConstantPtr constant,
                        api::CopyAsConstant(TensorAdapter::AsGeTensor(tensor)));
    return self.Handle(self.editor.AddConstant(constant));
  });
}

Result<Value> Editor::Op(const std::string& op,
                         const std::vector<Value>& operands,
                         const std::vector<Attribute>& attributes) {
  return Apply([&](Impl& self) -> absl::StatusOr<Value> {
    GE_ASSIGN_OR_RETURN(const auto settings, api::ToIr(op, attributes));
    GE_ASSIGN_OR_RETURN(const ir::OpPtr made, ir::MakeOp(op, settings));
    GE_ASSIGN_OR_RETURN(const ir::Values values, self.Find(operands));
    GE_ASSIGN_OR_RETURN(const ir::Values results,
                        self.editor.AddNode(made, values));
    return self.Handle(results[0]);
  });
}

Result<Value> Editor::ResultOf(Value value, size_t index) {
  return Apply([&](Impl& self) -> absl::StatusOr<Value> {
    GE_ASSIGN_OR_RETURN(const ir::Value* found, self.FindOriginal(value));
    GE_ASSIGN_OR_RETURN(ir::Value* const result, api::SiblingOf(*found, index));
    return self.Handle(result);
  });
}

Result<std::vector<Value>> Editor::Call(const Graph& graph,
                                        const std::vector<Value>& inputs) {
  return Apply([&](Impl& self) -> absl::StatusOr<std::vector<Value>> {
    GE_ASSIGN_OR_RETURN(const ir::Values arguments, self.Find(inputs));
    GE_ASSIGN_OR_RETURN(
        const ir::Values outputs,
        self.editor.Call(*GraphAccess::Unwrap(graph), arguments));
    std::vector<Value> handles;
    for (ir::Value* output : outputs) handles.push_back(self.Handle(output));
    return handles;
  });
}

Status Editor::Replace(Value old, Value heir) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Value* const from, self.FindTarget(old));
    GE_ASSIGN_OR_RETURN(ir::Value* const to, self.Find(heir));
    self.Replace(*from, *to);
    return absl::OkStatus();
  });
}

Status Editor::Replace(const NodeView& node, Value heir) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(const ir::Node* found, self.Find(node));
    GE_ASSIGN_OR_RETURN(ir::Value* const to, self.Find(heir));
    self.Replace(*found->result(), *to);
    return absl::OkStatus();
  });
}

Status Editor::Remove(const NodeView& node) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Node* const found, self.Find(node));
    const ir::Values& results = found->results();
    if (found->operand(0) == nullptr ||
        std::any_of(
            results.begin() + 1, results.end(),
            [](const ir::Value* result) { return result->is_used(); })) {
      return InvalidArgument(Describe(*found),
                             ": its first operand cannot stand in for it");
    }
    self.Replace(*results[0], *found->operand(0));
    return absl::OkStatus();
  });
}

Status Editor::SetOperand(const NodeView& node, size_t index, Value value) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Node* const found, self.Find(node));
    ir::Values operands = found->operands();
    const int most = found->op().traits().max_operands;
    const size_t limit = most == ir::kVariadic ? operands.size() + 1 : most;
    if (index >= limit) {
      return InvalidArgument(Describe(*found), " cannot have an operand ",
                             index);
    }
    operands.resize(std::max(operands.size(), index + 1));
    GE_ASSIGN_OR_RETURN(operands[index],
                        value == Value{} ? nullptr : self.Find(value));
    return self.editor.Change(*found, found->shared_op(), operands);
  });
}

Status Editor::SetAttribute(const NodeView& node, const Attribute& attribute) {
  return Apply([&](Impl& self) {
    return self.ChangeAttribute(node, attribute.name, &attribute.value);
  });
}

Status Editor::RemoveAttribute(const NodeView& node, const std::string& name) {
  return Apply(
      [&](Impl& self) { return self.ChangeAttribute(node, name, nullptr); });
}

Status Editor::SetData(Value value, const Tensor& tensor) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Value* const found, self.FindTarget(value));
    GE_ASSIGN_OR_RETURN(const ir::ConstantPtr data,
                        api::CopyAsConstant(TensorAdapter::AsGeTensor(tensor)));
    if (!found->constant()) return self.editor.SetDefault(*found, data);
    self.Replace(*found, *self.editor.AddConstant(data));
    return absl::OkStatus();
  });
}

Status Editor::Rename(Value value, const std::string& name) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Value* const found, self.FindTarget(value));
    return self.editor.Rename(*found, name);
  });
}

Status Editor::Rename(const NodeView& node, const std::string& name) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Node* const found, self.Find(node));
    found->name = name;
    return absl::OkStatus();
  });
}

Status Editor::Output(const std::string& name, Value value) {
  return Apply([&](Impl& self) {
    GE_ASSIGN_OR_RETURN(ir::Value* const found, self.Find(value));
    return self.editor.SetOutput(name, *found);
  });
}

Status Editor::RemoveOutput(const std::string& name) {
  return Apply([&](Impl& self) { return self.editor.RemoveOutput(name); });
}

Status Editor::RemoveInput(const std::string& name) {
  return Apply([&](Impl& self) { return self.editor.RemoveInput(name); });
}

Status Editor::SetMetadata(const std::string& key, const std::string& value) {
  return Apply([&](Impl& self) {
    self.editor.metadata()[key] = value;
    return absl::OkStatus();
  });
}

Status Editor::RemoveMetadata(const std::string& key) {
  return Apply([&](Impl& self) {
    if (self.editor.metadata().erase(key) > 0) return absl::OkStatus();
    return NotFound("the metadata has no key ", Quoted(key));
  });
}

Result<ValueView> Editor::View(Value value) {
  return Apply([&](Impl& self) -> absl::StatusOr<ValueView> {
    GE_ASSIGN_OR_RETURN(const ir::Value* found, self.Find(value));
    self.editor.Settle(found);
    api::ValueSnapshot snapshot = api::ValueSnapshot::Of(found);
    snapshot.default_value = self.editor.DefaultOf(*found);
    return ViewAccess::Of(std::move(snapshot), value);
  });
}

Result<Graph> Editor::Build() {
  return Apply([&](Impl& self) -> absl::StatusOr<Graph> {
    GE_ASSIGN_OR_RETURN(ir::Graph graph, self.editor.Build());
    GE_RETURN_IF_ERROR(api::CheckFormats(graph));
    return GraphAccess::Wrap(std::move(graph));
  });
}

}  // namespace ge
