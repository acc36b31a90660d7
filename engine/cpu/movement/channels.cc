// Concat, Split, Slice, Gather and Pad along the channels of blocked images,
// where channels must change lanes.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "engine/cpu/conv/window_simd.h"
#include "engine/cpu/kernel_support.h"
#include "ir/emit.h"
#include "ir/ops/movement.h"

namespace ge::cpu {
namespace {

using ir::Node;

// Several picks may write to the same piece of a result, so it should stay in
// the L1 cache. With 16 lanes, this many pixels take 16 KiB: half of a 32 KiB
// cache.
constexpr int64_t kPixelsAtOnce = 256;

// Stands for an operand whose channels are all zero.
constexpr size_t kZeros = SIZE_MAX;

struct Channel {
  size_t operand;
  int64_t index;
};
// For each result, where each of its channels comes from.
using ChannelMap = std::vector<std::vector<Channel>>;

int64_t ChannelsOf(const ir::Value* image) {
  return image->type.dim(1).value();
}

std::optional<Extents> GatheredChannels(const Node& node) {
  const int64_t channels = ChannelsOf(node.operand(0));
  std::optional<Extents> picked = ir::emit::ConstantInts(node.operand(1));
  if (!picked || node.operand(1)->type.rank() != 1) return std::nullopt;
  for (int64_t& index : *picked) {
    if (index < -channels || index >= channels) return std::nullopt;
    index = FromStart(index, channels);
  }
  return picked;
}

std::optional<Extents> SlicedChannels(const Node& node) {
  const int64_t channels = ChannelsOf(node.operand(0));
  const auto start = ir::emit::ConstantInts(node.operand(1));
  const auto step =
      node.operand(3) ? ir::emit::ConstantInts(node.operand(3)) : Extents{1};
  if (!start || !step) return std::nullopt;
  const int64_t first = std::clamp<int64_t>(
      (*start)[0] + ((*start)[0] < 0 ? channels : 0), 0, channels - 1);
  Extents picked(ChannelsOf(node.result()));
  for (int64_t i = 0; i < std::ssize(picked); ++i) {
    picked[i] = first + i * (*step)[0];
  }
  return picked;
}

// Takes a Pad that only adds channels of zeros, or drops channels.
std::optional<std::vector<Channel>> PaddedChannels(const Node& node) {
  auto pads = ir::emit::ConstantInts(node.operand(1));
  const std::optional<double> value =
      node.operand(2) ? ir::emit::ConstantScalar(node.operand(2)) : 0.0;
  if (node.As<ir::Pad>()->mode != ir::Pad::Mode::kConstant || !pads ||
      value != 0.0 || std::signbit(*value)) {
    return std::nullopt;
  }
  const int64_t before = std::exchange((*pads)[1], 0);
  (*pads)[5] = 0;
  // The limit keeps the map of channels within 1 MiB.
  if (*pads != Extents(8) || ChannelsOf(node.result()) > (1 << 16)) {
    return std::nullopt;
  }
  std::vector<Channel> channels(ChannelsOf(node.result()), {kZeros, 0});
  for (int64_t i = 0; i < std::ssize(channels); ++i) {
    if (i < before || i - before >= ChannelsOf(node.operand(0))) continue;
    channels[i] = {0, i - before};
  }
  return channels;
}

bool IsImageOperand(const Node& node, size_t index) {
  return index == 0 || node.Is<ir::Concat>();
}

std::optional<int64_t> AxisOf(const Node& node) {
  if (const auto* concat = node.As<ir::Concat>()) return concat->axis;
  if (const auto* split = node.As<ir::Split>()) return split->axis;
  if (const auto* gather = node.As<ir::Gather>()) return gather->axis;
  if (node.Is<ir::Pad>()) return 1;
  const Extents& axes = node.As<ir::Slice>()->axes;
  return axes.size() == 1 ? std::optional(axes[0]) : std::nullopt;
}

std::optional<ChannelMap> MapOf(const Node& node) {
  const auto is_image = [](const ir::Value* value) {
    return IsImage(value->type) && value->type.dtype == DT_FLOAT;
  };
  if (FromStart(AxisOf(node).value_or(0), 4) != 1 ||
      !std::ranges::all_of(node.results(), is_image)) {
    return std::nullopt;
  }
  std::vector<Channel> all;
  for (size_t i = 0; i < node.operands().size() && IsImageOperand(node, i);
       ++i) {
    if (!is_image(node.operand(i))) return std::nullopt;
    for (int64_t c = 0; c < ChannelsOf(node.operand(i)); ++c) {
      all.push_back({i, c});
    }
  }
  if (node.Is<ir::Gather>() || node.Is<ir::Slice>()) {
    const auto picked =
        node.Is<ir::Gather>() ? GatheredChannels(node) : SlicedChannels(node);
    if (!picked) return std::nullopt;
    all.clear();
    for (const int64_t index : *picked) all.push_back({0, index});
  }
  if (node.Is<ir::Pad>()) {
    const auto padded = PaddedChannels(node);
    if (!padded) return std::nullopt;
    all = *padded;
  }
  ChannelMap map;
  auto next = all.begin();
  for (const ir::Value* result : node.results()) {
    map.emplace_back(next, next + ChannelsOf(result));
    next += ChannelsOf(result);
  }
  return map;
}

// One channel block of a result, and the blocks that it takes lanes from.
struct Block {
  struct Pick {
    size_t operand;
    int64_t block;
    LanePicks lanes;
  };
  size_t result;
  int64_t index;
  std::vector<Pick> picks;
};

std::vector<Block> BlocksOfMap(const ChannelMap& map, int64_t lanes) {
  std::vector<Block> blocks;
  for (size_t result = 0; result < map.size(); ++result) {
    for (int64_t c = 0; c < std::ssize(map[result]); ++c) {
      if (c % lanes == 0) blocks.push_back({result, c / lanes});
      const Channel from = map[result][c];
      std::vector<Block::Pick>& picks = blocks.back().picks;
      auto pick = std::ranges::find_if(picks, [&](const Block::Pick& p) {
        return p.operand == from.operand && p.block == from.index / lanes;
      });
      if (pick == picks.end()) {
        pick = picks.insert(pick, {from.operand, from.index / lanes});
        pick->lanes.fill(-1);
      }
      pick->lanes[c % lanes] = static_cast<int32_t>(from.index % lanes);
    }
  }
  return blocks;
}

struct ChannelKernel {
  std::vector<Block> blocks;
  // How many channel blocks one image has, for each operand and each result.
  Extents operand_blocks;
  Extents result_blocks;
  Isa isa;

