#ifndef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNEL_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNEL_H_

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "base/checked_math.h"
#include "base/processor.h"
#include "engine/cpu/gemm/finish.h"
#include "engine/cpu/gemm/requantize_simd.h"

namespace ge::cpu {

// What a product computes.
enum class Arithmetic {
  kFloat32,
  // Slower, but kFiller in B adds nothing, even where A is NaN. It reads
  // weights that were packed for kFloat32, so their panels are equally wide.
  kSparseFloat32,
  kBfloat16,  // Floats are rounded to bfloat16, and summed in float32.
  kInt8,      // Unsigned bytes in A and signed ones in B, summed in int32.
  // The same for a B in which no two bytes that share half a word add up to
  // more than kMaxPairSum in magnitude. Corrections supply what that leaves
  // out.
  kInt8SmallPairs,
};

// 255 times this still fits in int16.
inline constexpr int kMaxPairSum = 128;

// The three ways to pair the bytes of a word, each as the order that it puts
// them in. No two bytes that come first in their pairs were a pair before.
inline constexpr std::array<std::array<uint8_t, 4>, 3> kByteOrders = {
    {{0, 1, 2, 3}, {0, 2, 3, 1}, {0, 3, 2, 1}}};

// What stands where a filter has no weight. Weights that are zero are then +0.
inline constexpr float kFiller = -0.0F;

// A run of the inner dimension that is contiguous in every row of A. A matrix
// has one; a convolution has one for each filter row and channel block.
struct GemmSegment {
  int64_t a_offset;  // From the start of the row.
  int64_t b_row;
  int64_t length;
};

// A sparse matrix that is added to B. Vector v of its columns has the entries
// from starts[v] up to starts[v + 1]. Each is a row number and a vector of
// words.
struct Corrections {
  const int32_t* starts = nullptr;  // Null if there are none.
  const int32_t* rows = nullptr;
  const float* words = nullptr;
  // Each row of a panel has its bytes in the order that needs the fewest
  // corrections, and the rows are sorted by that order. The list for vector v
  // has where the rows of each order end, and then which row each one was.
  // The entries above count rows and bytes as they were.
  const int32_t* const* row_lists = nullptr;
};

// What makes a product of bytes exact. The zero points leave each sum as
// zero * column_sums[column] + column_zeros[column] * row_sums[row].
struct IntegerTerms {
  // The terms of the part of the product that starts at this row and column.
  IntegerTerms From(int64_t row, int64_t column, int64_t lanes) const {
    IntegerTerms part = *this;
    if (column_sums != nullptr) part.column_sums += column;
    if (column_zeros != nullptr) {
      part.column_zeros += column;
      part.row_sums += row;
    }
    if (corrections.starts != nullptr) {
      part.corrections.starts += column / lanes;
      part.corrections.row_lists += column / lanes;
    }
    return part;
  }

  int32_t zero = 0;
  // Both have whole vectors, or are null if they are all 0.
  const int32_t* column_sums = nullptr;
  const int32_t* column_zeros = nullptr;
  const int32_t* row_sums = nullptr;
  Corrections corrections;
};

// What a product of bytes has in place of segments, C and a Finish.
struct BytePanel {
  // For each row of B, where its word is in a row of A. One loop then covers
  // the inner dimension, although a channel block has only a few words.
  std::span<const int64_t> word_offsets;
  IntegerTerms terms;
  Requantization requantization;
};

// C = finish(A B) for one panel of B's columns. Strides and lengths count
// words. A word has 32 bits and holds consecutive elements of the inner
// dimension. It is typed as a float whatever it holds, so that one loop nest
// serves all.
struct GemmPanel {
  int64_t rows = 0;
  int64_t columns = 0;  // At most the microkernel's panel width.
  std::span<const GemmSegment> segments;

