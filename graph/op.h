#ifndef GEARSHIFT_GRAPH_OP_H_
#define GEARSHIFT_GRAPH_OP_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/status.h"       // IWYU pragma: export
#include "graph/attribute.h"   // IWYU pragma: export
#include "graph/datum.h"       // IWYU pragma: export
#include "graph/value_type.h"  // IWYU pragma: export

namespace ge::ir {

class Builder;
class Value;
using Values = std::vector<Value*>;

// How an op's results depend on its operands, which decides what it fuses with.
enum class OpKind {
  kElementwise,  // Each element from the same position, after broadcasting.
  kView,         // The bytes of the first operand under another shape.
  kInjective,    // Each element is a copy of one element.
  kReduction,
  kContraction,  // Convolutions and products: they take an epilogue.
  kShapeQuery,   // Reads the shapes of its operands, never their data.
  kOther,
};

inline constexpr int kVariadic = INT32_MAX;

struct OpTraits {
  std::string_view name;
  OpKind kind = OpKind::kOther;
  // Operands past `min_operands` are optional: they may be left out or, unless
  // the op is variadic, null.
  int min_operands = 1;
  int max_operands = min_operands;
  // Bit i is set if the result's shape depends on the contents of operand i, a
  // small integer tensor that the shape rule reads as ValueType::elements.
  uint32_t shape_operands = 0;
  // The result's shape is known only by running the op: NonZero, If, Loop.
  bool data_dependent = false;
  // Operands may be sequences or optionals.
  bool takes_containers = false;
  // Two runs may differ, so the op is neither folded nor merged.
  bool random = false;
};

// The types of a node's operands; null where an optional one is absent.
class Operands {
 public:
  explicit Operands(std::span<const ValueType* const> types) : types_(types) {}
  size_t size() const { return types_.size(); }
  bool has(size_t i) const { return i < size() && types_[i] != nullptr; }
  const ValueType& operator[](size_t i) const { return *types_[i]; }

 private:
  std::span<const ValueType* const> types_;
};

// The data of a node's operands. A fixed-arity op always gets `max_operands` of
// them, absent ones without a value.
using Arguments = std::span<const Datum>;
using Results = std::span<Datum>;

// An operation with its attributes. Immutable. Built-in ones are plain structs
// behind this interface: see ir/ops/op_adapter.h. Callers go through
// ir/evaluate.h, which does the checks that these methods count on.
class Op {
 public:
  virtual ~Op() = default;

  virtual const OpTraits& traits() const = 0;
  // Those that differ from their defaults.
  virtual Attributes attributes() const = 0;

  // The shape rule. It refuses what is wrong for certain, and says as much as
  // it can. It runs again with exact types before every evaluation, and then
  // must give static shapes, unless the op is data-dependent, and catch all
  // that would make Reference() misbehave, values of indices aside.
  virtual absl::StatusOr<Types> Infer(const Operands& operands) const = 0;

  // The plain implementation: oracle, constant folder and last fallback.
  // `results` come allocated, except that data-dependent ops, views, and
  // results that are no tensors are assigned by the op.
  virtual absl::Status Reference(Arguments arguments,
                                 Results results) const = 0;

  // Emits the same computation in simpler ops. Empty unless the op is
  // composite.
  virtual Values Decompose(Builder& builder, const Values& operands) const = 0;

  std::string_view name() const { return traits().name; }

  // The struct behind this op if it is a T, or null.
  template <typename T>
  const T* As() const {
    return &traits() == &T::kTraits ? static_cast<const T*>(state()) : nullptr;
  }

 private:
  virtual const void* state() const = 0;
};

using OpPtr = std::shared_ptr<const Op>;

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_OP_H_
