#ifndef GEARSHIFT_UNITTEST_CAPTURED_LOG_H_
#define GEARSHIFT_UNITTEST_CAPTURED_LOG_H_

#include <string>
#include <string_view>
#include <vector>

#include "base/logging.h"

namespace ge {

// Collects the messages of at least one severity, for as long as it lives.
class CapturedLog {
 public:
  explicit CapturedLog(Severity level) {
    SetLogLevel(level);
    SetLogSink([this](Severity, std::string_view message) {
      messages_.emplace_back(message);
    });
  }
  CapturedLog(const CapturedLog&) = delete;
  CapturedLog& operator=(const CapturedLog&) = delete;
  ~CapturedLog() {
    SetLogLevel(Severity::kOff);
    SetLogSink(nullptr);
  }

  const std::vector<std::string>& messages() const { return messages_; }

 private:
  std::vector<std::string> messages_;
};

}  // namespace ge

#endif  // GEARSHIFT_UNITTEST_CAPTURED_LOG_H_
