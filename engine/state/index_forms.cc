#include "engine/state/index_forms.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <span>
#include <utility>

#include "engine/kernel/kernel.h"
#include "formats/cast.h"
#include "ir/emit.h"
#include "ir/evaluate.h"
#include "ir/ops/assertion.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/positional.h"
#include "ir/ops/reductions.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shapes.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::Dim;
using ir::Node;
using ir::OpKind;
using ir::ValueType;

// Integers up to this are exact as doubles, and safe to add.
constexpr int64_t kMaxPlainInteger = int64_t{1} << 40;

bool IsIndexType(DataType dtype) {
  return dtype == DT_INT32 || dtype == DT_INT64;
}

IndexForm OfAffine(Affine affine) {
  std::erase_if(affine.slopes, [](const auto& s) { return s.second == 0; });
  const int64_t number = affine.offset.value();
  if (affine.offset.is_unknown() || number > kMaxPlainInteger ||
      number < -kMaxPlainInteger) {
    return {};
  }
  if (!affine.slopes.empty() || !affine.offset.is_constant()) return {affine};
  return {affine, Bands{{}, {static_cast<double>(number)}}};
}

IndexForm OfBands(const Bands& given, DataType dtype) {
  Bands bands = {{}, {given.values[0]}};
  for (size_t i = 0; i < given.cuts.size(); ++i) {
    if (given.values[i + 1] == bands.values.back()) continue;
    bands.cuts.push_back(given.cuts[i]);
    bands.values.push_back(given.values[i + 1]);
  }
  if (!IsIndexType(dtype)) return {.bands = bands};
  if (!bands.cuts.empty() || std::abs(bands.values[0]) > kMaxPlainInteger) {
    return {};
  }
  return OfAffine({static_cast<int64_t>(bands.values[0])});
}

bool IsUniform(const IndexForm& form) {
  return (form.affine && form.affine->slopes.empty()) ||
         (form.bands && form.bands->cuts.empty());
}

IndexForm OfConstant(const ir::Value& value) {
  const auto number = ir::emit::ConstantScalar(&value);
  return number ? OfBands({{}, {*number}}, value.type.dtype) : IndexForm();
}

IndexForm OfTrackedElements(const ValueType& type) {
  if (!type.elements || type.elements->empty()) return {};
  const Dim& first = type.elements->front();
  const bool are_equal = std::ranges::all_of(
      *type.elements, [&](const Dim& element) { return element == first; });
  return are_equal && IsIndexType(type.dtype) ? OfAffine({first}) : IndexForm();
}

struct Known {
  ValueType type;
  IndexForm form;
};
// Null for an absent operand.
using KnownOperands = std::span<const Known* const>;

// The axes, from the end, along which `form` varies.
std::vector<int64_t> VaryingAxes(const IndexForm& form) {
  if (form.bands && !form.bands->cuts.empty()) return {-2, -1};
  std::vector<int64_t> axes;
  if (!form.affine) return axes;
  for (const auto& [axis, slope] : form.affine->slopes) axes.push_back(axis);
  return axes;
}

// The form of `x` once it is broadcast to `to`.
IndexForm Broadcast(const Known& x, const ValueType& to) {
  for (const int64_t axis : VaryingAxes(x.form)) {
    if (x.type.dim(axis) != to.dim(axis)) return {};
  }
  return x.form;
}

// The axes, from the end, whose extent may be other than 1.
std::vector<int64_t> LongAxes(const ValueType& type) {
  std::vector<int64_t> axes;
  for (int64_t axis = -type.rank(); axis < 0; ++axis) {
    if (type.dim(axis) != 1) axes.push_back(axis);
  }
  return axes;
}

// Follows a view that only adds and removes axes of extent 1.
IndexForm Viewed(const Known& x, const ValueType& to) {
  const std::vector<int64_t> before = LongAxes(x.type);
  const std::vector<int64_t> after = LongAxes(to);
  if (before.size() != after.size()) return {};
  Affine moved = {x.form.affine ? x.form.affine->offset : Dim()};
  for (size_t i = 0; i < before.size(); ++i) {
    if (x.type.dim(before[i]) != to.dim(after[i])) return {};
    if (x.form.affine && x.form.affine->slopes.contains(before[i])) {
      moved.slopes[after[i]] = x.form.affine->slopes.at(before[i]);
    }
  }
  return x.form.affine ? OfAffine(moved) : Broadcast(x, to);
}

