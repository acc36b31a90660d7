#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <optional>
#include <utility>

#include "adapters/paddle/operators.h"
#include "adapters/paddle/program.h"
#include "adapters/tensor/json_document.h"
#include "base/limits.h"

namespace ge::paddle {
namespace {

// Its accessors throw where the file is not as expected.
using Json = nlohmann::json;

const std::string& TextOf(const Json& json) {
  return json.get_ref<const std::string&>();
}

const Json::array_t& ListOf(const Json& json) {
  return json.get_ref<const Json::array_t&>();
}

const std::string& TagOf(const Json& json) { return TextOf(json.at("#")); }

// get() alone would convert a float, however large.
int64_t ToInt(const Json& number) {
  if (number.is_boolean()) return int64_t{number.get<bool>()};
  return number.is_number_unsigned() ? number.get<int64_t>()
                                     : number.get_ref<const int64_t&>();
}

std::vector<int64_t> ToInts(const Json& list) {
  std::vector<int64_t> numbers;
  for (const Json& number : ListOf(list)) numbers.push_back(ToInt(number));
  return numbers;
}

DataType ElementType(const Json& type) {
  constexpr std::pair<std::string_view, DataType> kTags[] = {
      {"0.t_f32", DT_FLOAT},  {"0.t_f16", DT_FLOAT16}, {"0.t_bf16", DT_BF16},
      {"0.t_f64", DT_DOUBLE}, {"0.t_i8", DT_INT8},     {"0.t_i16", DT_INT16},
      {"0.t_i32", DT_INT32},  {"0.t_i64", DT_INT64},   {"0.t_ui8", DT_UINT8},
      {"0.t_bool", DT_BOOL}};
  for (const auto& [tag, dtype] : kTags) {
    if (tag == TagOf(type)) return dtype;
  }
  return DT_UNDEFINED;
}

absl::StatusOr<ir::ValueType> ReadType(const Json& type) {
  if (TagOf(type) != "0.t_dtensor") return ir::ValueType();
  const Json& parts = type.at("D");
  return RecordedType(ElementType(parts.at(0)), ToInts(parts.at(1)));
}

bool IsFloatAttribute(const Json& attribute) {
  return TagOf(attribute).starts_with("0.a_f");
}

double ToDouble(const Json& number) {
  return number.is_boolean() ? (number.get<bool>() ? 1 : 0)
                             : number.get<double>();
}

double ReadFloat(const Json& attribute) {
  using Limits = std::numeric_limits<double>;
  if (!attribute.contains("VD")) return ToDouble(attribute.at("D"));
  const std::string& word = TextOf(attribute.at("VD"));
  if (word == "NaN") return Limits::quiet_NaN();
  return word == "-INF" ? -Limits::infinity() : Limits::infinity();
}

bool IsIntAttribute(const Json& attribute) {
  const std::string& tag = TagOf(attribute);
  return tag == "0.a_bool" || tag == "0.a_i32" || tag == "0.a_i64";
}

std::optional<ForeignValue> ReadArray(const Json::array_t& items) {
  if (items.empty()) return std::nullopt;
  std::vector<int64_t> ints;
  std::vector<double> floats;
  for (const Json& item : items) {
    if (IsIntAttribute(item)) {
      ints.push_back(ToInt(item.at("D")));
    } else if (!IsFloatAttribute(item)) {
      return std::nullopt;
    }
    floats.push_back(ReadFloat(item));
  }
  if (ints.size() == floats.size()) return ints;
  return floats;
}

// Nothing for an empty list, and for the kinds that no operator of ours reads.
std::optional<ForeignValue> ReadAttribute(const Json& attribute) {
  const std::string& tag = TagOf(attribute);
  if (IsFloatAttribute(attribute)) return ReadFloat(attribute);
  if (!attribute.contains("D")) return std::nullopt;
  const Json& data = attribute.at("D");
  if (IsIntAttribute(attribute)) return ToInt(data);
  if (tag == "0.a_str") return TextOf(data);
  if (tag == "0.a_array") return ReadArray(ListOf(data));
  if (tag == "1.a_scalar") return ToDouble(data.at(1));
  if (tag == "1.a_intarray" && !data.empty()) {
    return ToInts(data);
  }
  if (tag == "1.a_dtype" && !TextOf(data).starts_with("Undefined")) {
    return ir::ValueType{.dtype = DataTypeFromName(TextOf(data))};
  }
  return std::nullopt;
}

bool IsShallow(const Json& json, int levels) {
  if (!json.is_structured()) return true;
  return levels > 0 &&
         std::all_of(json.begin(), json.end(), [&](const Json& item) {
           return IsShallow(item, levels - 1);
         });
}

// For an unknown operator, and an attribute that ReadAttribute() leaves out.
// One that is no list of strings is kept as JSON, under a name with an "@".
void KeepAttribute(const std::string& name, const Json& attribute,
                   Operation& op) {
  const auto is_text = [](const Json& item) {
    return TagOf(item) == "0.a_str";
  };
  if (TagOf(attribute) == "0.a_array" && !attribute.at("D").empty() &&
      std::ranges::all_of(ListOf(attribute.at("D")), is_text)) {
    std::vector<std::string> texts;
    for (const Json& item : attribute["D"])
      texts.push_back(TextOf(item.at("D")));
    op.attributes.emplace_back(name, std::move(texts));
  } else if (IsShallow(attribute, kMaxGraphNesting)) {  // dump() recurses.
    op.attributes.emplace_back("@" + name, attribute.dump());
  }
}

const Json& AttributeData(const Json& op, std::string_view name) {
  static const Json* const kNull = new Json();
  for (const Json& attribute : ListOf(op.at("A"))) {
    if (TextOf(attribute.at("N")) == name) return attribute.at("AT").at("D");
  }
  return *kNull;
}

// "1.add_" is "pd_op.add": the in-place form gives the same result.
std::string TypeName(std::string_view tag) {
  if (!tag.starts_with("1.")) return std::string(tag);
  tag.remove_prefix(2);
  if (tag.ends_with('_')) tag.remove_suffix(1);
  return StrCat(kPirPrefix, tag);
}

// Gives each tensor a variable. A value that is a list stands for several, so
// the ops that pack and unpack lists vanish.
class Reader {
 public:
  absl::StatusOr<Program> Read(const Json& file) {
    const Json& main = file.at("program").at("regions").at(0);
    GE_ASSIGN_OR_RETURN(Block block, ReadRegion(main, 0));
    program_.operations = std::move(block.operations);
    return std::move(program_);
  }

