#ifndef GEARSHIFT_UNITTEST_FORMATS_TEST_ARRAYS_H_
#define GEARSHIFT_UNITTEST_FORMATS_TEST_ARRAYS_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <random>
#include <vector>

namespace ge {

using Dims = std::vector<int64_t>;
using Bytes = std::vector<uint8_t>;

// Seeded choices.
class Chance {
 public:
  int64_t Below(int64_t bound) {
    return static_cast<int64_t>(engine_() % bound);
  }

  template <typename T>
  T Among(const std::vector<T>& choices) {
    return choices[Below(std::ssize(choices))];
  }

  Bytes RandomBytes(int64_t size) {
    Bytes bytes(size);
    for (int64_t at = 0; at < size; at += 8) {
      const uint64_t word = engine_();
      std::memcpy(&bytes[at], &word, std::min<int64_t>(8, size - at));
    }
    return bytes;
  }

  Dims Permutation(int64_t size) {
    Dims order;
    for (int64_t i = 0; i < size; ++i) {
      order.insert(order.begin() + Below(i + 1), i);
    }
    return order;
  }

 private:
  std::mt19937_64 engine_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp)
};

inline int64_t Product(const Dims& dims) {
  int64_t product = 1;
  for (const int64_t dim : dims) product *= dim;
  return product;
}

// Calls `visit` with each index of a shape, in row-major order.
void ForEachIndex(const Dims& dims, auto visit) {
  Dims index(dims.size());
  for (int64_t left = Product(dims); left > 0; --left) {
    visit(index.data());
    for (size_t axis = dims.size(); axis-- > 0; index[axis] = 0) {
      if (++index[axis] < dims[axis]) break;
    }
  }
}

}  // namespace ge

#endif  // GEARSHIFT_UNITTEST_FORMATS_TEST_ARRAYS_H_
