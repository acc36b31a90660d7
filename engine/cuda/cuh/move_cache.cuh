// AppendCache if there are fresh rows, and otherwise TrimCache. It follows
// their Rows() in ir/ops/cache.cc.
// Needs: T, V, cache, fresh?, counts, y, heads, width, old_rows, fresh_rows,
// new_rows, count_pace, most, room, window, fault, fault_code.

I plane = i;
const I column = Peel(plane, width / V) * V;
const i64 row = Peel(plane, new_rows);
const i64 count = counts[plane / heads * count_pace];
const i64 excess = count - i64(room), step = i64(room) - i64(window) + 1;
const bool valid =
    count >= 0 && count <= i64(most) && (excess <= 0 || step > 0);
if (!valid) Report(fault, fault_code);
const i64 dropped = valid && excess > 0 ? (excess + step - 1) / step* step : 0;

T lanes[V];
EACH(k, V) lanes[k] = valid ? T(0) : Missing<T>();
const i64 token = has_fresh ? row : row + dropped;
if (valid && token >= dropped && token < count) {
  const I kept = I(has_fresh ? token - dropped : token);
  Load(lanes, cache + ((plane * old_rows + kept) * width + column));
} else if (valid && token >= count && token - count < i64(fresh_rows)) {
  Load(lanes,
       fresh + ((plane * fresh_rows + I(token - count)) * width + column));
}
Store(y + i * V, lanes);
