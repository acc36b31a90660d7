#ifndef GEARSHIFT_GRAPH_DATUM_H_
#define GEARSHIFT_GRAPH_DATUM_H_

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "graph/host_tensor.h"  // IWYU pragma: export
#include "graph/value_type.h"

namespace ge::ir {

struct Sequence {
  DataType dtype = DT_UNDEFINED;
  std::deque<GeTensor> tensors;
};

// A value at run time: a tensor, a sequence, or nothing (an absent operand or
// an empty optional). Copies share the tensor or the sequence.
class Datum {
 public:
  Datum() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Datum(const GeTensor& tensor) : held_(tensor) {}
  Datum(Sequence sequence);
  // NOLINTEND(google-explicit-constructor)

  bool has_value() const { return held_.index() != 0; }
  bool is_tensor() const { return std::holds_alternative<GeTensor>(held_); }
  bool is_sequence() const { return std::holds_alternative<Shared>(held_); }

  const Sequence& sequence() const { return *std::get<Shared>(held_); }
  // Copies the list of tensors first, if another Datum shares it.
  Sequence& mutable_sequence();
  const GeTensor& tensor() const { return std::get<GeTensor>(held_); }
  GeTensor& tensor() { return std::get<GeTensor>(held_); }

  // Shorthands for a tensor.
  DataType dtype() const { return TypeOf(tensor()); }
  const std::vector<int64_t>& dims() const { return DimsOf(tensor()); }
  int64_t rank() const { return std::ssize(dims()); }
  int64_t count() const;
  const uint8_t* bytes() const { return tensor().GetData().data(); }
  uint8_t* mutable_bytes() { return tensor().MutableData().data(); }

 private:
  using Shared = std::shared_ptr<Sequence>;

  std::variant<std::monostate, GeTensor, Shared> held_;
};

using Data = std::vector<Datum>;
// Arguments that the callee may move from, and so change without a copy.
using OwnedArguments = std::span<Datum>;

// The exact type of `datum`, with its elements where they are tracked.
ValueType ExactType(const Datum& datum);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_DATUM_H_
