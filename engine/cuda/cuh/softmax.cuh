// Needs: row.cuh, LOG, y.

T top = Lowest<T>();
LongSum<T> sum;
ROW() {
  EACH(k, V) top = Max(top, lanes[k]);
}
top = MaxOver<G>(top);
ROW() {
  EACH(k, V) sum.Add(exp(lanes[k] - top));
}
const T total = SumOver<G>(sum.Total());
const T last = LOG ? log(total) : 1 / total;
ROW() {
  EACH(k, V) {
    lanes[k] = LOG ? lanes[k] - top - last : exp(lanes[k] - top) * last;
  }
  Store(y + (row * length + column), lanes);
}
