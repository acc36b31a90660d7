#ifndef GEARSHIFT_FORMATS_CONVERTER_H_
#define GEARSHIFT_FORMATS_CONVERTER_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "base/processor.h"
#include "base/status.h"
#include "base/thread_pool.h"
#include "formats/layout.h"
#include "formats/strided_copy.h"
#include "graph/types.h"

namespace ge {

struct ConverterOptions {
  // The target's type, if it is not the source's. The cast is fused.
  std::optional<DataType> cast_to;
  Isa isa = DefaultIsa();
  Stores stores = Stores::kBySize;
};

// A conversion between any two layouts of one logical shape. Planning cuts the
// shape into boxes that are evenly strided on both sides, which is a few for
// whole and partial blocks, and makes each a StridedCopy.
//
//   GE_ASSIGN_OR_RETURN(const Layout from, Layout::RowMajor(dims));
//   GE_ASSIGN_OR_RETURN(const Layout to, Layout::Create(dims, {...}));
//   GE_ASSIGN_OR_RETURN(const Converter pack, Converter::Plan(from, to, type));
//   pack.Run(weights, packed, &pool);
class Converter {
 public:
  // Converts nothing.
  Converter() = default;

  static absl::StatusOr<Converter> Plan(const Layout& from, const Layout& to,
                                        DataType type,
                                        const ConverterOptions& options = {});

  int64_t source_bytes() const { return source_count_ * source_size_; }
  int64_t target_bytes() const { return target_count_ * target_size_; }

  // Writes every byte of the target, with zeros as padding, and ignores the
  // source's padding. The arrays may have any alignment and must not overlap.
  // Allocates nothing, and may be called from many threads.
  void Run(const void* source, void* target, ThreadPool* pool = nullptr) const;

 private:
  class BoxPlanner;
  class RunCopier;

  // Offsets are in elements. A box without a source is filled with zeros.
  struct Box {
    std::optional<int64_t> source_offset;
    int64_t target_offset;
    StridedCopy copy;
  };

  int64_t source_count_ = 0;
  int64_t target_count_ = 0;
  int64_t source_size_ = 0;
  int64_t target_size_ = 0;
  CopyOptions options_;
  std::vector<Box> boxes_;
  // Layouts whose blocks do not line up have too many boxes to keep. Theirs
  // are found on each run.
  std::vector<Layout> irregular_;
};

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_CONVERTER_H_