  // Row r starts at a + a_offsets[r], or without those at a + r * a_stride.
  const float* a = nullptr;
  const int64_t* a_offsets = nullptr;
  int64_t a_stride = 0;
  // Unless it is 0, what lies this far after each segment is prefetched.
  int64_t a_ahead = 0;
  // Each row is readable in whole vectors.
  const float* b = nullptr;
  int64_t b_stride = 0;
  // Vector v of row r goes to c + r * c_row_stride + v * c_vector_stride.
  float* c = nullptr;
  int64_t c_row_stride = 0;
  int64_t c_vector_stride = 0;
  Finish finish;
  const BytePanel* bytes = nullptr;
  const float* column_terms = nullptr;  // Of a paired product.

  // The weights that come next. They are fetched evenly during this panel, so
  // that memory and arithmetic overlap.
  std::span<const float> upcoming;
};

// `rows` rows of `count` floats, and where their words go.
struct Packing {
  const float* in;
  int64_t in_stride;
  int64_t rows;
  int64_t count;
  float* out;
  int64_t out_stride;
};

// What a row of A takes once Microkernel::gather_a has copied it.
inline int64_t GatheredWords(int64_t depth) { return depth + depth % 2; }

inline constexpr int64_t kMaxTileRows = 16;
// A product of one row waits for memory, which one core of a Zen 3 reads 1.4
// times as fast from so many panels side by side as from one.
inline constexpr int kRowPanels = 4;

// The innermost loops of a product. They keep a tile of C in registers while
// they pass over the inner dimension. Convolutions, matrix products, attention
// and recurrent layers take their blocking and their packed forms from here.
struct Microkernel {
  // Whether operands must go through the packers, or are read as they are.
  bool packs() const { return pack_a != nullptr; }
  // The words that hold `elements` of the inner dimension.
  int64_t Words(int64_t elements) const {
    return CeilDiv(elements, elements_per_word);
  }

  // Differs between the microkernels of one instruction set. It is part of the
  // name of a packed weight.
  std::string_view name;
  Arithmetic arithmetic;
  Features needs;  // Besides those of its instruction set.

  int64_t lanes;        // The columns in one vector.
  int64_t tile_rows;    // At most kMaxTileRows.
  int64_t panel_width;  // The columns of a tile, in whole vectors.
  int64_t elements_per_word = 1;

  // The packers round floats to a narrower type. A microkernel for float32 or
  // bytes has none: B is in rows of words, and so is A.
  //
  // Converts rows of floats to rows of A, and fills the rest of each row's last
  // word with zero. `out` may be `in` if its rows start no later.
  void (*pack_a)(const Packing&) = nullptr;
  // Converts a matrix of floats to B, where each word of a row holds elements
  // of `elements_per_word` rows. Rows are read and written in whole vectors.
  void (*pack_b)(const Packing&) = nullptr;

  // Arm's microkernels for bytes need A to be signed, and both operands in an
  // order of their own. Only they have the next three.
  //
  // Copies the rows of A that a panel describes, for all panels to read. Each
  // takes GatheredWords(), and there must be room for whole tiles.
  void (*gather_a)(const GemmPanel&, float* out) = nullptr;
  // gather_a subtracts this from each byte. Row sums are of what is left.
  uint8_t shift_of_a = 0;
  // Reorders the words of `count` whole panels of `depth` rows.
  void (*arrange_b)(int32_t* panels, int64_t count, int64_t depth) = nullptr;

  void (*multiply)(const GemmPanel&);
  // The same for one row and kRowPanels whole panels, `panel_stride` apart. It
  // may be null.
  void (*multiply_row)(const GemmPanel&, int64_t panel_stride) = nullptr;
};

// The microkernels that `processor` can run on its instruction set, with the
// preferred first.
std::vector<const Microkernel*> MicrokernelsFor(const Processor& processor);

// The preferred one, or null. Only kBfloat16 and kInt8SmallPairs are missing
// on some processors.
const Microkernel* FindMicrokernel(const Processor& processor,
                                   Arithmetic arithmetic);

// Whether one instruction sums the products of the four bytes in each word.
bool HasByteDots(const Processor& processor);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNEL_H_
