// The model's steps are copied twice. The first copy states how the lengths of
// its inputs are related, so that index_forms.h can read its masks and
// positions. The second replaces those, and the steps that touch a cache.
#include "engine/state/in_place.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/logging.h"
#include "engine/compile/placement/placement.h"
#include "engine/state/graph_copy.h"
#include "engine/state/index_forms.h"
#include "engine/state/padding.h"
#include "engine/state/write_cache.h"
#include "ir/emit.h"
#include "ir/ops/attention.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/cache.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/shapes.h"

namespace ge::engine {
namespace {

namespace emit = ir::emit;
using ir::Dim;
using ir::Node;
using ir::Value;
using ir::ValueType;
using Kind = StateSlot::Kind;

// The brackets keep these apart from the names that exporters choose.
struct Lengths {
  Dim batch = Dim::Symbol("<batch>");
  Dim tokens = Dim::Symbol("<tokens>");
  Dim past = Dim::Symbol("<past>");
  Dim capacity = Dim::Symbol("<capacity>");
  Dim total() const { return past + tokens; }
};

const Value* SkipViews(const Value* value) {
  while (value->producer() &&
         value->producer()->op().traits().kind == ir::OpKind::kView) {
    value = value->producer()->operand(0);
  }
  return value;
}

// Copies the steps of `program`, and of the branch that `taken` leads to.
void CopySteps(const Program& program, const Value* taken, GraphCopy& copy) {
  for (const Node& node : program.graph().nodes()) {
    const auto* choice = node.As<ir::If>();
    if (choice == nullptr || SkipViews(node.operand(0)) != taken) {
      copy.Add(node, copy.Twins(node.operands()), program.KernelOf(node));
      continue;
    }
    const Program& branch = program.Subprogram(*choice->then_body);
    const ir::Graph& body = branch.graph();
    for (size_t i = 0; i < body.inputs().size(); ++i) {
      copy.SetTwin(body.inputs()[i].value, copy.Twin(node.operand(i + 1)));
    }
    CopySteps(branch, nullptr, copy);
    for (size_t i = 0; i < body.outputs().size(); ++i) {
      copy.SetTwin(node.result(i), copy.Twin(body.outputs()[i].value));
    }
  }
}

// The types of the graph's inputs in terms of `lengths`.
ir::Types RelatedTypes(const ir::Graph& graph, const StateLayout& layout,
                       Lengths& lengths) {
  ir::Types types;
  for (const ir::Input& input : graph.inputs())
    types.push_back(input.value->type);
  ir::Dims& tokens = *types[*layout.tokens].shape;
  if (!tokens[0].is_unknown()) lengths.batch = tokens[0];
  if (!tokens[1].is_unknown()) lengths.tokens = tokens[1];
  for (const auto index : {layout.tokens, layout.position_ids}) {
    if (!index) continue;
    (*types[*index].shape)[0] = lengths.batch;
    (*types[*index].shape)[1] = lengths.tokens;
  }
  if (layout.cache_position) {
    types[*layout.cache_position].shape = {lengths.tokens};
  }
  if (layout.attention_mask) {
    types[*layout.attention_mask].shape = {lengths.batch, lengths.total()};
  }
  for (const StateSlot& slot : layout.slots) {
    if (slot.kind != Kind::kCache) continue;
    types[slot.input].shape = {lengths.batch, slot.type.dim(1), lengths.past,
                               slot.type.dim(3)};
  }
  return types;
}

// The band that attention's `mask` leaves visible, as the attributes of `op`.
// Returns false, and changes nothing, if it is no such band.
bool TakeBand(const Bands& mask, ir::Attention& op) {
  // The lowest float16 is the mildest number with which exporters hide a key.
  constexpr double kHiding = -65504;
  const size_t own = std::ranges::upper_bound(mask.cuts, 0) - mask.cuts.begin();
  for (size_t i = 0; i < mask.values.size(); ++i) {
    if (i == own ? mask.values[i] != 0 : !(mask.values[i] <= kHiding)) {
      return false;
    }
  }
  if (own < mask.cuts.size() && mask.cuts[own] != 1) return false;
  op.causal |= own < mask.cuts.size();
  if (own > 0) {
    const int64_t window = std::min<int64_t>(1 - mask.cuts[own - 1], INT32_MAX);
    op.window = op.window > 0 ? std::min(op.window, window) : window;
  }
  return true;
}

class InPlaceRewriter {
 public:
  InPlaceRewriter(const GraphCopy& source, const StateLayout& layout,
                  Lengths lengths, InPlaceOptions options)
      : source_(source),
        layout_(layout),
        lengths_(std::move(lengths)),
        options_(options),
        forms_(
            FindIndexForms(source.graph, lengths_.past,
                           layout.attention_mask
                               ? InputAt(source.graph, *layout.attention_mask)
                               : nullptr)) {}

