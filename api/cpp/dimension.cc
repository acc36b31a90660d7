#include "api/core/dimensions.h"
#include "gearshift/gearshift.h"

namespace ge::inline v2 {
namespace {

// A malformed expression is as good as an unknown extent.
ir::Dim Known(const Dimension& dimension) {
  return api::ToDim(dimension).value_or(ir::Dim());
}

}  // namespace

Dimension operator+(const Dimension& a, const Dimension& b) {
  return api::ToDimension(Known(a) + Known(b));
}
Dimension operator-(const Dimension& a, const Dimension& b) {
  return api::ToDimension(Known(a) - Known(b));
}
Dimension operator*(const Dimension& a, const Dimension& b) {
  return api::ToDimension(Known(a) * Known(b));
}
Dimension operator/(const Dimension& a, const Dimension& b) {
  return api::ToDimension(DivideDown(Known(a), Known(b)));
}

}  // namespace ge::inline v2
