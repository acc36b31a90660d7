#ifndef GEARSHIFT_ENGINE_CPU_QUANTIZED_PAIR_SPLITTER_H_
#define GEARSHIFT_ENGINE_CPU_QUANTIZED_PAIR_SPLITTER_H_

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/cpu/quantized/weights.h"

namespace ge::cpu {

inline constexpr int64_t kWordBytes = sizeof(int32_t);

// Splits weights of bytes into panels of small pairs and their Corrections.
// Each function that takes `weights` gives one packed form, and does only the
// work that no earlier call has done.
class PairSplitter {
 public:
  PairSplitter(const BytePanels::Shape& shape, const Microkernel& microkernel,
               BytePanels::Packer pack, ThreadPool& pool)
      : shape_(shape),
        lanes_(microkernel.lanes),
        width_(microkernel.panel_width),
        arrange_(microkernel.arrange_b),
        pack_(pack),
        pool_(pool) {}

  int64_t vectors() const { return shape_.groups * group_vectors(); }
  int64_t panels() const { return shape_.groups * group_panels(); }
  int64_t group_words() const { return group_panels() * width_ * shape_.depth; }
  int64_t list_size() const { return std::ssize(kByteOrders) + shape_.depth; }
  int64_t PanelOf(int64_t vector) const {
    return vector / group_vectors() * group_panels() +
           vector % group_vectors() * lanes_ / width_;
  }

  // The panels as they are, until one of the last three functions is called.
  absl::StatusOr<GeTensor> Panels(const GeTensor& weights);
  absl::StatusOr<GeTensor> Starts(const GeTensor& weights);
  // The words of the corrections, their rows, and a word of padding.
  absl::StatusOr<GeTensor> Entries(const GeTensor& weights);
  absl::StatusOr<GeTensor> RowLists(const GeTensor& weights);
  absl::StatusOr<GeTensor> PanelsOfSmallPairs(const GeTensor& weights);

 private:
  int64_t group_vectors() const { return CeilDiv(shape_.columns, lanes_); }
  int64_t group_panels() const { return CeilDiv(shape_.columns, width_); }
  int8_t* RowOf(int64_t panel, int64_t row) const {
    return bytes_ + (panel * shape_.depth + row) * width_ * kWordBytes;
  }
  int8_t* BytesAt(int64_t vector, int64_t row) const {
    return RowOf(PanelOf(vector), row) +
           vector % group_vectors() * lanes_ % width_ * kWordBytes;
  }

  absl::Status ChooseOrders(const GeTensor& weights);
  absl::Status Split(const GeTensor& weights);
  void SortRows(int64_t panel, std::span<int32_t> list) const;

  BytePanels::Shape shape_;
  int64_t lanes_;
  int64_t width_;
  decltype(Microkernel::arrange_b) arrange_;
  BytePanels::Packer pack_;
  ThreadPool& pool_;
  std::optional<GeTensor> panels_;
  int8_t* bytes_ = nullptr;
  std::vector<uint8_t> orders_;  // For each row of each panel.
  // For each vector of columns, the rows that still have a large pair.
  std::vector<std::vector<int32_t>> rows_;
  std::vector<int32_t> starts_;
  std::vector<int32_t> entries_;
  std::vector<int32_t> row_lists_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_QUANTIZED_PAIR_SPLITTER_H_
