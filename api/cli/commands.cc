#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/cli/command.h"

namespace ge::cli {

// Each is defined in the file named after it.
std::unique_ptr<Command> MakeInfoCommand();
std::unique_ptr<Command> MakeConvertCommand();
std::unique_ptr<Command> MakeCompileCommand();
std::unique_ptr<Command> MakeRunCommand();
std::unique_ptr<Command> MakeBenchCommand();
std::unique_ptr<Command> MakeOptCommand();
std::unique_ptr<Command> MakeExplainCommand();
std::unique_ptr<Command> MakeVerifyCommand();
std::unique_ptr<Command> MakeDrawCommand();
std::unique_ptr<Command> MakeShardCommand();
std::unique_ptr<Command> MakeTensorConvertCommand();
std::unique_ptr<Command> MakeTensorShowCommand();
std::unique_ptr<Command> MakeTensorDiffCommand();

std::vector<CommandEntry> AllCommands() {
  std::vector<CommandEntry> all;
  const auto add = [&](const char* name, const char* summary,
                       std::unique_ptr<Command> command) {
    all.push_back({name, summary, std::move(command)});
  };
  add("info", "Describe a model, and list what it needs that is unsupported",
      MakeInfoCommand());
  add("convert",
      "Edit a model, and save it as ONNX, .ge or .getxt, or its weights",
      MakeConvertCommand());
  add("compile", "Save a model with its packed weights, to start fast",
      MakeCompileCommand());
  add("run", "Run a model on tensor files", MakeRunCommand());
  add("bench", "Time a model", MakeBenchCommand());
  add("opt", "Print a model's IR after passes", MakeOptCommand());
  add("explain", "List the steps that a model compiles to",
      MakeExplainCommand());
  add("verify", "Compare a compiled model with the reference",
      MakeVerifyCommand());
  add("draw", "Draw a model through Graphviz", MakeDrawCommand());
  add("shard", "Show what one rank of a parallel run holds and receives",
      MakeShardCommand());
  add("tensor", "Convert, show and compare tensor files", nullptr);
  add("tensor convert", "Change a tensor's layout, type or file format",
      MakeTensorConvertCommand());
  add("tensor show", "Describe a tensor file and its values",
      MakeTensorShowCommand());
  add("tensor diff", "Compare two tensor files, also across layouts",
      MakeTensorDiffCommand());
  return all;
}

}  // namespace ge::cli
