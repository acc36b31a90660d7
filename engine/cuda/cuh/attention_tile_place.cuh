// Finds the ROWS queries of one head that a block takes.
// Needs: ROWS, queries, heads.

I batch = blockIdx.x;
const I first_query = Peel(batch, (queries + ROWS - 1) / ROWS) * ROWS;
const I head = Peel(batch, heads);
