// Ends a block unless one of its results, which a library has computed, has
// NaN, an infinity or nothing but zeros. Those are how a hidden key or a query
// without keys can go wrong there. Two threads share a query.
// Needs: attention_tile_place.cuh, V, E, y, y_strides.

{
  const I query = first_query + threadIdx.x / 2;
  const I at =
      batch * y_strides[0] + head * y_strides[1] + query * y_strides[2];
  float largest = query < queries ? 0 : 1, lanes[V];
  for (int e = threadIdx.x % 2 * V; query < queries && e < E; e += 2 * V) {
    Load(lanes, y + (at + e));
    EACH(n, V) largest = Max(largest, fabs(lanes[n]));
  }
  largest = MaxOver<2>(largest);
  if (!MaxOver<2 * ROWS>(int(!(largest > 0 && largest < INFINITE)))) return;
}