  absl::StatusOr<InPlaceModel> Rewrite(const Model& model) && {
    GE_RETURN_IF_ERROR(AddInputs());
    const Node* head = options_.last_logits_only ? FindHead() : nullptr;
    for (const Node& node : source_.graph.nodes()) {
      if (appends_.contains(&node)) {
        WriteInPlace(node);
      } else if (!node.Is<ir::Attention>() || !AttendInPlace(node)) {
        CopyStep(node, &node == head);
      }
      GE_RETURN_IF_ERROR(b_.status());
    }
    AddOutputs();
    copy_.Prune();
    if (std::ranges::any_of(stand_ins_, &Value::is_used)) {
      return Unimplemented("something other than attention reads a cache");
    }
    DescribeInputs();
    GE_ASSIGN_OR_RETURN(result_.model, model.Derive(std::move(copy_.graph),
                                                    std::move(copy_.kernels)));
    return std::move(result_);
  }

 private:
  static Value* InputAt(const ir::Graph& graph, size_t index) {
    return graph.inputs()[index].value;
  }
  const IndexForm& FormOf(const Value* value) const {
    return forms_[value->id()];
  }
  bool Grows(const Value* value) const {
    return value != nullptr && Mentions(value->type, lengths_.past);
  }

  static const Value* SkipCasts(const Value* value) {
    while (value->producer() && value->producer()->Is<ir::Cast>()) {
      value = value->producer()->operand(0);
    }
    return value;
  }

  // The step that appends the run's rows to the cache of `slot`, or null.
  const Node* FindAppend(const StateSlot& slot) const {
    const Value* present =
        SkipCasts(source_.graph.outputs()[slot.output].value);
    if (present->producer() && present->producer()->Is<ir::TrimCache>()) {
      present = present->producer()->operand(0);
    }
    const Node* node = present->producer();
    if (node == nullptr || node->operands().empty() ||
        SkipCasts(node->operand(0)) != InputAt(source_.graph, slot.input) ||
        node->operands().back()->type.dim(2) != lengths_.tokens) {
      return nullptr;
    }
    const auto* concat = node->As<ir::Concat>();
    const bool appends = concat
                             ? node->operands().size() == 2 &&
                                   (concat->axis == 2 || concat->axis == -2)
                             : node->Is<ir::AppendCache>() &&
                                   FormOf(node->operand(1)).Is(lengths_.past);
    return appends ? node : nullptr;
  }

  // Makes a value that is no longer computed fail the rewrite if it is read.
  void Withhold(const Value* value) {
    Value* stand_in = copy_.graph.AddConstant(
        std::make_shared<const ir::Constant>(GeTensorDesc(), nullptr));
    stand_in->type = value->type;
    stand_ins_.push_back(stand_in);
    copy_.SetTwin(value, stand_in);
  }

  absl::Status AddCache(size_t index) {
    const StateSlot& slot = layout_.slots[index];
    const Node* append = FindAppend(slot);
    const ValueType& type = slot.type;
    if (append == nullptr || !type.dim(1).is_constant() ||
        !type.dim(3).is_constant() ||
        append->result()->type.dtype != DT_FLOAT) {
      return Unimplemented("cache ", Quoted(layout_.pairs[index].input),
                           " is not simply appended to");
    }
    DataType dtype = options_.cache_type;
    if (dtype == DT_UNDEFINED) {
      dtype = type.dtype == DT_FLOAT16 ? DT_FLOAT16 : DT_FLOAT;
    }
    Value* cache = InputAt(copy_.graph, slot.input);
    cache->type = ValueType::Tensor(
        dtype,
        ir::Dims{lengths_.batch, type.dim(1), lengths_.capacity, type.dim(3)});
    appends_[append] = cache;
    Withhold(InputAt(source_.graph, slot.input));
    result_.cache_of_slot[index] = result_.caches.size();
    result_.caches.push_back({dtype, type.dim(1).value(), type.dim(3).value()});
    return absl::OkStatus();
  }

