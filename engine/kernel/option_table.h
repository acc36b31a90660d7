#ifndef GEARSHIFT_ENGINE_KERNEL_OPTION_TABLE_H_
#define GEARSHIFT_ENGINE_KERNEL_OPTION_TABLE_H_

#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <vector>

#include "base/limits.h"
#include "base/status.h"
#include "engine/kernel/options.h"

// The table of compile options. The command's flags and help, the readers of
// the C, C++ and Python options, validation and the key of a compiled file all
// walk it, and none of them names an option.
namespace ge::engine {

// What an option means for compiled files. It has no default constructor, so a
// row that leaves it out does not compile.
struct FileRole {
  enum Kind {
    // The value is part of the file's key. Choose this whenever a pass or a
    // packed weight may depend on the option.
    kInKey,
    // The value edits the graph, which the file holds beside its key.
    kInGraph,
    // The CPU's passes and packed weights are the same for every value.
    kIrrelevant,
    // With any value but the default, a file is neither saved nor reused.
    kRulesOut,
  };

  // NOLINTNEXTLINE(google-explicit-constructor)
  FileRole(Kind chosen) : kind(chosen) {}

  Kind kind;
};

struct OptionRow {
  // The name of the field in every struct, and of the Python keyword.
  std::string_view name;
  // What error messages call the value, if `name` would read badly.
  std::string_view noun = name;
  FileRole in_file;

  // The values that a string may have besides its default. Empty allows any.
  std::vector<std::string_view> choices;
  // The range of an integer.
  int min = 0;
  int max = std::numeric_limits<int>::max();

  // The command's flag. For a bool it selects the opposite of the default.
  std::string_view flag;
  // What the help shows after the flag.
  std::string_view value_name;
  // The help appends a string's choices and its default.
  std::string_view help;
  // Whether "A,B" gives a list two entries.
  bool comma_separated = false;
  // Whether `gearshift run` is the only command that has the flag.
  bool run_only = false;
};

// Calls `visit(row, field...)` for each option, with the field of that name in
// each of the structs `of`. Those may be of different types, so one call copies
// a public struct into the engine's, and a missing field is a compile error.
template <typename Visit, typename... Structs>
void ForEachOption(const Visit& visit, Structs&... of) {
  // Only the CPU's work is saved, and a model on an accelerator never reads it.
  visit({.name = "device",
         .in_file = FileRole::kIrrelevant,
         .flag = "--device",
         .value_name = "NAME",
         .help = "cpu, cuda, cuda:N, or auto for a GPU if one is at hand"},
        of.device...);
  visit({.name = "threads",
         .noun = "thread count",
         .in_file = FileRole::kIrrelevant,
         .max = kMaxThreads,
         .flag = "--threads",
         .value_name = "N",
         .help = "Threads (default: one for each physical core)"},
        of.threads...);
  // A pool is an object of the caller's, so it has no flag.
  visit({.name = "pool", .in_file = FileRole::kIrrelevant}, of.pool...);
  visit({.name = "precision",
         .in_file = FileRole::kInKey,
         .choices = {"fp32", "bf16", "fp16", "tf32"},
         .flag = "--precision",
         .value_name = "NAME",
         .help = "Arithmetic for float32 values"},
        of.precision...);
  visit({.name = "disabled_passes",
         .in_file = FileRole::kInKey,
         .flag = "--disable-passes",
         .value_name = "A,B",
         .help = "Passes to skip, or all",
         .comma_separated = true},
        of.disabled_passes...);
  visit({.name = "winograd",
         .in_file = FileRole::kInKey,
         .flag = "--no-winograd",
         .help = "Avoid Winograd's algorithms, which round differently"},
        of.winograd...);
  // The command and Python spell pins of nodes and pins of ops apart. This row
  // has the first flag, and the command adds --pin-op.
  visit({.name = "pins",
         .in_file = FileRole::kRulesOut,
         .flag = "--pin",
         .value_name = "NODE=DEVICE",
         .help = "Run that node there; repeat it for each"},
        of.pins...);
  visit(
      {.name = "fetch",
       .in_file = FileRole::kInGraph,
       .flag = "--fetch",
       .value_name = "NAME",
       .help = "An inner value to write after the outputs; repeat it for each",
       .run_only = true},
      of.fetch...);
  visit({.name = "parallel",
         .noun = "kind of parallelism",
         .in_file = FileRole::kRulesOut,
         .choices = {"data", "model"},
         .flag = "--parallel",
         .value_name = "KIND",
         .help = "Divide the batch, or the weights, among the ranks of mpirun",
         .run_only = true},
        of.parallel...);
  visit({.name = "weights",
         .noun = "weight type",
         .in_file = FileRole::kInGraph,
         .choices = {"int8", "int4"},
         .flag = "--weights",
         .value_name = "TYPE",
         .help = "Quantise the weights of products"},
        of.weights...);
}

// Refuses a value that is not among its row's choices or in its range.
absl::Status CheckOptions(const CompileOptions& options);

// Checks an integer option that arrives wider than its field. The error calls
// the option `spelled`: its name or its flag.
absl::StatusOr<int> CheckRange(const OptionRow& row, std::string_view spelled,
                               int64_t value);

// "a, b or c".
std::string ListChoices(const OptionRow& row);

// The options of role kInKey with their values, such as
// `precision="fp32", winograd=true`. Different values give different texts.
std::string OptionsKey(const CompileOptions& options);

// The names of the options of role kRulesOut that are not at their default.
std::vector<std::string_view> OptionsRulingOutFiles(
    const CompileOptions& options);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_OPTION_TABLE_H_
