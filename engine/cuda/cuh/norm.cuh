// LayerNorm, or RmsNorm unless CENTRE is set.
// Needs: row.cuh, CENTRE, scale?, bias?, y, epsilon.

T mean = 0, factors[V];
LongSum<T> squares;
if (CENTRE) {
  LongSum<T> sum;
  ROW() {
    EACH(k, V) sum.Add(lanes[k]);
  }
  mean = SumOver<G>(sum.Total()) / T(length);
}
ROW() {
  EACH(k, V) squares.Add((lanes[k] - mean) * (lanes[k] - mean));
}
const T inverse = 1 / sqrt(SumOver<G>(squares.Total()) / T(length) + epsilon);
ROW() {
  EACH(k, V) lanes[k] = (lanes[k] - mean) * inverse;
  if (has_scale) {
    Load(factors, scale + column);
    EACH(k, V) lanes[k] *= factors[k];
  }
  if (has_bias) {
    Load(factors, bias + column);
    EACH(k, V) lanes[k] += factors[k];
  }
  Store(y + (row * length + column), lanes);
}
