// Combines the totals of the G threads that share a result, where those are R
// apart. The first of them gets the whole.
// Needs: A, G, R, member, local, total, combine().

__shared__ A parts[G][R];
parts[member][local] = total;
__syncthreads();
for (int k = 1; member == 0 && k < G; ++k) {
  total = combine(total, parts[k][local]);
}
