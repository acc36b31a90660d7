#include "base/logging.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink-inl.h>
#include <spdlog/sinks/base_sink.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "base/fork.h"
#include "base/strings.h"

namespace ge {
namespace {

// spdlog's levels are ours with trace in front and critical before off.
spdlog::level::level_enum ToSpdlog(Severity level) {
  if (level == Severity::kOff) return spdlog::level::off;
  return static_cast<spdlog::level::level_enum>(static_cast<int>(level) + 1);
}

class RedirectableSink : public spdlog::sinks::base_sink<ProcessMutex> {
 public:
  void Redirect(LogSink target) {
    const std::lock_guard lock(mutex_);
    target_ = std::move(target);
  }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    const auto level = static_cast<Severity>(message.level - 1);
    const std::string_view text(message.payload.data(), message.payload.size());
    if (target_) return target_(level, text);
    const std::string line = FormatLogMessage(level, text) + "\n";
    std::fwrite(line.data(), 1, line.size(), stderr);
  }
  void flush_() override {}

  LogSink target_;
};

// Not in spdlog's registry, which belongs to the host program.
struct Logger {
  Logger() {
    const char* level = std::getenv("GEARSHIFT_LOG");
    logger.set_level(spdlog::level::from_str(level ? level : "off"));
  }

  std::shared_ptr<RedirectableSink> sink = std::make_shared<RedirectableSink>();
  spdlog::logger logger{"gearshift", sink};
};

Logger& TheLogger() {
  static auto* const kLogger = new Logger;
  return *kLogger;
}

}  // namespace

void Log(Severity level, std::string_view message) {
  TheLogger().logger.log(ToSpdlog(level),
                         spdlog::string_view_t(message.data(), message.size()));
}

std::string FormatLogMessage(Severity level, std::string_view message) {
  const auto name = spdlog::level::to_string_view(ToSpdlog(level));
  return StrCat("gearshift: ", std::string_view(name.data(), name.size()), ": ",
                message);
}

void SetLogLevel(Severity level) {
  TheLogger().logger.set_level(ToSpdlog(level));
}

void SetLogSink(LogSink sink) { TheLogger().sink->Redirect(std::move(sink)); }

}  // namespace ge
