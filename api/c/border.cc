#include "api/c/border.h"

#include <new>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"

struct GsStatus {
  ge::Status status;
};

namespace ge::api {
namespace {

// Stands in when there is no memory for a status. It is never destroyed.
GsStatus* OutOfMemory() {
  static GsStatus status = {{StatusCode::kResourceExhausted, "out of memory"}};
  return &status;
}

}  // namespace

absl::Status CheckNotNull(const char* names,
                          std::initializer_list<const void*> pointers) {
  for (size_t i = 0; i < pointers.size(); ++i) {
    if (std::data(pointers)[i] != nullptr) continue;
    const std::vector<std::string> list = absl::StrSplit(names, ", ");
    return InvalidArgument("expected a pointer for ", list[i], ", got NULL");
  }
  return absl::OkStatus();
}

GsStatus* ToC(const absl::Status& status) noexcept {
  if (status.ok()) return nullptr;
  auto* made = new (std::nothrow) GsStatus{ToPublic(status)};
  return made != nullptr ? made : OutOfMemory();
}

absl::StatusOr<std::vector<std::string>> ToStrings(const char* name,
                                                   const char* const* items,
                                                   size_t count) {
  GE_ASSIGN_OR_RETURN(const auto texts, ToSpan(name, items, count));
  std::vector<std::string> strings;
  for (const char* text : texts) {
    if (text == nullptr) {
      return InvalidArgument(name, "[", strings.size(), "] is NULL");
    }
    strings.emplace_back(text);
  }
  return strings;
}

absl::Status CheckStructSize(const char* type, size_t given, size_t oldest,
                             size_t current) {
  if (given >= oldest && given <= current) return absl::OkStatus();
  return InvalidArgument("expected the struct_size of a ", type, " to be ",
                         current, ", got ", given,
                         ": start from its INIT macro, in a header that is no "
                         "newer than the library");
}

}  // namespace ge::api

GsCode GsStatusCode(const GsStatus* status) {
  return status != nullptr ? static_cast<GsCode>(status->status.code()) : GS_OK;
}

const char* GsStatusMessage(const GsStatus* status) {
  return status != nullptr ? status->status.message().c_str() : "";
}

void GsStatusDestroy(GsStatus* status) {
  if (status != ge::api::OutOfMemory()) delete status;
}
