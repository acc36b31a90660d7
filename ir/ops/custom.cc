#include "ir/ops/custom.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>

#include "absl/strings/ascii.h"
#include "base/fork.h"
#include "ir/ops/registry.h"
#include "ir/ops/tensor_attribute.h"

namespace ge::ir {
namespace {

struct Entry {
  CustomOpDefinition definition;
  OpTraits traits;
};

struct Registry {
  static Registry& Get() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }

  ProcessMutex mutex;
  // Nothing is erased, so ops may point into it.
  std::map<std::string, Entry, std::less<>> entries;
};

const Entry* FindEntry(std::string_view name) {
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.entries.find(name);
  return found == registry.entries.end() ? nullptr : &found->second;
}

class CustomOp final : public Op {
 public:
  CustomOp(const Entry& entry, Attributes attributes)
      : entry_(entry), attributes_(std::move(attributes)) {}

  const OpTraits& traits() const override { return entry_.traits; }
  Attributes attributes() const override { return attributes_; }
  absl::StatusOr<Types> Infer(const Operands& operands) const override {
    return entry_.definition.infer(*this, operands);
  }
  absl::Status Reference(Arguments arguments, Results results) const override {
    return entry_.definition.reference(*this, arguments, results);
  }
  Values Decompose(Builder& /*builder*/,
                   const Values& /*operands*/) const override {
    return {};
  }

 private:
  const void* state() const override { return nullptr; }

  const Entry& entry_;
  Attributes attributes_;
};

// The text form must be able to spell it.
bool IsOpName(const std::string& name) {
  return absl::ascii_isalpha(name[0]) && std::ranges::all_of(name, [](char c) {
           return absl::ascii_isalnum(c) || c == '_' || c == '.';
         });
}

}  // namespace

absl::Status RegisterCustomOp(CustomOpDefinition definition) {
  if (!IsOpName(definition.name)) {
    return InvalidArgument(
        "an op's name must be a letter, then letters, digits, '_' and '.', "
        "got ",
        Quoted(definition.name));
  }
  if (definition.min_operands < 0 ||
      definition.max_operands < definition.min_operands) {
    return InvalidArgument("an op cannot take from ", definition.min_operands,
                           " to ", definition.max_operands, " operands");
  }
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  if (FindOp(definition.name) || registry.entries.contains(definition.name)) {
    return absl::AlreadyExistsError(
        StrCat("there already is an op ", Quoted(definition.name)));
  }
  Entry& entry = registry.entries[definition.name];
  entry.definition = std::move(definition);
  entry.traits = {.name = entry.definition.name,
                  .min_operands = entry.definition.min_operands,
                  .max_operands = entry.definition.max_operands,
                  .folding = Folding::kNever};
  return absl::OkStatus();
}

bool IsCustomOp(std::string_view name) { return FindEntry(name) != nullptr; }

absl::StatusOr<OpPtr> MakeCustomOp(std::string_view name,
                                   const Attributes& attributes) {
  Attributes sorted = attributes;
  std::ranges::sort(sorted, {}, &Attribute::name);
  for (size_t i = 0; i < sorted.size(); ++i) {
    const auto& [key, value] = sorted[i];
    if (const ConstantPtr tensor = ReadTensorAttribute(value)) {
      // Read now: compiling fetches only the weights that are operands.
      GE_RETURN_IF_ERROR(
          WithContext(tensor->tensor().status(),
                      StrCat(name, ": attribute ", Quoted(key))));
    } else if (std::holds_alternative<GraphPtr>(value)) {
      return Unimplemented(name, ": attribute ", Quoted(key),
                           " is a graph, which a custom op cannot have");
    }
    if (i > 0 && key == sorted[i - 1].name) {
      return InvalidArgument(name, ": attribute ", Quoted(key),
                             " is given twice");
    }
  }
  return std::make_shared<const CustomOp>(*FindEntry(name), std::move(sorted));
}

}  // namespace ge::ir
