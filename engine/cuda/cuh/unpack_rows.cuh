// Writes rows of a packed matrix as floats. Each thread takes 32 neighbours.
// Needs: packed_matrix.cuh, V, y, and choose(), which finds the matrix's row
// for a row of y and returns whether there is one.

I line = i, row;
const I first = Peel(line, (depth + 31) / 32) * 32;
float w[32];
EACH(n, 32) w[n] = Missing<float>();
if (choose(line, row)) unpack(w, row, first);
EACH(n, 32 / V) {
  float lanes[V];
  EACH(m, V) lanes[m] = w[n * V + m];
  if (first + n * V < depth) Store(y + (line * depth + first + n * V), lanes);
}
