// Crops x, and then pads it. If no mode is set, it reflects.
// Needs: T, RANK, FILL, EDGE, WRAP, x, fill?, y, and for each axis dims,
// strides, cropped, kept and added.

I rest = i, at = 0;
bool inside = true;
EACH(k, RANK) {
  const int axis = RANK - 1 - k;
  const J extent = J(kept[axis]);
  J index = J(Peel(rest, dims[axis]) - added[axis]);
  if (index < 0 || index >= extent) {
    if (FILL) {
      inside = false;
    } else if (EDGE || extent == 1) {
      index = index < 0 ? 0 : extent - 1;
    } else {
      const J period = WRAP ? extent : 2 * extent - 2;
      index %= period;
      if (index < 0) index += period;
      if (index >= extent) index = period - index;
    }
  }
  at += (cropped[axis] + I(index)) * strides[axis];
}
Put(y[i], inside ? Widen(x[at]) : has_fill ? T(Widen(*fill)) : T(0));
