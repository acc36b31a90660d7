// A product in tiles, with a thread for each element of the result.
// Needs: epilogue.cuh, TILE, a, b, rows, columns, depth, a_paces, b_paces, and
// for the RANK axes of the batch dims, a_strides and b_strides.

__shared__ T as[TILE][TILE + 1], bs[TILE][TILE + 1];
const int u = threadIdx.x / TILE, v = threadIdx.x % TILE;
I batch = blockIdx.x, a_at = 0, b_at = 0;
const I column = Peel(batch, (columns + TILE - 1) / TILE) * TILE + v;
const I row = Peel(batch, (rows + TILE - 1) / TILE) * TILE + u;
const I at = (batch * rows + row) * columns + column;
EACH(k, RANK) {
  const I coordinate = Peel(batch, dims[RANK - 1 - k]);
  a_at += coordinate * a_strides[RANK - 1 - k];
  b_at += coordinate * b_strides[RANK - 1 - k];
}
T sum[1] = {};
for (I first = 0; first < depth; first += TILE) {
  as[u][v] = row < rows && first + v < depth
                 ? Widen(a[a_at + row * a_paces[0] + (first + v) * a_paces[1]])
                 : T(0);
  bs[u][v] =
      column < columns && first + u < depth
          ? Widen(b[b_at + (first + u) * b_paces[0] + column * b_paces[1]])
          : T(0);
  __syncthreads();
  EACH(k, TILE) sum[0] = MultiplyAdd(as[u][k], bs[k][v], sum[0]);
  __syncthreads();
}
if (row < rows && column < columns) finish(sum, at, column);
