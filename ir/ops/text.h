#ifndef GEARSHIFT_IR_OPS_TEXT_H_
#define GEARSHIFT_IR_OPS_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that read or make strings, which hold UTF-8.
namespace ge::ir {

struct JoinStrings {
  static constexpr OpTraits kTraits = {
      .name = "JoinStrings",
      .operands = "a, b",
      .meaning =
          "Appends each string of `b` to that of `a`. The two broadcast as in "
          "NumPy.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct ChangeCase {
  static constexpr OpTraits kTraits = {
      .name = "ChangeCase",
      .operands = "x",
      .meaning =
          "Gives the strings of `x` in lower case. Each character is mapped by "
          "itself, whatever the locale is.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  bool upper = false;

  void Fields(AttributeVisitor& visit) {
    visit("upper", upper, "Gives upper case instead.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct FormatNumbers {
  static constexpr OpTraits kTraits = {
      .name = "FormatNumbers",
      .operands = "x",
      .meaning =
          "Gives each number of `x` as a string. A float has 8 significant "
          "digits, or is `NaN`, `INF` or `-INF`, and a bool is `0` or `1`.",
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct ParseNumbers {
  static constexpr OpTraits kTraits = {
      .name = "ParseNumbers",
      .operands = "x",
      .meaning =
          "Gives the number that each string of `x` starts with, after any "
          "blanks. A string that starts with none is an error.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  DataType to = DT_FLOAT;

  void Fields(AttributeVisitor& visit) {
    visit("to", to,
          "The data type of the result. Unless it is a float, only integers "
          "are read.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct MatchRegex {
  static constexpr OpTraits kTraits = {
      .name = "MatchRegex",
      .operands = "x",
      .meaning =
          "Tests whether each whole string of `x` matches a regular "
          "expression, and gives a bool tensor.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  std::string pattern;

  void Fields(AttributeVisitor& visit) {
    visit("pattern", pattern, "The expression, in the syntax of RE2.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct SplitStrings {
  static constexpr OpTraits kTraits = {
      .name = "SplitStrings",
      .operands = "x",
      .meaning =
          "Cuts each string of `x` into parts. The first result has the parts "
          "along a new last axis, padded with empty strings. The second has "
          "the int64 number of parts of each string.",
      .data_dependent = true,
      .strings = Strings::kRead,
  };
  std::string delimiter;
  int64_t limit = -1;

  void Fields(AttributeVisitor& visit) {
    visit("delimiter", delimiter,
          "The text between two parts. If it is empty, any run of spaces is, "
          "and spaces at the ends are dropped.");
    visit("limit", limit, "The most cuts in one string, or -1 for no limit.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Tokenize {
  static constexpr OpTraits kTraits = {
      .name = "Tokenize",
      .operands = "x",
      .meaning =
          "Finds the tokens of each string of `x`, and gives them along a new "
          "last axis. Without `pattern` and `separators`, each character is a "
          "token. Regular expressions have the syntax of RE2, and take the "
          "longest match.",
      .data_dependent = true,
      .strings = Strings::kRead,
  };
  std::string pattern;
  std::vector<std::string> separators;
  int64_t shortest = 1;
  bool mark = false;
  std::string padding;

  void Fields(AttributeVisitor& visit) {
    visit("pattern", pattern, "The expression that a token matches.");
    visit("separators", separators,
          "Expressions for the text between tokens. Each cuts the tokens that "
          "the one before it left.");
    visit("shortest", shortest, "Tokens of fewer characters are dropped.");
    visit("mark", mark,
          "Puts the characters 2 and 3 around the tokens of each string, as "
          "tokens of their own.");
    visit("padding", padding,
          "What fills the rows that have fewer tokens than others.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct MurmurHash {
  static constexpr OpTraits kTraits = {
      .name = "MurmurHash",
      .operands = "x",
      .meaning =
          "Gives the 32-bit MurmurHash3 of the bytes of each number or string "
          "of `x`, as uint32.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  int64_t seed = 0;

  void Fields(AttributeVisitor& visit) {
    visit("seed", seed, "The seed, of which the low 32 bits count.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_TEXT_H_
