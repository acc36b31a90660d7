#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "adapters/tensor/tensor_file.h"
#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/cli/tensor_flags.h"
#include "base/limits.h"
#include "base/thread_pool.h"
#include "graph/data_type.h"
#include "graph/format_names.h"
#include "graph/host_tensor.h"

namespace ge::cli {
namespace {

class TensorConvertCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {
        {"IN", &input_, "FILE",
         ".npy, .npz, safetensors, TensorProto or a raw dump", true},
        {"-o,--output", &output_, "FILE",
         ".npy, .npz, .safetensors, .pb, or .bin for raw bytes", true},
        {"--from", &from_, "FORMAT",
         "The layout of IN, which no file records: NCHW, ND, NC1HWC0, ..."},
        {"--to", &to_, "FORMAT", "The layout to write"},
        {"--dtype", &type_, "TYPE",
         "The type to write: float16, bf16, int8, ... In a checkpoint, only "
         "floats are cast"}};
    layout_.Declare(options);
    file_.Declare(options);
    options.push_back({"--threads", &threads_, "N",
                       "0, the default, is one for each physical core"});
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const ConversionRequest request, Request());
    GE_ASSIGN_OR_RETURN(const std::vector<StoredTensor> stored,
                        file_.List(input_));
    if (stored.size() > 1 && (!from_.empty() || request.shape)) {
      return NeedsName(input_, stored);
    }
    const auto& metadata = stored[0].metadata;
    // Its integers are positions, ids and counters, which a cast would spoil.
    const bool is_checkpoint =
        !file_.has_name() && (stored.size() > 1 || metadata != nullptr);
    int64_t uncast = 0;
    ThreadPool pool(static_cast<int>(threads_));
    std::vector<GeTensor> results;
    for (const StoredTensor& entry : stored) {
      GE_ASSIGN_OR_RETURN(const GeTensor tensor, entry.read());
      if (file_.MayBeRaw(tensor) && !request.shape &&
          request.from != request.to) {
        return UsageError("a raw dump has no shape: give it with --shape");
      }
      ConversionRequest own = request;
      if (is_checkpoint && own.type && !IsFloat(TypeOf(tensor))) {
        uncast += own.type != TypeOf(tensor) ? 1 : 0;
        own.type.reset();
      }
      GE_ASSIGN_OR_RETURN(results.emplace_back(), Convert(tensor, own, &pool));
    }
    GE_RETURN_IF_ERROR(WriteTensorFile(
        output_, results, metadata ? *metadata : TensorFileMetadata()));
    // Whoever asks for a float expects that.
    if (uncast > 0 &&
        (!IsFloat(*request.type) || uncast == std::ssize(results))) {
      Note(
          "gearshift: tensors that are not floats keep their type; to cast "
          "one, pick it with --name");
    }
    Print(json_ ? ToJson(results).Dump() : ToText(results));
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<ConversionRequest> Request() const {
    GE_ASSIGN_OR_RETURN(const Format from, ParseFormatFlag(from_));
    GE_ASSIGN_OR_RETURN(const Format to, ParseFormatFlag(to_));
    if (from_.empty() != to_.empty()) {
      return UsageError(
          "a file does not record its layout, so --from and --to go together");
    }
    if (threads_ < 0 || threads_ > kMaxThreads) {
      return UsageError(StrCat("--threads must be from 0 to ", kMaxThreads,
                               ", got ", threads_));
    }
    if (const absl::Status known = CheckTensorFileExtension(output_);
        !known.ok()) {
      return UsageError(std::string(known.message()));
    }
    GE_ASSIGN_OR_RETURN(ConversionRequest request, layout_.Request(from, to));
    GE_ASSIGN_OR_RETURN(request.type, ParseTypeFlag(type_));
    return request;
  }

  std::string ToText(const std::vector<GeTensor>& results) const {
    if (results.size() > 1) {
      return StrCat(Printable(output_), ": ", results.size(), " tensors\n");
    }
    return StrCat(Printable(output_), ": ", FormatTensorType(results[0]), " ",
                  results[0].GetTensorDesc().GetFormat(), "\n");
  }

  Json ToJson(const std::vector<GeTensor>& results) const {
    std::vector<Json> items;
    for (const GeTensor& tensor : results) {
      const GeTensorDesc& desc = tensor.GetTensorDesc();
      items.push_back(Json::Object(
          {{"name", desc.GetName()},
           {"dtype", ToString(desc.GetDataType())},
           {"format", ToString(desc.GetFormat())},
           {"shape", Json::Array(desc.dims())},
           {"origin_format", ToString(desc.GetOriginFormat())},
           {"origin_shape", Json::Array(desc.GetOriginShape().GetDims())},
           {"bytes", desc.GetSize()}}));
    }
    return Json::Object({{"file", output_}, {"tensors", Json::Array(items)}});
  }

  std::string input_;
  std::string output_;
  std::string from_;
  std::string to_;
  std::string type_;
  LayoutFlags layout_;
  TensorFileFlags file_;
  int64_t threads_ = 0;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeTensorConvertCommand() {
  return std::make_unique<TensorConvertCommand>();
}

}  // namespace ge::cli
