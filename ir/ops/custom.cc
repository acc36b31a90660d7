#include "ir/ops/custom.h"

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>
#include <utility>
#include <variant>

#include "absl/strings/ascii.h"
#include "base/fork.h"
#include "ir/ops/attribute_visitor.h"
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

absl::StatusOr<Attributes> AsDeclared(
    const std::vector<CustomAttribute>& declared, const Attributes& given) {
  Attributes all;
  AttributeVisitor setter(given);
  for (const CustomAttribute& attribute : declared) {
    AttributeValue value = attribute.default_value;
    std::visit([&](auto& field) { setter(attribute.name, field, ""); }, value);
    all.push_back({attribute.name, std::move(value)});
  }
  GE_RETURN_IF_ERROR(setter.Finish());
  for (size_t i = 0; i < all.size(); ++i) {
    const auto& [name, value] = all[i];
    const std::vector<std::string>& choices = declared[i].choices;
    if (declared[i].required &&
        std::ranges::count(given, name, &Attribute::name) == 0) {
      return InvalidArgument("attribute ", Quoted(name), " is required");
    }
    const auto* text = std::get_if<std::string>(&value);
    if (text && !choices.empty() && std::ranges::count(choices, *text) == 0) {
      return InvalidArgument("attribute ", Quoted(name), ": expected one of ",
                             StrJoin(choices, ", "), ", got ", Quoted(*text));
    }
  }
  return all;
}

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

const CustomOpDefinition* FindCustomOp(std::string_view name) {
  const Entry* entry = FindEntry(name);
  return entry != nullptr ? &entry->definition : nullptr;
}

const OpTraits* FindCustomTraits(std::string_view name) {
  const Entry* entry = FindEntry(name);
  return entry != nullptr ? &entry->traits : nullptr;
}

std::vector<std::string_view> CustomOpNames() {
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  std::vector<std::string_view> names;
  for (const auto& [name, entry] : registry.entries) names.push_back(name);
  return names;
}

absl::StatusOr<OpPtr> MakeCustomOp(std::string_view name,
                                   const Attributes& attributes) {
  Attributes sorted = attributes;
  if (const auto& declared = FindCustomOp(name)->attributes) {
    absl::StatusOr<Attributes> all = AsDeclared(*declared, attributes);
    if (!all.ok()) return WithContext(all.status(), name);
    sorted = *std::move(all);
  }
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
