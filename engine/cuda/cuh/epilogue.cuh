// Defines finish(), which applies a layer's epilogue to V sums and stores them.
// Needs: T, V, bias?, residual?, y, activate().

const auto finish = [&](T (&lanes)[V], I at, I column) {
  T terms[V];
  if (has_bias) {
    Load(terms, bias + column);
    EACH(k, V) lanes[k] += terms[k];
  }
  if (has_residual) {
    Load(terms, residual + at);
    EACH(k, V) lanes[k] += terms[k];
  }
  EACH(k, V) lanes[k] = activate(lanes[k]);
  Store(y + at, lanes);
};
