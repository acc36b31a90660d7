#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/cli/tensor_flags.h"
#include "formats/compare.h"
#include "formats/layout.h"
#include "graph/format_names.h"
#include "graph/host_tensor.h"

namespace ge::cli {
namespace {

constexpr int64_t kCornerRows = 4;
constexpr int64_t kCornerColumns = 6;

// The first few rows, along the last axis, each cut after a few columns.
std::string FormatCorner(const GeTensor& tensor) {
  const std::vector<int64_t>& dims = DimsOf(tensor);
  const int64_t count = GeShape(dims).GetElementCount();
  const int64_t width = dims.empty() ? 1 : dims.back();
  Table table("l" + std::string(kCornerColumns + 1, 'r'));
  int64_t first = 0;
  for (; first < std::min(count, kCornerRows * width); first += width) {
    std::vector<std::string> cells = {FormatList(IndexOfPosition(first, dims))};
    for (int64_t i = 0; i < std::min(width, kCornerColumns); ++i) {
      cells.push_back(FormatElement(tensor, first + i));
    }
    if (width > kCornerColumns) cells.emplace_back("...");
    table.AddRow(cells);
  }
  if (first < count) table.AddRow({"..."});
  return table.Render("  ");
}

// Integers keep all their digits.
std::string FormatBound(const GeTensor& tensor, double value) {
  return IsInteger(TypeOf(tensor)) ? FormatFixed(value, 0)
                                   : FormatRounded(value);
}

std::string Describe(const GeTensor& tensor, const Statistics& statistics) {
  const GeTensorDesc& desc = tensor.GetTensorDesc();
  Table table("ll");
  if (!desc.GetName().empty()) table.AddRow({"name", desc.GetName()});
  table.AddRow({"dtype", ToString(desc.GetDataType())});
  table.AddRow({"shape", FormatList(desc.dims())});
  table.AddRow({"format", ToString(desc.GetFormat())});
  table.AddRow({"bytes", StrCat(tensor.GetData().size())});
  if (tensor.GetData().size() == 0) return table.Render();
  table.AddRow({"min", FormatBound(tensor, statistics.min)});
  table.AddRow({"max", FormatBound(tensor, statistics.max)});
  table.AddRow({"mean", FormatRounded(statistics.mean)});
  table.AddRow({"std", FormatRounded(statistics.deviation)});
  table.AddRow({"NaN", StrCat(statistics.nans)});
  table.AddRow({"infinite", StrCat(statistics.infinities)});
  table.AddRow({"zero", StrCat(statistics.zeros)});
  return StrCat(table.Render(), "values\n", FormatCorner(tensor));
}

std::vector<std::string> ToRow(const GeTensor& tensor,
                               const Statistics& statistics) {
  return {tensor.GetTensorDesc().GetName(),
          ToString(TypeOf(tensor)),
          FormatList(DimsOf(tensor)),
          FormatBound(tensor, statistics.min),
          FormatBound(tensor, statistics.max),
          FormatRounded(statistics.mean),
          StrCat(statistics.nans),
          StrCat(statistics.infinities)};
}

Json ToJson(const GeTensor& tensor, const Statistics& statistics) {
  return Json::Object({{"name", tensor.GetTensorDesc().GetName()},
                       {"dtype", ToString(TypeOf(tensor))},
                       {"shape", Json::Array(DimsOf(tensor))},
                       {"format", ToString(tensor.GetTensorDesc().GetFormat())},
                       {"bytes", tensor.GetData().size()},
                       {"min", statistics.min},
                       {"max", statistics.max},
                       {"mean", statistics.mean},
                       {"std", statistics.deviation},
                       {"nan_count", statistics.nans},
                       {"infinite_count", statistics.infinities},
                       {"zero_count", statistics.zeros}});
}

class TensorShowCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {{"FILE", &path_, "FILE",
                ".npy, .npz, safetensors, TensorProto or a raw dump", true},
               {"--from", &from_, "FORMAT",
                "The file's layout. A packed one is shown unpacked, without "
                "its padding"}};
    layout_.Declare(options);
    file_.Declare(options);
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const Format from, ParseFormatFlag(from_));
    GE_ASSIGN_OR_RETURN(ConversionRequest request, layout_.Request(from, from));
    if (IsPackedFormat(from)) {
      request.to =
          DefaultOrigin(from, request.shape ? std::ssize(*request.shape) : 0);
    }
    GE_ASSIGN_OR_RETURN(const std::vector<StoredTensor> stored,
                        file_.List(path_));
    if (stored.size() > 1 && (!from_.empty() || request.shape)) {
      return NeedsName(path_, stored);
    }

    std::string details;
    std::vector<Json> items;
    Table overview("lllrrrrr");
    overview.AddRow(
        {"name", "dtype", "shape", "min", "max", "mean", "NaN", "infinite"});
    for (const StoredTensor& entry : stored) {
      GE_ASSIGN_OR_RETURN(GeTensor tensor, entry.read());
      GE_ASSIGN_OR_RETURN(tensor, Convert(tensor, request));
      GE_ASSIGN_OR_RETURN(const Statistics statistics,
                          ComputeStatistics(tensor));
      details = Describe(tensor, statistics);
      items.push_back(ToJson(tensor, statistics));
      overview.AddRow(ToRow(tensor, statistics));
    }
    if (json_) {
      Print(Json::Object({{"file", path_}, {"tensors", Json::Array(items)}})
                .Dump());
    } else {
      Print(stored.size() == 1 ? details : overview.Render());
    }
    return absl::OkStatus();
  }

 private:
  std::string path_;
  std::string from_;
  LayoutFlags layout_;
  TensorFileFlags file_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeTensorShowCommand() {
  return std::make_unique<TensorShowCommand>();
}

}  // namespace ge::cli
