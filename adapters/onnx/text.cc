// Operators on strings, and those that turn text into features.

#include "ir/ops/text.h"

#include <algorithm>
#include <map>

#include "adapters/onnx/classical.h"
#include "base/unicode.h"
#include "ir/ops/indexing.h"
#include "ir/ops/lookup.h"
#include "ir/ops/movement.h"
#include "ir/ops/numerics.h"

namespace ge::onnx {
namespace {

Value* RegexFullMatch(NodeContext& n) {
  return n.Emit(ir::MatchRegex{n.GetString("pattern")}, {n.input(0)});
}

Values StringSplit(NodeContext& n) {
  const ir::SplitStrings op = {n.GetString("delimiter", ""),
                               n.GetInt("maxsplit", -1)};
  return n.EmitAll(ir::MakeOp(op), {n.input(0)});
}

// Of a row that is left empty, one empty string remains.
Value* WithoutWords(NodeContext& n, Value* x, std::vector<std::string> words,
                    bool keeps_case) {
  Value* compared = emit::Reshape(n, x, {emit::Extent(n, x, -1)});
  if (!keeps_case) {
    compared = n.Emit(ir::ChangeCase{}, {compared});
    for (std::string& word : words)
      word = WithCase(word, /*upper=*/false).value_or(word);
  }
  Value* stays =
      emit::Equal(n, n.Emit(ir::IndexOf{}, {compared, StringVector(n, words)}),
                  words.size());
  Value* kept =
      EmitOperator(n, "Compress", {x, stays}, {{"axis", int64_t{-1}}});
  emit::IntList pads(2 * n.RankOf(x), 0);
  if (pads.empty())
    return n.Invalid("expected a row of strings, got ", x->type);
  pads.back() = emit::Max(n, emit::Sub(n, 1, emit::Extent(n, kept, -1)), 0);
  return n.Emit(ir::Pad{}, {kept, emit::Ints(n, pads)});
}

Value* StringNormalizer(NodeContext& n) {
  enum Action { kNone, kLower, kUpper };
  const int action =
      n.GetChoice("case_change_action", {"NONE", "LOWER", "UPPER"});
  const bool keeps_case = n.GetBool("is_case_sensitive", false);
  // Only these languages have letters with a case of their own.
  const std::string locale = n.GetString("locale", "");
  if (locale.starts_with("tr") || locale.starts_with("az")) {
    return n.Refuse("the locale ", Quoted(locale), " is not supported");
  }
  const std::vector<std::string> words = n.GetStrings("stopwords");
  Value* y = words.empty() ? n.input(0)
                           : WithoutWords(n, n.input(0), words, keeps_case);
  return action == kNone ? y : n.Emit(ir::ChangeCase{action == kUpper}, {y});
}

Value* Tokenizer(NodeContext& n) {
  ir::Tokenize op = {.pattern = n.GetString("tokenexp", ""),
                     .separators = n.GetStrings("separators"),
                     .shortest = n.GetInt("mincharnum"),
                     .mark = n.GetBool("mark", false),
                     .padding = n.GetString("pad_value")};
  if (op.separators == std::vector<std::string>{""}) op.separators.clear();
  return n.Emit(op, {n.input(0)});
}

Value* MurmurHash3(NodeContext& n) {
  Value* hashes = n.Emit(ir::MurmurHash{n.GetInt("seed", 0)}, {n.input(0)});
  return n.GetBool("positive", true) ? hashes
                                     : n.Emit(ir::BitCast{DT_INT32}, {hashes});
}

// The members of the pool as integers. If they are strings, this replaces `x`
// by the same numbering.
std::vector<int64_t> GetPool(NodeContext& n, Value*& x) {
  const std::vector<std::string> words = n.GetStrings("pool_strings");
  std::vector<int64_t> pool = n.GetInts("pool_int64s");
  if (x->type.dtype != DT_STRING) return pool;
  std::map<std::string_view, int64_t> numbers;
  std::vector<std::string> distinct;
  pool.clear();
  for (const std::string& word : words) {
    const auto [entry, is_new] = numbers.try_emplace(word, distinct.size());
    if (is_new) distinct.push_back(word);
    pool.push_back(entry->second);
  }
  x = n.Emit(ir::IndexOf{}, {x, StringVector(n, distinct)});
  return pool;
}

// The pool has its n-grams by length, and ngram_counts says where each starts.
Value* CountPool(NodeContext& n, Value* x) {
  const std::vector<int64_t> pool = GetPool(n, x);
  const std::vector<int64_t> all_columns = n.GetInts("ngram_indexes");
  std::vector<int64_t> starts = n.GetInts("ngram_counts");
  starts.push_back(std::ssize(pool));
  if (all_columns.empty() || starts[0] < 0 || !std::ranges::is_sorted(starts)) {
    return n.Invalid(
        "expected ngram_indexes, and as ngram_counts positions in the pool, in "
        "order");
  }
  const int64_t shortest = n.GetInt("min_gram_length");
  const int64_t longest = n.GetInt("max_gram_length");
  std::vector<int64_t> members;
  std::vector<int64_t> lengths;
  std::vector<int64_t> columns;
  size_t gram = 0;
  for (int64_t length = 1; length < std::ssize(starts); ++length) {
    for (int64_t at = starts[length - 1]; at < starts[length];
         at += length, ++gram) {
      if (at + length > starts[length] || gram == all_columns.size()) {
        return n.Invalid(
            "the pool must hold whole n-grams, and each needs an entry of "
            "ngram_indexes");
      }
      if (length < shortest || length > longest) continue;
      members.insert(members.end(), pool.begin() + at,
                     pool.begin() + at + length);
      lengths.push_back(length);
      columns.push_back(all_columns[gram]);
    }
  }
  const ir::CountNgrams op = {
      .width = std::min(std::ranges::max(all_columns), INT64_MAX - 1) + 1,
      .skips = n.GetInt("max_skip_count")};
  return n.Emit(op, {emit::Cast(n, x, DT_INT64), n.Ints(members),
                     n.Ints(lengths), n.Ints(columns)});
}

// The weights are listed by n-gram, and `counts` by column.
Value* Weighted(NodeContext& n, Value* counts,
                const std::vector<double>& weights) {
  const std::vector<int64_t> columns = n.GetInts("ngram_indexes");
  if (weights.size() != columns.size()) {
    return n.Invalid("expected a weight for each of ngram_indexes");
  }
  std::map<int64_t, double> by_column;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (by_column.try_emplace(columns[i], weights[i]).first->second !=
        weights[i]) {
      return n.Refuse("n-grams that share a column must have the same weight");
    }
  }
  Value* zeros = emit::Full(n, DT_FLOAT, {emit::Extent(n, counts, 1)}, 0);
  return emit::Mul(
      n, counts,
      n.Emit(ir::ScatterElements{},
             {zeros, n.Ints(columns), Numbers(n, DT_FLOAT, weights)}));
}

Value* TfIdfVectorizer(NodeContext& n) {
  enum Mode { kTf, kIdf, kTfIdf };
  const int mode = n.GetChoice("mode", {"TF", "IDF", "TFIDF"});
  const emit::Axes added =
      n.RankOf(n.input(0)) == 1 ? emit::Axes{0} : emit::Axes();
  Value* y = CountPool(n, emit::Unsqueeze(n, n.input(0), added));
  const std::vector<double> weights = n.GetFloats("weights");
  if (mode == kIdf) y = emit::Min(n, y, 1);
  if (mode != kTf && !weights.empty()) y = Weighted(n, y, weights);
  return emit::Squeeze(n, y, added);
}

}  // namespace

void AddText(Bridge& bridge) {
  bridge.Add("RegexFullMatch", RegexFullMatch);
  bridge.Add("StringConcat", Direct<ir::JoinStrings>);
  bridge.Add("StringNormalizer", StringNormalizer);
  bridge.Add("StringSplit", StringSplit);
  bridge.Add("TfIdfVectorizer", TfIdfVectorizer);
  bridge.Add("com.microsoft.MurmurHash3", MurmurHash3);
  bridge.Add("com.microsoft.Tokenizer", Tokenizer);
}

}  // namespace ge::onnx
