#include "adapters/hugging_face/checkpoint.h"

#include <filesystem>
#include <set>
#include <system_error>
#include <utility>

#include "adapters/foreign_files.h"
#include "adapters/hugging_face/config_file.h"
#include "adapters/tensor/external_files.h"
#include "adapters/tensor/safetensors.h"
#include "graph/stored_constant.h"
#include "ir/weights/matrix_use.h"

namespace ge::hugging_face {
namespace {

absl::StatusOr<std::set<std::string>> ListShards(
    const std::filesystem::path& folder) {
  std::error_code error;
  if (exists(folder / kWeightsFile, error)) {
    return std::set{std::string(kWeightsFile)};
  }
  if (!exists(folder / kIndexFile, error)) {
    return NotFound("expected the weights in ", kWeightsFile, ", or an index ",
                    "of them in ", kIndexFile,
                    "; other formats, such as pytorch_model.bin, are not read");
  }
  GE_ASSIGN_OR_RETURN(const ConfigFile index,
                      ConfigFile::Read(folder / kIndexFile));
  const ConfigFile files = index.Section("weight_map");
  std::set<std::string> shards;
  for (const std::string& tensor : files.Keys()) {
    shards.insert(files.String(tensor).value_or(""));
  }
  GE_RETURN_IF_ERROR(index.status());
  return shards;
}

absl::StatusOr<std::vector<StoredTensor>> ListShard(const FileBytes& file) {
  constexpr uint64_t kTellingBytes = 256;
  GE_ASSIGN_OR_RETURN(const std::string start,
                      file.Slice(0, kTellingBytes).ReadString());
  if (IsSafetensors(start)) return ListSafetensors(file);
  return InvalidArgument("expected a safetensors file, got ",
                         IdentifyForeignFile(start).value_or("another kind"));
}

}  // namespace

absl::StatusOr<Checkpoint> Checkpoint::Open(const std::string& folder) {
  GE_ASSIGN_OR_RETURN(const auto shards, ListShards(folder));
  ExternalFiles files(folder + "/config.json");
  Checkpoint checkpoint;
  for (const std::string& shard : shards) {
    GE_ASSIGN_OR_RETURN(const FileBytes file, files.Open(shard));
    const auto tensors = ListShard(file);
    if (!tensors.ok()) return WithContext(tensors.status(), shard);
    for (const StoredTensor& tensor : *tensors) {
      checkpoint.tensors_.emplace(tensor.name, tensor);
    }
  }
  return checkpoint;
}

absl::StatusOr<ir::ConstantPtr> Checkpoint::Take(
    const std::string& name, const std::vector<int64_t>& dims) {
  const auto taken = tensors_.extract(name);
  if (taken.empty()) return NotFound("tensor ", Quoted(name), " is missing");
  const StoredTensor& tensor = taken.mapped();
  if (!ir::IsCommonFloat(tensor.dtype)) {
    return Unimplemented("tensor ", Quoted(name),
                         " must be float32, float16 or bfloat16, got ",
                         tensor.dtype);
  }
  if (tensor.dims != dims) {
    return InvalidArgument("tensor ", Quoted(name), " must have the shape ",
                           FormatList(dims), " that config.json implies, got ",
                           FormatList(tensor.dims));
  }
  return ir::OpenConstant(GeTensorDesc(GeShape(dims), FORMAT_ND, tensor.dtype),
                          [read = tensor.read]() -> absl::StatusOr<Buffer> {
                            GE_ASSIGN_OR_RETURN(const GeTensor data, read());
                            return data.GetData();
                          });
}

std::vector<std::string> Checkpoint::Remaining(
    const std::string& prefix) const {
  std::vector<std::string> names;
  for (auto at = tensors_.lower_bound(prefix);
       at != tensors_.end() && at->first.starts_with(prefix); ++at) {
    names.push_back(at->first);
  }
  return names;
}

}  // namespace ge::hugging_face
