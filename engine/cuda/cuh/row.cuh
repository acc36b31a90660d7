// G threads share a row, and a block has R rows. ROW() walks the row, and loads
// the elements at `column` into `lanes`. Each pass reads it again, from the
// cache.
// Needs: T, V, G, R, x, rows, length.

const I row = I(blockIdx.x) * R + threadIdx.x / G;
const I end = row < rows ? length : 0;
T lanes[V];
#define ROW()                                                            \
  for (I column = threadIdx.x % G * V;                                   \
       column < end && (Load(lanes, x + (row * length + column)), true); \
       column += G * V)
