#include <string>
#include <string_view>

#include "api/c/border.h"
#include "graph/data_type.h"
#include "graph/format_names.h"

using ge::api::Call;
using ge::api::FromPublic;

const char* GsVersion() { return ge::Version(); }

const char* GsInstructionSet() { return ge::InstructionSet(); }

GsStatus* GsLoadPlugin(const char* path) {
  return Call([&] {
    GS_REQUIRE(path);
    return FromPublic(ge::LoadPlugin(path));
  });
}

GsStatus* GsSetLogLevel(GsLogLevel level) {
  return Call([&] { return FromPublic(ge::SetLogLevel(ge::LogLevel{level})); });
}

GsStatus* GsSetLogCallback(GsLogCallback callback, void* context) {
  const auto forward = [=](ge::LogLevel level, std::string_view message) {
    callback(context, static_cast<GsLogLevel>(level),
             std::string(message).c_str());
  };
  return Call([&] {
    return FromPublic(
        ge::SetLogCallback(callback ? ge::LogCallback(forward) : nullptr));
  });
}

GsStatus* GsParseDataType(const char* name, GsDataType* dtype) {
  return Call([&] {
    GS_REQUIRE(name, dtype);
    GE_ASSIGN_OR_RETURN(*dtype, ge::ParseDataType(name));
    return absl::OkStatus();
  });
}

GsStatus* GsParseFormat(const char* name, GsFormat* format) {
  return Call([&] {
    GS_REQUIRE(name, format);
    GE_ASSIGN_OR_RETURN(*format, ge::ParseFormat(name));
    return absl::OkStatus();
  });
}
