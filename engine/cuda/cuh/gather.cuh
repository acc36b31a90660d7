// Copies runs of x, V elements at a time. Each run is chosen by DEPTH indices,
// and each outer slice of x gives `count` runs.
// Needs: index.cuh, T, V, DEPTH, SHARED_INDICES, x, y, run, count, extents.

I item = i, index;
const I column = Peel(item, run / V) * V;
const I first_index = (SHARED_INDICES ? item % count : item) * DEPTH;
I source = item / count;
bool valid = true;
EACH(k, DEPTH) {
  valid &= pick(first_index + k, extents[k], index);
  source = source * extents[k] + index;
}
T lanes[V];
EACH(k, V) lanes[k] = Missing<T>();
if (valid) Load(lanes, x + (source * run + column));
Store(y + i * V, lanes);
