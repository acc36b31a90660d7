// A convolution or a pool. Each thread computes V channels of one output pixel.
// Needs: epilogue.cuh, x, filter?, AXES, TAPS, UNROLL, DEPTHWISE, MAXIMUM,
// AVERAGE, COUNT_PADDING, inputs, outputs, group_inputs, group_outputs, and for
// each axis input, output, size, pace, stride, dilation, before and after.

I image = i;
const I channel = Peel(image, outputs / V) * V;
J corner[AXES];
EACH(k, AXES) {
  const int axis = AXES - 1 - k;
  corner[axis] = J(Peel(image, output[axis]) * stride[axis] - before[axis]);
}
T sums[V], lanes[V], weights[V];
EACH(k, V) sums[k] = MAXIMUM ? Lowest<T>() : T(0);
int cells = 0, padded_cells = 0;
#pragma unroll UNROLL
for (int tap = 0; tap < TAPS; ++tap) {
  I cell = image;
  bool inside = true, padded = true;
  EACH(axis, AXES) {
    const J at =
        corner[axis] + tap / pace[axis] % size[axis] * J(dilation[axis]);
    inside &= at >= 0 && at < J(input[axis]);
    padded &= at < J(input[axis] + after[axis]);
    cell = cell * input[axis] + I(at);
  }
  padded_cells += padded;
  if (!inside) continue;
  ++cells;
  cell *= inputs;
  if (has_filter && !DEPTHWISE) {
    cell += channel / group_outputs * group_inputs;
    const I first = (channel * TAPS + tap) * group_inputs;
    for (I c = 0; c < group_inputs; ++c) {
      sums[0] =
          MultiplyAdd<T>(Widen(x[cell + c]), Widen(filter[first + c]), sums[0]);
    }
    continue;
  }
  Load(lanes, x + (cell + channel));
  if (DEPTHWISE) Load(weights, filter + (tap * outputs + channel));
  EACH(k, V) {
    sums[k] = DEPTHWISE ? MultiplyAdd(lanes[k], weights[k], sums[k])
              : MAXIMUM ? Max(sums[k], lanes[k])
                        : T(sums[k] + lanes[k]);
  }
}
if (AVERAGE && cells > 0) {
  EACH(k, V) sums[k] /= T(COUNT_PADDING ? padded_cells : cells);
}
finish(sums, i* V, channel);
