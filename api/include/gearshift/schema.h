#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_SCHEMA_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_SCHEMA_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gearshift/builder.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// In the order of Attribute::Content.
enum class AttributeKind : int32_t {
  kInt,  // Booleans are 0 or 1.
  kFloat,
  kString,  // It may name a choice, a data type or a format.
  kInts,
  kFloats,
  kStrings,
  kGraph,
  kTensor,
};

struct AttributeSchema {
  std::string name;
  AttributeKind kind = AttributeKind::kInt;
  std::optional<Attribute::Content> default_value =
      {};  // None if it is required.
  std::string meaning = {};
  std::vector<std::string> choices = {};  // If any, the strings that it may be.
};

struct OperandSchema {
  std::string name;
  bool is_optional = false;
  bool is_variadic = false;  // The name stands for any number of operands.
};

// One way to run an op.
struct KernelInfo {
  std::string name;    // As `explain` shows it.
  std::string target;  // "cpu" or "cuda".
  // DT_UNDEFINED if it takes several types, and FORMAT_ALL if it takes any
  // layout.
  DataType precision = DT_UNDEFINED;
  Format layout = FORMAT_ND;
};

struct OpSchema {
  std::string name;
  std::string meaning;
  std::vector<OperandSchema> operands;
  std::vector<AttributeSchema> attributes;
  std::vector<KernelInfo> kernels;  // For each target, the preferred first.
};

// These cover what is built in and what has been registered.
GE_EXPORT Result<OpSchema> GetOpSchema(const std::string& name);
GE_EXPORT Result<std::vector<std::string>> ListOps();
GE_EXPORT Result<std::vector<std::string>> ListPasses();

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_SCHEMA_H_
