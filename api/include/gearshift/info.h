#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_INFO_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_INFO_H_

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "graph/tensor.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v1 {

// What is known about a value before a run.
struct ValueInfo {
  std::string name;
  // A dimension that is not fixed is UNKNOWN_DIM. The shape {UNKNOWN_DIM_NUM}
  // has an unknown rank.
  TensorDesc desc;
  // For each logical dimension, its symbol or expression; empty if it has none.
  std::vector<std::string> dim_names;
  bool is_sequence = false;
  bool is_optional = false;
  // An input that may be left out of a run.
  bool has_default = false;
};

struct NodeInfo {
  std::string name;
  std::string op;
  // An operand that is absent has no name, and the type DT_UNDEFINED.
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
};

// The nodes of one foreign operator that cannot run, for one reason.
struct UnsupportedOp {
  std::string op;
  std::string reason;
  int64_t count = 0;
};

// What a model's author wrote about it, such as its labels. Keys and values may
// hold any bytes.
using Metadata = std::map<std::string, std::string>;

}  // namespace v1
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_INFO_H_
