#include "engine/cuda/sweep.h"

#include <algorithm>
#include <utility>

#include "engine/kernel/extents.h"
#include "ir/ops/shape_rules.h"

namespace ge::cuda {
namespace {

// This many 32 by 32 tiles of 8-byte elements fit in 48 KiB of shared memory.
constexpr int kMaxTiles = 4;
// CUDA's limit.
constexpr int kMaxBlockThreads = 1024;

// Writes a sweep's kernel in one of three forms: vectors, transposed tiles, or
// a reduction. In the generated code, access number J has the pointer pJ and
// the position atJ. The inputs come first.
class SweepWriter {
 public:
  SweepWriter(Sweep sweep, BoundNode& step)
      : sweep_(std::move(sweep)),
        all_(sweep_.inputs),
        tuning_(step.tuning()),
        out_(step) {
    for (size_t j = 0; j < all_.size(); ++j) {
      out_.Input(StrCat("p", j), all_[j].array);
    }
    for (const Access& output : sweep_.outputs) {
      out_.Output(StrCat("p", all_.size()), output.array);
      if (!sweep_.reduction) all_.push_back(output);
    }
    for (size_t j = 0; j < all_.size(); ++j) {
      const int64_t offset = all_[j].offset;
      out_.Line("I at", j, " = ", offset == 0 ? "0" : out_.Number(offset), ";");
    }
  }

  void Write() {
    if (sweep_.reduction) return WriteReduction();
    Space space = Select([](int64_t) { return true; });
    const int64_t axis = FindTransposedAxis(space);
    axis < 0 ? WriteVectors(std::move(space)) : WriteTiles(space, axis);
  }

 private:
  // Some of the sweep's axes, merged.
  struct Space {
    Extents dims;
    std::vector<Extents> strides;  // Indexed by access.
    int64_t last() const { return std::ssize(dims) - 1; }
  };

  size_t inputs() const { return sweep_.inputs.size(); }
  std::string_view TypeOf(size_t j) const {
    return ComputedType(all_[j].array.dtype);
  }

  Space Select(absl::FunctionRef<bool(int64_t axis)> wanted) const {
    Space space = {.strides = std::vector<Extents>(all_.size())};
    for (int64_t axis = 0; axis < std::ssize(sweep_.dims); ++axis) {
      if (!wanted(axis)) continue;
      space.dims.push_back(sweep_.dims[axis]);
      for (size_t j = 0; j < all_.size(); ++j) {
        space.strides[j].push_back(all_[j].strides[axis]);
      }
    }
    std::vector<Extents*> walks;
    for (Extents& strides : space.strides) walks.push_back(&strides);
    MergeAxes(space.dims, walks);
    return space;
  }

  // Returns the code " + coordinate * stride", simplified for a stride of 0 or
  // 1.
  std::string Term(std::string_view coordinate, int64_t stride) {
    if (stride == 0) return "";
    return StrCat(" + ", coordinate,
                  stride == 1 ? "" : " * " + out_.Number(stride));
  }

  // Emits code that adds the offset of the row-major `position` in `space` to
  // the variable of each access. Those are named `target` plus the access's
  // number.
  void Advance(const Space& space, std::string_view position,
               std::string_view target) {
    out_.Line("{");
    out_.Line("I rest = ", position, ";");
    for (int64_t axis = space.last(); axis >= 0; --axis) {
      const std::string coordinate = StrCat("c", axis);
      out_.Line("const I ", coordinate, " = ",
                axis == 0
                    ? "rest"
                    : StrCat("Peel(rest, ", out_.Number(space.dims[axis]), ")"),
                ";");
      for (size_t j = 0; j < all_.size(); ++j) {
        const std::string term = Term(coordinate, space.strides[j][axis]);
        if (!term.empty()) out_.Line(target, j, " = ", target, j, term, ";");
      }
    }
    out_.Line("}");
  }

  // Each thread takes a few neighbours along the last axis.
  void WriteVectors(Space space) {
    const Access narrowest = std::ranges::min(
        all_, {}, [](const Access& a) { return ElementSize(a.array.dtype); });
    const int width = VectorWidth(narrowest.array.dtype, space.dims.back());
    const auto aligned = [&](int64_t count) { return count % width == 0; };
    Extents paces;
    for (Extents& strides : space.strides) {
      paces.push_back(strides.back());
      strides.back() *= width;
    }
    space.dims.back() /= width;
    const auto is_packed = [&](size_t j) {
      return paces[j] == 1 && aligned(all_[j].offset) &&
             std::ranges::all_of(space.strides[j], aligned);
    };

    out_.Constant("V", width);
    Advance(space, "i", "at");
    for (size_t j = 0; j < all_.size(); ++j) {
      out_.Line(TypeOf(j), " lanes", j, "[V];");
      if (j >= inputs()) continue;
      if (is_packed(j)) {
        out_.Line("Load(lanes", j, ", p", j, " + at", j, ");");
      } else {
        out_.Line("EACH(k, V) lanes", j, "[k] = Widen(p", j, "[at", j,
                  Term("I(k)", paces[j]), "]);");
      }
    }
    out_.Line("EACH(k, V) {");
    for (size_t j = 0; j < inputs(); ++j) {
      out_.Line("const auto x", j, " = lanes", j, "[k];");
    }
    out_.Code(sweep_.code);
    for (size_t j = inputs(); j < all_.size(); ++j) {
      out_.Line("lanes", j, "[k] = y", j - inputs(), ";");
    }
    out_.Line("}");
    for (size_t j = inputs(); j < all_.size(); ++j) {
      if (is_packed(j)) {
        out_.Line("Store(p", j, " + at", j, ", lanes", j, ");");
      } else {
        out_.Line("EACH(k, V) Put(p", j, "[at", j, Term("I(k)", paces[j]),
                  "], lanes", j, "[k]);");
      }
    }
    out_.LaunchForEach("sweep", engine::Product(space.dims));
  }

