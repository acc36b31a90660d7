#ifndef GEARSHIFT_GRAPH_OP_H_
#define GEARSHIFT_GRAPH_OP_H_

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/status.h"       // IWYU pragma: export
#include "graph/attribute.h"   // IWYU pragma: export
#include "graph/datum.h"       // IWYU pragma: export
#include "graph/op_traits.h"   // IWYU pragma: export
#include "graph/value_type.h"  // IWYU pragma: export

namespace ge::ir {

class Builder;
class Node;
class Value;
using Values = std::vector<Value*>;

// These are defined in ir/ops/sharding_rules.h.
struct Blob;
struct Cut;
struct ShardingRule;
using Blobs = std::vector<Blob>;
using Cuts = std::vector<Cut>;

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
  // The attributes that differ from their defaults.
  virtual Attributes attributes() const = 0;

  // The shape rule. It refuses what is wrong for certain, and says as much as
  // it can. It runs again with exact types before every evaluation, and then
  // must give static shapes, unless the op is data-dependent, and catch all
  // that would make Reference() misbehave, values of indices aside.
  virtual absl::StatusOr<Types> Infer(const Operands& operands) const = 0;

  // The plain implementation: oracle, constant folder and last fallback.
  // `results` come allocated, except that data-dependent ops, views, and
  // results that are strings or no tensors are assigned by the op.
  virtual absl::Status Reference(Arguments arguments,
                                 Results results) const = 0;

  // Emits the same computation in simpler ops. Empty unless the op is
  // composite.
  virtual Values Decompose(Builder& builder, const Values& operands) const = 0;

  // The arithmetic in the op's definition, whatever algorithm a kernel uses. A
  // term of a convolution or product counts as two operations. By default,
  // moving data counts as none, and any other op as one for each element.
  // `result` is the first result. Shapes that are not exact count as empty.
  virtual double Flops(const Operands& operands, const ValueType& result) const;

  // For Folding::kEstimated, the work of Reference() on these exact types, in
  // steps that take about as long as writing one element. It is infinite for
  // other ops.
  virtual double FoldingWork(const Operands& operands,
                             const ValueType& result) const;

  // How the op's work can be divided among ranks. Null if it states no rule.
  virtual const ShardingRule* sharding_rule() const { return nullptr; }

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

// A count as a factor in Flops() or FoldingWork(). It is 0 unless it is known.
double CountOrZero(const Dim& count);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_OP_H_
