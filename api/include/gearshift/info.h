#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_INFO_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_INFO_H_

#include <cstdint>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "graph/tensor.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// An extent, UNKNOWN_DIM, the name of a symbol, or an expression over some.
struct Dimension {
  // NOLINTBEGIN(google-explicit-constructor): shapes read as {"batch", 3}.
  template <typename T, typename = std::enable_if_t<std::is_integral_v<T>>>
  Dimension(T value) : extent(static_cast<int64_t>(value)) {}
  Dimension(std::string name) : symbol(std::move(name)) {}
  Dimension(const char* name) : symbol(name) {}
  // NOLINTEND(google-explicit-constructor)

  int64_t extent = UNKNOWN_DIM;
  std::string symbol;
  bool is_expression = false;  // `symbol` is then such a text as "2*n+1".
};

// These work on symbols as on extents. Division rounds down.
GE_EXPORT Dimension operator+(const Dimension& a, const Dimension& b);
GE_EXPORT Dimension operator-(const Dimension& a, const Dimension& b);
GE_EXPORT Dimension operator*(const Dimension& a, const Dimension& b);
GE_EXPORT Dimension operator/(const Dimension& a, const Dimension& b);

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

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_INFO_H_
