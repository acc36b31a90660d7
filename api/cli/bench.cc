#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/compile_flags.h"
#include "api/cli/flags.h"
#include "api/cli/output.h"
#include "api/cli/progress.h"
#include "api/cli/step_output.h"
#include "api/core/graphs.h"
#include "api/core/step_reports.h"
#include "base/output_file.h"
#include "base/processor.h"
#include "engine/compile/defaults.h"
#include "engine/compile/session.h"
#include "engine/inspect/profile.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

// Without --runs: enough for a median, and no more than fit in memory.
constexpr int64_t kMinRuns = 5;
constexpr int64_t kMaxRuns = 1'000'000;
constexpr int64_t kMaxProfiledRuns = 100;

class Stopwatch {
 public:
  // Milliseconds since construction or the last call.
  double Lap() {
    const Clock::time_point before = std::exchange(start_, Clock::now());
    return std::chrono::duration<double, std::milli>(start_ - before).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Times are in milliseconds.
struct Measurement {
  std::vector<std::pair<std::string, ir::ValueType>> inputs;
  int threads = 0;
  double load = 0;
  double compile = 0;
  double first_run = 0;
  std::vector<double> runs;  // Sorted.
  std::optional<engine::Profile> profile;

  double Percentile(size_t percent) const {
    return runs[runs.size() * percent / 100];
  }
};

std::string ToText(const Measurement& m, size_t top) {
  Table inputs("ll");
  for (const auto& [name, type] : m.inputs) {
    inputs.AddRow({name, FormatType(type)});
  }
  Table times("lr");
  const auto add = [&](const char* label, double ms) {
    times.AddRow({label, FormatFixed(ms, ms < 0.1 ? 4 : 3) + " ms"});
  };
  add("load", m.load);
  add("compile", m.compile);
  add("first run", m.first_run);
  add("median", m.Percentile(50));
  add("fastest", m.runs.front());
  add("90th percentile", m.Percentile(90));
  return StrCat("Inputs:\n", inputs.Render("  "),
                "Times (runs: ", m.runs.size(), ", threads: ", m.threads, ", ",
                DefaultIsa(), "):\n", times.Render("  "),
                m.profile ? ProfileToText(*m.profile, top) : "");
}

Json ToJson(const Measurement& m) {
  Json::Members shapes;
  for (const auto& [name, type] : m.inputs) {
    shapes.emplace_back(name, ShapeToJson(type));
  }
  Json::Members members = {{"shapes", Json::Object(shapes)},
                           {"threads", m.threads},
                           {"instruction_set", ToString(DefaultIsa())},
                           {"runs", m.runs.size()},
                           {"load_ms", m.load},
                           {"compile_ms", m.compile},
                           {"first_run_ms", m.first_run},
                           {"median_ms", m.Percentile(50)},
                           {"min_ms", m.runs.front()},
                           {"p90_ms", m.Percentile(90)}};
  if (m.profile) members.emplace_back("steps", api::ProfileToJson(*m.profile));
  return Json::Object(members);
}

class BenchCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_)};
    inputs_.Declare(options);
    options.push_back(MmapFlag(file_options_.mmap));
    compile_.Declare(options);
    options.push_back(
        {"--seconds", &seconds_, "S", "How long to keep running (default: 2)"});
    options.push_back({"--runs", &runs_, "N", "Time this many runs instead"});
    options.push_back({"--profile", &profile_, "",
                       "Show the time, GFLOP/s and GB/s of kernels and steps"});
    options.push_back(
        {"--top", &top_, "N",
         "List so many of the costliest steps, or all for 0 (default: 15)"});
    options.push_back({"--trace", &trace_, "FILE",
                       "Write the steps of one run as a trace for Perfetto"});
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    if (runs_ < 0 || top_ < 0 || !(seconds_ >= 0)) {
      return UsageError("--top, --runs and --seconds cannot be negative");
    }
    GE_ASSIGN_OR_RETURN(auto options, compile_.ToOptions());
    Measurement result;
    Stopwatch watch;
    GE_ASSIGN_OR_RETURN(const ir::Graph graph,
                        LoadModel(model_, file_options_));
    result.load = watch.Lap();
    GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
    GE_ASSIGN_OR_RETURN(const ir::Data inputs, inputs_.ReadOrGenerate(graph));
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (!inputs[i].has_value()) continue;
      result.inputs.emplace_back(graph.inputs()[i].value->name,
                                 ir::ExactType(inputs[i]));
    }

    ShowProgress("compiling");
    options.internal.fed_defaults = engine::FedDefaults(graph, inputs);
    watch.Lap();
    GE_ASSIGN_OR_RETURN(const auto model, api::Compile(graph, options));
    result.compile = watch.Lap();
    result.threads = model->pool().threads();
    engine::Session session(model);
    GE_RETURN_IF_ERROR(session.Run(inputs).status());
    result.first_run = watch.Lap();
    GE_ASSIGN_OR_RETURN(result.runs, TimeRuns(session, inputs));
    GE_RETURN_IF_ERROR(ProfileIfAsked(session, inputs, result));
    Print(json_ ? ToJson(result).Dump() : ToText(result, top_));
    return absl::OkStatus();
  }

 private:
  bool NeedsMore(int64_t done, double total_ms) const {
    if (runs_ > 0) return done < runs_;
    return done < kMinRuns || (done < kMaxRuns && total_ms < seconds_ * 1000);
  }

  absl::StatusOr<std::vector<double>> TimeRuns(engine::Session& session,
                                               const ir::Data& inputs) const {
    ShowProgress("timing");
    std::vector<double> times;
    for (double total = 0; NeedsMore(std::ssize(times), total);) {
      Stopwatch watch;
      GE_RETURN_IF_ERROR(session.Run(inputs).status());
      total += times.emplace_back(watch.Lap());
      SetProgress(runs_ > 0 ? static_cast<double>(times.size()) / runs_
                            : total / std::max(seconds_ * 1000, 1.0));
    }
    std::ranges::sort(times);
    return times;
  }

  // In runs of its own, so that observing does not change the times above.
  absl::Status ProfileIfAsked(engine::Session& session, const ir::Data& inputs,
                              Measurement& result) const {
    if (!profile_ && trace_.empty()) return absl::OkStatus();
    ShowProgress("profiling");
    const int64_t runs =
        std::min<int64_t>(std::ssize(result.runs), kMaxProfiledRuns);
    GE_ASSIGN_OR_RETURN(const engine::Profile profile,
                        ProfileRuns(session, inputs, runs));
    if (profile_) result.profile = profile;
    if (trace_.empty()) return absl::OkStatus();
    return WriteFile(trace_, api::ProfileToTrace(profile).Dump());
  }

  std::string model_;
  ModelFileOptions file_options_;
  InputFlags inputs_;
  CompileFlags compile_;
  double seconds_ = 2;
  int64_t runs_ = 0;
  bool profile_ = false;
  int64_t top_ = 15;
  std::string trace_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeBenchCommand() {
  return std::make_unique<BenchCommand>();
}

}  // namespace ge::cli
