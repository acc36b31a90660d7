// Finds the query of an item, of which each query has `items_per_query`.
// Needs: item, items_per_query, queries, heads.

const I line = item / items_per_query, within = item % items_per_query;
I batch = line;
const I query = Peel(batch, queries), head = Peel(batch, heads);
// What a share of the keys comes to: its E weighted sums, and then these.
constexpr int TOP = E, TOTAL = E + 1, SEES = E + 2, PARTIAL = E + 3;
