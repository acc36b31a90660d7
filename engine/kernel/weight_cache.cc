#include "engine/kernel/weight_cache.h"

#include <algorithm>
#include <string>
#include <utility>

#include "base/checked_math.h"
#include "base/memory.h"
#include "graph/host_tensor.h"
#include "graph/stored_constant.h"

namespace ge::engine {
namespace {

// A smaller weight, under 16 KiB as float32, is not worth opening again to save
// its memory. The limit is an estimate, and affects only memory use.
constexpr int64_t kMinReopenedElements = 1 << 12;
// Packed weights are moved side by side into blocks of huge pages. Only the
// pages in use take memory, so a block can be generous and its size matters
// little.
constexpr int64_t kBlockBytes = 64 << 20;
// One huge page. A model that would not fill it gets no block.
constexpr int64_t kBytesBeforeBlocks = 2 << 20;
// A weight above half a block stays where it is, since it fills huge pages by
// itself.
constexpr int64_t kMaxMovedBytes = 32 << 20;

std::weak_ptr<const void> KeyOf(const ir::ConstantPtr& constant) {
  if (const auto source = SourceOf(constant)) return source;
  return constant;
}

absl::StatusOr<GeTensor> Read(const ir::Constant& constant,
                              const std::string& name) {
  const absl::StatusOr<GeTensor>& tensor = constant.tensor();
  if (tensor.ok()) return tensor;
  return WithContext(tensor.status(), StrCat("weight ", Quoted(name)));
}

}  // namespace

absl::StatusOr<GeTensor> WeightCache::Get(const ir::Value& weight,
                                          const std::string& form,
                                          int64_t bytes, Packer pack) {
  GE_ASSIGN_OR_RETURN(GeTensor packed, FindOrPack(weight, form, pack));
  if (std::cmp_equal(packed.GetData().size(), bytes)) return packed;
  return DataLoss("weight ", Quoted(weight.name), ": expected ", bytes,
                  " bytes in its form ", Quoted(form), ", got ",
                  packed.GetData().size());
}

absl::StatusOr<GeTensor> WeightCache::FindOrPack(const ir::Value& weight,
                                                 const std::string& form,
                                                 Packer pack) {
  Entry& entry = entries_[KeyOf(weight.constant())];
  entry.weight = weight.constant();
  if (const auto found = entry.forms.find(form); found != entry.forms.end()) {
    return Read(*found->second, weight.name);
  }
  GE_ASSIGN_OR_RETURN(const GeTensor plain, ReadWeight(weight));
  GE_ASSIGN_OR_RETURN(const GeTensor packed, pack(plain));
  GE_ASSIGN_OR_RETURN(GeTensor kept, MoveIntoBlock(packed));
  entry.forms.emplace(form, std::make_shared<const ir::Constant>(kept));
  return kept;
}

absl::StatusOr<GeTensor> WeightCache::MoveIntoBlock(const GeTensor& packed) {
  const Buffer& data = packed.GetData();
  const auto size = static_cast<int64_t>(data.size());
  packed_bytes_ += size;
  if (packed_bytes_ < kBytesBeforeBlocks || size > kMaxMovedBytes) {
    return packed;
  }
  GE_ASSIGN_OR_RETURN(reservations_.emplace_back(), MemoryLimit::Reserve(size));
  if (!block_ || block_used_ + size > kBlockBytes) {
    GE_ASSIGN_OR_RETURN(block_, AllocateLasting(kBlockBytes));
    block_used_ = 0;
  }
  uint8_t* const place = block_.get() + block_used_;
  block_used_ += RoundUp(size, kAlignment);
  std::copy_n(data.data(), size, place);
  return GeTensor::FromBuffer(packed.GetTensorDesc(),
                              Buffer::Share(place, size, block_));
}

void WeightCache::Reopen(ir::Graph& graph) {
  for (ir::Value* shared : graph.constants()) {
    const ir::ConstantSourcePtr source = SourceOf(shared->constant());
    if (!source || shared->type.ElementCount().value() < kMinReopenedElements) {
      continue;
    }
    std::weak_ptr<const ir::Constant>& reopened = entries_[source].reopened;
    ir::ConstantPtr constant = reopened.lock();
    if (!constant) constant = OpenConstant(shared->constant()->desc(), source);
    reopened = constant;
    ir::Value* own = graph.AddConstant(constant, shared->name);
    own->type = shared->type;
    graph.ReplaceUses(*shared, *own);
    graph.RemoveConstant(*shared);
  }
}

void WeightCache::Add(const ir::PackedWeight& stored) {
  Entry& entry = entries_[KeyOf(stored.weight)];
  entry.forms[stored.form] = stored.packed;
  entry.has_stored_form = true;
}

bool WeightCache::HasStoredForm(const ir::Value& weight) const {
  const auto found = entries_.find(KeyOf(weight.constant()));
  return found != entries_.end() && found->second.has_stored_form;
}

std::vector<ir::PackedWeight> WeightCache::List() const {
  std::vector<ir::PackedWeight> list;
  for (const auto& [key, entry] : entries_) {
    const ir::ConstantPtr weight = entry.weight.lock();
    if (!weight) continue;
    for (const auto& [form, packed] : entry.forms) {
      list.push_back({weight, form, packed});
    }
  }
  return list;
}

absl::StatusOr<GeTensor> ReadWeight(const ir::Value& weight) {
  return Read(*weight.constant(), weight.name);
}

}  // namespace ge::engine
