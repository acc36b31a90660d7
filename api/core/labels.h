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

// The format that names the axes of the array that `desc` stands for. ND if it
// has none, or only the default.
Format ChosenFormat(const GeTensorDesc& desc);

// `given` unpacked, with its axes in their own order and the format ND. It may
// share the data. Refuses axes out of order that no conversion could move.
absl::StatusOr<GeTensor> ToPlain(const GeTensor& given);

struct InputFormat {
  Format format = FORMAT_ND;  // ND if the graph does not tell.
  // The graph is right for any order of axes that its inputs have in common.
  bool takes_any = false;
};

// Whether an input of the type `declared` takes the bytes of such a tensor as
// they are, whatever its shape. Unlike LabelForInput(), it allocates nothing.
bool IsReadAsStored(const GeTensorDesc& desc, const ir::ValueType& declared,
                    InputFormat input);

// `tensor` for an input of the type `declared`. The origin of the result, if it
// has one, is what the run must convert it to.
absl::StatusOr<GeTensor> LabelForInput(const GeTensor& tensor,
                                       const ir::ValueType& declared,
                                       InputFormat input);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_LABELS_H_
