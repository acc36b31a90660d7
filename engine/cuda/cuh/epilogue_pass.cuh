// Applies the epilogue to the sums that a library has left in y, or apart.
// Needs: epilogue.cuh, apart?, columns.

T sums[V];
has_apart ? Load(sums, apart + i * V) : Load(sums, y + i * V);
finish(sums, i* V, i* V % columns);
