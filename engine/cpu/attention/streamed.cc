// Attention that knows which keys each query sees, and reads only those. Its
// lengths are data, so one binding serves a cache at every length.
#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "base/floating_point.h"
#include "engine/cpu/attention/heads.h"
#include "engine/cpu/attention/kernels.h"
#include "engine/cpu/attention/streamed_simd.h"
#include "ir/ops/attention.h"

namespace ge::cpu {
namespace {

// The queries that share a key head are numbered by row, and then by head. So
// neighbours see nearly the same keys.
class StreamedAttention {
 public:
  using enum ir::Attention::Operand;

  StreamedAttention(const ir::Attention& op, Isa isa, int threads,
                    const ir::Operands& operands, const ir::ValueType& result)
      : op_(op),
        loops_(StreamedLoopsFor(isa, operands[1].dtype == DT_FLOAT16)),
        threads_(threads),
        cache_element_bytes_(ElementSize(operands[1].dtype)),
        q_(operands[0], op.heads),
        k_(operands[1], operands[1].dim(-1).value() / q_.width),
        v_(operands[2], k_.heads),
        out_(result, op.heads),
        group_(q_.heads / k_.heads),
        head_({.key_stride = k_.row_stride,
               .value_stride = v_.row_stride,
               .key_width = k_.width,
               .value_width = v_.width,
               .scale = static_cast<float>(op.scale),
               .softcap = static_cast<float>(op.softcap),
               .empty_gives_zeros = op.nan_guard || k_.rows == 0}) {
    const auto describe = [&](size_t index, Extents& strides) -> int64_t {
      const Extents dims =
          operands.has(index) ? StoredDims(operands[index]) : Extents();
      strides = BroadcastStrides(dims, 4);
      return dims.empty() ? 1 : dims.back();
    };
    head_.mask_length = describe(kMask, mask_strides_);
    head_.keep_length = describe(kKeep, keep_strides_);
    const auto varies = [&](size_t i) {
      return operands.has(i) && operands[i].dim(0) != 1;
    };
    lengths_vary_ = varies(kLengths);
    offsets_vary_ = varies(kOffsets);
  }

  int64_t scratch_bytes() const {
    return kFloatBytes * (is_tiled()
                              ? threads_ * worker_floats()
                              : q_.batch * q_.heads * q_.rows * query_floats());
  }

  absl::Status operator()(const Frame& frame) const {
    if (is_tiled()) {
      RunTiles(frame);
    } else {
      RunSpans(frame);
    }
    return absl::OkStatus();
  }

 private:
  // A strip costs the same however few of its lanes are in use.
  bool is_tiled() const { return 2 * q_.rows * group_ > loops_.strip_queries; }
  // The partials of one query.
  int64_t query_floats() const {
    return CeilDiv(k_.rows, kSpanKeys) * head_.partial_floats();
  }
  int64_t worker_floats() const {
    return std::max(TileScratchFloats(head_), query_floats());
  }

  // `plane` counts the key heads of all samples.
  KeyHead HeadAt(const Frame& frame, int64_t plane) const {
    const auto start = [&](size_t operand, const Heads& of) {
      return frame.operands[operand] +
             of.Offset(plane / k_.heads, plane % k_.heads) *
                 cache_element_bytes_;
    };
    KeyHead head = head_;
    head.keys = start(1, k_);
    head.values = start(2, v_);
    return head;
  }

  Range VisibleKeys(const Frame& frame, int64_t sample, int64_t row) const {
    // Far enough to mean the same as any further, and safe to add to.
    constexpr int64_t kFar = int64_t{1} << 60;
    const auto read = [&](size_t operand, bool varies, int64_t fallback) {
      const auto* values = frame.operand<int64_t>(operand);
      return values ? std::clamp(values[varies ? sample : 0], -kFar, kFar)
                    : fallback;
    };
    const int64_t length = read(kLengths, lengths_vary_, k_.rows);
    const int64_t place = read(kOffsets, offsets_vary_, length - q_.rows) + row;
    const int64_t end = std::clamp<int64_t>(
        op_.causal ? std::min(length, place + 1) : length, 0, k_.rows);
    const int64_t begin = op_.window > 0 ? place + 1 - op_.window : 0;
    return {std::clamp<int64_t>(begin, 0, end), end};
  }

  QueryRow QueryAt(const Frame& frame, int64_t plane, int64_t index) const {
    const int64_t sample = plane / k_.heads;
    const int64_t head = plane % k_.heads * group_ + index % group_;
    const int64_t row = index / group_;
    const Range keys = VisibleKeys(frame, sample, row);
    const auto row_of = [&](const auto* all, const Extents& strides) {
      return all ? all + sample * strides[0] + head * strides[1] +
                       row * strides[2]
                 : all;
    };
    const auto* sinks = frame.operand<float>(kSinks);
    return {frame.operand<float>(0) + q_.Offset(sample, head, row),
            row_of(frame.operand<float>(kMask), mask_strides_),
            row_of(frame.operand<uint8_t>(kKeep), keep_strides_),
            keys.begin,
            keys.end,
            sinks ? sinks[head] : -std::numeric_limits<float>::infinity(),
            frame.result<float>() + out_.Offset(sample, head, row)};
  }

  // The most keys that any query sees.
  int64_t MostKeys(const Frame& frame) const {
    int64_t most = 0;
    for (int64_t i = 0; i < q_.batch * q_.rows; ++i) {
      most =
          std::max(most, VisibleKeys(frame, i / q_.rows, i % q_.rows).size());
    }
    return most;
  }