Affine Combined(Affine a, const Affine& b, int64_t sign) {
  a.offset = a.offset + b.offset * sign;
  for (const auto& [axis, slope] : b.slopes) a.slopes[axis] += slope * sign;
  return a;
}

class FormFinder {
 public:
  explicit FormFinder(Dim past) : past_(std::move(past)) {}

  // `known` is indexed by value id, and has the graph's inputs.
  void Follow(const ir::Graph& graph, std::vector<Known>& known) const {
    for (const ir::Value* value : graph.constants()) {
      known[value->id()] = {value->type, OfConstant(*value)};
    }
    for (const Node& node : graph.nodes()) {
      std::vector<const Known*> in;
      std::vector<const ValueType*> types;
      for (const ir::Value* operand : node.operands()) {
        in.push_back(operand ? &known[operand->id()] : nullptr);
        types.push_back(operand ? &in.back()->type : nullptr);
      }
      // A fused group's own types have the symbols of the graph that it left.
      const auto results = InferOp(node.op(), ir::Operands(types));
      if (!results.ok()) return;
      std::vector<IndexForm> forms = FormsOf(node, in, *results);
      for (size_t i = 0; i < forms.size(); ++i) {
        if (!forms[i].affine && !forms[i].bands) {
          forms[i] = OfTrackedElements((*results)[i]);
        }
        known[node.result(i)->id()] = {(*results)[i], forms[i]};
      }
    }
  }

 private:
  std::vector<IndexForm> FormsOf(const Node& node, KnownOperands in,
                                 const ir::Types& results) const {
    std::vector<IndexForm> forms(results.size());
    const auto* fused = node.As<ir::Fused>();
    if (fused != nullptr && &AnchorOf(node) == &node) {
      const ir::Graph& body = *fused->body;
      std::vector<Known> inner(body.id_limit());
      for (size_t i = 0; i < in.size(); ++i) {
        inner[body.inputs()[i].value->id()] = *in[i];
      }
      Follow(body, inner);
      for (size_t i = 0; i < forms.size(); ++i) {
        forms[i] = inner[body.outputs()[i].value->id()].form;
      }
    } else if (forms.size() == 1 && !in.empty() && in[0] && results[0].shape) {
      forms[0] = FormOf(node.op(), in, results[0]);
    }
    return forms;
  }

  IndexForm FormOf(const ir::Op& op, KnownOperands in,
                   const ValueType& result) const {
    const Known& x = *in[0];
    const OpKind kind = op.traits().kind;
    if (op.As<ir::Iota>()) return OfAffine({0, {{-1, 1}}});
    if (op.As<ir::Range>() && in[1]->form.affine && in[2]->form.Is(1)) {
      return OfAffine({in[1]->form.affine->offset, {{-1, 1}}});
    }
    // What a model asserts about its lengths guards a cache that is fed by
    // hand.
    if (op.As<ir::Assert>()) return x.form;
    if (kind == OpKind::kElementwise) return OfElementwise(op, in, result);
    const bool picks = op.As<ir::Slice>() || op.As<ir::Gather>() ||
                       op.As<ir::GatherND>() || op.As<ir::Transpose>();
    if (IsUniform(x.form) && (picks || kind == OpKind::kView)) return x.form;
    if (kind == OpKind::kView) return Viewed(x, result);
    // A slice that keeps an axis whole, and does not reverse it, changes
    // nothing.
    if (op.As<ir::Expand>() ||
        (op.As<ir::Slice>() && (in.size() < 4 || in[3]->form.Is(1)))) {
      return Broadcast(x, result);
    }
    const auto* sum = op.As<ir::ReduceSum>();
    if (sum && in.size() == 1 && sum->axes.size() == 1 && x.form.Is(1)) {
      return OfAffine({x.type.dim(sum->axes[0])});
    }
    return {};
  }

