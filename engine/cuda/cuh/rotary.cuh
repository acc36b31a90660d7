// Needs: T, INTERLEAVED, x, cosines, sines, y, pairs, dims, x_strides,
// angle_strides.

I rest = i, at = 0, angle = 0;
const I column = Peel(rest, dims[3]);
EACH(k, 3) {
  const I coordinate = Peel(rest, dims[2 - k]);
  at += coordinate * x_strides[2 - k];
  angle += coordinate * angle_strides[2 - k];
}
if (column >= 2 * pairs) return Put(y[i], Widen(x[at + column]));
const I pair = INTERLEAVED ? column / 2 : column % pairs;
const I first = INTERLEAVED ? 2 * pair : pair;
const T a = Widen(x[at + first]);
const T b = Widen(x[at + first + (INTERLEAVED ? 1 : pairs)]);
const T c = Widen(cosines[angle + pair]), s = Widen(sines[angle + pair]);
Put(y[i], column == first ? a * c - b * s : a * s + b * c);
