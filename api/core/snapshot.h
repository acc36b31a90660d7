#ifndef GEARSHIFT_API_CORE_SNAPSHOT_H_
#define GEARSHIFT_API_CORE_SNAPSHOT_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/kernel/executor.h"
#include "graph/graph.h"

// The one view of a node that lies behind every public one. NodeView shows all
// of it, and the NodeInfo of C and Python is made from that.
//
// A snapshot copies what it shows and shares only constants and subgraphs, so
// it may outlive its graph.
namespace ge::api {

struct ValueSnapshot {
  // A null `value` stands for an optional operand that is absent.
  static ValueSnapshot Of(const ir::Value* value);

  // The type without a layout: the packed layouts that the CPU's own kernels
  // choose do not concern an extension.
  ir::ValueType PlainType() const;
  // Describes the value as it lies in memory, in `form`. The size is set if the
  // shape is static.
  GeTensorDesc StoredDesc() const;
  // The contents of a constant, of a default, or of a shape operand whose
  // elements are known, as StoredDesc() describes them. Fails for any other
  // value.
  absl::StatusOr<GeTensor> Data() const;

  bool is_present = false;
  // Identifies the value in its graph, where names may repeat or be missing.
  size_t id = 0;
  std::string name;
  ir::ValueType type;
  // The form in which an executor asked to hold the value.
  engine::Form form;
  ir::ConstantPtr constant;       // Null unless the value is a constant.
  ir::ConstantPtr default_value;  // Null unless it is an input that has one.
};

struct NodeSnapshot {
  static NodeSnapshot Of(const ir::Node& node);
  // Shows `op` applied to values of these types. The values have no names.
  static NodeSnapshot Of(const ir::Op& op, const ir::Operands& operands,
                         const ir::Types& results);

  // Each of these reads the attribute `key`. It returns nothing if the
  // attribute has its default or is of another kind. Integers count as floats.
  std::optional<int64_t> Int(const std::string& key) const;
  std::optional<double> Float(const std::string& key) const;
  std::optional<std::string> String(const std::string& key) const;
  std::optional<std::vector<int64_t>> Ints(const std::string& key) const;
  std::optional<std::vector<double>> Floats(const std::string& key) const;
  std::optional<std::vector<std::string>> Strings(const std::string& key) const;
  // Fails if there is no such tensor. The result shares the node's memory.
  absl::StatusOr<GeTensor> TensorAttribute(const std::string& key) const;

  size_t id = 0;
  std::string name;
  std::string op;
  std::vector<ValueSnapshot> operands;
  std::vector<ValueSnapshot> results;
  ir::Attributes attributes;  // Only those that differ from the op's defaults.
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_SNAPSHOT_H_
