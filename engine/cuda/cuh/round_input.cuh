// Defines read_input(), with which a whole warp reads 32 neighbours in a row of
// x, and rounds them as `quantize_input` says. Beyond x, they are 0.
// Needs: ROUND, x, rows, depth, least_range.

const auto read_input = [&](I row, I column) {
  const float value =
      row < rows && column < depth ? float(Widen(x[row * depth + column])) : 0;
  if (!ROUND) return value;
  const float range = Max(MaxOver<32>(fabs(value)), least_range);
  return rint(value * (127 / range)) * (range / 127);
};
