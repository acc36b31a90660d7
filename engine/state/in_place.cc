// The model's steps are copied twice. In the first copy (related_graph.h),
// index_forms.h can read its masks and positions. The second replaces those,
// and the steps that touch a cache.
#include "engine/state/in_place.h"

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "base/logging.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/compile/placement/placement.h"
#include "engine/kernel/choose_token.h"
#include "engine/kernel/write_cache.h"
#include "engine/state/graph_copy.h"
#include "engine/state/index_forms.h"
#include "engine/state/length_values.h"
#include "engine/state/logits_head.h"
#include "engine/state/padding.h"
#include "engine/state/related_graph.h"
#include "ir/emit.h"
#include "ir/ops/attention.h"
#include "ir/ops/cache.h"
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

// Whether `keep` is true for every key that `op` does not hide.
bool KeepsAllVisible(const Bands& keep, const ir::Attention& op) {
  for (size_t i = 0; i < keep.values.size(); ++i) {
    const bool is_future = op.causal && i > 0 && keep.cuts[i - 1] > 0;
    const bool is_too_old =
        op.window > 0 && i < keep.cuts.size() && keep.cuts[i] <= 1 - op.window;
    if (keep.values[i] == 0 && !is_future && !is_too_old) return false;
  }
  return true;
}

// The bridge reshapes a cache whose batch is not named like that of its new
// rows.
const Value* SkipFitting(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr || !node->Is<ir::Reshape>()) return value;
  const ValueType& given = node->operand(0)->type;
  const auto is_kept = [&](int64_t axis) {
    return given.dim(axis) == value->type.dim(axis);
  };
  return given.rank() == 4 && is_kept(1) && is_kept(2) && is_kept(3)
             ? node->operand(0)
             : value;
}