 private:
  using Variables = std::vector<std::string>;

  absl::StatusOr<Block> ReadRegion(const Json& region, int depth);
  absl::Status ReadOp(const Json& op, int depth, Block& block);
  absl::Status ReadPort(const Json& op, const Variables& operands);
  absl::StatusOr<std::vector<Slot>> ReadOperands(const Json& op);
  absl::StatusOr<Variables> Define(const Json& id, const Json& type);

  Program program_;
  std::map<int64_t, Variables> values_;
  // Each use of a list copies it, so a small file could ask for any amount.
  int64_t operand_count_ = 0;
};

std::vector<std::string> Flatten(const std::vector<Slot>& slots) {
  std::vector<std::string> all;
  for (const Slot& slot : slots) {
    all.insert(all.end(), slot.variables.begin(), slot.variables.end());
  }
  return all;
}

absl::StatusOr<Reader::Variables> Reader::Define(const Json& id,
                                                 const Json& type) {
  const int64_t number = ToInt(id);
  const std::string name = StrCat(number < 0 ? "argument" : "value_", number);
  Variables variables;
  if (TagOf(type) == "0.t_vec") {
    for (const Json& item : ListOf(type.at("D"))) {
      variables.push_back(StrCat(name, "_", variables.size()));
      GE_ASSIGN_OR_RETURN(program_.types[variables.back()], ReadType(item));
    }
  } else {
    variables.push_back(name);
    GE_ASSIGN_OR_RETURN(program_.types[name], ReadType(type));
  }
  return values_[number] = variables;
}

absl::StatusOr<std::vector<Slot>> Reader::ReadOperands(const Json& op) {
  std::vector<Slot> slots;
  for (const Json& operand : ListOf(op.at("I"))) {
    const int64_t id = ToInt(operand.at("%"));
    Slot& slot = slots.emplace_back();
    if (id == 0) continue;
    const auto found = values_.find(id);
    if (found == values_.end()) {
      return InvalidArgument("op ", Quoted(TagOf(op)), " reads value ", id,
                             ", which no earlier op gives");
    }
    slot.variables = found->second;
    operand_count_ += std::ssize(slot.variables);
    if (operand_count_ > kMaxNodes) {
      return ResourceExhausted("the program has too many operands");
    }
  }
  return slots;
}

// For a parameter, an input or an output.
absl::Status Reader::ReadPort(const Json& op, const Variables& operands) {
  const std::string& tag = TagOf(op);
  const bool is_parameter = tag == "p";
  const std::string& name =
      TextOf(is_parameter ? op.at("A").at(3) : AttributeData(op, "name"));
  const Json& result = is_parameter ? op.at("O") : op.at("O").at(0);
  GE_ASSIGN_OR_RETURN(Variables own, Define(result.at("%"), result.at("TT")));
  if (tag == "1.fetch") own = values_[ToInt(result.at("%"))] = operands;
  if (own.size() != 1) {
    return Unimplemented(Quoted(name), " is a list, which is not supported");
  }
  const Port port = {name, own[0]};
  if (is_parameter) {
    const bool persistable = !op.contains("OA") || ToInt(op["OA"].at(0)) != 0;
    if (persistable) program_.parameters.push_back(port);
  } else if (tag != "1.fetch") {
    program_.inputs.emplace(program_.inputs.size(), port);
  } else if (const int64_t column = ToInt(AttributeData(op, "col"));
             !program_.outputs.emplace(column, port).second) {
    return InvalidArgument("fetch column ", column, " is given twice");
  }
  return absl::OkStatus();
}

absl::Status Reader::ReadOp(const Json& op, int depth, Block& block) {
  const std::string& tag = TagOf(op);
  if (tag == "p") return ReadPort(op, {});
  GE_ASSIGN_OR_RETURN(std::vector<Slot> inputs, ReadOperands(op));
  const Variables operands = Flatten(inputs);
  if (tag == "1.data" || tag == "1.feed" || tag == "1.fetch") {
    return ReadPort(op, operands);
  }
  const Json::array_t& results = ListOf(op.at("O"));
  if (tag == "2.yield") {
    block.results = operands;
  } else if (tag == "0.combine" && results.size() == 1) {
    values_[ToInt(results[0].at("%"))] = operands;
  } else if (tag == "0.split" && results.size() == operands.size()) {
    for (size_t i = 0; i < results.size(); ++i) {
      values_[ToInt(results[i].at("%"))] = {operands[i]};
    }
  } else if (!results.empty()) {
    Operation operation = {.type = TypeName(tag), .inputs = std::move(inputs)};
    for (const Json& attribute : ListOf(op.at("A"))) {
      const std::string& name = TextOf(attribute.at("N"));
      if (name == "struct_name" || name.starts_with("op_")) continue;
      if (auto value = ReadAttribute(attribute.at("AT"))) {
        operation.attributes.emplace_back(name, *std::move(value));
      } else if (FindSignature(operation.type) == nullptr) {
        KeepAttribute(name, attribute.at("AT"), operation);
      }
    }
    for (size_t i = 0; op.contains("regions") && i < op["regions"].size();
         ++i) {
      GE_ASSIGN_OR_RETURN(operation.blocks.emplace_back(),
                          ReadRegion(op["regions"].at(i), depth + 1));
    }
    for (const Json& result : results) {
      GE_ASSIGN_OR_RETURN(operation.outputs.emplace_back().variables,
                          Define(result.at("%"), result.at("TT")));
    }
    operation.name = StrCat(operation.type.substr(operation.type.find('.') + 1),
                            "_", ToInt(results[0].at("%")));
    block.operations.push_back(std::move(operation));
  }
  return absl::OkStatus();
}

absl::StatusOr<Block> Reader::ReadRegion(const Json& region, int depth) {
  if (depth > kMaxGraphNesting) {
    return ResourceExhausted("blocks are nested more than ", kMaxGraphNesting,
                             " deep");
  }
  Block block;
  if (region.at("blocks").empty()) return block;
  const Json& json = region.at("blocks").at(0);
  for (const Json& argument : ListOf(json.at("args"))) {
    GE_ASSIGN_OR_RETURN(const Variables variables,
                        Define(argument.at("#"), argument.at("TT")));
    block.arguments.insert(block.arguments.end(), variables.begin(),
                           variables.end());
  }
  for (const Json& op : ListOf(json.at("ops"))) {
    GE_RETURN_IF_ERROR(ReadOp(op, depth, block));
  }
  return block;
}

}  // namespace

bool LooksLikePirProgram(std::string_view bytes) {
  const size_t start = bytes.find_first_not_of(" \t\r\n");
  return start != std::string_view::npos && bytes[start] == '{' &&
         bytes.find("\"base_code\"") != std::string_view::npos;
}

absl::StatusOr<Program> ReadPirProgram(std::string_view bytes) {
  try {
    return Reader().Read(JsonDocument(Json::parse(bytes)).root());
  } catch (const Json::exception& error) {
    const std::string_view what = error.what();
    return DataLoss("the Paddle program is cut short or damaged: ",
                    Quoted(what.substr(what.find(' ') + 1, 200)));
  }
}

}  // namespace ge::paddle
