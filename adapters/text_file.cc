#include "adapters/text_file.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "adapters/tensor/external_files.h"
#include "adapters/tensor/safetensors.h"
#include "base/output_file.h"
#include "graph/stored_constant.h"
#include "ir/ge_file.h"
#include "ir/text.h"
#include "ir/verifier.h"

namespace ge {
namespace {

// The tensors of one file. Each becomes one constant, however often it is read.
class SideWeights {
 public:
  SideWeights(std::string file, std::vector<StoredTensor> tensors)
      : file_(std::move(file)) {
    for (StoredTensor& tensor : tensors) {
      entries_[tensor.name].stored = tensor;
    }
  }

  absl::StatusOr<ir::ConstantPtr> operator()(const std::string& key,
                                             const GeTensorDesc& desc) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) {
      return NotFound(Quoted(file_), " has no tensor ", Quoted(key));
    }
    auto& [stored, constant] = found->second;
    if (stored.dtype != desc.GetDataType() || stored.dims != desc.dims()) {
      return InvalidArgument("expected ", desc.GetDataType(), " ",
                             FormatList(desc.dims()), " for ", Quoted(key),
                             ", but ", Quoted(file_), " holds ", stored.dtype,
                             " ", FormatList(stored.dims));
    }
    if (constant && constant->desc().GetFormat() == desc.GetFormat()) {
      return constant;
    }
    constant = ir::OpenConstant(
        desc, [read = stored.read]() -> absl::StatusOr<Buffer> {
          GE_ASSIGN_OR_RETURN(const GeTensor tensor, read());
          return tensor.GetData();
        });
    return constant;
  }

 private:
  struct Entry {
    StoredTensor stored;
    ir::ConstantPtr constant;
  };

  std::string file_;
  std::map<std::string, Entry> entries_;
};

// Small constants are easier to read and to change in the text.
bool BelongsBeside(const ir::Constant& constant) {
  const ir::ValueType type = ir::FromDesc(constant.desc());
  return constant.has_data() && SafetensorsCanHold(type.dtype) &&
         BitWidth(type.dtype) >= 8 &&
         type.ElementCount().value() >
             (IsFloat(type.dtype) ? 8 : ir::kMaxTrackedElements);
}

}  // namespace

absl::StatusOr<ir::Graph> ParseTextFile(std::string_view text,
                                        const std::string& path) {
  const auto open =
      [&](const std::string& name) -> absl::StatusOr<ir::WeightFinder> {
    GE_ASSIGN_OR_RETURN(const FileBytes file, ExternalFiles(path).Open(name));
    absl::StatusOr<std::vector<StoredTensor>> tensors = ListSafetensors(file);
    if (!tensors.ok()) return WithContext(tensors.status(), Quoted(name));
    return SideWeights(name, *std::move(tensors));
  };
  return ir::ParseText(text, open);
}

absl::Status SaveTextFile(const ir::Graph& graph, const std::string& path,
                          std::span<const Weight> side_weights, bool types) {
  GE_RETURN_IF_ERROR(ir::Verify(graph));
  GE_RETURN_IF_ERROR(ir::CheckWeights(graph));
  ir::PrintOptions options = {.header = true, .types = types};
  std::vector<GeTensor> tensors;
  for (const auto& [name, constant] : side_weights) {
    if (!BelongsBeside(*constant)) continue;
    // Not every name can be a key of a safetensors file, but a number can.
    const bool is_plain = std::ranges::all_of(name, absl::ascii_isprint) &&
                          !name.starts_with("__");
    const std::string key = is_plain ? name : StrCat("__", tensors.size());
    const GeTensor& data = *constant->tensor();
    tensors.push_back(Reshaped(data, DimsOf(data)));
    tensors.back().MutableTensorDesc().SetName(key);
    options.weight_keys[constant.get()] = key;
  }
  std::vector<OutputFile> files;
  if (!tensors.empty()) {
    const std::string side = path + ".safetensors";
    options.weights_file = std::filesystem::path(side).filename();
    GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(side));
    GE_RETURN_IF_ERROR(WriteSafetensors(file, tensors, {}));
    files.push_back(std::move(file));
  }
  GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  GE_RETURN_IF_ERROR(file.Write(ir::PrintText(graph, options)));
  files.push_back(std::move(file));
  return OutputFile::CommitAll(files);
}

}  // namespace ge
