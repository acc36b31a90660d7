// Tree ensembles. A step down a tree waits for two loads, so several walks take
// their steps in turn: those of several rows, or with few rows, of several
// trees. Votes are added in the order of the trees, whatever the threads are.

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <memory>
#include <type_traits>
#include <utility>

#include "base/interruption.h"
#include "engine/cpu/classical/kernels.h"
#include "engine/cpu/classical/packed_forest.h"

namespace ge::cpu {
namespace {

// Enough to hide the latency of a step, and few enough for the registers.
constexpr int64_t kWalks = 8;

template <typename Real>
class TreeKernel {
 public:
  using Packed = PackedForest<Real>;
  using Key = typename Packed::Key;
  using Votes = typename Packed::Votes;
  template <Votes kVotes>
  using Form = std::integral_constant<Votes, kVotes>;
  using Places = std::array<uint32_t, kWalks>;

  TreeKernel(const ir::TreeEnsemble& op, ir::Forest forest,
             const KernelContext& context)
      : op_(op),
        packed_(Packed::Of(op, forest)),
        needed_columns_(forest.columns),
        threads_(context.pool.threads()),
        cache_bytes_(context.processor().l2_bytes) {
    if (packed_.votes != Votes::kSparse) return;
    vote_starts_ = std::move(forest.vote_starts);
    vote_targets_ = std::move(forest.vote_targets);
    sparse_votes_.assign(forest.votes.begin(), forest.votes.end());
  }

  absl::StatusOr<Launch> Bind(const ir::Operands& operands,
                              const ir::Types& /*results*/) const {
    const int64_t rows = operands[0].dim(0).value();
    const int64_t width = operands[0].dim(1).value();
    GE_RETURN_IF_ERROR(ir::Forest::CheckColumns(needed_columns_, width));
    return rows < kWalks ? BindFewRows(rows, width) : BindManyRows(rows, width);
  }

 private:
  // Tasks share the trees, and note the leaves that they reach.
  Launch BindFewRows(int64_t rows, int64_t width) const {
    const int64_t groups = CeilDiv(std::ssize(packed_.trees), kWalks);
    const int64_t tasks = std::min(threads_, groups);
    const int64_t room = RoundUp(key_count(), 16);
    const auto run = [=, this](const Frame& frame) {
      Key* const keys = reinterpret_cast<Key*>(frame.scratch);
      Key* const leaves = keys + tasks * room;
      for (int64_t row = 0; row < rows; ++row) {
        ForTasks(frame.pool, tasks, row_work(), [&](int64_t task, int) {
          ReadKeys(frame.operand<Real>(0) + row * width, 1, keys + task * room);
          FindLeaves(keys + task * room, PartOf(groups, tasks, task), leaves);
        });
        GE_RETURN_IF_ERROR(Interruption::Check());
        CountVotes(leaves, frame.result<Real>() + row * op_.targets);
      }
      return absl::OkStatus();
    };
    return {run, (tasks * room + groups * kWalks) * int64_t{sizeof(Key)}};
  }

  // Tasks share the rows.
  Launch BindManyRows(int64_t rows, int64_t width) const {
    const int64_t tasks = CountTasks(rows);
    const int64_t groups = CeilDiv(rows, kWalks);
    const int64_t room =
        RoundUp(CeilDiv(groups, tasks) * kWalks * key_count(), 16);
    const auto run = [=, this](const Frame& frame) {
      ForTasks(
          frame.pool, tasks, rows * row_work(), [&](int64_t task, int worker) {
            const Range part = PartOf(groups, tasks, task);
            const int64_t first = part.begin * kWalks;
            const int64_t count = std::min(part.end * kWalks, rows) - first;
            Key* keys = reinterpret_cast<Key*>(frame.scratch) + worker * room;
            ReadGroups(frame.operand<Real>(0) + first * width, width, count,
                       keys);
            Real* y = frame.result<Real>() + first * op_.targets;
            Tally(count, y, [&](auto form) { WalkRows(form, keys, count, y); });
          });
      return absl::OkStatus();
    };
    return {run, threads_ * room * int64_t{sizeof(Key)}};
  }

