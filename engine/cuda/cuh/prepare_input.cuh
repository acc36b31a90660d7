// Copies x, as read_input() gives it, for a library. A warp takes 32
// neighbours. Needs: round_input.cuh, y.

I row = (I(blockIdx.x) * THREADS + threadIdx.x) / 32;
const I column = Peel(row, (depth + 31) / 32) * 32 + threadIdx.x % 32;
const float value = read_input(row, column);
if (row < rows && column < depth) Put(y[row * depth + column], value);
