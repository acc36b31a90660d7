#include "engine/parallel/inputs.h"

#include <cstring>
#include <vector>

#include "engine/runtime/input_checker.h"
#include "graph/host_tensor.h"
#include "ir/evaluate.h"

namespace ge::parallel {
namespace {

// An outline is a list of numbers. For each input it has kAbsent, kTensor or
// the length of a sequence, and then the rank and extents of each tensor.
constexpr int64_t kAbsent = -2;
constexpr int64_t kTensor = -1;

std::vector<GeTensor> TensorsOf(const ir::Datum& datum) {
  if (datum.is_tensor()) return {datum.tensor()};
  if (datum.is_sequence()) {
    return {datum.sequence().tensors.begin(), datum.sequence().tensors.end()};
  }
  return {};
}

std::string Outline(const ir::Data& inputs) {
  std::string outline;
  const auto put = [&](int64_t number) {
    outline.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  for (const ir::Datum& input : inputs) {
    if (input.is_sequence()) {
      put(std::ssize(TensorsOf(input)));
    } else {
      put(input.is_tensor() ? kTensor : kAbsent);
    }
    for (const GeTensor& tensor : TensorsOf(input)) {
      put(std::ssize(DimsOf(tensor)));
      for (const int64_t extent : DimsOf(tensor)) put(extent);
    }
  }
  return outline;
}

// Room for this rank's part of the inputs that `outline` describes.
absl::StatusOr<Hand> Allocate(const InputDealer& dealer,
                              std::string_view outline) {
  const auto take = [&] {
    int64_t number = 0;
    std::memcpy(&number, outline.data(), sizeof(number));
    outline.remove_prefix(sizeof(number));
    return number;
  };
  Hand hand;
  for (size_t i = 0; i < dealer.split.size(); ++i) {
    ir::Sequence all = {dealer.signature.inputs()[i].value->type.dtype};
    const int64_t kind = take();
    for (int64_t left = kind == kTensor ? 1 : kind; left > 0; --left) {
      std::vector<int64_t> dims(take());
      for (int64_t& extent : dims) extent = take();
      if (dealer.split[i]) {
        hand.batch = dims[0];
        dims[0] = ComputedRange(hand.batch, dealer.group.rank()).size;
      }
      GE_ASSIGN_OR_RETURN(const GeTensor room, AllocateTensor(all.dtype, dims));
      all.tensors.push_back(room);
    }
    ir::Datum& input = hand.inputs.emplace_back();
    if (kind == kTensor) input = all.tensors[0];
    if (kind >= 0) input = std::move(all);
  }
  return hand;
}

std::span<uint8_t> BytesOf(const GeTensor& tensor) {
  return {const_cast<uint8_t*>(tensor.GetData().data()),
          tensor.GetData().size()};
}

// A view of the rows that `rank` computes.
GeTensor RowsFor(const GeTensor& whole, ir::Rank rank) {
  std::vector<int64_t> dims = DimsOf(whole);
  const ir::Range rows = ComputedRange(dims[0], rank);
  const std::span<uint8_t> bytes = BytesOf(whole);
  const int64_t row_bytes = std::ssize(bytes) / std::max<int64_t>(dims[0], 1);
  dims[0] = rows.size;
  return GeTensor::FromBuffer(
      GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, TypeOf(whole)),
      Buffer::Borrow(bytes.data() + rows.first * row_bytes,
                     rows.size * row_bytes));
}

Hand ViewsForFirstRank(const InputDealer& dealer, const ir::Data& inputs) {
  Hand hand = {inputs};
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (!dealer.split[i]) continue;
    hand.batch = inputs[i].dims()[0];
    hand.inputs[i] = RowsFor(inputs[i].tensor(), dealer.group.rank());
  }
  return hand;
}

}  // namespace

absl::StatusOr<ir::Data> InputDealer::Check(ir::Arguments inputs) const {
  ir::Data checked;
  GE_RETURN_IF_ERROR(engine::InputChecker(signature).Accept(inputs, checked));
  for (size_t i = 0; i < checked.size(); ++i) {
    if (!inputs[i].has_value()) {
      checked[i] = {};
    } else if (checked[i].is_tensor()) {
      GE_RETURN_IF_ERROR(CheckReadable(checked[i].tensor()));
      GE_ASSIGN_OR_RETURN(checked[i], ir::Unpacked(checked[i].tensor()));
    }
  }
  return checked;
}

absl::StatusOr<Hand> InputDealer::Deal(const ir::Data& checked) const {
  const auto [own, ranks] = group.rank();
  std::string outline = Outline(checked);
  group.Share(outline, 0);
  absl::StatusOr<Hand> hand =
      own == 0 ? ViewsForFirstRank(*this, checked) : Allocate(*this, outline);
  GE_RETURN_IF_ERROR(group.Meet(Group::Step::kRun, 0, hand.status()));

  Transport& transport = group.transport();
  for (size_t i = 0; i < split.size(); ++i) {
    if (!split[i]) {
      for (const GeTensor& tensor : TensorsOf(hand->inputs[i])) {
        transport.Broadcast(BytesOf(tensor), 0);
      }
    } else if (own > 0) {
      transport.Receive(BytesOf(hand->inputs[i].tensor()), 0);
    } else {
      for (int to = 1; to < ranks; ++to) {
        transport.Send(BytesOf(RowsFor(checked[i].tensor(), {to, ranks})), to);
      }
    }
  }
  return hand;
}

}  // namespace ge::parallel
