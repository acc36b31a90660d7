#include "adapters/tensor/tensor_file.h"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "adapters/tensor/npy.h"
#include "adapters/tensor/onnx_tensor.h"
#include "adapters/tensor/safetensors.h"
#include "adapters/tensor/zip.h"
#include "base/file_bytes.h"
#include "base/output_file.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "proto/arena_message.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge {
namespace {

using Listing = std::vector<StoredTensor>;

constexpr std::string_view kNpyExtension = ".npy";

// Reading ---------------------------------------------------------------------

absl::Status PickleRefusal() {
  return InvalidArgument(
      "this is a Python pickle, which could run code and is never loaded; save "
      "the tensors as .npy, .npz or safetensors");
}

bool IsPickle(std::string_view bytes) {
  return bytes.size() > 2 && bytes[0] == '\x80' && bytes[1] >= 2 &&
         bytes[1] <= 5;
}

absl::StatusOr<Listing> ListNpz(const FileBytes& file,
                                std::optional<DataType> raw_type) {
  GE_ASSIGN_OR_RETURN(const std::vector<ZipMember> members, ListZip(file));
  Listing listing;
  for (const ZipMember& member : members) {
    std::string_view name = member.name;
    if (name.ends_with("data.pkl")) return PickleRefusal();  // From PyTorch.
    // macOS adds a member with the attributes of each file that it zips.
    if (!name.ends_with(kNpyExtension) || name.starts_with("__MACOSX/"))
      continue;
    name.remove_suffix(kNpyExtension.size());
    listing.push_back({std::string(name), [=]() -> absl::StatusOr<GeTensor> {
                         GE_ASSIGN_OR_RETURN(const FileBytes npy,
                                             ReadZipMember(file, member));
                         return ReadNpy(npy, raw_type);
                       }});
  }
  if (listing.empty() && !members.empty()) {
    return InvalidArgument("the archive holds no .npy arrays");
  }
  return listing;
}

// A TensorProto has no signature: this gives nothing if the file is not one.
std::optional<absl::StatusOr<GeTensor>> TryTensorProto(
    const FileBytes& file, const std::string& path) {
  const ArenaMessage<onnx_wire::TensorProto> message;
  onnx_wire::TensorProto& proto = *message;
  absl::Status parsed = ParseOnnxMessage(file, proto);
  if (parsed.ok() && proto.has_data_type()) {
    return OnnxTensorReader(file, path).Read(proto);
  }
  if (!parsed.ok() && path.ends_with(".pb")) return parsed;
  return std::nullopt;
}

absl::StatusOr<GeTensor> ReadRaw(const FileBytes& file, DataType type) {
  GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(type, {}));
  if (file.size() % size != 0) {
    return InvalidArgument(type, " elements have ", size,
                           " bytes, which does not divide the file's ",
                           file.size());
  }
  return TensorFromBytes(type, {static_cast<int64_t>(file.size()) / size},
                         file);
}

absl::StatusOr<GeTensor> ReadSingle(const FileBytes& file,
                                    std::string_view start,
                                    const std::string& path,
                                    std::optional<DataType> raw_type) {
  if (IsNpy(start)) return ReadNpy(file, raw_type);
  const auto proto = TryTensorProto(file, path);
  if (proto && (proto->ok() || !raw_type)) return *proto;
  if (raw_type) return ReadRaw(file, *raw_type);
  if (IsPickle(start)) return PickleRefusal();
  return absl::FailedPreconditionError(
      StrCat(start.empty() ? "the file is empty; " : "",
             "expected .npy, .npz, safetensors or an ONNX "
             "TensorProto; a raw dump needs its data type and shape"));
}

absl::StatusOr<Listing> List(const FileBytes& file, const std::string& path,
                             std::optional<DataType> raw_type) {
  constexpr uint64_t kTellingBytes = 4096;
  GE_ASSIGN_OR_RETURN(const std::string start,
                      file.Slice(0, kTellingBytes).ReadString());
  if (IsZip(start)) return ListNpz(file, raw_type);
  if (IsSafetensors(start)) return ListSafetensors(file);
  GE_ASSIGN_OR_RETURN(const GeTensor tensor,
                      ReadSingle(file, start, path, raw_type));
  return Listing{
      {tensor.GetTensorDesc().GetName(), [tensor] { return tensor; }}};
}

// Makes the result carry the name, or the error say where it arose.
void Label(StoredTensor& stored, const std::string& path) {
  stored.read = [read = std::move(stored.read), name = stored.name,
                 path]() -> absl::StatusOr<GeTensor> {
    absl::StatusOr<GeTensor> tensor = read();
    if (!tensor.ok()) {
      return WithContext(tensor.status(),
                         StrCat(Quoted(path), ": tensor ", Quoted(name)));
    }
    tensor->MutableTensorDesc().SetName(name);
    return tensor;
  };
}

// Writing ---------------------------------------------------------------------

struct Contents {
  std::span<const GeTensor> tensors;
  const TensorFileMetadata& metadata;
};

absl::Status WriteRaw(OutputFile& file, const Contents& contents) {
  GE_RETURN_IF_ERROR(CountBytes(TypeOf(contents.tensors[0]), {}).status());
  return file.Write(BytesOf(contents.tensors[0]));
}

absl::Status WriteNpy(OutputFile& file, const Contents& contents) {
  GE_ASSIGN_OR_RETURN(const NpyFile npy, ToNpy(contents.tensors[0]));
  GE_RETURN_IF_ERROR(file.Write(npy.header));
  return file.Write(BytesOf(npy.data));
}

