#ifndef GEARSHIFT_BASE_LOGGING_H_
#define GEARSHIFT_BASE_LOGGING_H_

#include <functional>
#include <string>
#include <string_view>

namespace ge {

enum class Severity { kDebug, kInfo, kWarning, kError, kOff };

// Messages go to stderr or to the sink, from any thread. The level starts as
// GEARSHIFT_LOG (debug, info, warning, error) says, and otherwise is kOff.
void Log(Severity level, std::string_view message);
void SetLogLevel(Severity level);

// "gearshift: warning: ...", as it goes to stderr.
std::string FormatLogMessage(Severity level, std::string_view message);

// An empty sink means stderr.
using LogSink = std::function<void(Severity, std::string_view)>;
void SetLogSink(LogSink sink);

}  // namespace ge

#endif  // GEARSHIFT_BASE_LOGGING_H_
