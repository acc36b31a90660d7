#ifndef GEARSHIFT_IR_OPS_OP_ADAPTER_H_
#define GEARSHIFT_IR_OPS_OP_ADAPTER_H_

#include <algorithm>
#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/op.h"
#include "ir/evaluate.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/registry.h"
#include "ir/ops/sharding_rules.h"

// Only the source file of an op family includes this.
namespace ge::ir {

// Whether `list` is in the form of OpTraits::operands, with the required
// operands first and only one kind of mark after them.
constexpr bool IsOperandList(std::string_view list) {
  std::string_view earlier_mark;
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find(", "));
    const size_t length = std::min(
        item.size(), item.find_first_not_of("abcdefghijklmnopqrstuvwxyz_"));
    const std::string_view mark = item.substr(length);
    if (length == 0 || (!mark.empty() && mark != "?" && mark != "..."))
      return false;
    if (!earlier_mark.empty() && mark != earlier_mark) return false;
    earlier_mark = mark;
    list.remove_prefix(std::min(list.size(), item.size() + 2));
  }
  return true;
}

// These test only for the name, so that a member with a wrong signature fails
// to compile instead of being ignored.
template <typename T>
concept HasFlops = requires { &T::Flops; };
template <typename T>
concept HasFoldingWork = requires { &T::FoldingWork; };
template <typename T>
concept HasShardingCuts = requires { &T::ShardingCuts; };
template <typename T>
concept HasNamedBlobs = requires { &T::NamedBlobs; };

// Makes an Op of a plain struct, which has these members:
//
//   static constexpr OpTraits kTraits;
//   void Fields(AttributeVisitor& visit);  // If it has attributes.
//   absl::StatusOr<ValueType> Infer(const Operands&) const;  // Or <Types>.
//   absl::Status Reference(Arguments, Results) const;
//
// It may also have these, which Op and ShardingRule explain:
//
//   Value* Decompose(Builder&, const Values&) const;  // Or Values.
//   double Flops(const Operands&, const ValueType& result) const;
//   double FoldingWork(const Operands&, const ValueType& result) const;
//   Cuts ShardingCuts(const Node&) const;
//   Blobs NamedBlobs(const Operands&, const Types& results) const;
//
// A composite op may leave out Reference, and its decomposition then serves. A
// family whose ops share Infer and Reference gives them as static functions of
// `Rules` that take the op first.
template <typename T, typename Rules>
class OpAdapter final : public Op {
  static_assert(IsOperandList(T::kTraits.operands),
                "write the operands as \"x, w, bias?\" or \"x, more...\"");
  static_assert(
      T::kTraits.folding != Folding::kUnstated,
      "set kTraits.folding, since the op's kind does not tell its work");
  static_assert((T::kTraits.folding == Folding::kEstimated) ==
                    HasFoldingWork<T>,
                "Folding::kEstimated and FoldingWork() go together");
  static_assert(
      T::kTraits.kind != OpKind::kContraction || HasFlops<T>,
      "a contraction needs Flops(), by which it is placed on a device");
  static_assert(!HasNamedBlobs<T> || HasShardingCuts<T>,
                "NamedBlobs() needs ShardingCuts()");

 public:
  explicit OpAdapter(T op) : op_(std::move(op)) {}

  static OpPtr FromStruct(const void* op) {
    return OpPtr(
        static_cast<const Op*>(new OpAdapter(*static_cast<const T*>(op))));
  }

  static absl::StatusOr<OpPtr> FromAttributes(const Attributes& attributes) {
    T op{};
    AttributeVisitor setter(attributes);
    VisitFields(op, setter);
    GE_RETURN_IF_ERROR(setter.Finish());
    return FromStruct(&op);
  }

  static std::vector<AttributeSchema> AttributeSchemas() {
    std::vector<AttributeSchema> schemas;
    T op{};
    AttributeVisitor describer(&schemas);
    VisitFields(op, describer);
    return schemas;
  }

  const OpTraits& traits() const override { return T::kTraits; }

  Attributes attributes() const override {
    if constexpr (std::is_empty_v<T>) {
      return {};
    } else {
      return Collect(op_).Changed(Collect(T{}));
    }
  }

  absl::StatusOr<Types> Infer(const Operands& operands) const override {
    return AsTypes(Rules::Infer(op_, operands));
  }

  absl::Status Reference(Arguments arguments, Results results) const override {
    if constexpr (requires { Rules::Reference(op_, arguments, results); }) {
      return Rules::Reference(op_, arguments, results);
    } else {
      return EvaluateDecomposition(*this, arguments, results);
    }
  }

  Values Decompose(Builder& builder, const Values& operands) const override {
    if constexpr (requires { op_.Decompose(builder, operands); }) {
      return {op_.Decompose(builder, operands)};
    } else {
      return {};
    }
  }

  double Flops(const Operands& operands,
               const ValueType& result) const override {
    if constexpr (HasFlops<T>) {
      return op_.Flops(operands, result);
    } else {
      return Op::Flops(operands, result);
    }
  }

  double FoldingWork(const Operands& operands,
                     const ValueType& result) const override {
    if constexpr (HasFoldingWork<T>) {
      return op_.FoldingWork(operands, result);
    } else {
      return Op::FoldingWork(operands, result);
    }
  }

  const ShardingRule* sharding_rule() const override {
    if constexpr (HasShardingCuts<T>) {
      static constexpr ShardingRule kRule = RuleOfMembers();
      return &kRule;
    } else {
      return nullptr;
    }
  }

 private:
  const void* state() const override { return &op_; }

  static constexpr ShardingRule RuleOfMembers() {
    ShardingRule rule = {
        [](const Node& node) { return node.As<T>()->ShardingCuts(node); }};
    if constexpr (HasNamedBlobs<T>) {
      rule.blobs = [](const Op& op, const Operands& in, const Types& out) {
        return op.As<T>()->NamedBlobs(in, out);
      };
    }
    return rule;
  }

  static void VisitFields(T& op, AttributeVisitor& visitor) {
    if constexpr (!std::is_empty_v<T>) op.Fields(visitor);
  }

  static AttributeVisitor Collect(T op) {
    AttributeVisitor collector;
    VisitFields(op, collector);
    return collector;
  }

  T op_;
};

// The rules of an op whose struct has Infer and Reference as members.
struct MemberRules {
  static auto Infer(const auto& op, const Operands& operands) {
    return op.Infer(operands);
  }
  static auto Reference(const auto& op, Arguments arguments, Results results)
      -> decltype(op.Reference(arguments, results)) {
    return op.Reference(arguments, results);
  }
};

template <typename Rules, typename... Ts>
void AddOpsWithRules(OpDefinitions& ops) {
  ops.insert(ops.end(),
             {OpDefinition{&Ts::kTraits, OpAdapter<Ts, Rules>::FromStruct,
                           OpAdapter<Ts, Rules>::FromAttributes,
                           OpAdapter<Ts, Rules>::AttributeSchemas}...});
}

template <typename... Ts>
void AddOps(OpDefinitions& ops) {
  AddOpsWithRules<MemberRules, Ts...>(ops);
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_OP_ADAPTER_H_
