// Each thread joins one column of what attention_share.cuh has left.
// Needs: attention_share_place.cuh, attention_scores.cuh, shares, partials, y,
// y_strides.

const float* const first = partials + line * shares * PARTIAL;
float top = sink;
for (I s = 0; s < shares; ++s) top = Max(top, first[s * PARTIAL + TOP]);
const float base = base_for(top);
float total = exp(sink - base), sum = 0;
bool sees = false;
for (I s = 0; s < shares; ++s) {
  const float* const partial = first + s * PARTIAL;
  const float factor = exp(partial[TOP] - base);
  total = MultiplyAdd(factor, partial[TOTAL], total);
  sum = MultiplyAdd(factor, partial[within], sum);
  sees |= partial[SEES] != 0;
}
const I at = batch * y_strides[0] + head * y_strides[1] + query * y_strides[2];
Put(y[at + within], average(within, sum, total, sees));
