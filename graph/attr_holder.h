#ifndef GEARSHIFT_GRAPH_ATTR_HOLDER_H_
#define GEARSHIFT_GRAPH_ATTR_HOLDER_H_

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/types.h"

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// Named values that a program attaches to a descriptor with AttrUtils. They
// mean nothing to Gearshift. A copy is an independent value, and a holder
// without any costs a null pointer.
class GE_EXPORT AttrHolder {
 public:
  bool HasAttr(const std::string& name) const;
  // GRAPH_FAILED when there is no such attribute.
  graphStatus DelAttr(const std::string& name);

 protected:
  using Ranges = std::vector<std::pair<int64_t, int64_t>>;

  // Ranges are kept as lists of lists of two integers. An absent one is empty.
  graphStatus SetRanges(const std::string& name, const Ranges& ranges);
  graphStatus GetRanges(const std::string& name, Ranges& ranges) const;

 private:
  friend class AttrUtils;
  struct Values;

  // Copies share the values, so a change replaces them.
  std::shared_ptr<const Values> values_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_GRAPH_ATTR_HOLDER_H_
