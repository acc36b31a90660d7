#ifndef GEARSHIFT_FORMATS_AXIS_LETTERS_H_
#define GEARSHIFT_FORMATS_AXIS_LETTERS_H_

#include <cstddef>
#include <string_view>

#include "graph/types.h"

namespace ge {

// The axes of a plain format, in order: "HWCN". Empty for ND and for formats
// that are not plain.
std::string_view AxisLetters(Format format);
// Those that a shape of `rank` has: "CN". Empty if there are too few.
std::string_view AxisLetters(Format format, size_t rank);

// The plain format with these axes, or ND.
Format FormatOfLetters(std::string_view letters);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_AXIS_LETTERS_H_
