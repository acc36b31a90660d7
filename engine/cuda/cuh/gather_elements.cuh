// Needs: index.cuh, T, RANK, AXIS, x, y, extent, dims, strides.

I rest = i, index, at = 0;
const bool valid = pick(i, extent, index);
EACH(k, RANK) {
  const int axis = RANK - 1 - k;
  const I coordinate = Peel(rest, dims[axis]);
  at += (axis == AXIS ? index : coordinate) * strides[axis];
}
Put(y[i], valid ? T(Widen(x[at])) : Missing<T>());
