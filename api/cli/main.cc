#include <CLI/CLI.hpp>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <map>
#include <string>
#include <variant>
#include <vector>

#include "api/cli/command.h"
#include "api/cli/output.h"
#include "api/cli/progress.h"
#include "api/core/guard.h"
#include "api/cpp/border.h"
#include "base/logging.h"
#include "base/module.h"
#include "base/processor.h"
#include "engine/cuda/executor.h"
#include "engine/parallel/device_link.h"

namespace ge::cli {
namespace {

enum ExitStatus { kDone = 0, kFailed = 1, kWrongUsage = 2 };

template <typename Number>
bool Store(const std::string& text, Number& target) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, target);
  return error == std::errc() && stop == end;
}
bool Store(const std::string& text, std::string& target) {
  target = text;
  return true;
}
bool Store(const std::string& text, std::vector<std::string>& target) {
  target.push_back(text);
  return true;
}
bool Store(const std::string& text, bool& target) {
  target = text != "false" && text != "0";
  return true;
}

void AddOption(CLI::App& app, const Option& option) {
  const auto store = [target = option.target](const CLI::results_t& words) {
    return std::ranges::all_of(words, [&](const std::string& word) {
      return std::visit([&](auto* to) { return Store(word, *to); }, target);
    });
  };
  CLI::Option* added = app.add_option(option.names, store, option.help);
  added->type_name(option.value_name)->required(option.required);
  if (std::holds_alternative<bool*>(option.target)) {
    added->expected(0)->take_last();
  }
  if (std::holds_alternative<std::vector<std::string>*>(option.target)) {
    added->take_all();
    if (added->get_positional()) added->expected(1, -1)->allow_extra_args();
  }
  if (option.comma_separated) added->delimiter(',');
}

// Gives the parser of each command, by its name.
std::map<std::string, CLI::App*> AddCommands(
    CLI::App& root, const std::vector<CommandEntry>& entries,
    std::vector<std::string>& plugins) {
  std::map<std::string, CLI::App*> parsers;
  for (const CommandEntry& entry : entries) {
    const size_t space = entry.name.find(' ');
    CLI::App& parent = space == std::string::npos
                           ? root
                           : *parsers.at(entry.name.substr(0, space));
    CLI::App* parser =
        parent.add_subcommand(entry.name.substr(space + 1), entry.summary);
    parsers[entry.name] = parser;
    Options options;
    if (entry.command) entry.command->Declare(options);
    if (entry.command && space == std::string::npos) {
      options.push_back({"--plugin", &plugins, "LIB.so",
                         "Load a library of ops, kernels, passes or devices"});
    }
    for (const Option& option : options) AddOption(*parser, option);
  }
  return parsers;
}

ExitStatus Report(const absl::Status& status) {
  if (status.ok()) return kDone;
  Note(StrCat("gearshift: ", status.message()));
  return IsUsageError(status) ? kWrongUsage : kFailed;
}

std::string ListModules() {
  std::vector<std::string> found;
  if (const auto module = cuda::LoadModule(); module.ok()) {
    found.push_back(StrCat("cuda (", (*module)->describe(), ")"));
  }
  if (LoadModuleSymbol("mpi", parallel::kOpenTransportSymbol).ok()) {
    found.emplace_back("mpi");
  }
  if (LoadModuleSymbol("nccl", parallel::kNcclModuleSymbol).ok()) {
    found.emplace_back("nccl");
  }
  return found.empty() ? "none" : StrJoin(found, ", ");
}

absl::Status Dispatch(int argc, char** argv) {
  CLI::App root("Inspects, converts, runs and times neural network models.",
                "gearshift");
  root.require_subcommand(0, 1);
  root.set_version_flag("--version", [] {
    return StrCat("gearshift ", GEARSHIFT_VERSION,
                  "\ninstruction set: ", DefaultIsa(),
                  "\nmodules: ", ListModules());
  });
  const std::vector<CommandEntry> entries = AllCommands();
  std::vector<std::string> plugins;
  const auto parsers = AddCommands(root, entries, plugins);
  if (argc > 1 && argv[1][0] != '-' && !parsers.contains(argv[1])) {
    return UsageError(
        StrCat("unknown command ", Quoted(argv[1]), "\n", root.help()));
  }
  try {
    root.parse(argc, argv);
  } catch (const CLI::CallForVersion& version) {
    Print(StrCat(version.what(), "\n"));
    return absl::OkStatus();
  } catch (const CLI::Success&) {
    Print(root.help());
    return absl::OkStatus();
  } catch (const CLI::ParseError& error) {
    return UsageError(StrCat(error.what(), "\nRun with --help for the usage."));
  }
  for (const std::string& path : plugins) {
    GE_RETURN_IF_ERROR(api::FromPublic(LoadPlugin(path)));
  }
  for (const CommandEntry& entry : entries) {
    if (entry.command && parsers.at(entry.name)->parsed()) {
      ShowProgress("gearshift " + entry.name);
      return entry.command->Run();
    }
  }
  return UsageError("expected a command\n" + root.help());
}

}  // namespace
}  // namespace ge::cli

int main(int argc, char** argv) {
  // Writes then fail with an error, and temporary files are cleaned up.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  if (std::getenv("GEARSHIFT_LOG") == nullptr) {
    ge::SetLogLevel(ge::Severity::kWarning);
  }
  ge::SetLogSink([](ge::Severity level, std::string_view message) {
    ge::cli::Note(ge::FormatLogMessage(level, message));
  });
  absl::Status status =
      ge::api::Guarded([&] { return ge::cli::Dispatch(argc, argv); });
  ge::cli::EndProgress();
  status.Update(ge::cli::PrintStatus());
  return ge::cli::Report(status);
}
