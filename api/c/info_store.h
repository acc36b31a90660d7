#ifndef GEARSHIFT_API_C_INFO_STORE_H_
#define GEARSHIFT_API_C_INFO_STORE_H_

#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "gearshift/c_api.h"
#include "gearshift/gearshift.h"

namespace ge::api {

// Makes the C structs that describe graphs, and owns all that they point to.
class InfoStore {
 public:
  absl::StatusOr<const GsSignature*> Add(const std::vector<ValueInfo>& inputs,
                                         const std::vector<ValueInfo>& outputs);
  absl::StatusOr<const GsGraphInfo*> Add(const Graph& graph,
                                         const GraphView& view);
  // Without its neighbours.
  absl::StatusOr<GsValueInfo*> AddValue(const ValueView& value);
  GsOpSchema AddSchema(const OpSchema& schema);
  const char* const* KeepTexts(const std::vector<std::string>& texts);
  const GsPlacement* AddPlacement(const Model& model);
  // The result points into `metadata`.
  const GsMetadata* AddMetadata(const Metadata& metadata);

 private:
  template <typename T>
  T* Keep(T object);
  template <typename T>
  const T* const* KeepAll(std::vector<T> objects);
  const char* KeepText(const std::string& text);
  GsAttribute AddAttribute(const Attribute& attribute);
  absl::StatusOr<GsValueInfo*> AddValue(const ValueInfo& value);
  // `values` are by id. It adds those that are not there yet.
  absl::StatusOr<const GsValueInfo* const*> AddValues(
      const std::vector<ValueView>& views, std::vector<GsValueInfo*>& values);
  absl::StatusOr<GsNodeInfo*> AddNode(const NodeView& node,
                                      std::vector<GsValueInfo*>& values);
  void AddUsers(const GraphView& view,
                const std::vector<const GsNodeInfo*>& nodes,
                const std::vector<GsValueInfo*>& values);
  absl::StatusOr<const GsValueInfo* const*> AddValues(
      const std::vector<ValueInfo>& values);

  std::vector<std::shared_ptr<void>> objects_;
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_C_INFO_STORE_H_
