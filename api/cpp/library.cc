#include <string_view>
#include <utility>

#include "api/cpp/border.h"
#include "base/logging.h"
#include "base/processor.h"
#include "gearshift/gearshift.h"

namespace ge::inline v2 {

static_assert(static_cast<int>(LogLevel::kOff) ==
              static_cast<int>(Severity::kOff));

const char* Version() { return GEARSHIFT_VERSION; }

// The names are literals, so they end in a null.
const char* InstructionSet() { return ToString(DefaultIsa()).data(); }

Status SetLogLevel(LogLevel level) {
  return api::AtBorder([&] {
    if (level < LogLevel::kDebug || level > LogLevel::kOff) {
      return InvalidArgument("unknown log level ", static_cast<int>(level));
    }
    ge::SetLogLevel(static_cast<Severity>(level));
    return absl::OkStatus();
  });
}

Status SetLogCallback(LogCallback callback) {
  return api::AtBorder([&] {
    LogSink sink;
    if (callback) {
      sink = [callback = std::move(callback)](Severity level,
                                              std::string_view message) {
        callback(static_cast<LogLevel>(level), message);
      };
    }
    SetLogSink(std::move(sink));
    return absl::OkStatus();
  });
}

}  // namespace ge::inline v2
