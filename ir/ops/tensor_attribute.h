#ifndef GEARSHIFT_IR_OPS_TENSOR_ATTRIBUTE_H_
#define GEARSHIFT_IR_OPS_TENSOR_ATTRIBUTE_H_

#include "graph/attribute.h"
#include "graph/constant.h"

// An attribute holds a tensor as a graph that only returns it, so whatever
// saves, lists or checks the weights of subgraphs covers it too.
namespace ge::ir {

AttributeValue MakeTensorAttribute(ConstantPtr tensor);

// Null if `value` is anything else.
ConstantPtr ReadTensorAttribute(const AttributeValue& value);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_TENSOR_ATTRIBUTE_H_
