#include "base/status.h"

#include <cerrno>
#include <string_view>

namespace ge {

absl::Status WithContext(const absl::Status& status, std::string_view context) {
  if (status.ok()) return status;
  return {status.code(), StrCat(context, ": ", status.message())};
}

absl::Status ErrnoStatus(std::string_view context) {
  return absl::ErrnoToStatus(errno, ToAbsl(context));
}

}  // namespace ge
