// Writes fresh rows into a cache, V elements at a time.
// Needs: V, cache, fresh, starts, dims, strides, capacity, fault, fault_code.

I sample = i;
const I column = Peel(sample, dims[3] / V) * V;
const I row = Peel(sample, dims[2]), head = Peel(sample, dims[1]);
const i64 start = starts[sample];
if (start < 0 || start > i64(capacity) - i64(dims[2]))
  return Report(fault, fault_code);
float lanes[V];
Load(lanes, fresh + (sample * strides[0] + head * strides[1] +
                     row * strides[2] + column));
const I line = (sample * dims[1] + head) * capacity + I(start) + row;
Store(cache + (line * dims[3] + column), lanes);
