#ifndef GEARSHIFT_ADAPTERS_PADDLE_PROGRAM_H_
#define GEARSHIFT_ADAPTERS_PADDLE_PROGRAM_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/node_context.h"

// A Paddle model of any generation, as its file states it. Program and Block
// are Paddle's own words: it calls a model's graph a program.
namespace ge::paddle {

// Before the names of PIR's operators, which may mean something else in a
// legacy program.
inline constexpr std::string_view kPirPrefix = "pd_op.";

// An input or output of an operation: no variable, one, or a list.
struct Slot {
  std::string name;  // Empty in PIR, where the position counts.
  std::vector<std::string> variables;
};

struct Operation;

struct Block {
  std::vector<std::string> arguments;
  std::vector<Operation> operations;
  std::vector<std::string> results;
};

struct Operation {
  std::string name;
  std::string type;
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  // Bools are integers, and data types are value types. Empty lists are left
  // out.
  std::vector<std::pair<std::string, ForeignValue>> attributes;
  std::vector<Block> blocks;

  bool is_pir() const { return type.starts_with(kPirPrefix); }
};

// A variable that has a name outside the program.
struct Port {
  std::string name;
  std::string variable;
};

struct Program {
  // What was recorded at export. An extent of -1 is unknown.
  std::map<std::string, ir::ValueType> types;
  std::vector<Port> parameters;
  // By column.
  std::map<int64_t, Port> inputs;
  std::map<int64_t, Port> outputs;
  std::vector<Operation> operations;

  ir::ValueType TypeOf(const std::string& variable) const;
};

// DT_UNDEFINED for one that we lack.
DataType DataTypeFromCode(int64_t code);
DataType DataTypeFromName(std::string_view name);

// Negative extents become unknown.
absl::StatusOr<ir::ValueType> RecordedType(DataType dtype,
                                           const std::vector<int64_t>& dims);

// Paddle 1.x and 2.x: a protobuf message.
bool LooksLikeLegacyProgram(std::string_view bytes);
absl::StatusOr<Program> ReadLegacyProgram(std::string_view bytes);

// Paddle 3.x: JSON.
bool LooksLikePirProgram(std::string_view bytes);
absl::StatusOr<Program> ReadPirProgram(std::string_view bytes);

}  // namespace ge::paddle

#endif  // GEARSHIFT_ADAPTERS_PADDLE_PROGRAM_H_
