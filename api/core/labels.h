#ifndef GEARSHIFT_API_CORE_LABELS_H_
#define GEARSHIFT_API_CORE_LABELS_H_

#include "base/status.h"
#include "graph/ge_tensor.h"
#include "graph/value_type.h"

// The format of a caller's tensor is believed or refused, as docs/tensors.md
// tells. NCHW is also what a descriptor has when its maker said nothing.
namespace ge::api {

// Whether ops, which work channels first, can read the bytes as they are.
bool IsChannelsFirst(const GeTensorDesc& desc);

// `tensor` as ops read it: unpacked and channels first, with the format ND. It
// may share the data.
absl::StatusOr<GeTensor> ToChannelsFirst(const GeTensor& tensor);

// `tensor` for an input of the type `declared`, whose axes are in the order of
// `format`; ND if that is not known. The origin of the result, if it has one,
// is what the run must convert it to.
absl::StatusOr<GeTensor> LabelForInput(const GeTensor& tensor,
                                       const ir::ValueType& declared,
                                       Format format);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_LABELS_H_
