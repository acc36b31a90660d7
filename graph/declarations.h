#ifndef GEARSHIFT_GRAPH_DECLARATIONS_H_
#define GEARSHIFT_GRAPH_DECLARATIONS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ge::ir {

// What a model's file says about itself, in the file's own words. It has no
// bearing on a run.
struct Declarations {
  // An extent, its name, or neither.
  using Extent = std::variant<std::monostate, int64_t, std::string>;
  struct Value {
    std::string name;
    std::string type;  // As ONNX spells it: "seq(tensor(float))".
    std::optional<std::vector<Extent>> shape;
  };

  std::vector<Value> inputs;
  std::vector<Value> outputs;
  std::string producer;
  std::string domain;
  int64_t version = 0;
  std::string description;
  std::string graph_description;
  std::map<std::string, std::string> properties;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_DECLARATIONS_H_
