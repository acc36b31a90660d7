#ifndef GEARSHIFT_ENGINE_KERNEL_WEIGHT_CACHE_H_
#define GEARSHIFT_ENGINE_KERNEL_WEIGHT_CACHE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/memory_limit.h"
#include "graph/graph.h"
#include "ir/ge_file/compilation.h"

namespace ge::engine {

// Makes each packed form of a weight once, however many nodes read it.
class WeightCache {
 public:
  using Packer = absl::FunctionRef<absl::StatusOr<GeTensor>(const GeTensor&)>;

  // Returns the packed form of the constant `weight`, and calls `pack` if it
  // does not exist yet. `form` must name everything that `pack` depends on,
  // apart from the weight and the target of engine/compile/compiled_file.h. The
  // result is read-only. A form whose size is not `bytes` is an error, because
  // it may come from a damaged file.
  absl::StatusOr<GeTensor> Get(const ir::Value& weight, const std::string& form,
                               int64_t bytes, Packer pack);

  // Replaces each large constant of `graph` that is read from a file with a new
  // one on the same file. Its data can then be freed once it is packed, even
  // though the caller keeps the source graph.
  void Reopen(ir::Graph& graph);

  // Adds a packed form from a compiled file. Get() then returns it without
  // reading the weight.
  void Add(const ir::PackedWeight& stored);
  // Whether Add() has supplied any form of `weight`.
  bool HasStoredForm(const ir::Value& weight) const;
  // The forms of the constants that still exist.
  std::vector<ir::PackedWeight> List() const;

 private:
  struct Entry {
    std::weak_ptr<const ir::Constant> weight;
    std::weak_ptr<const ir::Constant> reopened;
    std::map<std::string, ir::ConstantPtr> forms;
    bool has_stored_form = false;
  };

  absl::StatusOr<GeTensor> FindOrPack(const ir::Value& weight,
                                      const std::string& form, Packer pack);
  // Moves `packed` next to the other weights, if that saves pages.
  absl::StatusOr<GeTensor> MoveIntoBlock(const GeTensor& packed);

  // The key is a constant's source if it has one, or else the constant. It is a
  // weak pointer, so that the data can be freed.
  std::map<std::weak_ptr<const void>, Entry, std::owner_less<>> entries_;
  std::shared_ptr<uint8_t> block_;
  std::vector<MemoryLimit::Reservation> reservations_;
  int64_t block_used_ = 0;
  int64_t packed_bytes_ = 0;
};

// Reads the data of a constant value. An error names the value.
absl::StatusOr<GeTensor> ReadWeight(const ir::Value& weight);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_WEIGHT_CACHE_H_
