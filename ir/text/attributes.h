#ifndef GEARSHIFT_IR_TEXT_ATTRIBUTES_H_
#define GEARSHIFT_IR_TEXT_ATTRIBUTES_H_

#include <string>

#include "graph/attribute.h"

namespace ge::ir::text {

// As the text form writes it, except that a graph is shown as "{...}".
std::string FormatAttributeValue(const AttributeValue& value);

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_ATTRIBUTES_H_
