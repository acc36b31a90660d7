#include "adapters/paddle/parameters.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <optional>
#include <utility>

#include "adapters/foreign_files.h"
#include "adapters/paddle/importer.h"
#include "adapters/tensor/external_files.h"
#include "adapters/tensor/file_weights.h"
#include "adapters/tensor/sharing_budget.h"
#include "adapters/tensor/tensor_bytes.h"
#include "proto/gearshift_paddle.pb.h"

namespace ge::paddle {
namespace {

namespace fs = std::filesystem;

// The tensors of a parameter file. They have no names: only the order, the
// types and the shapes tie them to a program.
class Records {
 public:
  explicit Records(FileBytes file) : file_(std::move(file)) {}

  size_t bytes_left() const { return file_.size() - offset_; }

  // The data is read when it is first used.
  absl::StatusOr<ir::ConstantPtr> Next(const std::string& name,
                                       const ir::ValueType& expected) {
    if (bytes_left() == 0) return DataLoss("the file ends before it");
    GE_ASSIGN_OR_RETURN(const auto header, ReadHeader());
    const DataType dtype = DataTypeFromCode(header.data_type());
    const std::vector<int64_t> dims(header.dims().begin(), header.dims().end());
    GE_ASSIGN_OR_RETURN(const ir::ValueType type, RecordedType(dtype, dims));
    if (dtype == DT_UNDEFINED) {
      return Unimplemented("data type ", header.data_type(),
                           " is not supported");
    }
    if (dtype != expected.dtype ||
        !std::ranges::equal(*type.shape, *expected.shape,
                            std::not_fn(ir::Differ))) {
      return InvalidArgument("expected ", expected, ", got ", type);
    }
    GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(dtype, dims));
    GE_ASSIGN_OR_RETURN(const FileBytes data, Take(size));
    GeTensorDesc desc(GeShape(dims), FORMAT_ND, dtype);
    desc.SetName(name);
    return OpenWeight(std::move(desc), data);
  }

 private:
  absl::StatusOr<FileBytes> Take(uint64_t size) {
    GE_ASSIGN_OR_RETURN(FileBytes part, file_.Part(offset_, size));
    offset_ += size;
    return part;
  }

  absl::StatusOr<uint64_t> TakeNumber(int size) {
    GE_ASSIGN_OR_RETURN(const FileBytes part, Take(size));
    GE_ASSIGN_OR_RETURN(const std::string bytes, part.ReadString());
    return LoadLittleEndian(bytes);
  }

  absl::Status TakeVersion() {
    GE_ASSIGN_OR_RETURN(const uint64_t version, TakeNumber(4));
    return version == 0 ? absl::OkStatus() : NoTensor();
  }

  absl::Status NoTensor() const {
    return DataLoss("expected a Paddle tensor, got other data before offset ",
                    offset_);
  }

  absl::StatusOr<gearshift::paddle_wire::TensorDesc> ReadHeader() {
    GE_RETURN_IF_ERROR(TakeVersion());
    GE_ASSIGN_OR_RETURN(const uint64_t sequence_levels, TakeNumber(8));
    for (uint64_t level = 0; level < sequence_levels; ++level) {
      GE_ASSIGN_OR_RETURN(const uint64_t size, TakeNumber(8));
      GE_RETURN_IF_ERROR(Take(size).status());
    }
    GE_RETURN_IF_ERROR(TakeVersion());
    GE_ASSIGN_OR_RETURN(const uint64_t size, TakeNumber(4));
    GE_ASSIGN_OR_RETURN(const FileBytes part, Take(size));
    if (size > INT_MAX) return NoTensor();
    GE_ASSIGN_OR_RETURN(const std::string message, part.ReadString());
    gearshift::paddle_wire::TensorDesc header;
    if (!header.ParseFromString(message)) return NoTensor();
    return header;
  }

