#include "engine/kernel/option_table.h"

#include <algorithm>
#include <memory>
#include <span>
#include <type_traits>

#include "base/strings.h"

namespace ge::engine {
namespace {

absl::Status CheckChoice(const OptionRow& row, const std::string& value) {
  if (row.choices.empty() || std::ranges::count(row.choices, value) > 0) {
    return absl::OkStatus();
  }
  return InvalidArgument("unknown ", row.noun, " ", Quoted(value),
                         "; expected ", ListChoices(row));
}

// Spells a value of each type that an option can have.
std::string KeyText(bool value) { return value ? "true" : "false"; }
std::string KeyText(int value) { return StrCat(value); }
std::string KeyText(const std::string& value) { return Quoted(value); }
std::string KeyText(const Pin& pin) {
  return StrCat(Quoted(pin.node), Quoted(pin.op), Quoted(pin.device));
}
std::string KeyText(const std::shared_ptr<ThreadPool>& pool) {
  return KeyText(pool ? pool->threads() : 0);
}
template <typename T>
std::string KeyText(const std::vector<T>& items) {
  const auto spell = [](const T& item) { return KeyText(item); };
  return StrCat("[", StrJoin(items, ",", spell), "]");
}

}  // namespace

absl::Status CheckOptions(const CompileOptions& options) {
  const CompileOptions defaults;
  absl::Status status;
  ForEachOption(
      [&]<typename T>(const OptionRow& row, const T& value, const T& usual) {
        if (value == usual) return;
        if constexpr (std::is_same_v<T, std::string>) {
          status.Update(CheckChoice(row, value));
        } else if constexpr (std::is_same_v<T, int>) {
          status.Update(CheckRange(row, row.name, value).status());
        }
      },
      options, defaults);
  return status;
}

absl::StatusOr<int> CheckRange(const OptionRow& row, std::string_view spelled,
                               int64_t value) {
  if (value >= row.min && value <= row.max) return static_cast<int>(value);
  return InvalidArgument(
      spelled, ": the ", row.noun == row.name ? "value" : row.noun,
      " must be from ", row.min, " to ", row.max, ", got ", value);
}

std::string ListChoices(const OptionRow& row) {
  const std::span choices = row.choices;
  if (choices.size() < 2) return StrJoin(choices, "");
  return StrCat(StrJoin(choices.first(choices.size() - 1), ", "), " or ",
                choices.back());
}

std::string OptionsKey(const CompileOptions& options) {
  std::vector<std::string> parts;
  ForEachOption(
      [&](const OptionRow& row, const auto& value) {
        if (row.in_file.kind != FileRole::kInKey) return;
        parts.push_back(StrCat(row.name, "=", KeyText(value)));
      },
      options);
  return StrJoin(parts, ", ");
}

std::vector<std::string_view> OptionsRulingOutFiles(
    const CompileOptions& options) {
  const CompileOptions defaults;
  std::vector<std::string_view> names;
  ForEachOption(
      [&](const OptionRow& row, const auto& value, const auto& usual) {
        if (row.in_file.kind == FileRole::kRulesOut && value != usual) {
          names.push_back(row.name);
        }
      },
      options, defaults);
  return names;
}

}  // namespace ge::engine
