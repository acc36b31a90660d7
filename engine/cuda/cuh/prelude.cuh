// The types and functions that every generated kernel may use. It includes no
// header, so NVRTC needs no files. A host that emulates the kernels supplies
// its own version of the part under __CUDACC__.
//
// Every other file here is a part of a kernel's body. Its first comment lists
// what the kernel's writer declares before it, besides the index type I and its
// signed twin J. Capitals are constants, and `i` is a thread's item.

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

template <int P, int N>
struct Arguments {
  void* pointers[P];
  i64 numbers[N];
};
template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;
template <class T>
constexpr bool kReal = kSame<T, float> || kSame<T, double>;

#ifdef __CUDACC__
#define DEVICE __device__ __forceinline__
// Without the 1, ptxas spills registers in order to fit more blocks.
#define KERNEL(name, threads, P, N)                        \
  extern "C" __global__ void __launch_bounds__(threads, 1) \
      name(const Arguments<P, N> arguments)
#define INFINITE __int_as_float(0x7f800000)
#define NOT_A_NUMBER __int_as_float(0x7fc00000)
DEVICE float FromHalf(u16 bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
DEVICE u16 ToHalf(float x) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
DEVICE float FromBrain(u16 bits) { return __uint_as_float(u32(bits) << 16); }
DEVICE u16 ToBrain(float x) {
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}
// c += a b, for a of [16, 16] and b of [16, 8] that are spread over a warp.
#define MMA(type)                                                       \
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." type "." type   \
               ".f32 "                                                  \
               "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"  \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])         \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), \
                 "r"(b[1]))
template <bool kBrain>
DEVICE void MultiplyTiles(float (&c)[4], const u32 (&a)[4], const u32 (&b)[2]) {
  if constexpr (kBrain) {
    MMA("bf16");
  } else {
    MMA("f16");
  }
}
#endif

template <class T>
DEVICE T Highest() {
  if constexpr (kReal<T>)
    return T(INFINITE);
  else if constexpr (T(-1) > T(0))
    return T(-1);
  else
    return T(~u64(0) >> (65 - 8 * sizeof(T)));
}
template <class T>
DEVICE T Lowest() {
  if constexpr (kReal<T>)
    return T(-INFINITE);
  else if constexpr (T(-1) > T(0))
    return T(0);
  else
    return T(-Highest<T>() - 1);
}

template <class T>
DEVICE T Widen(T x) {
  return x;
}
DEVICE float Widen(f16 x) { return FromHalf(x.bits); }
DEVICE float Widen(bf16 x) { return FromBrain(x.bits); }
template <class T, class F>
DEVICE T To(F x) {
  if constexpr (kSame<T, f16>)
    return f16{ToHalf(float(x))};
  else if constexpr (kSame<T, bf16>)
    return bf16{ToBrain(float(x))};
  else if constexpr (kReal<F> && !kReal<T> && !kSame<T, bool>) {
    return x != x                 ? T(0)
           : x <= F(Lowest<T>())  ? Lowest<T>()
           : x >= F(Highest<T>()) ? Highest<T>()
                                  : T(x);
  } else
    return T(x);
}

// Arithmetic on the result wraps instead of overflowing.
template <class T>
DEVICE auto Wrap(T x) {
  if constexpr (kReal<T>)
    return x;
  else
    return u64(x);
}
// No other multiplication is fused with an addition.
template <class T>
DEVICE T MultiplyAdd(T a, T b, T c) {
  if constexpr (kReal<T>)
    return fma(a, b, c);
  else
    return T(Wrap(a) * Wrap(b) + Wrap(c));
}
template <class T>
DEVICE T Min(T a, T b) {
  return b != b || b < a ? b : a;
}
template <class T>
DEVICE T Max(T a, T b) {
  return b != b || a < b ? b : a;
}
template <class T>
DEVICE T Abs(T x) {
  if constexpr (kReal<T>)
    return fabs(x);
  else
    return x < 0 ? T(-Wrap(x)) : x;
}
template <class T>
DEVICE T Div(T a, T b) {
  if constexpr (kReal<T>)
    return a / b;
  else
    return b == 0 ? T(0) : b < 0 && b == T(-1) ? T(-Wrap(a)) : T(a / b);
}
template <class T>
DEVICE T Mod(T a, T b, bool truncate) {
  T rest = 0;
  if constexpr (kReal<T>)
    rest = fmod(a, b);
  else if (b != 0)
    rest = T(Wrap(a) - Wrap(Div(a, b)) * Wrap(b));
  return !truncate && rest != 0 && (rest > 0) != (b > 0) ? T(rest + b) : rest;
}
template <class T>
DEVICE T Pow(T base, T exponent) {
  if constexpr (kReal<T>) {
    return exponent == 2 ? base * base : pow(base, exponent);
  } else {
    u64 power = 1, factor = exponent < 0 ? Div(T(1), base) : base;
    for (u64 e = exponent; e != 0; e >>= 1, factor *= factor) {
      if (e & 1) power *= factor;
    }
    return T(power);
  }
}
template <class T>
DEVICE T Shift(T x, T count, bool left) {
  if (u64(count) >= 8 * sizeof(T)) return !left && x < 0 ? T(-1) : T(0);
  return left ? T(u64(x) << count) : T(x >> count);
}
template <class T>
DEVICE T Sigmoid(T x) {
  const T power = exp(-fabs(x));
  return (x < 0 ? power : 1) / (1 + power);
}
template <class T>
DEVICE T Clip(T x, double low, double high) {
  return Min(Max(x, T(low)), T(high));
}

// V neighbours, moved by one instruction if they fit one.
template <class S, int V>
struct alignas(sizeof(S) * V < 16 ? sizeof(S) * V : 16) Pack {
  S at[V];
};
template <int V, class S>
DEVICE Pack<S, V> PackAt(const S* from) {
  return *reinterpret_cast<const Pack<S, V>*>(from);
}
template <class T, int V, class S>
DEVICE void Load(T (&x)[V], const S* from) {
  const Pack<S, V> pack = PackAt<V>(from);
#pragma unroll
  for (int k = 0; k < V; ++k) x[k] = Widen(pack.at[k]);
}
template <class T, int V, class S>
DEVICE void Store(S* to, const T (&x)[V]) {
  Pack<S, V> pack;
#pragma unroll
  for (int k = 0; k < V; ++k) pack.at[k] = To<S>(x[k]);
  *reinterpret_cast<Pack<S, V>*>(to) = pack;
}
template <class S, class T>
DEVICE void Put(S& to, T x) {
  to = To<S>(x);
}
template <class T, int V, class S>
DEVICE Pack<T, V> Convert(Pack<S, V> from) {
  if constexpr (kSame<T, S>) {
    return from;
  } else {
    Pack<T, V> to;
#pragma unroll
    for (int k = 0; k < V; ++k) to.at[k] = To<T>(Widen(from.at[k]));
    return to;
  }
}
// Two 16-bit floats in one register, as tensor cores take them.
template <class S>
DEVICE u32 Join(S low, S high) {
  if constexpr (kReal<S>)
    return 0;
  else
    return low.bits | u32(high.bits) << 16;
}
#define EACH(k, count) _Pragma("unroll") for (int k = 0; k < count; ++k)

// Takes the fastest coordinate off a row-major position.
template <class I>
DEVICE I Peel(I& position, I extent) {
  const I rest = position / extent, coordinate = position - rest * extent;
  position = rest;
  return coordinate;
}

// Moves its sum to float64 every 256 terms, so that rounding errors do not grow
// with their number.
template <class T>
struct LongSum {
  T recent = 0;
  double earlier = 0;
  u32 terms = 0;
  DEVICE void Add(T x) {
    recent += x;
    if (++terms % 256 == 0) earlier += recent, recent = 0;
  }
  DEVICE T Total() const { return T(earlier + recent); }
};

// Combines the values of G neighbouring threads, and gives the result to each.
// G is a power of two up to 32, or else the whole block. All threads call it.
template <int G, class T, class F>
DEVICE T Combine(T x, F combine) {
#pragma unroll
  for (int step = (G < 32 ? G : 32) / 2; step > 0; step /= 2) {
    x = combine(x, __shfl_xor_sync(0xffffffffu, x, step));
  }
  if constexpr (G > 32) {
    __shared__ T parts[G / 32];
    __syncthreads();
    if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = x;
    __syncthreads();
    x = parts[0];
    for (int k = 1; k < G / 32; ++k) x = combine(x, parts[k]);
  }
  return x;
}
template <int G, class T>
DEVICE T SumOver(T x) {
  return Combine<G>(x, [](T a, T b) { return a + b; });
}
template <int G, class T>
DEVICE T MaxOver(T x) {
  return Combine<G>(x, [](T a, T b) { return Max(a, b); });
}

// What a kernel gives in place of an element that a fault leaves undefined.
template <class T>
DEVICE T Missing() {
  if constexpr (kReal<T>)
    return T(NOT_A_NUMBER);
  else
    return T(0);
}
// The first fault is the one that the host reports.
DEVICE void Report(i32* fault, i32 code) {
  if (*fault == 0) *fault = code;
}
