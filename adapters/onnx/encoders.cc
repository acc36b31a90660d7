// The operators of ai.onnx.ml that translate labels, and those on maps. The
// importer gives the latter a map's keys as a further input or output.

#include <algorithm>
#include <array>
#include <utility>

#include "adapters/onnx/classical.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/lookup.h"
#include "ir/ops/searching.h"

namespace ge::onnx {
namespace {

Value* IndexIn(NodeContext& n, Value* x, Value* keys) {
  return n.Emit(ir::IndexOf{}, {x, keys});
}

// The entry of `values` for each element of `x`, or the one of `fallback`.
Value* Translate(NodeContext& n, Value* x, Value* keys, Value* values,
                 Value* fallback) {
  if (keys->type.shape != values->type.shape) {
    return n.Invalid("expected a value for each key, got ", keys->type, " and ",
                     values->type);
  }
  Value* table = emit::Concat(n, {values, emit::Reshape(n, fallback, {1})}, 0);
  return emit::Gather(n, table, IndexIn(n, x, keys));
}

// Only the default of the result's type counts.
Value* GetDefault(NodeContext& n, DataType dtype) {
  const std::string text = n.GetString("default_string", "_Unused");
  const int64_t integer = n.GetInt("default_int64", -1);
  const double real = n.GetFloat("default_float", -0.0);
  if (n.Has("default_tensor")) return n.GetTensor("default_tensor");
  if (dtype == DT_STRING) return StringScalar(n, text);
  return IsFloat(dtype) ? n.Scalar(dtype, real)
                        : emit::Cast(n, n.Int(integer), dtype);
}

// From `strings` to `integers` or back, by the type of the input.
Value* TranslateEitherWay(NodeContext& n, std::vector<std::string> strings,
                          std::vector<int64_t> integers) {
  // The last of equal keys counts.
  std::ranges::reverse(strings);
  std::ranges::reverse(integers);
  Value* keys = StringVector(n, strings);
  Value* values = n.Ints(integers);
  if (n.input(0)->type.dtype != DT_STRING) std::swap(keys, values);
  return Translate(n, n.input(0), keys, values,
                   GetDefault(n, values->type.dtype));
}

Value* CategoryMapper(NodeContext& n) {
  return TranslateEitherWay(n, n.GetStrings("cats_strings"),
                            n.GetInts("cats_int64s"));
}

// The vector in whichever of the attributes `prefix`_... the node has.
Value* GetAnyVector(NodeContext& n, const std::string& prefix) {
  if (n.Has(prefix + "_tensor")) return n.GetTensor(prefix + "_tensor");
  if (n.Has(prefix + "_floats"))
    return Numbers(n, DT_FLOAT, n.GetFloats(prefix + "_floats"));
  return GetStringsOrInts(n, prefix + "_strings", prefix + "_int64s");
}

Value* LabelEncoder(NodeContext& n) {
  if (n.version() < 2) {
    const std::vector<std::string> classes = n.GetStrings("classes_strings");
    return TranslateEitherWay(n, classes,
                              emit::AxisRange(0, std::ssize(classes)));
  }
  Value* values = GetAnyVector(n, "values");
  Value* x = n.input(0);
  Value* fallback = GetDefault(n, values->type.dtype);
  Value* y = Translate(n, x, GetAnyVector(n, "keys"), values, fallback);
  if (n.version() >= 4 || !IsFloat(x->type.dtype)) return y;
  // ONNX Runtime lets NaN match a key only from that version on.
  return emit::Where(n, n.Emit(ir::IsNaN{}, {x}),
                     emit::Reshape(n, fallback, {}), y);
}

Value* OneHotEncoder(NodeContext& n) {
  Value* categories = GetStringsOrInts(n, "cats_strings", "cats_int64s");
  const int64_t count = categories->type.dim(0).value();
  Value* x = n.input(0);
  const bool is_text = x->type.dtype == DT_STRING;
  Value* index =
      IndexIn(n, is_text ? x : emit::Cast(n, x, DT_INT64), categories);
  if (IsFloat(x->type.dtype))
    index = emit::Where(n, n.Emit(ir::IsNaN{}, {x}), count, index);
  if (!n.GetBool("zeros", true)) {
    index = Checked(n, index, emit::Less(n, index, count),
                    "the input has an unknown category");
  }
  return emit::Cast(
      n, emit::Equal(n, emit::Unsqueeze(n, index, {-1}), emit::Iota(n, count)),
      DT_FLOAT);
}

// A row of `width` entries, with those of `values` at `places`. The place
// `width` is nowhere, and the other entries are `padding`.
Value* SpreadOut(NodeContext& n, Value* values, Value* places, int64_t width,
                 Value* padding) {
  Value* row = emit::Expand(n, padding, {emit::Add(n, width, 1)});
  row = n.Emit(ir::ScatterElements{}, {row, places, values});
  return emit::Unsqueeze(n, emit::Slice(n, row, 0, 0, width), {0});
}

template <typename T>
bool HasTwins(std::vector<T> list) {
  std::ranges::sort(list);
  return std::ranges::adjacent_find(list) != list.end();
}

// The positions of the entries of `list`, from the least to the greatest.
template <typename T>
std::vector<int64_t> SortedOrder(const std::vector<T>& list) {
  std::vector<int64_t> order = emit::AxisRange(0, std::ssize(list));
  std::ranges::sort(order, {}, [&](int64_t i) {
    return std::pair<const T&, int64_t>(list[i], i);
  });
  return order;
}

Value* DictVectorizer(NodeContext& n) {
  Value* vocabulary =
      GetStringsOrInts(n, "string_vocabulary", "int64_vocabulary");
  Value* values = n.input(0);
  const DataType dtype = values->type.dtype;
  Value* row =
      SpreadOut(n, values, IndexIn(n, n.input(1), vocabulary),
                vocabulary->type.dim(0).value(),
                dtype == DT_STRING ? StringScalar(n, "") : n.Scalar(dtype, 0));
  // A word that is listed again gets the value of its first column.
  const std::vector<std::string> words = n.GetStrings("string_vocabulary");
  const std::vector<int64_t> numbers = n.GetInts("int64_vocabulary");
  if (!HasTwins(words) && !HasTwins(numbers)) return row;
  return emit::Gather(n, row, IndexIn(n, vocabulary, vocabulary), 1);
}

Value* CastMap(NodeContext& n) {
  constexpr std::array kTypes = {DT_FLOAT, DT_STRING, DT_INT64};
  const DataType dtype =
      kTypes[n.GetChoice("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
  Value* zero =
      dtype == DT_STRING ? StringScalar(n, "0.f") : n.Scalar(dtype, 0);
  Value* values = EmitOperator(n, "CastLike", {n.input(0), zero});
  Value* keys = n.input(1);
  const int64_t width = n.GetInt("max_map", 1);
  if (n.GetChoice("map_form", {"DENSE", "SPARSE"}) == 1) {
    keys = Checked(n, keys, emit::LessOrEqual(n, 0, keys), "a key is negative");
    return SpreadOut(n, values, emit::Min(n, keys, width), width, zero);
  }
  const Values sorted = n.EmitAll(ir::MakeOp(ir::TopK{.smallest = true}),
                                  {keys, emit::Extent(n, keys, 0)});
  return emit::Unsqueeze(n, emit::Gather(n, values, sorted.back()), {0});
}

Values ZipMap(NodeContext& n) {
  Value* keys =
      GetStringsOrInts(n, "classlabels_strings", "classlabels_int64s");
  Value* values = FeatureRows(n, DT_FLOAT);
  Value* fits =
      emit::Equal(n, emit::Extent(n, values, 1), emit::Extent(n, keys, 0));
  values = Checked(n, values, fits, "expected a value for each label");
  // ONNX Runtime's maps are sorted by key.
  const std::vector<int64_t> order =
      keys->type.dtype == DT_STRING
          ? SortedOrder(n.GetStrings("classlabels_strings"))
          : SortedOrder(n.GetInts("classlabels_int64s"));
  if (std::ranges::is_sorted(order)) return {values, keys};
  return {emit::Gather(n, values, n.Ints(order), 1),
          emit::Gather(n, keys, n.Ints(order))};
}

}  // namespace

void AddEncoders(Bridge& bridge) {
  bridge.Add("ai.onnx.ml.CastMap", CastMap);
  bridge.Add("ai.onnx.ml.CategoryMapper", CategoryMapper);
  bridge.Add("ai.onnx.ml.DictVectorizer", DictVectorizer);
  bridge.Add("ai.onnx.ml.LabelEncoder", LabelEncoder);
  bridge.Add("ai.onnx.ml.OneHotEncoder", OneHotEncoder);
  bridge.Add("ai.onnx.ml.ZipMap", ZipMap);
}

}  // namespace ge::onnx
