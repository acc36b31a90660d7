// Finds a block's square of a transposition.
// Needs: TILE, rows, columns, and the tiles `between` those two axes.

I tile = blockIdx.x;
const I left = Peel(tile, (columns + TILE - 1) / TILE) * TILE;
const I top = tile / between % ((rows + TILE - 1) / TILE) * TILE;
const int lane = threadIdx.x % TILE;