  IndexForm OfElementwise(const ir::Op& op, KnownOperands in,
                          const ValueType& result) const {
    if (std::ranges::count(in, nullptr) > 0) return {};
    std::vector<IndexForm> forms;
    for (const Known* x : in) forms.push_back(Broadcast(*x, result));
    const auto all_have = [&](auto member) {
      return std::ranges::all_of(
          forms, [&](const IndexForm& f) { return (f.*member).has_value(); });
    };
    if (all_have(&IndexForm::bands)) return OfEachBand(op, in, forms);
    if (!all_have(&IndexForm::affine)) return {};
    const Affine& a = *forms.front().affine;
    const Affine& b = *forms.back().affine;
    // Positions become float32 on their way to angles.
    if (op.As<ir::Cast>() &&
        (IsIndexType(result.dtype) || result.dtype == DT_FLOAT))
      return forms[0];
    if (op.As<ir::Add>()) return OfAffine(Combined(a, b, 1));
    if (op.As<ir::Sub>()) return OfAffine(Combined(a, b, -1));
    if (op.As<ir::Neg>()) return OfAffine(Combined({0}, a, -1));
    if (a.slopes.empty() && b.slopes.empty()) {
      if (op.As<ir::Max>()) return OfAffine({Larger(a.offset, b.offset)});
      if (op.As<ir::Min>()) return OfAffine({Smaller(a.offset, b.offset)});
    }
    if (op.As<ir::Less>() || op.As<ir::LessOrEqual>() || op.As<ir::Equal>()) {
      return OfComparison(op, Combined(a, b, -1));
    }
    return {};
  }

  // Compares `difference` with 0.
  IndexForm OfComparison(const ir::Op& op, const Affine& difference) const {
    for (const int64_t sign : {1, -1}) {
      const IndexForm rest =
          OfAffine(Combined(difference, {past_, {{-2, 1}, {-1, -1}}}, sign));
      if (!rest.bands) continue;
      const int64_t root = -sign * rest.affine->offset.value();
      const Known left = {ValueType::Tensor(DT_INT64, {})};
      const std::vector<const Known*> in = {&left, &left};
      const auto unit = static_cast<double>(sign);
      return OfEachBand(op, in,
                        {{.bands = Bands{{root, root + 1}, {-unit, 0, unit}}},
                         {.bands = Bands{{}, {0}}}});
    }
    return {};
  }

  // Runs the op's reference on one element of each band.
  static IndexForm OfEachBand(const ir::Op& op, KnownOperands in,
                              const std::vector<IndexForm>& forms) {
    std::set<int64_t> cuts;
    for (const IndexForm& form : forms) {
      cuts.insert(form.bands->cuts.begin(), form.bands->cuts.end());
    }
    ir::Data arguments;
    for (size_t i = 0; i < forms.size(); ++i) {
      const Bands& bands = *forms[i].bands;
      std::vector<double> samples = {bands.values[0]};
      for (const int64_t cut : cuts) {
        samples.push_back(
            bands.values[std::ranges::upper_bound(bands.cuts, cut) -
                         bands.cuts.begin()]);
      }
      const auto typed = CastTensor(MakeTensor({std::ssize(samples)}, samples),
                                    in[i]->type.dtype);
      if (!typed.ok()) return {};
      arguments.emplace_back(*typed);
    }
    const auto results = EvaluateOp(op, arguments);
    if (!results.ok()) return {};
    return OfBands(
        {{cuts.begin(), cuts.end()}, ir::ReadAs<double>(results->at(0))},
        results->at(0).dtype());
  }

  Dim past_;
};

}  // namespace

std::vector<IndexForm> FindIndexForms(const ir::Graph& graph, const Dim& past,
                                      const ir::Value* ones) {
  std::vector<Known> known(graph.id_limit());
  for (const auto& [input, fallback] : graph.inputs()) {
    known[input->id()] = {input->type};
  }
  if (ones) known[ones->id()].form = OfBands({{}, {1}}, ones->type.dtype);
  FormFinder(past).Follow(graph, known);
  std::vector<IndexForm> forms;
  forms.reserve(known.size());
  for (Known& value : known) forms.push_back(std::move(value.form));
  return forms;
}

}  // namespace ge::engine
