// Multiplies ROWS rows of x by a packed matrix. A warp has COLUMNS of the
// result's columns, and each of its lanes takes 32 of every 1024 terms.
// Needs: packed_matrix.cuh, round_input.cuh, epilogue.cuh, ROWS, COLUMNS,
// WARPS, columns.

// The padding spreads the lanes over the banks of shared memory.
__shared__ float inputs[ROWS][32][33];
const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
I tile = blockIdx.x;
const I first_row = Peel(tile, (rows + ROWS - 1) / ROWS) * ROWS;
const I first_column = (tile * WARPS + warp) * COLUMNS;

float sums[ROWS][COLUMNS] = {};
for (I start = 0; start < depth; start += 1024) {
  __syncthreads();
  for (int run = warp; run < 32 && start + 32 * run < depth; run += WARPS) {
    EACH(r, ROWS)
      inputs[r][run][lane] = read_input(first_row + r, start + 32 * run + lane);
  }
  __syncthreads();
  EACH(c, COLUMNS) {
    if (start + 32 * lane >= depth || first_column + c >= columns) continue;
    float w[32];
    unpack(w, first_column + c, start + 32 * lane);
    EACH(r, ROWS)
      EACH(n, 32)
        sums[r][c] = MultiplyAdd(inputs[r][lane][n], w[n], sums[r][c]);
  }
}
EACH(r, ROWS)
  EACH(c, COLUMNS) {
    T total[1] = {SumOver<32>(sums[r][c])};
    const I row = first_row + r, column = first_column + c;
    if (lane == 0 && row < rows && column < columns) {
      finish(total, row * columns + column, column);
    }
  }
