#include <algorithm>

#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/reductions.h"

// Operators that prepare numeric features for classical models.
namespace ge::onnx {
namespace {

Value* FloatsOr(NodeContext& n, std::string_view name, float fallback) {
  const std::vector<double> wide = n.GetFloats(name);
  if (wide.empty()) return n.Scalar(DT_FLOAT, fallback);
  return n.Constant(MakeTensor({std::ssize(wide)},
                               std::vector<float>(wide.begin(), wide.end())));
}

Value* ArrayFeatureExtractor(NodeContext& n) {
  Value* x = n.input(0);
  if (n.RankOf(x) == 1) x = emit::Unsqueeze(n, x, {0});
  return emit::Gather(n, x, emit::Ints(n, {n.input(1)}), -1);
}

Value* Binarizer(NodeContext& n) {
  Value* x = n.input(0);
  Value* above =
      emit::Less(n, n.GetFloat("threshold", 0), emit::Cast(n, x, DT_DOUBLE));
  return emit::Cast(n, above, x->type.dtype);
}

Value* Scaler(NodeContext& n) {
  Value* x = emit::Cast(n, n.input(0), DT_FLOAT);
  return emit::Mul(n, emit::Sub(n, x, FloatsOr(n, "offset", 0)),
                   FloatsOr(n, "scale", 1));
}

// How often each row of `grams`, [G, size], occurs in each row of x, [B, C],
// with its members `stride` apart. Gives [B, G].
Value* CountGrams(NodeContext& n, Value* x, Value* grams, int64_t size,
                  int64_t stride) {
  Value* count = emit::Sub(n, emit::Extent(n, x, 1), (size - 1) * stride);
  Value* at = emit::Add(n, emit::Unsqueeze(n, emit::Iota(n, count), {1, 2}),
                        emit::Mul(n, emit::Iota(n, size), stride));
  Value* equal = emit::Equal(n, emit::Gather(n, x, at, 1), grams);
  Value* matches = n.Emit(ir::ReduceMin{.axes = {3}}, {equal});
  return emit::Sum(n, emit::Cast(n, matches, DT_FLOAT), {1});
}

// The counts of all the n-grams of the pool, in its order: [B, G].
Value* CountPool(NodeContext& n, Value* x) {
  constexpr int64_t kMaxSkips = 1024;
  const std::vector<int64_t> pool = n.GetInts("pool_int64s");
  std::vector<int64_t> starts = n.GetInts("ngram_counts");
  starts.push_back(std::ssize(pool));
  const int64_t shortest = n.GetInt("min_gram_length");
  const int64_t longest = n.GetInt("max_gram_length");
  const int64_t skips = n.GetInt("max_skip_count");
  if (starts[0] < 0 || !std::ranges::is_sorted(starts)) {
    return n.Invalid("ngram_counts must be positions in the pool, in order");
  }
  if (skips < 0 || skips > kMaxSkips) {
    return n.Refuse("max_skip_count must be from 0 to ", kMaxSkips, ", got ",
                    skips);
  }
  Values parts;
  for (int64_t size = 1; size < std::ssize(starts); ++size) {
    const std::vector<int64_t> members(pool.begin() + starts[size - 1],
                                       pool.begin() + starts[size]);
    if (members.empty()) continue;
    const int64_t count = std::ssize(members) / size;
    Value* grams = emit::Reshape(n, n.Ints(members), {count, size});
    Value* total = emit::Full(n, DT_FLOAT, {emit::Extent(n, x, 0), count}, 0);
    const bool wanted = size >= shortest && size <= longest;
    for (int64_t skip = 0; wanted && skip <= (size > 1 ? skips : 0); ++skip) {
      total = emit::Add(n, total, CountGrams(n, x, grams, size, skip + 1));
    }
    parts.push_back(total);
  }
  return emit::Concat(n, parts, 1);
}

Value* TfIdfVectorizer(NodeContext& n) {
  enum Mode { kTf, kIdf, kTfIdf };
  const int mode = n.GetChoice("mode", {"TF", "IDF", "TFIDF"});
  const emit::Axes added =
      n.RankOf(n.input(0)) == 1 ? emit::Axes{0} : emit::Axes();
  Value* x = emit::Unsqueeze(n, emit::Cast(n, n.input(0), DT_INT64), added);
  const std::vector<int64_t> columns = n.GetInts("ngram_indexes");
  if (columns.empty()) return n.Invalid("ngram_indexes must not be empty");
  Value* counts = CountPool(n, x);
  Value* width = emit::Add(n, n.Int(std::ranges::max(columns)), 1);
  Value* y = n.Emit(
      ir::ScatterElements{.axis = 1, .update = ir::Update::kAdd},
      {emit::Full(n, DT_FLOAT, {emit::Extent(n, x, 0), width}, 0),
       emit::Expand(n, n.Ints(columns), {emit::Shape(n, counts)}), counts});
  Value* weights = FloatsOr(n, "weights", 1);
  if (mode == kIdf) y = emit::Min(n, y, 1);
  if (mode != kTf) y = emit::Mul(n, y, weights);
  return emit::Squeeze(n, y, added);
}

}  // namespace

void AddFeatures(Bridge& bridge) {
  bridge.Add("TfIdfVectorizer", TfIdfVectorizer);
  bridge.Add("ai.onnx.ml.ArrayFeatureExtractor", ArrayFeatureExtractor);
  bridge.Add("ai.onnx.ml.Binarizer", Binarizer);
  bridge.Add("ai.onnx.ml.Scaler", Scaler);
}

}  // namespace ge::onnx