  int64_t Work(int64_t keys) const {
    return q_.batch * q_.heads * q_.rows * keys * (k_.width + v_.width) / 4;
  }

  void AttendSpan(const KeyHead& head, std::span<const QueryRow> queries,
                  int64_t span, float* partials) const {
    const int64_t begin = queries[0].begin + span * kSpanKeys;
    if (begin >= queries[0].end) return;
    loops_.attend_span(head, queries, begin,
                       std::min(begin + kSpanKeys, queries[0].end),
                       partials + span * head.partial_floats(), query_floats());
  }

  static int64_t SpansOf(const QueryRow& query) {
    return CeilDiv(query.end - query.begin, kSpanKeys);
  }

  // Threads share the keys of a head. Spans do not depend on their number, so
  // neither do the results.
  void RunSpans(const Frame& frame) const {
    const int64_t keys = MostKeys(frame);
    const int64_t spans = CeilDiv(keys, kSpanKeys);
    const int64_t plane_queries = q_.rows * group_;
    const int64_t planes = q_.batch * k_.heads;
    const auto partials = [&](int64_t plane, int64_t index) {
      return reinterpret_cast<float*>(frame.scratch) +
             (plane * plane_queries + index) * query_floats();
    };
    const int64_t parts = CeilDiv(group_, kMaxSpanQueries);
    ForTasks(frame.pool, planes * spans, Work(keys), [&](int64_t task, int) {
      const FlushSubnormals flush;
      const int64_t plane = task / spans;
      const KeyHead head = HeadAt(frame, plane);
      for (int64_t i = 0; i < q_.rows * parts; ++i) {
        const Range part = PartOf(group_, parts, i % parts);
        const int64_t first = i / parts * group_ + part.begin;
        std::array<QueryRow, kMaxSpanQueries> queries;
        for (int64_t r = 0; r < part.size(); ++r) {
          queries[r] = QueryAt(frame, plane, first + r);
        }
        AttendSpan(head, std::span(queries).first(part.size()), task % spans,
                   partials(plane, first));
      }
    });
    ForTasks(frame.pool, planes, Work(spans), [&](int64_t plane, int) {
      const FlushSubnormals flush;
      for (int64_t i = 0; i < plane_queries; ++i) {
        const QueryRow query = QueryAt(frame, plane, i);
        loops_.merge(head_, query, partials(plane, i), SpansOf(query));
      }
    });
  }

  void RunTile(const KeyHead& head, std::span<const QueryRow> queries,
               float* scratch) const {
    const FlushSubnormals flush;
    if (loops_.attend_tile(head, queries, scratch)) return;
    // A query by itself never meets a hidden value.
    for (const QueryRow& query : queries) {
      for (int64_t span = 0; span < SpansOf(query); ++span) {
        AttendSpan(head, {&query, 1}, span, scratch);
      }
      loops_.merge(head, query, scratch, SpansOf(query));
    }
  }

  void RunTiles(const Frame& frame) const {
    const int64_t count = q_.rows * group_;
    const int64_t tiles = CeilDiv(count, kMaxTileQueries);
    ForTasks(frame.pool, q_.batch * k_.heads * tiles, Work(MostKeys(frame)),
             [&](int64_t task, int worker) {
               const int64_t first = task % tiles * kMaxTileQueries;
               const int64_t size = std::min(kMaxTileQueries, count - first);
               std::array<QueryRow, kMaxTileQueries> queries;
               for (int64_t i = 0; i < size; ++i) {
                 queries[i] = QueryAt(frame, task / tiles, first + i);
               }
               RunTile(HeadAt(frame, task / tiles),
                       std::span(queries).first(size),
                       reinterpret_cast<float*>(frame.scratch) +
                           worker * worker_floats());
             });
  }

  ir::Attention op_;
  const StreamedLoops& loops_;
  int threads_;
  int64_t cache_element_bytes_;
  Heads q_;
  Heads k_;
  Heads v_;
  Heads out_;
  int64_t group_;
  KeyHead head_;  // Without its pointers.
  Extents mask_strides_;
  Extents keep_strides_;
  bool lengths_vary_;
  bool offsets_vary_;
};

absl::Status CheckStreamed(const ir::Node& node,
                           const KernelContext& /*context*/) {
  GE_RETURN_IF_ERROR(NeedsFloatQueries(node));
  return Needs(
      !ir::Attention::IsPlain(node) && !node.As<ir::Attention>()->literal,
      "lengths, causality, a window, a soft cap or sinks, and not `literal`");
}

absl::StatusOr<Binder> CreateStreamed(const ir::Node& node,
                                      KernelContext& context) {
  return [op = *node.As<ir::Attention>(), isa = context.isa(),
          threads = context.pool.threads()](
             const ir::Operands& operands,
             const ir::Types& results) -> absl::StatusOr<Launch> {
    GE_RETURN_IF_ERROR(Needs(
        operands[0].dim(-1) != 0 && operands[1].dim(-2).value() <= INT32_MAX,
        "queries that are not empty, and fewer than 2^31 keys"));
    StreamedAttention bound(op, isa, threads, operands, results[0]);
    const int64_t scratch = bound.scratch_bytes();
    return Launch{.run = std::move(bound), .scratch_bytes = scratch};
  };
}

}  // namespace

void AddStreamedAttentionKernel(KernelRegistry& registry) {
  registry.Add({Float32Key("Attention", FORMAT_ND, "streamed"), CheckStreamed,
                CreateStreamed});
}

}  // namespace ge::cpu
