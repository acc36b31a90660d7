#include "graph/string_tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/interruption.h"
#include "base/memory.h"
#include "graph/host_tensor.h"

namespace ge {
namespace {

constexpr int64_t kHeadBytes = sizeof(StringHead);
constexpr int64_t kStringWork = 32;

StringHead HeadAt(const GeTensor& tensor, int64_t position) {
  StringHead head;
  std::memcpy(&head, tensor.GetData().data() + position * kHeadBytes,
              kHeadBytes);
  return head;
}

}  // namespace

absl::StatusOr<GeTensor> MakeStringTensor(
    std::vector<int64_t> dims,
    absl::FunctionRef<std::string_view(int64_t position)> text_at) {
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(dims));
  int64_t bytes = count * (kHeadBytes + 1);
  for (int64_t i = 0; i < count && bytes <= kMaxStringTensorBytes; ++i) {
    const int64_t size = std::ssize(text_at(i));
    if (Interruption::IsDue(kStringWork + size)) return Interruption::Check();
    bytes += size;
  }
  if (bytes > kMaxStringTensorBytes) {
    return ResourceExhausted("the strings of shape ", FormatList(dims),
                             " are over the limit of 2 GiB");
  }
  GE_ASSIGN_OR_RETURN(auto memory, AllocateAligned(bytes));
  uint8_t* data = memory.get();
  int64_t offset = count * kHeadBytes;
  for (int64_t i = 0; i < count; ++i) {
    const std::string_view text = text_at(i);
    if (Interruption::IsDue(kStringWork + std::ssize(text)))
      return Interruption::Check();
    const StringHead head = {offset, std::ssize(text)};
    std::memcpy(data + i * kHeadBytes, &head, kHeadBytes);
    *std::ranges::copy(text, data + offset).out = 0;
    offset += head.length + 1;
  }
  return GeTensor::FromBuffer(
      GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, DT_STRING),
      Buffer::Share(data, bytes, std::move(memory)));
}

absl::StatusOr<GeTensor> MakeStringTensor(std::vector<int64_t> dims,
                                          std::span<const std::string> texts) {
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(dims));
  if (count != std::ssize(texts)) {
    return InvalidArgument("shape ", FormatList(dims), " needs ", count,
                           " strings, got ", texts.size());
  }
  return MakeStringTensor(
      std::move(dims), [&](int64_t i) -> std::string_view { return texts[i]; });
}

absl::Status CheckStrings(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(DimsOf(tensor)));
  const std::span<const uint8_t> bytes = ElementsOf<uint8_t>(tensor);
  const int64_t size = std::ssize(bytes);
  int64_t offset = count * kHeadBytes;
  bool is_packed = offset <= size;
  for (int64_t i = 0; is_packed && i < count; ++i) {
    const StringHead head = HeadAt(tensor, i);
    is_packed = head.offset == offset && head.length >= 0 &&
                head.length < size - offset && bytes[offset + head.length] == 0;
    if (is_packed) offset += head.length + 1;
  }
  if (is_packed && offset == size) return absl::OkStatus();
  return InvalidArgument("these ", size, " bytes are not strings of shape ",
                         FormatList(DimsOf(tensor)));
}

std::vector<std::string_view> StringsOf(const GeTensor& tensor) {
  std::vector<std::string_view> texts(
      CountElements(DimsOf(tensor)).value_or(0));
  for (int64_t i = 0; i < std::ssize(texts); ++i)
    texts[i] = StringAt(tensor, i);
  return texts;
}

std::string_view StringAt(const GeTensor& tensor, int64_t position) {
  const StringHead head = HeadAt(tensor, position);
  return {ElementsOf<char>(tensor).data() + head.offset,
          static_cast<size_t>(head.length)};
}

}  // namespace ge