  static bool RunsAlong(const Extents& strides, int64_t axis) {
    return strides[axis] == 1 && strides.back() != 0 && strides.back() != 1;
  }

  // An axis other than the last along which an input is contiguous, or -1.
  int64_t FindTransposedAxis(const Space& space) const {
    if (space.dims.back() < tuning_.min_transposed_extent) return -1;
    for (int64_t axis = 0; axis < space.last(); ++axis) {
      const int64_t tiles = std::count_if(
          space.strides.begin(), space.strides.begin() + inputs(),
          [&](const Extents& strides) { return RunsAlong(strides, axis); });
      if (space.dims[axis] >= tuning_.min_transposed_extent && tiles > 0 &&
          tiles <= kMaxTiles) {
        return axis;
      }
    }
    return -1;
  }

  // Each block takes a square of `axis` by the last axis. Transposed inputs go
  // through shared memory, so that all reads and writes are coalesced.
  void WriteTiles(const Space& space, int64_t axis) {
    Space tiles = space;
    for (const int64_t tiled : {axis, space.last()}) {
      tiles.dims[tiled] = CeilDiv(space.dims[tiled], tuning_.transpose_tile);
      for (Extents& strides : tiles.strides) strides[tiled] = 0;
    }
    out_.Constant("TILE", tuning_.transpose_tile);
    out_.Constant("STEP", tuning_.block_threads / tuning_.transpose_tile);
    out_.Number("rows", space.dims[axis]);
    out_.Number("columns", space.dims.back());
    out_.Number(
        "between",
        engine::Product(
            std::span(tiles.dims).subspan(axis + 1, space.last() - axis - 1)));
    Advance(tiles, "blockIdx.x", "at");
    out_.Include("tile_corner.cuh");
    const auto element = [&](size_t j) {
      return StrCat("p", j, "[at", j, Term("row", space.strides[j][axis]),
                    Term("column", space.strides[j].back()), "]");
    };
    constexpr std::string_view kLoop =
        "for (int k = threadIdx.x / TILE; k < TILE; k += STEP) {";
    constexpr std::string_view kSkip =
        "if (row >= rows || column >= columns) continue;";
    for (size_t j = 0; j < inputs(); ++j) {
      if (!RunsAlong(space.strides[j], axis)) continue;
      out_.Line("__shared__ ", TypeOf(j), " tile", j, "[TILE][TILE + 1];");
      out_.Line(kLoop);
      out_.Line("const I row = top + lane, column = left + k;");
      out_.Line(kSkip);
      out_.Line("tile", j, "[k][lane] = Widen(", element(j), ");");
      out_.Line("}");
    }
    out_.Line("__syncthreads();");
    out_.Line(kLoop);
    out_.Line("const I row = top + k, column = left + lane;");
    out_.Line(kSkip);
    for (size_t j = 0; j < inputs(); ++j) {
      out_.Line("const auto x", j, " = ",
                RunsAlong(space.strides[j], axis)
                    ? StrCat("tile", j, "[lane][k]")
                    : StrCat("Widen(", element(j), ")"),
                ";");
    }
    out_.Code(sweep_.code);
    for (size_t j = inputs(); j < all_.size(); ++j) {
      out_.Line("Put(", element(j), ", y", j - inputs(), ");");
    }
    out_.Line("}");
    out_.Launch("transpose", engine::Product(tiles.dims),
                tuning_.block_threads);
  }

  void DeclareCombiner() {
    using ir::Combiner;
    const DataType dtype = sweep_.outputs[0].array.dtype;
    out_.Type("T", ComputedType(dtype));
    out_.Type("A", IsFloat(dtype) ? "T" : IsUnsigned(dtype) ? "u64" : "i64");
    const auto declare = [&](std::string_view start, std::string_view both) {
      out_.Line("A total = ", start, ";");
      out_.Line("const auto combine = [](A a, A b) { return A(", both, "); };");
    };
    const Combiner how = sweep_.reduction->how;
    if (how == Combiner::kMax) return declare("Lowest<T>()", "Max(a, b)");
    if (how == Combiner::kMin) return declare("Highest<T>()", "Min(a, b)");
    if (how == Combiner::kProduct) return declare("1", "Wrap(a) * Wrap(b)");
    declare("0", "Wrap(a) + Wrap(b)");
  }

