#ifndef GEARSHIFT_ENGINE_CPU_GEMM_PRODUCT_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_PRODUCT_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/cpu/gemm/epilogue.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/gemm/paired.h"
#include "engine/cpu/gemm/panels.h"
#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// A batch of products C = A B, with B packed in the panels of a microkernel.
// Matrix products and direct convolutions both take this form.
struct ProductShape {
  int64_t batches = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t panel_rows = 0;  // The rows of words in B, padding included.
  std::vector<GemmSegment> segments;
  // The rest have the same meaning as in GemmPanel.
  Extents a_offsets;
  int64_t a_stride = 0;
  int64_t c_row_stride = 0;
  int64_t c_vector_stride = 0;
  Extents word_offsets;  // As in BytePanel. There is then only one segment.
};

// Where one product of the batch is.
struct ProductOperands {
  const float* a;
  const float* b;
  int64_t c_offset;        // In the step's result.
  int64_t first_column;    // Among those that the bias covers.
  int64_t first_term = 0;  // Among the columns that IntegerTerms cover.
};

// For each product of the broadcast `batch`, which matrix of `own` it takes.
Extents MatrixIndices(const Extents& own, const Extents& batch);

// Cuts products into tasks that fit the cache and keep all threads busy. Each
// sum is taken in the same order however many threads there are.
class ProductSchedule {
 public:
  using Locator = absl::FunctionRef<ProductOperands(int64_t batch)>;

  // With a `pairing`, that takes the place of the microkernel.
  ProductSchedule(ProductShape shape, const Microkernel& microkernel,
                  const Blocking& blocking, int threads,
                  std::optional<Pairing> pairing = std::nullopt);

  // What Run() and SumRows() need, if they pack or gather rows of A.
  int64_t scratch_bytes() const {
    return threads_ * worker_floats() * kFloatBytes;
  }

  // A product of bytes has `terms`.
  void Run(const Frame& frame, const Epilogue& epilogue,
           const std::optional<IntegerTerms>& terms, Locator locate,
           uint8_t* scratch = nullptr) const;
  // Sums each row of the bytes in A, less their shift_of_a, for IntegerTerms.
  void SumRows(ThreadPool& pool, Locator locate, int32_t* sums,
               uint8_t* scratch) const;

 private:
  struct Task {
    int64_t batch;
    Range rows;
    int64_t panel;
    int64_t panels = 1;
  };

  void SplitDepth(const Blocking& blocking);
  int64_t BlockRows(const Blocking& blocking) const;
  void SplitRows(const Blocking& blocking, int threads);
  int64_t task_count() const {
    return shape_.batches * row_blocks_ * panels_ -
           row_groups_ * (kRowPanels - 1);
  }
  Task TaskAt(int64_t index) const;
  int64_t DistanceToNextRows(const Task& task, int64_t index,
                             Locator locate) const;
  GemmPanel PanelOfRows(const float* a, Range rows) const;
  std::span<const float> WeightsOf(const float* panel, size_t pass) const;
  bool packs_rows() const { return pairing_ || microkernel_->gather_a; }
  int64_t worker_floats() const;
  void PackRows(const Task& task, GemmPanel& panel, float* scratch) const;
  void ReadGathered(GemmPanel& panel, const float* rows) const;
  void RunTask(int64_t index, const Frame& frame, const Epilogue& epilogue,
               const std::optional<IntegerTerms>& terms, Locator locate,
               float* scratch) const;

  ProductShape shape_;
  std::optional<Pairing> pairing_;
  int threads_;
  const Microkernel* microkernel_;
  int64_t tile_rows_;
  int64_t lanes_;
  int64_t panel_width_;
  int64_t panels_;
  // A deep panel is summed in several passes, each over part of the segments.
  std::vector<std::vector<GemmSegment>> passes_;
  int64_t row_blocks_ = 1;
  int64_t slabs_ = 1;  // In one product. All have equally many blocks.
  // Whether a panel meets all rows of a slab before the next one starts.
  bool panels_outermost_ = false;
  bool prefetches_a_ = false;
  // In a product of one row, so many first tasks have kRowPanels panels each.
  int64_t row_groups_ = 0;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_PRODUCT_H_