  absl::Status AddInputs() {
    for (const auto& [input, fallback] : source_.graph.inputs()) {
      copy_.SetTwin(input,
                    copy_.graph.AddInput(input->name, input->type, fallback));
    }
    result_.cache_of_slot.resize(layout_.slots.size());
    for (size_t i = 0; i < layout_.slots.size(); ++i) {
      if (layout_.slots[i].kind == Kind::kCache)
        GE_RETURN_IF_ERROR(AddCache(i));
    }
    const auto add = [&](std::string name, ir::Dims shape) {
      return copy_.graph.AddInput(
          std::move(name), ValueType::Tensor(DT_INT64, std::move(shape)));
    };
    starts_ = add("starts", {lengths_.batch});
    start_ = add("start", {});
    ruler_ = add("ruler", {lengths_.past, 0});
    for (const auto& [input, fallback] : copy_.graph.inputs()) {
      for (int64_t axis = 0; axis < input->type.rank(); ++axis) {
        const auto symbol = (*input->type.shape)[axis].symbol();
        if (symbol) symbols_.emplace(*symbol, std::pair(input, axis));
      }
    }
    ends_ = emit::Add(b_, starts_, Extents({lengths_.tokens}, {}));
    return b_.status();
  }

  // A tensor of `values`, which are computed while planning.
  Value* Extents(const ir::Dims& values, const std::vector<int64_t>& shape,
                 DataType dtype = DT_INT64) {
    ir::Dimensions op = {.values = values, .shape = shape, .dtype = dtype};
    ir::Values inputs;
    for (const Dim& value : values) {
      if (value.is_unknown())
        return b_.Fail(Unimplemented("a shape is unknown"));
      for (const std::string& symbol : value.Symbols()) {
        if (std::ranges::count(op.symbols, symbol) > 0) continue;
        const auto& [input, axis] = symbols_.at(symbol);
        op.symbols.push_back(symbol);
        op.axes.push_back(axis);
        inputs.push_back(input);
      }
    }
    return b_.Emit(op, inputs);
  }

  // The same for a value whose elements are all known. Otherwise null.
  Value* AsExtents(const ValueType& type) {
    if (!type.elements ||
        std::ranges::any_of(*type.elements, &Dim::is_unknown)) {
      return nullptr;
    }
    return Extents(*type.elements, *type.StaticShape(), type.dtype);
  }

  // Computes `value` from the lengths as data, or gives null.
  Value* FromStarts(const Value* value) {
    const std::optional<Affine>& form = FormOf(value).affine;
    const ValueType& type = value->type;
    if (!form || Grows(value) || !type.shape ||
        std::ranges::any_of(*type.shape, &Dim::is_unknown)) {
      return nullptr;
    }
    const auto with_past = [&](int64_t past) {
      return form->offset.Substitute([&](std::string_view symbol) {
        const Dim same = Dim::Symbol(std::string(symbol));
        return same == lengths_.past ? Dim(past) : same;
      });
    };
    const Dim factor = with_past(1) - with_past(0);
    if (form->offset != with_past(0) + factor * lengths_.past) return nullptr;
    Value* sum = Extents({with_past(0)}, {});
    if (factor != 0) {
      Value* past =
          type.dim(0) == lengths_.batch
              ? emit::Unsqueeze(b_, starts_, emit::AxisRange(1, type.rank()))
              : start_;
      if (factor != 1) past = emit::Mul(b_, past, Extents({factor}, {}));
      sum = emit::Add(b_, past, sum);
    }
    for (const auto& [axis, slope] : form->slopes) {
      Value* steps = emit::Iota(b_, Extents({type.dim(axis)}, {}));
      if (slope != 1) steps = emit::Mul(b_, steps, slope);
      sum = emit::Add(b_, sum,
                      emit::Unsqueeze(b_, steps, emit::AxisRange(1, -axis)));
    }
    if (sum->type.shape != type.shape) {
      sum = b_.Emit(ir::Expand{}, {sum, Extents(*type.shape, {type.rank()})});
    }
    return emit::Cast(b_, sum, type.dtype);
  }

