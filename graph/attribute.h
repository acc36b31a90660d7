#ifndef GEARSHIFT_GRAPH_ATTRIBUTE_H_
#define GEARSHIFT_GRAPH_ATTRIBUTE_H_

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "graph/dim.h"

namespace ge::ir {

class Graph;

// Subgraphs are immutable, and closed: what they need comes in as an input.
using GraphPtr = std::shared_ptr<const Graph>;

// The forms in which files, text and the public builder hold an op's settings.
// Booleans are 0 or 1; enumerators, data types and formats are strings.
struct AttributeValue : std::variant<int64_t, double, std::string,
                                     std::vector<int64_t>, std::vector<double>,
                                     std::vector<std::string>, Dims, GraphPtr> {
  using variant::variant;
  AttributeValue() = default;
  // With these alternatives, GCC 12's own copy constructor crashes if it runs
  // out of memory. Its assignment does not.
  // NOLINTNEXTLINE(bugprone-copy-constructor-init)
  AttributeValue(const AttributeValue& other) : variant() { *this = other; }
  AttributeValue(AttributeValue&&) = default;
  AttributeValue& operator=(const AttributeValue&) = default;
  AttributeValue& operator=(AttributeValue&&) = default;
};

struct Attribute {
  std::string name;
  AttributeValue value;
};
using Attributes = std::vector<Attribute>;

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_ATTRIBUTE_H_
