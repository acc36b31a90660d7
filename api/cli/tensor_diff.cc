#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/cli/tensor_flags.h"
#include "formats/compare.h"
#include "formats/layout.h"
#include "graph/host_tensor.h"

namespace ge::cli {
namespace {

// Side 0 is A, and side 1 is B, the reference.
template <typename T>
using Sides = std::array<T, 2>;

// Those of NumPy's allclose.
constexpr Tolerance kFloatTolerance = {.absolute = 1e-8, .relative = 1e-5};

struct Result {
  std::string name;
  Sides<std::string> types;
  Tolerance tolerance;
  Comparison comparison;
  std::vector<int64_t> index;  // Of the largest error.
  Sides<std::string> values;   // There.
};

// Single tensors go together whatever their names; several, by name.
absl::StatusOr<std::vector<Sides<StoredTensor>>> Match(
    const Sides<std::string>& paths,
    const Sides<std::vector<StoredTensor>>& files) {
  if (files[0].size() == 1 && files[1].size() == 1) {
    return std::vector<Sides<StoredTensor>>{{files[0][0], files[1][0]}};
  }
  std::vector<Sides<StoredTensor>> pairs;
  for (const size_t side : {0, 1}) {
    const std::vector<StoredTensor>& others = files[1 - side];
    for (const StoredTensor& tensor : files[side]) {
      const auto other =
          std::ranges::find(others, tensor.name, &StoredTensor::name);
      if (other != others.end()) {
        if (side == 0) pairs.push_back({tensor, *other});
      } else if (tensor.name.empty()) {
        return NeedsName(paths[1 - side], others);
      } else if (others.size() == 1 && others[0].name.empty()) {
        return NeedsName(paths[side], files[side]);
      } else {
        return NotFound(Quoted(paths[1 - side]), " has no tensor named ",
                        Quoted(tensor.name), ", and ", Quoted(paths[side]),
                        " has");
      }
    }
  }
  return pairs;
}

// The plain format in which the two are compared.
Format CommonFormat(Sides<Format> formats, int64_t rank) {
  if (IsPlainFormat(formats[1])) return formats[1];
  if (IsPlainFormat(formats[0])) return formats[0];
  const Format origin = DefaultOrigin(formats[1], rank);
  return origin != FORMAT_ND ? origin : DefaultOrigin(formats[0], rank);
}

std::string Describe(const Result& result) {
  const Comparison& comparison = result.comparison;
  Table table("ll");
  table.AddRow({"A", result.types[0]});
  table.AddRow({"B", result.types[1]});
  table.AddRow({"largest error",
                comparison.max_error == 0
                    ? "0"
                    : StrCat(FormatRounded(comparison.max_error), " at ",
                             FormatList(result.index), ": ", result.values[0],
                             " against ", result.values[1])});
  table.AddRow(
      {"relative L2 error", FormatRounded(comparison.relative_l2_error)});
  table.AddRow(
      {"cosine similarity", FormatFixed(comparison.cosine_similarity, 9)});
  table.AddRow(
      {"mismatches", StrCat(comparison.mismatches, " of ", comparison.count,
                            " (atol ", result.tolerance.absolute, ", rtol ",
                            result.tolerance.relative, ")")});
  return table.Render();
}

std::string ToText(const std::vector<Result>& results) {
  if (results.size() == 1) return Describe(results[0]);
  Table table("lrlrr");
  table.AddRow(
      {"name", "largest error", "at", "cosine similarity", "mismatches"});
  for (const Result& result : results) {
    const Comparison& comparison = result.comparison;
    table.AddRow({result.name, FormatRounded(comparison.max_error),
                  comparison.max_error == 0 ? "-" : FormatList(result.index),
                  FormatFixed(comparison.cosine_similarity, 9),
                  StrCat(comparison.mismatches)});
  }
  return table.Render();
}

Json ToJson(const std::vector<Result>& results, bool match) {
  std::vector<Json> items;
  for (const Result& result : results) {
    const Comparison& comparison = result.comparison;
    items.push_back(
        Json::Object({{"name", result.name},
                      {"count", comparison.count},
                      {"mismatches", comparison.mismatches},
                      {"max_error", comparison.max_error},
                      {"max_error_index", Json::Array(result.index)},
                      {"relative_l2_error", comparison.relative_l2_error},
                      {"cosine_similarity", comparison.cosine_similarity},
                      {"atol", result.tolerance.absolute},
                      {"rtol", result.tolerance.relative}}));
  }
  return Json::Object({{"match", match}, {"tensors", Json::Array(items)}});
}

class TensorDiffCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {
        {"A", paths_.data(), "FILE", "The tensor file to check", true},
        {"B", &paths_[1], "FILE", "The reference", true},
        {"--atol", &given_.absolute, "X",
         "A value may differ by atol + rtol * |B|. By default 1e-8, and 0 "
         "between integers"},
        {"--rtol", &given_.relative, "X",
         "By default 1e-5, and 0 between integers"},
        {"--from,--format-a", format_names_.data(), "FORMAT",
         "The layout of A"},
        {"--to,--format-b", &format_names_[1], "FORMAT", "The layout of B"}};
    layout_.Declare(options);
    file_.Declare(options);
    options.back().help += "; A,B gives each file its own";
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const ConversionRequest request, Request());
    Sides<std::vector<StoredTensor>> files;
    for (const size_t side : {0, 1}) {
      GE_ASSIGN_OR_RETURN(files[side], file_.List(paths_[side], side));
    }
    GE_ASSIGN_OR_RETURN(const auto pairs, Match(paths_, files));
    std::vector<Result> results;
    int64_t mismatches = 0;
    for (const Sides<StoredTensor>& pair : pairs) {
      absl::StatusOr<Result> result = Compare(pair, request);
      if (!result.ok()) {
        return pairs.size() == 1
                   ? result.status()
                   : WithContext(result.status(), Quoted(pair[0].name));
      }
      mismatches += result->comparison.mismatches;
      results.push_back(*std::move(result));
    }
    Print(json_ ? ToJson(results, mismatches == 0).Dump() : ToText(results));
    if (mismatches == 0) return absl::OkStatus();
    return InvalidArgument(
        mismatches, mismatches == 1 ? " value differs" : " values differ",
        " by more than the tolerance");
  }

 private:
  static constexpr double kNotGiven = -0x1p-1000;

  absl::StatusOr<ConversionRequest> Request() const {
    for (const double bound : {given_.absolute, given_.relative}) {
      if (bound >= 0 || bound == kNotGiven) continue;
      return UsageError(StrCat("a tolerance must be 0 or more, got ", bound));
    }
    if (format_names_[0].empty() != format_names_[1].empty()) {
      return UsageError("give the layouts of both files, with --from and --to");
    }
    GE_ASSIGN_OR_RETURN(const Format a, ParseFormatFlag(format_names_[0]));
    GE_ASSIGN_OR_RETURN(const Format b, ParseFormatFlag(format_names_[1]));
    return layout_.Request(a, b);
  }

  // Without --shape, a plain tensor lends its shape to a packed or raw one.
  absl::Status ToCommonFormat(Sides<GeTensor>& tensors,
                              ConversionRequest request) const {
    const Sides<Format> formats = {request.from, request.to};
    const Format common =
        CommonFormat(formats, request.shape ? std::ssize(*request.shape) : 0);
    const auto has_shape = [&](size_t side) {
      return IsPlainFormat(formats[side]) && !file_.MayBeRaw(tensors[side]);
    };
    const size_t first = has_shape(1) ? 1 : 0;
    const bool lends =
        !request.shape && has_shape(first) && !has_shape(1 - first);
    for (const size_t side : {first, 1 - first}) {
      const ConversionRequest own = {
          .from = formats[side],
          .to = common,
          .shape = request.shape,
          .groups = TakesGroups(formats[side]) ? request.groups : 1,
          .c0 = IsPackedFormat(formats[side]) ? request.c0 : 0};
      const absl::StatusOr<GeTensor> converted = Convert(tensors[side], own);
      if (!converted.ok())
        return WithContext(converted.status(), Quoted(paths_[side]));
      tensors[side] = *converted;
      if (lends) request.shape = DimsOf(*converted);
    }
    return absl::OkStatus();
  }

  Tolerance ToleranceFor(const Sides<GeTensor>& tensors) const {
    const bool rounds =
        std::ranges::any_of(tensors, [](const GeTensor& tensor) {
          return IsFloat(TypeOf(tensor)) || IsComplex(TypeOf(tensor));
        });
    const Tolerance usual = rounds ? kFloatTolerance : Tolerance();
    return {given_.absolute >= 0 ? given_.absolute : usual.absolute,
            given_.relative >= 0 ? given_.relative : usual.relative};
  }

  absl::StatusOr<Result> Compare(const Sides<StoredTensor>& stored,
                                 const ConversionRequest& request) const {
    Sides<GeTensor> tensors;
    for (const size_t side : {0, 1}) {
      GE_ASSIGN_OR_RETURN(tensors[side], stored[side].read());
    }
    GE_RETURN_IF_ERROR(ToCommonFormat(tensors, request));
    Result result = {.name = stored[0].name,
                     .tolerance = ToleranceFor(tensors)};
    GE_ASSIGN_OR_RETURN(
        result.comparison,
        CompareTensors(tensors[0], tensors[1], result.tolerance));
    const int64_t position = result.comparison.max_error_position;
    result.index = IndexOfPosition(position, DimsOf(tensors[0]));
    for (const size_t side : {0, 1}) {
      result.types[side] = FormatTensorType(tensors[side]);
      if (result.comparison.count == 0) continue;
      result.values[side] = FormatElement(tensors[side], position);
    }
    return result;
  }

  Sides<std::string> paths_;
  Sides<std::string> format_names_;
  Tolerance given_ = {kNotGiven, kNotGiven};
  LayoutFlags layout_;
  TensorFileFlags file_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeTensorDiffCommand() {
  return std::make_unique<TensorDiffCommand>();
}

}  // namespace ge::cli
