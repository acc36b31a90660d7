#include "ir/text/literals.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "graph/host_tensor.h"
#include "graph/string_tensor.h"
#include "ir/text/elements.h"
#include "ir/text/types.h"

namespace ge::ir::text {
namespace {

// Larger constants are written in base64.
constexpr int64_t kMaxListedElements = 64;
// Larger constants are weights, unless shape rules read their elements.
constexpr int64_t kMaxUnelidedElements = 8;

// A tensor filled with repeats of `pattern`.
absl::StatusOr<GeTensor> Fill(const GeTensorDesc& desc,
                              std::string_view pattern) {
  GE_ASSIGN_OR_RETURN(GeTensor tensor,
                      AllocateTensor(desc.GetDataType(), desc.dims()));
  Buffer& data = tensor.MutableData();
  for (size_t at = 0; at < data.size(); at += pattern.size()) {
    std::memcpy(data.data() + at, pattern.data(), pattern.size());
  }
  tensor.SetTensorDesc(desc);
  return tensor;
}

bool HasStaticShape(const ValueType& type) {
  return type.storage ? ToConstants(type.storage->shape).has_value()
                      : type.StaticShape().has_value();
}

bool IsWeight(const ValueType& type) {
  const bool tracked = IsInteger(type.dtype) || type.dtype == DT_BOOL;
  return type.ElementCount().value() >
         (tracked ? kMaxTrackedElements : kMaxUnelidedElements);
}

absl::StatusOr<GeTensor> ReadStringData(Scanner& in,
                                        const std::vector<int64_t>& dims) {
  std::vector<std::string> texts;
  in.Expect("{");
  in.List("}", [&] { texts.push_back(in.String()); });
  GE_RETURN_IF_ERROR(in.status());
  return MakeStringTensor(dims, texts);
}

}  // namespace

bool LiteralReader::AtLiteral() {
  const char next = in_.Peek();
  return next == '[' || next == '-' || absl::ascii_isdigit(next) || AtType(in_);
}

ConstantPtr LiteralReader::Read() {
  if (!AtLiteral()) in_.Expected("a constant such as f32[2] {1, 2}");
  const size_t start = in_.position();
  auto [desc, tensor, key] = AtType(in_) ? ReadTyped() : ReadIntegers();
  const std::string_view text = in_.Since(start);
  if (in_.Accept("@")) desc.SetName(ReadName(in_, "the name of the tensor"));
  if (!in_.ok()) return nullptr;
  if (key) {
    return in_.Check(start,
                     weights_ ? weights_(*key, desc)
                              : NotFound("the text names no file of weights"));
  }
  if (tensor) tensor->SetTensorDesc(desc);
  auto constant = tensor ? std::make_shared<const Constant>(*tensor)
                         : std::make_shared<const Constant>(desc, nullptr);
  if (desc.GetName().empty()) return constant;
  return named_.try_emplace({desc.GetName(), text}, constant).first->second;
}

LiteralReader::Literal LiteralReader::ReadTyped() {
  const size_t start = in_.position();
  const ValueType type = ReadType(in_);
  const GeTensorDesc desc = ToDesc(type);
  const size_t data = in_.position();
  if (type.is_tensor() && in_.Accept("{") && in_.Accept("...")) {
    in_.Expect("}");
    return {desc};
  }
  if (!type.is_tensor() || !HasStaticShape(type)) {
    in_.Fail(start, InvalidArgument("a constant must be a tensor of a fixed "
                                    "shape, got ",
                                    type));
  }
  in_.MoveTo(data);
  if (in_.AcceptKeyword("from")) return {.desc = desc, .key = in_.String()};
  return {desc, in_.Check(start, ReadData(desc))};
}

LiteralReader::Literal LiteralReader::ReadIntegers() {
  std::vector<int64_t> values;
  std::vector<int64_t> dims;
  if (in_.Accept("[")) {
    in_.List("]", [&] { values.push_back(in_.Integer()); });
    dims.push_back(std::ssize(values));
  } else {
    values.push_back(in_.Integer());
  }
  const GeTensor tensor = MakeTensor(dims, values);
  return {tensor.GetTensorDesc(), tensor};
}

absl::StatusOr<GeTensor> LiteralReader::ReadData(const GeTensorDesc& desc) {
  const DataType dtype = desc.GetDataType();
  if (dtype == DT_STRING) return ReadStringData(in_, desc.dims());
  GE_ASSIGN_OR_RETURN(const int64_t needed, CountBytes(dtype, desc.dims()));
  const int64_t size = ElementSize(dtype);
  std::string bytes;
  if (in_.AcceptKeyword("base64")) {
    if (!absl::Base64Unescape(in_.String(), &bytes)) {
      return InvalidArgument("the data of this constant is not base64");
    }
    if (std::ssize(bytes) == needed) return Fill(desc, bytes);
    return InvalidArgument("expected ", needed, " bytes, got ", bytes.size());
  }
  in_.Expect("{");
  in_.List("}", [&] { ReadElement(in_, dtype, bytes); });
  GE_RETURN_IF_ERROR(in_.status());
  if (std::ssize(bytes) == needed) return Fill(desc, bytes);
  if (std::ssize(bytes) != size) {
    return InvalidArgument("expected ", needed / size,
                           " elements, or one for all, got ",
                           bytes.size() / size);
  }
  splat_bytes_ += needed;
  if (splat_bytes_ <= kMaxSplatBytes) return Fill(desc, bytes);
  return ResourceExhausted("constants that give one element for all may hold ",
                           kMaxSplatBytes, " bytes together, got ",
                           splat_bytes_);
}

void LiteralWriter::Write(const Constant& constant, std::string& out) {
  WriteUnnamed(constant, out);
  const std::string& name = constant.desc().GetName();
  if (name.empty() || options_.canonical || options_.elide_weights) return;
  out += " @" + FormatName(name);
}

void LiteralWriter::WriteUnnamed(const Constant& constant, std::string& out) {
  const ValueType type = FromDesc(constant.desc());
  if (const auto key = options_.weight_keys.find(&constant);
      key != options_.weight_keys.end()) {
    out += StrCat(FormatType(type), " from ", FormatString(key->second));
    return;
  }
  if ((options_.elide_weights && IsWeight(type)) || !constant.tensor().ok()) {
    out += FormatType(type) + " {...}";
    return;
  }
  const GeTensor& tensor = *constant.tensor();
  if (type.dtype == DT_INT64 && type.rank() <= 1 && !HasAnnotations(type) &&
      !IsWeight(type)) {
    const auto values = ElementsOf<int64_t>(tensor);
    out += type.rank() == 0 ? StrCat(values[0]) : FormatList(values);
    return;
  }
  out += FormatType(type);
  WriteData(tensor, out);
}

void LiteralWriter::WriteData(const GeTensor& tensor, std::string& out) {
  const auto bytes = ElementsOf<uint8_t>(tensor);
  const DataType dtype = TypeOf(tensor);
  if (dtype == DT_STRING) {
    out += StrCat(" {", StrJoin(StringsOf(tensor), ", ", FormatString), "}");
    return;
  }
  const int64_t size = ElementSize(dtype);
  int64_t count = std::ssize(bytes) / size;
  if (count > 1 && splat_bytes_ + count * size <= kMaxSplatBytes &&
      std::equal(bytes.begin() + size, bytes.end(), bytes.begin())) {
    splat_bytes_ += count * size;
    count = 1;
  }
  if (count > kMaxListedElements) {
    out += " base64 \"";
    out += absl::Base64Escape(
        {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    out += '"';
    return;
  }
  out += " {";
  for (int64_t i = 0; i < count; ++i) {
    if (i > 0) out += ", ";
    out += FormatElement(dtype, &bytes[i * size]);
  }
  out += '}';
}

}  // namespace ge::ir::text
