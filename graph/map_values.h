#ifndef GEARSHIFT_GRAPH_MAP_VALUES_H_
#define GEARSHIFT_GRAPH_MAP_VALUES_H_

#include <string>
#include <string_view>

// A graph has no values that are maps. An input or output NAME that the model
// declares as a map is the tensor of its values, and has a twin "NAME[keys]",
// which is the vector of its keys. A matrix of values stands for a list of
// maps, one for each row.
namespace ge {

inline std::string NameOfKeys(std::string_view map) {
  return std::string(map) + "[keys]";
}

}  // namespace ge

#endif  // GEARSHIFT_GRAPH_MAP_VALUES_H_
