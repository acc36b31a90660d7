#ifndef GEARSHIFT_API_CLI_OUTPUT_H_
#define GEARSHIFT_API_CLI_OUTPUT_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "api/core/json.h"  // IWYU pragma: export
#include "base/status.h"
#include "graph/value_type.h"

namespace ge::cli {

// Writes results to stdout, at once. A reader that has left is no error; any
// other failure ends the program with status 1 after the command.
void Print(std::string_view text);
absl::Status PrintStatus();

using api::Json;
using api::ShapeToJson;
inline void PrintJson(const Json& json) { Print(json.Dump()); }

// Writes a message, and a line break, to stderr.
void Note(std::string_view message);

// `name` itself, or quoted and escaped if it is empty, holds control characters
// or is not UTF-8.
std::string Printable(std::string_view name);

// "512 B", "97.5 MiB".
std::string FormatBytes(int64_t bytes);
// With that many digits after the point.
std::string FormatFixed(double value, int decimals);
// "float32 [batch,3]", "optional sequence of int64 [*]".
std::string FormatType(const ir::ValueType& type);

// Rows of cells in aligned columns. Text is shortened to fit a terminal.
class Table {
 public:
  // A letter for each column: 'l' aligns it left, 'r' right.
  explicit Table(std::string_view alignment) : alignment_(alignment) {}

  // Cells are made Printable(). Those left out at the end are empty.
  void AddRow(std::vector<std::string> cells);
  std::string Render(std::string_view indent = "") const;

 private:
  void FitToScreen(std::vector<size_t>& widths, size_t indent) const;

  std::string alignment_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_OUTPUT_H_