  // G threads share a result, and a block has R results. Neighbouring threads
  // follow the last axis, whether that is reduced or kept.
  void WriteReduction() {
    Extents reduced(sweep_.dims.size());
    for (const int64_t axis : sweep_.reduction->axes) {
      reduced[ir::FromStart(axis, std::ssize(reduced))] = 1;
    }
    const Space kept = Select([&](int64_t a) { return reduced[a] == 0; });
    const Space folded = Select([&](int64_t a) { return reduced[a] != 0; });
    const int64_t results = engine::Product(kept.dims);
    const int64_t length = engine::Product(folded.dims);
    bool along_rows = true;
    for (size_t axis = 0; axis < reduced.size(); ++axis) {
      if (sweep_.dims[axis] != 1) along_rows = reduced[axis] != 0;
    }
    int threads = tuning_.block_threads;
    int group = length <= tuning_.max_row_for_four_threads ? 4
                : length <= tuning_.max_row_for_warp       ? kWarpThreads
                                                           : threads;
    if (!along_rows) {
      const bool is_tall = length > tuning_.max_column_for_eight_threads &&
                           results < tuning_.results_that_fill_the_gpu;
      if (is_tall) threads = kMaxBlockThreads;
      group = is_tall ? 64 : length > tuning_.max_column_for_one_thread ? 8 : 1;
    }

    out_.Constant("G", group);
    out_.Constant("R", threads / group);
    out_.Number("results", results);
    out_.Number("length", length);
    DeclareCombiner();
    out_.Line("const int member = threadIdx.x ", along_rows ? "% G" : "/ R",
              ", local = threadIdx.x ", along_rows ? "/ G" : "% R", ";");
    out_.Line("const I i = I(blockIdx.x) * R + local;");
    Advance(kept, "i", "at");
    const bool is_mean = sweep_.reduction->how == ir::Combiner::kMean;
    const bool sums_floats =
        IsFloat(sweep_.outputs[0].array.dtype) &&
        (is_mean || sweep_.reduction->how == ir::Combiner::kSum);
    if (sums_floats) out_.Line("LongSum<T> sum;");
    out_.Line("for (I k = member; i < results && k < length; k += G) {");
    for (size_t j = 0; j < inputs(); ++j) out_.Line("I to", j, " = at", j, ";");
    Advance(folded, "k", "to");
    for (size_t j = 0; j < inputs(); ++j) {
      out_.Line("const auto x", j, " = Widen(p", j, "[to", j, "]);");
    }
    out_.Code(sweep_.code);
    out_.Line(sums_floats ? "sum.Add(y0);" : "total = combine(total, A(y0));");
    out_.Line("}");
    if (sums_floats) out_.Line("total = sum.Total();");
    if (along_rows) {
      out_.Line("total = Combine<G>(total, combine);");
    } else {
      out_.Include("column_total.cuh");
    }
    out_.Line("if (member == 0 && i < results) Put(p", inputs(), "[i], ",
              is_mean ? "Div(total, A(length))" : "total", ");");
    out_.Launch("reduce", CeilDiv(results, threads / group), threads);
  }

  Sweep sweep_;
  std::vector<Access> all_;
  const Tuning& tuning_;
  KernelWriter out_;
};

}  // namespace

Access Broadcast(const Array& array, size_t rank) {
  return {array, engine::BroadcastStrides(array.dims, rank)};
}

void MergeAxes(Extents& dims, std::span<Extents* const> walks) {
  size_t kept = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    const auto continues = [&](const Extents* walk) {
      return (*walk)[kept - 1] == (*walk)[axis] * dims[axis];
    };
    if (kept > 0 && std::ranges::all_of(walks, continues)) {
      dims[kept - 1] *= dims[axis];
    } else {
      dims[kept++] = dims[axis];
    }
    for (Extents* walk : walks) (*walk)[kept - 1] = (*walk)[axis];
  }
  dims.resize(kept);
  if (kept == 0) dims = {1};
  for (Extents* walk : walks) {
    walk->resize(kept);
    walk->resize(dims.size());
  }
}

void WriteSweep(Sweep sweep, BoundNode& step) {
  if (!sweep.reduction && engine::Product(sweep.dims) == 0) return;
  SweepWriter(std::move(sweep), step).Write();
}

void WriteCopy(const Extents& dims, Access from, Access to, BoundNode& step) {
  WriteSweep({.dims = dims,
              .inputs = {std::move(from)},
              .outputs = {std::move(to)},
              .code = "  const auto y0 = x0;\n"},
             step);
}

}  // namespace ge::cuda