// A step that is not the device's would write to a copy of a cache.
absl::Status CheckCachesStay(const ir::Graph& placed,
                             const StateLayout& layout) {
  const auto stays = [](const ir::Use& use) {
    const auto* copy = use.node->As<Copy>();
    return copy ? copy->accelerator->position == 0 : IsShapeQuery(*use.node);
  };
  for (const StateSlot& slot : layout.slots) {
    if (slot.kind == Kind::kCache &&
        !std::ranges::all_of(placed.inputs()[slot.input].value->uses(),
                             stays)) {
      return Unimplemented("a cache is needed outside the model's device");
    }
  }
  return absl::OkStatus();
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
    const Node* head = options_.last_logits_only
                           ? FindLogitsHead(source_.graph, lengths_.tokens)
                           : nullptr;
    for (const Node& node : source_.graph.nodes()) {
      if (appends_.contains(&node)) {
        WriteInPlace(node);
      } else if (!node.Is<ir::Attention>() || !AttendInPlace(node)) {
        CopyStep(node, &node == head);
      }
      GE_RETURN_IF_ERROR(b_.status());
    }
    AddOutputs();
    const bool on_device = model.placement().has_partitions();
    if (on_device && options_.chooses_tokens) AddTokenChoice();
    GE_RETURN_IF_ERROR(b_.status());
    copy_.Prune();
    if (std::ranges::any_of(stand_ins_, &Value::is_used)) {
      return Unimplemented("something other than attention reads a cache");
    }
    DescribeInputs();
    GE_ASSIGN_OR_RETURN(result_.model,
                        on_device ? model.DeriveOnDevice(std::move(copy_.graph))
                                  : model.Derive(std::move(copy_.graph),
                                                 std::move(copy_.kernels)));
    if (on_device)
      GE_RETURN_IF_ERROR(CheckCachesStay(result_.model->graph(), layout_));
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
        SkipCasts(SkipFitting(node->operand(0))) !=
            InputAt(source_.graph, slot.input) ||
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
    // The host has widened its steps to float32. A device has not.
    const DataType appended =
        append ? append->result()->type.dtype : DT_UNDEFINED;
    if (!type.dim(1).is_constant() || !type.dim(3).is_constant() ||
        (appended != DT_FLOAT && !ir::IsHalf(appended))) {
      return Unimplemented("cache ", Quoted(layout_.pairs[index].input),
                           " is not simply appended to");
    }
    DataType dtype = appended == DT_FLOAT ? options_.cache_type : appended;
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
    values_.emplace(b_, lengths_);
    return b_.status();
  }

  void CopyStep(const Node& node, bool is_head) {
    ir::Values operands = copy_.Twins(node.operands());
    for (size_t i = 0; i < operands.size(); ++i) {
      if (!IsShapeOperand(node, i) || !from_starts_.contains(node.operand(i))) {
        continue;
      }
      if (Value* extents = values_->AsExtents(node.operand(i)->type))
        operands[i] = extents;
    }
    if (is_head) operands[0] = emit::Slice(b_, operands[0], 1, -1);
    const bool reads_growing = std::ranges::any_of(
        node.operands(), [&](const Value* v) { return Grows(v); });
    Value* extents = IsShapeQuery(node) && reads_growing
                         ? values_->AsExtents(node.result()->type)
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
      if (Value* data = values_->FromStarts(*form, result->type)) {
        copy_.SetTwin(result, data);
        from_starts_.insert(result);
      }
    }
  }

  void WriteInPlace(const Node& node) {
    b_.set_node_name(node.name);
    Value* cache = b_.EmitAll(
        WriteCacheOp(), {appends_.at(&node), copy_.Twin(node.operands().back()),
                         values_->starts()})[0];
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
    if (op.heads != 0) return false;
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
      operands[kLengths] = values_->ends();
      operands[kOffsets] = nullptr;
      const Value* mask = node.operand(kMask);
      if (mask && FormOf(mask).bands && TakeBand(*FormOf(mask).bands, op)) {
        operands[kMask] = nullptr;
      }
      const Value* keep = node.operand(kKeep);
      if (keep && FormOf(keep).bands &&
          KeepsAllVisible(*FormOf(keep).bands, op)) {
        operands[kKeep] = nullptr;
      }
      // With lengths, attention would let a mask of the wrong length pass.
      for (const size_t i : {kMask, kKeep}) {
        if (lengths || !operands[i] || operands[i]->type.rank() == 0) continue;
        const Dim keys = node.operand(i)->type.dim(-1);
        if (keys != 1 && keys != lengths_.total()) return false;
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

  void AddOutputs() {
    for (const ir::Output& output : source_.graph.outputs()) {
      copy_.graph.AddOutput(output.name, copy_.Twin(output.value));
    }
    for (const StateSlot& slot : layout_.slots) {
      if (slot.kind != Kind::kCache && slot.kind != Kind::kOnce) continue;
      copy_.graph.SetOutput(slot.output, values_->Extents({}, {0}));
    }
  }

  void AddTokenChoice() {
    ir::Graph& graph = copy_.graph;
    const auto output =
        std::ranges::find(graph.outputs(), "logits", &ir::Output::name);
    if (output == graph.outputs().end()) return;
    Value* logits = output->value;
    const ValueType& type = logits->type;
    if ((type.dtype != DT_FLOAT && !ir::IsHalf(type.dtype)) ||
        type.rank() < 2 || type.dim(-1).value() < 1) {
      return;
    }
    result_.logits = output - graph.outputs().begin();
    result_.vocabulary = type.dim(-1).value();
    const Dim batch = lengths_.batch;
    Value* rules = graph.AddInput(
        "rules", ValueType::Tensor(DT_INT64, ir::Dims{batch, kTokenRuleWords}));
    Value* marks = graph.AddInput(
        "marks", ValueType::Tensor(DT_UINT8, ir::Dims{batch, Dim()}));
    b_.set_node_name("choose_token");
    graph.AddOutput("tokens",
                    b_.EmitAll(ChooseTokenOp(), {logits, rules, marks})[0]);
  }

  void DescribeInputs() {
    if (layout_.attention_mask) {
      Value* mask = InputAt(copy_.graph, *layout_.attention_mask);
      result_.reads_mask = mask->is_used();
      // The ruler tells its length only where that is true.
      mask->type.shape = {lengths_.batch, Dim()};
      mask->type.is_optional = !result_.reads_mask;
    }
    result_.reads_ruler = values_->ruler()->is_used();
    result_.pads =
        !result_.reads_mask && CanPad(copy_.graph, *values_->ruler());
    result_.takes_unequal_lengths =
        !result_.reads_mask && !result_.reads_ruler &&
        !values_->start()->is_used() && !layout_.cache_position &&
        !layout_.use_cache_branch && !lengths_.batch.is_constant() &&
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
  std::optional<LengthValues> values_;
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
  if (!layout.tokens || !std::ranges::all_of(layout.slots, is_plain)) {
    return Unimplemented(
        "it needs an input of tokens, and caches of [batch, heads, length, "
        "width]");
  }
  GraphCopy related;
  GE_ASSIGN_OR_RETURN(const Lengths lengths,
                      CopyRelated(model, layout, related));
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
