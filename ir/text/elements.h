#ifndef GEARSHIFT_IR_TEXT_ELEMENTS_H_
#define GEARSHIFT_IR_TEXT_ELEMENTS_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/types.h"
#include "ir/text/scanner.h"

// One element of a tensor in the text form. `dtype` is one of NumericTypes().
namespace ge::ir::text {

// The shortest decimal that reads back as the same bits, or else those bits.
std::string FormatElement(DataType dtype, const uint8_t* element);

// Appends the element's bytes.
void ReadElement(Scanner& in, DataType dtype, std::string& bytes);

// For an element that is not complex. Fails on a value that `dtype` lacks,
// except that floats are rounded.
bool ParseElement(std::string_view token, DataType dtype, void* element);

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_ELEMENTS_H_