  void Fill(const Frame& frame, const Block& block, int64_t image,
            int64_t pixels) const {
    const int64_t lanes = LanesOf(isa);
    const auto pick_lanes = WindowRoutinesFor(isa).pick_lanes;
    for (int64_t first = 0; first < pixels; first += kPixelsAtOnce) {
      const auto offset = [&](int64_t image_blocks, int64_t index) {
        return ((image * image_blocks + index) * pixels + first) * lanes;
      };
      for (const Block::Pick& pick : block.picks) {
        static constexpr std::array<float, kPixelsAtOnce * kMaxLanes> kNone =
            {};
        pick_lanes(pick.operand == kZeros
                       ? kNone.data()
                       : frame.operand<float>(pick.operand) +
                             offset(operand_blocks[pick.operand], pick.block),
                   pick.lanes, /*keep=*/&pick != block.picks.data(),
                   std::min(kPixelsAtOnce, pixels - first),
                   frame.result<float>(block.result) +
                       offset(result_blocks[block.result], block.index));
      }
    }
  }

  absl::StatusOr<Launch> operator()(const ir::Operands& operands,
                                    const ir::Types& /*results*/) const {
    const Extents dims = *operands[0].StaticShape();
    return Launch{[this, count = dims[0] * std::ssize(blocks),
                   pixels = dims[2] * dims[3]](const Frame& frame) {
      // Two tasks for each thread, and 8 operations for each vector, are
      // estimates. They affect only how the work is shared.
      const int64_t tasks = std::min<int64_t>(count, 2 * frame.pool.threads());
      ForTasks(frame.pool, tasks, count * pixels * 8, [&](int64_t task, int) {
        const Range share = PartOf(count, tasks, task);
        for (int64_t i = share.begin; i < share.end; ++i) {
          Fill(frame, blocks[i % blocks.size()], i / std::ssize(blocks),
               pixels);
        }
      });
      return absl::OkStatus();
    }};
  }
};

absl::Status CheckChannels(const Node& node, const KernelContext& /*context*/) {
  return Needs(MapOf(node).has_value(), "known channels of float32 images");
}

absl::StatusOr<Binder> CreateChannels(const Node& node,
                                      KernelContext& context) {
  const int64_t lanes = LanesOf(context.isa());
  const auto count_blocks = [&](const ir::Values& values) {
    Extents counts;
    for (const ir::Value* value : values) {
      counts.push_back(value && IsImage(value->type)
                           ? CeilDiv(ChannelsOf(value), lanes)
                           : 0);
    }
    return counts;
  };
  return ChannelKernel{BlocksOfMap(*MapOf(node), lanes),
                       count_blocks(node.operands()),
                       count_blocks(node.results()), context.isa()};
}

}  // namespace

void AddChannelKernels(KernelRegistry& registry) {
  for (const char* op : {"Concat", "Gather", "Pad", "Slice", "Split"}) {
    registry.Add({Float32Key(op, FORMAT_NC1HWC0, "channels"), CheckChannels,
                  CreateChannels, IsImageOperand});
  }
}

}  // namespace ge::cpu
