#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_LIBRARY_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_LIBRARY_H_

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "gearshift/status.h"  // IWYU pragma: export
#include "graph/types.h"       // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

// "0.1.0"
GE_EXPORT const char* Version();
// What kernels use on this processor: "avx512", "avx2", "neon" or "portable".
GE_EXPORT const char* InstructionSet();

// Loads a shared library of ops, kernels, passes or devices, and runs its code:
// see gearshift/extension.h. It stays for good, and a second call does nothing.
GE_EXPORT Status LoadPlugin(const std::string& path);

enum class LogLevel : int32_t { kDebug, kInfo, kWarning, kError, kOff };

// The least severe messages that are logged, for the whole process. It starts
// as GEARSHIFT_LOG says, and otherwise is kOff.
GE_EXPORT Status SetLogLevel(LogLevel level);
// Receives the messages in place of stderr, one at a time, on any thread. It
// must not call Gearshift. An empty one restores stderr.
using LogCallback = std::function<void(LogLevel, std::string_view message)>;
GE_EXPORT Status SetLogCallback(LogCallback callback);

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_LIBRARY_H_
