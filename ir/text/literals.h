#ifndef GEARSHIFT_IR_TEXT_LITERALS_H_
#define GEARSHIFT_IR_TEXT_LITERALS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "graph/constant.h"
#include "ir/text.h"
#include "ir/text/scanner.h"

// Constants in the text form.
namespace ge::ir::text {

// What the constants that give one element for all may hold together, so that
// a short text cannot ask for any amount of memory.
inline constexpr int64_t kMaxSplatBytes = int64_t{1} << 28;

// Reads the constants of one text.
class LiteralReader {
 public:
  explicit LiteralReader(Scanner& in, WeightFinder weights = nullptr)
      : in_(in), weights_(std::move(weights)) {}

  bool AtLiteral();
  // Null after a failure.
  ConstantPtr Read();

 private:
  // A constant but for its name.
  struct Literal {
    GeTensorDesc desc;
    std::optional<GeTensor> tensor;
    std::optional<std::string> key;  // In the file of weights.
  };
  Literal ReadTyped();
  Literal ReadIntegers();
  absl::StatusOr<GeTensor> ReadData(const GeTensorDesc& desc);

  Scanner& in_;
  WeightFinder weights_;
  int64_t splat_bytes_ = 0;
  // By name and text. Each graph that reads a weight spells it out.
  std::map<std::pair<std::string, std::string_view>, ConstantPtr> named_;
};

// Writes the constants of one text.
class LiteralWriter {
 public:
  explicit LiteralWriter(const PrintOptions& options) : options_(options) {}

  void Write(const Constant& constant, std::string& out);

 private:
  void WriteUnnamed(const Constant& constant, std::string& out);
  void WriteData(const GeTensor& tensor, std::string& out);

  PrintOptions options_;
  int64_t splat_bytes_ = 0;
};

}  // namespace ge::ir::text

#endif  // GEARSHIFT_IR_TEXT_LITERALS_H_
