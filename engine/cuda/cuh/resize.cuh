// Weighs the `cells` elements of x that each element of y depends on.
// Needs: T, RANK, NEAREST, x, y, the tables sources and weights, cells, and for
// each axis dims, strides, starts and taps.

I rest = i, first[RANK];
EACH(k, RANK) {
  const int axis = RANK - 1 - k;
  first[axis] = starts[axis] + Peel(rest, dims[axis]) * taps[axis];
}
T total = 0;
for (I cell = 0; cell < cells; ++cell) {
  I at = 0;
  T weight = 1;
  rest = cell;
  EACH(axis, RANK) {
    const I tap = first[axis] + (NEAREST ? 0 : Peel(rest, taps[axis]));
    at += I(sources[tap]) * strides[axis];
    if (!NEAREST) weight = T(weight * T(weights[tap]));
  }
  if (NEAREST)
    total = Widen(x[at]);
  else if (weight != 0)
    total = MultiplyAdd<T>(weight, Widen(x[at]), total);
}
Put(y[i], total);
