#include "adapters/tensor/onnx_message.h"

#include <google/protobuf/io/coded_stream.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "base/limits.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge {
namespace {

// Shorter fields are left to protobuf, whatever is in them.
constexpr size_t kLongField = 512;
// How much is read at a time while looking for fields.
constexpr uint64_t kWindowBytes = 8 << 10;
// A subgraph is three messages deep: graph, node, attribute.
constexpr int kMaxDepth = (3 * kMaxGraphNesting) + 32;

enum WireType : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kLengthDelimited = 2,
  kFixed32 = 5
};

enum class Part : uint8_t {
  kOther,
  kModel,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kRawData
};

// The fields on the way from a model to its weights.
struct Link {
  Part parent;
  uint64_t number;
  Part child;
};
constexpr auto kLinks = std::to_array<Link>({
    {Part::kModel, onnx_wire::ModelProto::kGraphFieldNumber, Part::kGraph},
    {Part::kGraph, onnx_wire::GraphProto::kNodeFieldNumber, Part::kNode},
    {Part::kGraph, onnx_wire::GraphProto::kInitializerFieldNumber,
     Part::kTensor},
    {Part::kNode, onnx_wire::NodeProto::kAttributeFieldNumber,
     Part::kAttribute},
    {Part::kAttribute, onnx_wire::AttributeProto::kTFieldNumber, Part::kTensor},
    {Part::kAttribute, onnx_wire::AttributeProto::kGFieldNumber, Part::kGraph},
    {Part::kTensor, onnx_wire::TensorProto::kRawDataFieldNumber,
     Part::kRawData},
});

Part ChildOf(Part parent, uint64_t number) {
  for (const Link& link : kLinks) {
    if (link.parent == parent && link.number == number) return link.child;
  }
  return Part::kOther;
}

std::optional<uint64_t> TakeVarint(std::string_view& bytes) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

void AppendVarint(std::string& out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) out += static_cast<char>(value | 0x80);
  out += static_cast<char>(value);
}

void AppendField(std::string& out, uint64_t number, WireType type,
                 uint64_t value) {
  AppendVarint(out, (number << 3) | type);
  AppendVarint(out, value);
}

absl::Status CheckSize(uint64_t size) {
  if (size <= INT_MAX) return absl::OkStatus();
  return ResourceExhausted("the file has ", size,
                           " bytes besides raw weights; the limit is 2 GiB");
}

// Offsets in the file.
struct Range {
  uint64_t size() const { return end - begin; }

  uint64_t begin;
  uint64_t end;
};

// Copies a file's messages, with a reference in place of each long raw_data.
class WeightStripper {
 public:
  explicit WeightStripper(FileBytes file) : file_(std::move(file)) {}

  absl::StatusOr<std::string> Strip(Range message, Part part, int depth) {
    if (depth > kMaxDepth) {
      return ResourceExhausted("subgraphs nest more than ", kMaxGraphNesting,
                               " deep");
    }
    std::string out;
    while (message.size() > 0) {
      const uint64_t start = message.begin;
      GE_ASSIGN_OR_RETURN(const Field field, TakeField(message));
      const Part child = ChildOf(part, field.number);
      if (child == Part::kOther || field.payload.size() < kLongField) {
        GE_RETURN_IF_ERROR(Append({start, message.begin}, out));
      } else if (child == Part::kRawData) {
        AppendField(out, onnx_wire::TensorProto::kRawDataOffsetFieldNumber,
                    kVarint, field.payload.begin);
        AppendField(out, onnx_wire::TensorProto::kRawDataSizeFieldNumber,
                    kVarint, field.payload.size());
      } else {
        GE_ASSIGN_OR_RETURN(const std::string inner,
                            Strip(field.payload, child, depth + 1));
        AppendField(out, field.number, kLengthDelimited, inner.size());
        out += inner;
      }
    }
    return out;
  }

 private:
  struct Field {
    uint64_t number;
    Range payload;  // Empty for a varint.
  };

  // At most kWindowBytes, which stay until the next call.
  absl::StatusOr<std::string_view> Peek(Range range) {
    if (range.begin < window_start_ ||
        range.end > window_start_ + window_.size()) {
      window_start_ = range.begin;
      GE_ASSIGN_OR_RETURN(
          window_, file_.Slice(window_start_, kWindowBytes).ReadString());
    }
    return std::string_view(window_).substr(range.begin - window_start_,
                                            range.size());
  }

  absl::Status Append(Range range, std::string& out) {
    if (range.size() <= kWindowBytes) {
      GE_ASSIGN_OR_RETURN(const std::string_view bytes, Peek(range));
      out += bytes;
      return absl::OkStatus();
    }
    const size_t before = out.size();
    GE_RETURN_IF_ERROR(CheckSize(before + range.size()));
    out.resize(before + range.size());
    return file_.Slice(range.begin, range.size()).ReadInto(&out[before]);
  }

  absl::StatusOr<Field> TakeField(Range& message) {
    constexpr uint64_t kTwoVarints = 20;
    const uint64_t offset = message.begin;
    const Range start = {offset, std::min(message.end, offset + kTwoVarints)};
    GE_ASSIGN_OR_RETURN(std::string_view rest, Peek(start));
    const uint64_t tag = TakeVarint(rest).value_or(0);
    const uint64_t number = tag >> 3;
    const uint64_t type = tag & 7;
    std::optional<uint64_t> size;
    if (type == kVarint && TakeVarint(rest)) size = 0;
    if (type == kFixed32) size = 4;
    if (type == kFixed64) size = 8;
    if (type == kLengthDelimited) size = TakeVarint(rest);
    message.begin = start.end - rest.size();
    if (number == 0 || !size) {
      return DataLoss("the file is damaged or is not ONNX: no field at byte ",
                      offset);
    }
    if (*size > message.size()) {
      return DataLoss("the file is cut short or damaged: the field at byte ",
                      offset, " needs ", *size, " bytes, and ", message.size(),
                      " are left");
    }
    message.begin += *size;
    return Field{number, {message.begin - *size, message.begin}};
  }

  FileBytes file_;
  std::string window_;
  uint64_t window_start_ = 0;
};

absl::Status Parse(const FileBytes& file, Part part,
                   google::protobuf::MessageLite& message) {
  GE_ASSIGN_OR_RETURN(const std::string rest,
                      WeightStripper(file).Strip({0, file.size()}, part, 0));
  GE_RETURN_IF_ERROR(CheckSize(rest.size()));
  google::protobuf::io::CodedInputStream stream(
      reinterpret_cast<const uint8_t*>(rest.data()),
      static_cast<int>(rest.size()));
  stream.SetRecursionLimit(kMaxDepth);
  if (!message.ParseFromCodedStream(&stream)) {
    return DataLoss(
        "the file is damaged or is not ONNX: a message is "
        "malformed or nested too deeply");
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ParseOnnxMessage(const FileBytes& file,
                              onnx_wire::ModelProto& model) {
  return Parse(file, Part::kModel, model);
}

absl::Status ParseOnnxMessage(const FileBytes& file,
                              onnx_wire::TensorProto& tensor) {
  return Parse(file, Part::kTensor, tensor);
}

}  // namespace ge