  void CopyStep(const Node& node, bool is_head) {
    ir::Values operands = copy_.Twins(node.operands());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!IsShapeOperand(node, i) || !from_starts_.contains(node.operand(i))) {
        continue;
      }
      if (Value* extents = AsExtents(node.operand(i)->type))
        operands[i] = extents;
    }
    if (is_head) operands[0] = emit::Slice(b_, operands[0], 1, -1);
    const bool reads_growing = std::ranges::any_of(
        node.operands(), [&](const Value* v) { return Grows(v); });
    Value* extents = IsShapeQuery(node) && reads_growing
                         ? AsExtents(node.result()->type)
                         : nullptr;
    if (extents != nullptr) {
      copy_.SetTwin(node.result(), extents);
    } else {
      copy_.Add(node, operands, source_.KernelOf(node));
    }
    for (const Value* result : node.results()) {
      const std::optional<Affine>& form = FormOf(result).affine;
      if (!form || !(reads_growing || Mentions(form->offset, lengths_.past))) {
        continue;
      }
      if (Value* data = FromStarts(result)) {
        copy_.SetTwin(result, data);
        from_starts_.insert(result);
      }
    }
  }

  void WriteInPlace(const Node& node) {
    b_.set_node_name(node.name);
    Value* cache = b_.EmitAll(
        WriteCacheOp(),
        {appends_.at(&node), copy_.Twin(node.operands().back()), starts_})[0];
    copy_.kernels.emplace(cache->producer(), WriteCacheKernel());
    written_[node.result()] = cache;
    Withhold(node.result());
  }

  // Gives attention lengths, with which it reads keys and values where they
  // lie. Returns false if it cannot take them.
  bool AttendInPlace(const Node& node) {
    using enum ir::Attention::Operand;
    ir::Attention op = *node.As<ir::Attention>();
    op.literal = false;
    ir::Values operands = copy_.Twins(node.operands());
    operands.resize(ir::Attention::kTraits.max_operands);
    if (op.heads != 0 || operands[kKeep]) return false;
    if (written_.contains(node.operand(1)) &&
        written_.contains(node.operand(2))) {
      const Value* lengths = node.operand(kLengths);
      const Value* offsets = node.operand(kOffsets);
      if (node.operand(0)->type.dim(2) != lengths_.tokens ||
          !(lengths ? FormOf(lengths).Is(lengths_.total())
                    : node.operand(1)->type.dim(2) == lengths_.total()) ||
          (offsets && !FormOf(offsets).Is(lengths_.past))) {
        return false;
      }
      operands[1] = written_.at(node.operand(1));
      operands[2] = written_.at(node.operand(2));
      operands[kLengths] = ends_;
      operands[kOffsets] = nullptr;
      const Value* mask = node.operand(kMask);
      if (mask && FormOf(mask).bands && TakeBand(*FormOf(mask).bands, op)) {
        operands[kMask] = nullptr;
      }
    } else if (node.operand(1)->is_input() && !operands[kLengths]) {
      operands[kLengths] = emit::Extents(b_, operands[1], 2, 3);
    } else {
      return false;
    }
    b_.set_node_name(node.name);
    copy_.SetTwin(node.result(), b_.Emit(op, operands));
    return true;
  }

  // The product that gives the logits, if each token's row goes through it and
  // the later steps by itself. Otherwise null.
  const Node* FindHead() const {
    const auto& outputs = source_.graph.outputs();
    const auto logits = std::ranges::find(outputs, "logits", &ir::Output::name);
    if (logits == outputs.end() || !logits->value->uses().empty())
      return nullptr;
    for (const Node* node = logits->value->producer(); node != nullptr;) {
      const auto is_constant = [](const Value* v) {
        return !v || v->constant();
      };
      const Value* x = node->operand(0);
      if (x == nullptr || x->type.rank() != 3 ||
          x->type.dim(1) != lengths_.tokens || lengths_.tokens.is_constant() ||
          !std::all_of(node->operands().begin() + 1, node->operands().end(),
                       is_constant)) {
        return nullptr;
      }
      const ir::OpKind kind = AnchorOf(*node).op().traits().kind;
      if (kind == ir::OpKind::kContraction) {
        return AnchorOf(*node).operand(1)->type.rank() == 2 ||
                       AnchorOf(*node).Is<ir::BlockQuantizedMatMul>()
                   ? node
                   : nullptr;
      }
      if (kind != ir::OpKind::kElementwise || !x->sole_consumer()) break;
      node = x->producer();
    }
    return nullptr;
  }

