#include "api/cli/compile_flags.h"

#include <concepts>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "api/cpp/extension/kernels.h"
#include "engine/kernel/option_table.h"

namespace ge::cli {
namespace {

constexpr std::string_view kPinOpFlag = "--pin-op";
constexpr std::string_view kPinOpValue = "OP=DEVICE";

bool HasFlag(const engine::OptionRow& row, CompileFlags::Use use) {
  using enum CompileFlags::Use;
  if (row.run_only) return use == kRun;
  return use != kSave || row.in_file.kind != engine::FileRole::kRulesOut;
}

template <typename T>
Option FlagOf(const engine::OptionRow& row, T* target) {
  return {.names = std::string(row.flag),
          .target = target,
          .value_name = std::string(row.value_name),
          .help = std::string(row.help),
          .comma_separated = row.comma_separated};
}

// Cuts at the last '=': a node's name may hold one, and a device's cannot.
absl::StatusOr<std::pair<std::string, std::string>> SplitPin(
    std::string_view flag, std::string_view form, const std::string& text) {
  const size_t cut = text.rfind('=');
  if (cut == std::string::npos || cut == 0 || cut + 1 == text.size()) {
    return UsageError(StrCat(flag, " ", Quoted(text), ": expected ", form));
  }
  return std::pair(text.substr(0, cut), text.substr(cut + 1));
}

}  // namespace

void CompileFlags::Declare(Options& flags, Use use) {
  engine::ForEachOption(
      [&]<typename T>(const Row& row, T& field) {
        if constexpr (!std::same_as<T, std::shared_ptr<ThreadPool>>) {
          if (HasFlag(row, use)) Add(row, field, flags);
        }
      },
      options_);
}

void CompileFlags::Add(const Row& row, bool& /*field*/, Options& flags) {
  flags.push_back(FlagOf(row, &switches_[row.name]));
}

void CompileFlags::Add(const Row& row, int& field, Options& flags) {
  integers_[row.name] = field;
  flags.push_back(FlagOf(row, &integers_[row.name]));
}

void CompileFlags::Add(const Row& row, std::string& field, Options& flags) {
  Option& flag = flags.emplace_back(FlagOf(row, &field));
  if (!row.choices.empty()) flag.help += ": " + ListChoices(row);
  if (!field.empty()) flag.help += StrCat(" (default: ", field, ")");
}

void CompileFlags::Add(const Row& row, std::vector<std::string>& field,
                       Options& flags) {
  flags.push_back(FlagOf(row, &field));
}

void CompileFlags::Add(const Row& row, std::vector<engine::Pin>& /*field*/,
                       Options& flags) {
  flags.push_back(FlagOf(row, &node_pins_));
  flags.push_back({std::string(kPinOpFlag), &op_pins_, std::string(kPinOpValue),
                   "Run all nodes of that op, or of *, there if it can"});
}

absl::StatusOr<engine::CompileOptions> CompileFlags::ToOptions() const {
  engine::CompileOptions options = options_;
  absl::Status status;
  engine::ForEachOption(
      [&](const Row& row, auto& field) {
        if constexpr (requires { this->Finish(row, field); }) {
          status.Update(Finish(row, field));
        }
      },
      options);
  GE_RETURN_IF_ERROR(status);
  ext::UseRegisteredKernels(options);
  return options;
}

absl::Status CompileFlags::Finish(const Row& row, bool& field) const {
  const auto given = switches_.find(row.name);
  if (given != switches_.end() && given->second) field = !field;
  return absl::OkStatus();
}

absl::Status CompileFlags::Finish(const Row& row, int& field) const {
  const auto given = integers_.find(row.name);
  if (given == integers_.end()) return absl::OkStatus();
  const absl::StatusOr<int> value = CheckRange(row, row.flag, given->second);
  if (!value.ok()) return UsageError(StrCat(value.status().message()));
  field = *value;
  return absl::OkStatus();
}

absl::Status CompileFlags::Finish(const Row& row,
                                  std::vector<engine::Pin>& field) const {
  for (const std::string& text : node_pins_) {
    GE_ASSIGN_OR_RETURN(const auto pin,
                        SplitPin(row.flag, row.value_name, text));
    field.push_back({.node = pin.first, .device = pin.second});
  }
  for (const std::string& text : op_pins_) {
    GE_ASSIGN_OR_RETURN(const auto pin,
                        SplitPin(kPinOpFlag, kPinOpValue, text));
    field.push_back({.op = pin.first, .device = pin.second});
  }
  return absl::OkStatus();
}

}  // namespace ge::cli
