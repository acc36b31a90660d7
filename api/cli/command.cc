#include "api/cli/command.h"

#include <string>

#include "absl/strings/cord.h"

namespace ge::cli {
namespace {

constexpr char kUsagePayload[] = "gearshift/usage";

}  // namespace

absl::Status UsageError(const std::string& message) {
  absl::Status status = InvalidArgument(message);
  status.SetPayload(kUsagePayload, absl::Cord());
  return status;
}

bool IsUsageError(const absl::Status& status) {
  return status.GetPayload(kUsagePayload).has_value();
}

Option ModelArgument(std::string& path) {
  return {"MODEL", &path, "", "A model file, whose content tells its format",
          /*required=*/true};
}

Option MmapFlag(bool& mmap) {
  return {"--mmap", &mmap, "",
          "Share the pages of a .ge file with other processes. Nothing may "
          "write to it meanwhile"};
}

Option JsonFlag(bool& json) { return {"--json", &json, "", "Print JSON"}; }

}  // namespace ge::cli