absl::Status WriteNpz(OutputFile& file, const Contents& contents) {
  ZipWriter zip(file);
  for (const GeTensor& tensor : contents.tensors) {
    GE_ASSIGN_OR_RETURN(const NpyFile npy, ToNpy(tensor));
    GE_RETURN_IF_ERROR(
        zip.Add(StrCat(tensor.GetTensorDesc().GetName(), kNpyExtension),
                {npy.header, BytesOf(npy.data)}));
  }
  return zip.Finish();
}

absl::Status WriteTensorProto(OutputFile& file, const Contents& contents) {
  onnx_wire::TensorProto proto;
  GE_RETURN_IF_ERROR(TensorToOnnx(contents.tensors[0], proto));
  if (proto.ByteSizeLong() > INT_MAX) {
    return ResourceExhausted("a TensorProto holds less than 2 GiB, got ",
                             proto.ByteSizeLong(), " bytes");
  }
  return file.Write(proto.SerializeAsString());
}

struct Writer {
  std::string_view extension;
  bool holds_many;
  absl::Status (*write)(OutputFile& file, const Contents& contents);
};

constexpr auto kWriters = std::to_array<Writer>({
    {kNpyExtension, false, WriteNpy},
    {".npz", true, WriteNpz},
    {".safetensors", true,
     [](OutputFile& file, const Contents& contents) {
       return WriteSafetensors(file, contents.tensors, contents.metadata);
     }},
    {".pb", false, WriteTensorProto},
    {".bin", false, WriteRaw},
    {".raw", false, WriteRaw},
});

absl::StatusOr<Writer> WriterFor(const std::string& path) {
  for (const Writer& writer : kWriters) {
    if (absl::EndsWithIgnoreCase(path, ToAbsl(writer.extension))) return writer;
  }
  return InvalidArgument(
      "cannot tell what to write to ", Quoted(path),
      ": expected the extension ",
      StrJoin(kWriters, ", ", [](const Writer& w) { return w.extension; }));
}

absl::StatusOr<std::vector<GeTensor>> WithDistinctNames(
    std::span<const GeTensor> tensors) {
  std::vector<GeTensor> named;
  std::set<std::string> names;
  for (const GeTensor& tensor : tensors) {
    std::string name = tensor.GetTensorDesc().GetName();
    if (name.empty()) name = StrCat("arr_", named.size());
    if (!names.insert(name).second) {
      return InvalidArgument("two tensors are named ", Quoted(name));
    }
    named.push_back(Reshaped(tensor, DimsOf(tensor)));
    named.back().MutableTensorDesc().SetName(name);
  }
  return named;
}

}  // namespace

absl::StatusOr<Listing> ListTensorFile(const std::string& path,
                                       std::optional<DataType> raw_type) {
  GE_ASSIGN_OR_RETURN(const FileBytes file, FileBytes::Open(path));
  absl::StatusOr<Listing> listing = List(file, path, raw_type);
  if (!listing.ok()) return WithContext(listing.status(), Quoted(path));
  for (StoredTensor& stored : *listing) Label(stored, path);
  return listing;
}

absl::StatusOr<std::vector<GeTensor>> ReadTensorFile(
    const std::string& path, std::optional<DataType> raw_type) {
  GE_ASSIGN_OR_RETURN(const Listing listing, ListTensorFile(path, raw_type));
  std::vector<GeTensor> tensors;
  for (const StoredTensor& stored : listing) {
    GE_ASSIGN_OR_RETURN(tensors.emplace_back(), stored.read());
  }
  return tensors;
}

absl::StatusOr<GeTensor> ReadTensor(const std::string& path,
                                    const std::string& name,
                                    std::optional<DataType> raw_type) {
  GE_ASSIGN_OR_RETURN(const Listing listing, ListTensorFile(path, raw_type));
  for (const StoredTensor& stored : listing) {
    if (listing.size() == 1 || stored.name == name) return stored.read();
  }
  if (listing.empty()) return NotFound(Quoted(path), " holds no tensors");
  return NotFound(Quoted(path), " holds ", listing.size(), " tensors, ",
                  name.empty() ? "so one must be named"
                               : StrCat("and none is named ", Quoted(name)),
                  ": ", FormatTensorNames(listing));
}

absl::Status WriteTensorFile(const std::string& path,
                             std::span<const GeTensor> tensors,
                             const TensorFileMetadata& metadata) {
  GE_ASSIGN_OR_RETURN(const Writer writer, WriterFor(path));
  for (const GeTensor& tensor : tensors)
    GE_RETURN_IF_ERROR(CheckReadable(tensor));
  std::vector<GeTensor> named;
  if (writer.holds_many) {
    GE_ASSIGN_OR_RETURN(named, WithDistinctNames(tensors));
    tensors = named;
  } else if (tensors.size() != 1) {
    return InvalidArgument("a ", writer.extension,
                           " file holds one tensor, got ", tensors.size(),
                           "; .npz and .safetensors hold more");
  }
  GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  GE_RETURN_IF_ERROR(writer.write(file, {tensors, metadata}));
  return file.Commit();
}

absl::Status WriteTensorFile(const std::string& path, const GeTensor& tensor) {
  return WriteTensorFile(path, {&tensor, 1});
}

std::string FormatTensorNames(std::span<const StoredTensor> listing) {
  constexpr size_t kShown = 20;
  return StrJoin(
             listing.first(std::min(kShown, listing.size())), ", ",
             [](const StoredTensor& stored) { return Quoted(stored.name); }) +
         (listing.size() > kShown ? ", ..." : "");
}

absl::Status CheckTensorFileExtension(const std::string& path) {
  return WriterFor(path).status();
}

}  // namespace ge
