#include "api/python/options.h"

#include <string>
#include <string_view>
#include <vector>

#include "api/cpp/extension/kernels.h"
#include "engine/kernel/option_table.h"

namespace ge::python {
namespace {

using engine::OptionRow;

// Takes keywords one by one, and reads each as the type of its field.
class KeywordReader {
 public:
  explicit KeywordReader(const nb::dict& keywords) : left_(ToDict(keywords)) {}

  template <typename T>
  void Read(const OptionRow& row, T& field) {
    if (const nb::object value = Take(row.name)) Convert(row, value, field);
  }

  // Pins arrive as two mappings to devices: one of nodes and one of ops.
  void Read(const OptionRow& /*row*/, std::vector<engine::Pin>& pins) {
    for (const auto [node, device] : ToDict(Take("pin_nodes"))) {
      pins.push_back({.node = ReadString(node), .device = ReadString(device)});
    }
    for (const auto [op, device] : ToDict(Take("pin_ops"))) {
      pins.push_back({.op = ReadString(op), .device = ReadString(device)});
    }
  }

  void RefuseTheRest() const {
    if (left_.size() == 0) return;
    const std::string names = StrJoin(ReadStrings(left_), ", ", Quoted);
    throw nb::type_error(StrCat("unknown compile options: ", names).c_str());
  }

 private:
  // Copies a mapping. None and a null handle give an empty dict.
  static nb::dict ToDict(nb::handle mapping) {
    nb::dict copy;
    if (mapping && !mapping.is_none()) copy.attr("update")(mapping);
    return copy;
  }

  // Null if the keyword was not given.
  nb::object Take(std::string_view name) {
    const nb::str key = ToPython(name);
    return left_.contains(key) ? left_.attr("pop")(key) : nb::object();
  }

  static void Convert(const OptionRow& /*row*/, nb::handle value, bool& field) {
    field = static_cast<bool>(nb::bool_(value));
  }
  static void Convert(const OptionRow& row, nb::handle value, int& field) {
    field = Unwrap(engine::CheckRange(row, row.name, ReadInteger(value)));
  }
  // None stands for the default of a string that is empty by default.
  static void Convert(const OptionRow& /*row*/, nb::handle value,
                      std::string& field) {
    if (!value.is_none() || !field.empty()) field = ReadString(value);
  }
  static void Convert(const OptionRow& /*row*/, nb::handle value,
                      std::vector<std::string>& field) {
    field = ReadStrings(value);
  }
  static void Convert(const OptionRow& row, nb::handle value,
                      std::shared_ptr<ThreadPool>& field) {
    if (value.is_none()) return;
    if (!nb::isinstance<WorkerPool>(value)) {
      throw nb::type_error(StrCat(row.name, ": expected a WorkerPool, got ",
                                  nb::inst_name(value).c_str())
                               .c_str());
    }
    field = nb::cast<const WorkerPool&>(value).pool;
  }

  nb::dict left_;
};

}  // namespace

engine::CompileOptions ReadCompileOptions(const nb::dict& keywords) {
  KeywordReader reader(keywords);
  engine::CompileOptions options;
  engine::ForEachOption(
      [&](const OptionRow& row, auto& field) { reader.Read(row, field); },
      options);
  reader.RefuseTheRest();
  ext::UseRegisteredKernels(options);
  return options;
}

}  // namespace ge::python
