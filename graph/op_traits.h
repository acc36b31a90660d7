#ifndef GEARSHIFT_GRAPH_OP_TRAITS_H_
#define GEARSHIFT_GRAPH_OP_TRAITS_H_

#include <cstdint>
#include <string_view>

namespace ge::ir {

// How an op's results depend on its operands, which decides what it fuses with.
enum class OpKind {
  kElementwise,  // Each element comes from the same broadcast position.
  kView,         // The result is the first operand's bytes under another shape.
  kInjective,    // Each element is a copy of one element.
  kReduction,
  kContraction,  // Convolutions and products, which take an epilogue.
  kShapeQuery,   // It reads the shapes of its operands, never their data.
  kOther,
};

// How constant folding learns what the op's reference would cost. The pass has
// a budget, so that a small file cannot keep it busy for long.
enum class Folding {
  kUnstated,   // A struct that leaves it so does not compile.
  kLinear,     // The work is about the number of elements read and written.
  kEstimated,  // The op's FoldingWork() tells.
  kNever,      // The op is left for the run.
};

// Only the kinds whose work is always linear need not state it.
constexpr Folding DefaultFolding(OpKind kind) {
  return kind == OpKind::kContraction || kind == OpKind::kOther
             ? Folding::kUnstated
             : Folding::kLinear;
}

// What an op does with operands that are strings.
enum class Strings {
  kRefused,
  // Its shape rule and reference see int64 codes in their place. Code 0 is the
  // empty string. With kCompared, the codes are equal where the strings are,
  // and those of a lone operand are in their order.
  kMoved,
  kCompared,
  kRead,  // Its shape rule and reference see the strings.
};

constexpr Strings DefaultStrings(OpKind kind) {
  if (kind == OpKind::kInjective) return Strings::kMoved;
  return kind == OpKind::kView || kind == OpKind::kShapeQuery
             ? Strings::kRead
             : Strings::kRefused;
}

inline constexpr int kVariadic = INT32_MAX;

// The fewest operands that a list in the form of OpTraits::operands allows.
constexpr int MinOperands(std::string_view list) {
  int count = 0;
  for (const char c : list) {
    if (c == '?' || c == '.') return count;
    if (c == ',') ++count;
  }
  return list.empty() ? 0 : count + 1;
}

// The most operands that such a list allows.
constexpr int MaxOperands(std::string_view list) {
  int count = 0;
  for (const char c : list) {
    if (c == '.') return kVariadic;
    if (c == ',') ++count;
  }
  return list.empty() ? 0 : count + 1;
}

// The facts about an op that do not depend on its attributes. Passes read these
// instead of keeping lists of ops.
struct OpTraits {
  std::string_view name;
  // The names of the operands in order, as in "x, filter, bias?". After the
  // required ones come either optional ones, marked "?", which may be left out
  // or null, or names marked "...", each of which stands for any number of
  // operands.
  std::string_view operands;
  // What the op computes, in one to three sentences for docs/operators.md.
  std::string_view meaning;
  OpKind kind = OpKind::kOther;
  // Only custom ops set these two, because their operands have no names.
  int min_operands = MinOperands(operands);
  int max_operands = MaxOperands(operands);
  // Bit i is set if the result's shape depends on the contents of operand i, a
  // small integer tensor that the shape rule reads as ValueType::elements.
  uint32_t shape_operands = 0;
  // The result's shape is known only by running the op: NonZero, If, Loop.
  bool data_dependent = false;
  // Operands may be sequences or optionals.
  bool takes_containers = false;
  // Two runs may differ, so the op is neither folded nor merged.
  bool random = false;
  Folding folding =
      data_dependent || random ? Folding::kNever : DefaultFolding(kind);
  // This many leading operands have the axes [N, C, spatial...]. If any do, so
  // does the result.
  int channels_first_operands = 0;
  // Each axis of an operand stays in its place in a result of the same rank.
  bool keeps_axes = kind == OpKind::kElementwise || kind == OpKind::kReduction;
  // The op converts or reinterprets its operands' data type, so float32 cannot
  // stand in for a narrower float.
  bool needs_declared_types = false;
  // Bit i is set if operand i may be of a narrower float type than the op
  // computes in, so that nothing is gained by widening it first.
  uint32_t narrow_operands = 0;
  // The two operands may be exchanged, so patterns match them in either order.
  bool commutative = false;
  // An element takes an instruction or two, so fusion may compute it more than
  // once.
  bool cheap = false;
  Strings strings = takes_containers ? Strings::kRead : DefaultStrings(kind);
};

}  // namespace ge::ir

#endif  // GEARSHIFT_GRAPH_OP_TRAITS_H_