  FileBytes file_;
  size_t offset_ = 0;
};

// Fails if the file is something that users mistake for parameters.
absl::Status CheckKind(const FileBytes& file, std::string_view name) {
  constexpr uint64_t kTellingBytes = 4096;
  GE_ASSIGN_OR_RETURN(const std::string bytes,
                      file.Slice(0, kTellingBytes).ReadString());
  if (bytes.starts_with(std::string_view("\0\0\0\0", 4))) {
    return absl::OkStatus();
  }
  // Here a pickle is a checkpoint, whatever its name.
  auto kind = IdentifyOtherFile(bytes, ".pdparams");
  if (!kind) kind = IdentifyForeignFile(bytes);
  return InvalidArgument(
      "expected Paddle parameters in ", Quoted(name), ", got ",
      kind ? std::string(*kind) : DescribeUnknownFile(bytes, file.size()));
}

// `ports` are all that the file holds, in its order.
absl::Status ReadFile(const Program& program, std::span<const Port> ports,
                      const FileBytes& file, std::string_view file_name,
                      Parameters& parameters) {
  GE_RETURN_IF_ERROR(CheckKind(file, file_name));
  const std::string mismatch = StrCat("the parameters in ", Quoted(file_name),
                                      " do not match the program");
  Records records(file);
  for (size_t i = 0; i < ports.size(); ++i) {
    const auto& [name, variable] = ports[i];
    if (i > 0 && name == ports[i - 1].name) {
      parameters[variable] = parameters[ports[i - 1].variable];
      continue;
    }
    const auto constant = records.Next(name, program.TypeOf(variable));
    if (!constant.ok()) {
      return WithContext(constant.status(),
                         StrCat(mismatch, ": parameter ", Quoted(name), " (",
                                i + 1, " of ", ports.size(), ")"));
    }
    parameters[variable] = *constant;
  }
  if (records.bytes_left() == 0) return absl::OkStatus();
  return InvalidArgument(mismatch, ": ", records.bytes_left(),
                         " bytes follow the last parameter, ",
                         Quoted(ports.back().name));
}

bool IsFile(const fs::path& path) {
  std::error_code error;
  return fs::is_regular_file(path, error);
}

// Where the one file with all parameters may be, the likeliest first.
std::vector<fs::path> CombinedFiles(const fs::path& program) {
  std::vector<fs::path> paths = {program.parent_path() / "__params__",
                                 program.parent_path() / "params"};
  paths.insert(program.has_extension() ? paths.begin() : paths.end(),
               fs::path(program).replace_extension(".pdiparams"));
  return paths;
}

absl::StatusOr<Parameters> WithoutData(const Program& program) {
  Parameters parameters;
  for (const auto& [name, variable] : program.parameters) {
    const ir::ValueType type = program.TypeOf(variable);
    const auto dims = type.StaticShape();
    if (!dims) {
      return InvalidArgument("parameter ", Quoted(name), " has no fixed shape");
    }
    GE_RETURN_IF_ERROR(WithContext(CountBytes(type.dtype, *dims).status(),
                                   StrCat("parameter ", Quoted(name))));
    GeTensorDesc desc(GeShape(*dims), FORMAT_ND, type.dtype);
    desc.SetName(name);
    parameters[variable] =
        std::make_shared<const ir::Constant>(std::move(desc), nullptr);
  }
  return parameters;
}

}  // namespace

absl::StatusOr<Parameters> ReadParameters(const Program& program,
                                          const std::string& path) {
  Parameters parameters;
  std::vector<Port> ports = program.parameters;
  if (ports.empty()) return parameters;
  for (const auto& [name, variable] : ports) {
    if (program.TypeOf(variable).dtype != DT_UNDEFINED) continue;
    return Unimplemented("the type of parameter ", Quoted(name),
                         " is not supported");
  }
  if (path.empty()) return WithoutData(program);

  std::ranges::sort(ports, {}, &Port::name);
  for (const fs::path& combined : CombinedFiles(path)) {
    if (!IsFile(combined)) continue;
    GE_ASSIGN_OR_RETURN(const FileBytes file,
                        FileBytes::Open(combined.string()));
    GE_RETURN_IF_ERROR(ReadFile(program, ports, file,
                                combined.filename().string(), parameters));
    return parameters;
  }

  ExternalFiles folder(path);
  const auto is_missing = [&](const Port& port) {
    return absl::IsNotFound(folder.Open(port.name).status());
  };
  if (std::ranges::all_of(ports, is_missing)) {
    const fs::path checkpoint = fs::path(path).replace_extension(".pdparams");
    if (!IsFile(checkpoint)) return WithoutData(program);
    return NotFound("expected the parameters in ",
                    Quoted(CombinedFiles(path)[0].filename().string()),
                    ", but found only ", Quoted(checkpoint.filename().string()),
                    ", ", kCheckpoint);
  }
  SharingBudget sharing;
  for (const Port& port : ports) {
    GE_ASSIGN_OR_RETURN(const FileBytes file, folder.Open(port.name));
    GE_RETURN_IF_ERROR(sharing.Charge(file));
    GE_RETURN_IF_ERROR(
        ReadFile(program, {&port, 1}, file, port.name, parameters));
  }
  return parameters;
}

}  // namespace ge::paddle
