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

  // `form` names all that `pack` depends on besides the constant `weight` and
  // the target of engine/compile/compiled_file.h. The result is read-only, and
  // has `bytes` bytes whatever a file claims.
  absl::StatusOr<GeTensor> Get(const ir::Value& weight, const std::string& form,
                               int64_t bytes, Packer pack);

  // Gives `graph` constants of its own for the large ones that are in files.
  // Their data then goes once it is packed, though the caller keeps the model.
  void Reopen(ir::Graph& graph);

  // Get() then gives this form without reading the weight.
  void Add(const ir::PackedWeight& stored);
  // Whether Add() has given a form of it.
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
  absl::StatusOr<GeTensor> Gather(const GeTensor& packed);

  // By a constant's source, or else by itself. Weak, so that the data can go.
  std::map<std::weak_ptr<const void>, Entry, std::owner_less<>> entries_;
  std::shared_ptr<uint8_t> block_;
  std::vector<MemoryLimit::Reservation> gathered_;
  int64_t block_used_ = 0;
  int64_t packed_bytes_ = 0;
};

// The data of a constant value; an error names it.
absl::StatusOr<GeTensor> ReadWeight(const ir::Value& weight);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_WEIGHT_CACHE_H_
