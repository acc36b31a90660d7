#ifndef GEARSHIFT_IR_OPS_OP_ADAPTER_H_
#define GEARSHIFT_IR_OPS_OP_ADAPTER_H_

#include <concepts>
#include <memory>
#include <utility>

#include "graph/op.h"
#include "ir/evaluate.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/registry.h"

// Only the source file of an op family includes this.
namespace ge::ir {

// Makes an Op of a plain struct, which has:
//
//   static constexpr OpTraits kTraits;
//   void Fields(AttributeVisitor& visit);  // If it has attributes.
//   absl::StatusOr<ValueType> Infer(const Operands&) const;  // Or <Types>.
//   absl::Status Reference(Arguments, Results) const;
//   Value* Decompose(Builder&, const Values&) const;  // Or Values. Optional.
//
// A composite op may leave out Reference: its decomposition then serves. A
// family whose ops share their rules gives those as static functions of `Rules`
// that take the op first.
template <typename T, typename Rules>
class OpAdapter final : public Op {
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

  static Attributes Defaults() { return Collect(T{}).fields(); }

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

 private:
  const void* state() const override { return &op_; }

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

// The rules of an op that has its own.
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
                           OpAdapter<Ts, Rules>::Defaults}...});
}

template <typename... Ts>
void AddOps(OpDefinitions& ops) {
  AddOpsWithRules<MemberRules, Ts...>(ops);
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_OP_ADAPTER_H_
