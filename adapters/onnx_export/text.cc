// Ops on strings, and those that look elements up in a vocabulary.

#include "ir/ops/text.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "adapters/onnx_export/rules.h"
#include "graph/data_type.h"
#include "graph/string_tensor.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/lookup.h"
#include "ir/ops/movement.h"
#include "ir/ops/searching.h"

namespace ge::onnx_export {
namespace {

Value* LowerJoinStrings(Context& n) {
  return n.Onnx("StringConcat").Since(20).Emit();
}

Value* LowerMatchRegex(Context& n) {
  return n.Onnx("RegexFullMatch")
      .Since(20)
      .String("pattern", n.op<ir::MatchRegex>().pattern)
      .Emit();
}

Values LowerSplitStrings(Context& n) {
  const auto& op = n.op<ir::SplitStrings>();
  OperatorBuilder split = n.Onnx("StringSplit");
  if (!op.delimiter.empty()) split.String("delimiter", op.delimiter);
  if (op.limit >= 0) split.Int("maxsplit", op.limit);
  return split.Since(20).EmitAll();
}

// StringNormalizer takes a vector, which must not be empty.
Value* LowerChangeCase(Context& n) {
  Value* x = n.operand(0);
  Value* count = emit::Count(n, x);
  Value* words = emit::Reshape(n, x, {count});
  const bool may_be_empty = !Differ(x->type.ElementCount(), 0);
  if (may_be_empty) words = n.Emit(ir::Pad{}, {words, n.Ints({0, 1})});
  Value* y = n.Onnx("StringNormalizer", {words})
                 .String("case_change_action",
                         n.op<ir::ChangeCase>().upper ? "UPPER" : "LOWER")
                 .Int("is_case_sensitive", 1)
                 .String("locale", "C.UTF-8")
                 .Emit(words->type);
  if (may_be_empty) y = emit::Slice(n, y, 0, 0, count);
  return emit::Reshape(n, y, {emit::Shape(n, x)});
}

Value* LowerTextCast(Context& n) {
  return n.Onnx("Cast").Dtype("to", n.result_type().dtype).Emit();
}

Value* LowerTokenize(Context& n) {
  const auto& op = n.op<ir::Tokenize>();
  OperatorBuilder tokenizer = n.Onnx("com.microsoft.Tokenizer");
  if (!op.pattern.empty()) {
    tokenizer.String("tokenexp", op.pattern);
  } else {
    tokenizer.Strings("separators", op.separators.empty()
                                        ? std::vector<std::string>(1)
                                        : op.separators);
  }
  return tokenizer.Int("mark", op.mark)
      .Int("mincharnum", op.shortest)
      .String("pad_value", op.padding)
      .Emit();
}

Value* LowerMurmurHash(Context& n) {
  if (!Contains(kWideIntegers | SetOf({DT_FLOAT, DT_DOUBLE, DT_STRING}),
                n.dtype())) {
    return n.Refuse("MurmurHash3 does not take ", n.dtype());
  }
  return n.Onnx("com.microsoft.MurmurHash3")
      .Int("seed", n.op<ir::MurmurHash>().seed)
      .Int("positive", 1)
      .Emit();
}

// Compares each element with every key, and with one more that equals all.
Value* SearchKeys(Context& n) {
  Value* x = emit::Unsqueeze(n, n.operand(0), {-1});
  Value* keys = n.operand(1);
  Value* hits = emit::Equal(n, x, keys);
  if (IsFloat(n.dtype())) {
    hits = emit::Or(
        n, hits,
        emit::And(n, n.Emit(ir::IsNaN{}, {x}), n.Emit(ir::IsNaN{}, {keys})));
  }
  hits = emit::Concat(n, {hits, emit::Full(n, DT_BOOL, {emit::Shape(n, x)}, 1)},
                      -1);
  return n.Emit(ir::ArgMax{.axis = -1}, {n.As(DT_UINT8, hits)});
}

// Removes the repeats from `keys`, and gives the positions of those that stay.
template <typename Key>
std::vector<int64_t> KeepFirstOfEach(std::vector<Key>& keys) {
  std::map<Key, int64_t> firsts;
  for (int64_t i = 0; i < std::ssize(keys); ++i) firsts.emplace(keys[i], i);
  keys.clear();
  std::vector<int64_t> positions;
  for (const auto& [key, position] : firsts) {
    keys.push_back(key);
    positions.push_back(position);
  }
  return positions;
}

Value* LowerIndexOf(Context& n) {
  Value* keys = n.operand(1);
  const int64_t count = keys->type.dim(0).value();
  const bool is_text = n.dtype() == DT_STRING;
  if (!keys->constant() || !keys->constant()->tensor().ok() || count < 1 ||
      !(is_text || IsInteger(n.dtype()))) {
    return SearchKeys(n);
  }
  OperatorBuilder encoder =
      n.Onnx("ai.onnx.ml.LabelEncoder",
             {is_text ? n.operand(0) : n.As(DT_INT64, n.operand(0))});
  if (is_text) {
    const auto views = StringsOf(*keys->constant()->tensor());
    std::vector<std::string> texts(views.begin(), views.end());
    encoder.Ints("values_int64s", KeepFirstOfEach(texts));
    encoder.Strings("keys_strings", texts);
  } else {
    auto numbers = emit::ConstantInts(keys);
    if (!numbers) return SearchKeys(n);
    encoder.Ints("values_int64s", KeepFirstOfEach(*numbers));
    encoder.Ints("keys_int64s", *numbers);
  }
  return encoder.Since(2).Int("default_int64", count).Emit();
}

// The column of each n-gram, by its length and members. The last of equal ones
// counts.
using Ngrams = std::map<std::pair<int64_t, std::vector<int64_t>>, int64_t>;

Ngrams ReadNgrams(Context& n) {
  const auto members = emit::ConstantInts(n.operand(1));
  const auto lengths = emit::ConstantInts(n.operand(2));
  const auto columns = emit::ConstantInts(n.operand(3));
  if (!members || !lengths || !columns) {
    n.Refuse("the n-grams must be constants");
    return {};
  }
  Ngrams ngrams;
  auto next = members->begin();
  for (size_t i = 0; i < lengths->size(); ++i) {
    const int64_t length = (*lengths)[i];
    const int64_t column = (*columns)[i];
    if (length < 1 || length > members->end() - next || column < 0 ||
        column >= n.op<ir::CountNgrams>().width) {
      n.Refuse("the length or the column of n-gram ", i, " is out of range");
      return {};
    }
    ngrams[{length, {next, next + length}}] = column;
    next += length;
  }
  return ngrams;
}

Value* LowerCountNgrams(Context& n) {
  const auto [width, skips] = n.op<ir::CountNgrams>();
  Value* rows = emit::Extent(n, n.operand(0), 0);
  const Ngrams ngrams = ReadNgrams(n);
  if (ngrams.empty()) return emit::Full(n, DT_FLOAT, {rows, width}, 0);
  std::vector<int64_t> pool;
  std::vector<int64_t> starts;  // In the pool, for each length.
  std::vector<int64_t> columns;
  for (const auto& [ngram, column] : ngrams) {
    starts.resize(ngram.first, std::ssize(pool));
    pool.insert(pool.end(), ngram.second.begin(), ngram.second.end());
    columns.push_back(column);
  }
  Value* counts = n.Onnx("TfIdfVectorizer", {n.operand(0)})
                      .String("mode", "TF")
                      .Int("min_gram_length", ngrams.begin()->first.first)
                      .Int("max_gram_length", std::ssize(starts))
                      .Int("max_skip_count", skips)
                      .Ints("pool_int64s", pool)
                      .Ints("ngram_counts", starts)
                      .Ints("ngram_indexes", columns)
                      .Emit({.dtype = DT_FLOAT});
  // ONNX's result ends with the last column that is in use.
  const int64_t unused = width - 1 - std::ranges::max(columns);
  return unused == 0 ? counts
                     : n.Emit(ir::Pad{}, {counts, n.Ints({0, 0, 0, unused})});
}

}  // namespace

void AddTextRules(Rules& rules) {
  rules.Add({"ChangeCase"}, LowerChangeCase);
  rules.Add({"CountNgrams"}, LowerCountNgrams);
  rules.Add({"FormatNumbers", "ParseNumbers"}, LowerTextCast);
  rules.Add({"IndexOf"}, LowerIndexOf);
  rules.Add({"JoinStrings"}, LowerJoinStrings);
  rules.Add({"MatchRegex"}, LowerMatchRegex);
  rules.Add({"MurmurHash"}, LowerMurmurHash);
  rules.Add({"SplitStrings"}, LowerSplitStrings);
  rules.Add({"Tokenize"}, LowerTokenize);
}

}  // namespace ge::onnx_export
