#ifndef GEARSHIFT_API_CPP_ATTRIBUTES_H_
#define GEARSHIFT_API_CPP_ATTRIBUTES_H_

#include <string>
#include <vector>

#include "base/status.h"
#include "gearshift/gearshift.h"
#include "graph/attribute.h"

// Between public attributes and the IR's. A list of dimensions is a list of
// strings in public.
namespace ge::api {

// Copies a tensor.
absl::StatusOr<ir::AttributeValue> ToIr(const Attribute::Content& content);
absl::StatusOr<ir::Attributes> ToIr(const std::string& op,
                                    const std::vector<Attribute>& attributes);

// A graph must not be null. The second function takes one that only holds a
// tensor for that tensor, and shares its data.
absl::StatusOr<Attribute::Content> ToContent(const ir::AttributeValue& value);
absl::StatusOr<Attribute::Content> ToTensorOrContent(
    const ir::AttributeValue& value);
// `given`, and the defaults of the op's other attributes.
absl::StatusOr<std::vector<Attribute>> AllAttributes(
    const std::string& op, const ir::Attributes& given);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CPP_ATTRIBUTES_H_