  // A leaf reads the first key, so there is always one.
  int64_t key_count() const {
    return std::max<int64_t>(std::ssize(packed_.columns), 1);
  }
  int64_t row_work() const {
    constexpr int64_t kStepWork = 16;
    return kStepWork * (packed_.total_depth + std::ssize(packed_.trees));
  }

  // A task takes its rows through one tree after another, so that each tree is
  // read once for all of them. Their keys and results stay in the cache.
  int64_t CountTasks(int64_t rows) const {
    constexpr int64_t kMaxTaskWork = int64_t{1} << 28;
    const int64_t row_bytes =
        (key_count() + op_.targets) * int64_t{sizeof(Key)};
    const int64_t most = std::max(
        std::min(cache_bytes_ / 4 / row_bytes, kMaxTaskWork / (row_work() + 1)),
        kWalks);
    return std::min(RoundUp(CeilDiv(rows, most), threads_),
                    CeilDiv(rows, kWalks));
  }

  // Takes each walk from its place to a leaf, which is at most `depth` steps
  // away. Walk i reads every `kStride`-th of `keys`, from number `i * kSkip`
  // on.
  template <int64_t kStride, int64_t kSkip>
  void Descend(const Key* keys, int32_t depth, Places& places) const {
    // Most paths of a deep tree are far shorter than its longest.
    constexpr int32_t kStepsBetweenChecks = 3;
    constexpr int32_t kUncheckedDepth = 8;
    const auto* nodes = packed_.nodes.data();
    [&]<size_t... kWalk>(std::index_sequence<kWalk...>) {
      std::array<size_t, kWalks> at = {places[kWalk]...};
      const auto step = [&](size_t& place, const Key* own) {
        const auto& node = nodes[place];
        place = node.next +
                size_t{own[node.column * kStride] - node.low > node.span};
      };
      while (depth > 0) {
        const int32_t steps =
            depth <= kUncheckedDepth ? depth : kStepsBetweenChecks;
        for (int32_t i = 0; i < steps; ++i)
          (step(at[kWalk], keys + kWalk * kSkip), ...);
        depth -= steps;
        if (depth > 0 && (nodes[at[kWalk]].span & ...) == Packed::kEveryKey)
          break;
      }
      places = {static_cast<uint32_t>(at[kWalk])...};
    }(std::make_index_sequence<kWalks>());
  }

  template <Votes kVotes>
  void Vote(Form<kVotes> /*form*/, const typename Packed::Tree& tree, Key votes,
            Real* y) const {
    using Combine = ir::TreeEnsemble::Combine;
    if constexpr (kVotes == Votes::kOne) {
      y[tree.target] += std::bit_cast<Real>(votes);
    } else if constexpr (kVotes == Votes::kDense) {
      const Real* dense = packed_.dense_votes.data() + votes;
      for (int64_t i = 0; i < op_.targets; ++i) y[i] += dense[i];
    } else {
      for (int32_t i = vote_starts_[votes]; i < vote_starts_[votes + 1]; ++i) {
        Real& result = y[vote_targets_[i]];
        const Real vote = sparse_votes_[i];
        result = op_.combine == Combine::kSum   ? result + vote
                 : op_.combine == Combine::kMin ? std::fmin(result, vote)
                                                : std::fmax(result, vote);
      }
    }
  }

  // For one row and these groups of kWalks trees, notes each leaf's votes.
  void FindLeaves(const Key* keys, Range groups, Key* leaves) const {
    const int64_t last = std::ssize(packed_.trees) - 1;
    for (int64_t first = groups.begin * kWalks; first < groups.end * kWalks;
         first += kWalks) {
      Places places;
      int32_t depth = 0;
      for (int64_t i = 0; i < kWalks; ++i) {
        const auto& tree = packed_.trees[std::min(first + i, last)];
        places[i] = tree.root;
        depth = std::max(depth, tree.depth);
      }
      Descend<1, 0>(keys, depth, places);
      for (int64_t i = 0; i < kWalks; ++i)
        leaves[first + i] = packed_.nodes[places[i]].low;
    }
  }