  void AddOutputs() {
    for (const ir::Output& output : source_.graph.outputs()) {
      copy_.graph.AddOutput(output.name, copy_.Twin(output.value));
    }
    for (const StateSlot& slot : layout_.slots) {
      if (slot.kind == Kind::kFixed) continue;
      copy_.graph.SetOutput(slot.output, Extents({}, {0}));
    }
  }

  void DescribeInputs() {
    if (layout_.attention_mask) {
      Value* mask = InputAt(copy_.graph, *layout_.attention_mask);
      result_.reads_mask = mask->is_used();
      // The ruler tells its length only where that is true.
      mask->type.shape = {lengths_.batch, Dim()};
      mask->type.is_optional = !result_.reads_mask;
    }
    result_.reads_ruler = ruler_->is_used();
    result_.pads = !result_.reads_mask && CanPad(copy_.graph, *ruler_);
    result_.takes_unequal_lengths =
        !result_.reads_mask && !result_.reads_ruler && !start_->is_used() &&
        !layout_.cache_position && !layout_.use_cache_branch &&
        !lengths_.batch.is_constant() &&
        result_.caches.size() == layout_.slots.size();
  }

  const GraphCopy& source_;
  const StateLayout& layout_;
  const Lengths lengths_;
  const InPlaceOptions options_;
  const std::vector<IndexForm> forms_;

  GraphCopy copy_;
  ir::Builder& b_ = copy_.builder;
  InPlaceModel result_;
  Value* starts_ = nullptr;
  Value* ends_ = nullptr;
  Value* start_ = nullptr;
  Value* ruler_ = nullptr;
  // An axis of an input for each symbol.
  std::map<std::string, std::pair<Value*, int64_t>, std::less<>> symbols_;
  ir::Values stand_ins_;

  // The keys of these are in the source.
  std::map<const Node*, Value*> appends_;   // The cache that each appends to.
  std::map<const Value*, Value*> written_;  // That cache once it is written.
  std::set<const Value*> from_starts_;
};

absl::StatusOr<InPlaceModel> TryInPlace(const Model& model,
                                        const StateLayout& layout,
                                        const InPlaceOptions& options) {
  const auto is_plain = [](const StateSlot& slot) {
    return slot.kind != Kind::kCache ||
           (slot.type.rank() == 4 && slot.axis == 2);
  };
  if (model.placement().uses_accelerators() || !layout.tokens ||
      !std::ranges::all_of(layout.slots, is_plain)) {
    return Unimplemented(
        "it needs the CPU alone, an input of tokens, and caches of [batch, "
        "heads, length, width]");
  }
  const ir::Graph& graph = model.graph();
  Lengths lengths;
  const ir::Types types = RelatedTypes(graph, layout, lengths);
  GraphCopy related;
  for (size_t i = 0; i < types.size(); ++i) {
    const auto& [input, fallback] = graph.inputs()[i];
    related.SetTwin(input,
                    related.graph.AddInput(input->name, types[i], fallback));
  }
  CopySteps(model.program(),
            layout.use_cache_branch
                ? graph.inputs()[*layout.use_cache_branch].value
                : nullptr,
            related);
  GE_RETURN_IF_ERROR(related.builder.status());
  for (const ir::Output& output : graph.outputs()) {
    related.graph.AddOutput(output.name, related.Twin(output.value));
  }
  return InPlaceRewriter(related, layout, lengths, options).Rewrite(model);
}

}  // namespace

std::optional<InPlaceModel> MakeInPlace(const Model& model,
                                        const StateLayout& layout,
                                        const InPlaceOptions& options) {
  if (!layout.Has(Kind::kCache)) return std::nullopt;
  absl::StatusOr<InPlaceModel> in_place = TryInPlace(model, layout, options);
  if (in_place.ok()) return *std::move(in_place);
  Log(Severity::kInfo,
      StrCat("each run will copy the caches: ", in_place.status().message()));
  return std::nullopt;
}

}  // namespace ge::engine
