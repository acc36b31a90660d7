#ifndef GEARSHIFT_GRAPH_DATUM_H_
#define GEARSHIFT_GRAPH_DATUM_H_

#include <cstdint>
#include <utility>
#include <variant>
#include <vector>

#include "graph/host_tensor.h"  // IWYU pragma: export
#include "graph/value_type.h"

namespace ge::ir {

struct Sequence {
  DataType dtype = DT_UNDEFINED;
  std::vector<GeTensor> tensors;
};

// A value at run time: a tensor, a sequence, or nothing (an absent operand or
// an empty optional). Copies share the tensors.
class Datum {
 public:
  Datum() = default;
  // NOLINTBEGIN(google-explicit-constructor)
  Datum(const GeTensor& tensor) : held_(tensor) {}
  Datum(Sequence sequence) : held_(std::move(sequence)) {}
  // NOLINTEND(google-explicit-constructor)

  bool has_value() const { return held_.index() != 0; }
  bool is_tensor() const { return std::holds_alternative<GeTensor>(held_); }
  bool is_sequence() const { return std::holds_alternative<Sequence>(held_); }

  const Sequence& sequence() const { return std::get<Sequence>(held_); }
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
  std::variant<std::monostate, GeTensor, Sequence> held_;
};

using Data = std::vector<Datum>;

// The exact type of `datum`, with its elements where they are tracked.
ValueType ExactType(const Datum& datum);

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_DATUM_H_