  template <Votes kVotes>
  void WalkRows(Form<kVotes> form, const Key* keys, int64_t rows,
                Real* y) const {
    const int64_t targets = op_.targets;
    for (const auto& tree : packed_.trees) {
      for (int64_t first = 0; first < rows; first += kWalks) {
        Places places;
        places.fill(tree.root);
        Descend<kWalks, 1>(keys + first * key_count(), tree.depth, places);
        const auto vote = [&](int64_t count) {
          for (int64_t i = 0; i < count; ++i) {
            Vote(form, tree, packed_.nodes[places[i]].low,
                 y + (first + i) * targets);
          }
        };
        // The usual count is a constant, which unrolls the loop.
        first + kWalks <= rows ? vote(kWalks) : vote(rows - first);
      }
    }
  }

  void ReadKeys(const Real* row, int64_t stride, Key* keys) const {
    *keys = 0;
    for (size_t i = 0; i < packed_.columns.size(); ++i) {
      keys[i * stride] = Packed::KeyOf(row[packed_.columns[i]]);
    }
  }

  // The keys of each kWalks rows lie together, by column and then by row. The
  // last row fills up the last group.
  void ReadGroups(const Real* x, int64_t width, int64_t rows, Key* keys) const {
    for (int64_t row = 0; row < RoundUp(rows, kWalks); ++row) {
      const int64_t lane = row % kWalks;
      ReadKeys(x + std::min(row, rows - 1) * width, kWalks,
               keys + (row - lane) * key_count() + lane);
    }
  }

  // Computes rows of the result, to which `vote(form)` gives all the votes.
  template <typename Voter>
  void Tally(int64_t rows, Real* y, const Voter& vote) const {
    // For an extreme, NaN stands for no vote so far.
    const bool sums = op_.combine == ir::TreeEnsemble::Combine::kSum;
    Real* const end =
        std::fill_n(y, rows * op_.targets, sums ? Real{0} : Real{NAN});
    if (packed_.votes == Votes::kOne) return vote(Form<Votes::kOne>());
    if (packed_.votes == Votes::kDense) return vote(Form<Votes::kDense>());
    vote(Form<Votes::kSparse>());
    if (sums) return;
    std::replace_if(y, end, [](Real v) { return std::isnan(v); }, Real{0});
  }

  // Computes one row of the result from what FindLeaves has noted.
  void CountVotes(const Key* leaves, Real* y) const {
    const auto& trees = packed_.trees;
    if (packed_.votes == Votes::kOne && op_.targets == 1) {
      // This sum can stay in a register.
      Real sum = 0;
      for (size_t i = 0; i < trees.size(); ++i)
        sum += std::bit_cast<Real>(leaves[i]);
      *y = sum;
      return;
    }
    Tally(1, y, [&](auto form) {
      for (size_t i = 0; i < trees.size(); ++i)
        Vote(form, trees[i], leaves[i], y);
    });
  }

  ir::TreeEnsemble op_;
  Packed packed_;
  int64_t needed_columns_;
  int64_t threads_;
  int64_t cache_bytes_;
  // These are empty unless the votes are sparse.
  std::vector<int32_t> vote_starts_;
  std::vector<int32_t> vote_targets_;
  std::vector<Real> sparse_votes_;
};

absl::StatusOr<Binder> CreateTrees(const ir::Node& node,
                                   KernelContext& context) {
  const ir::TreeEnsemble& op = *node.As<ir::TreeEnsemble>();
  GE_ASSIGN_OR_RETURN(const ir::Data table, ReadTable(node));
  GE_ASSIGN_OR_RETURN(ir::Forest forest, ir::Forest::Read(op, table));
  const auto create = [&]<typename Real>(Real) -> Binder {
    return std::bind_front(&TreeKernel<Real>::Bind,
                           std::make_shared<const TreeKernel<Real>>(
                               op, std::move(forest), context));
  };
  return node.result()->type.dtype == DT_FLOAT ? create(0.0F) : create(0.0);
}

}  // namespace

void AddTreeEnsembleKernel(KernelRegistry& registry) {
  registry.Add({.key = KeyOf("TreeEnsemble", DT_UNDEFINED, FORMAT_ND, "walks"),
                .check = CheckConstantTable,
                .create = CreateTrees});
}

}  // namespace ge::cpu
