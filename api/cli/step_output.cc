#include "api/cli/step_output.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "api/cli/output.h"
#include "graph/format_names.h"

namespace ge::cli {
namespace {

using engine::ExplainedStep;
using engine::Profile;
using engine::StepInfo;

constexpr size_t kMaxOpsLength = 36;
constexpr double kGiga = 1e9;
constexpr std::string_view kReferenceMark = " *";
constexpr std::string_view kReferenceNote =
    "* runs on the reference, which is much slower than a tuned kernel\n";

std::string OpsCell(const StepInfo& info) {
  if (info.ops.size() <= kMaxOpsLength) return info.ops;
  return info.ops.substr(0, info.ops.rfind('+', kMaxOpsLength)) + "+...";
}

std::string KernelCell(const StepInfo& info) {
  return StrCat(info.kernel, info.on_reference ? kReferenceMark : "");
}

std::string TypesCell(const ir::Types& types) {
  return StrCat(types[0],
                types.size() > 1 ? StrCat(" +", types.size() - 1) : "");
}

std::string BytesCell(std::optional<int64_t> bytes) {
  return bytes ? FormatBytes(*bytes) : "?";
}

std::string RateCell(double amount, double seconds) {
  return amount > 0 && seconds > 0 ? FormatFixed(amount / seconds / kGiga, 1)
                                   : "-";
}

std::string Footnote(const auto& steps) {
  const bool any = std::ranges::any_of(
      steps, [](const auto& step) { return step.info.on_reference; });
  return std::string(any ? kReferenceNote : "");
}

// The sums for each kernel, the slowest first. `calls` counts the steps.
std::vector<Profile::Entry> SumByKernel(const Profile& profile) {
  std::map<std::string, Profile::Entry> sums;
  for (const Profile::Entry& step : profile.steps) {
    Profile::Entry& sum = sums[step.info.kernel];
    sum.info = step.info;
    sum.calls += 1;
    sum.seconds += step.seconds;
    sum.flops += step.flops;
    sum.bytes += step.bytes;
  }
  std::vector<Profile::Entry> sorted;
  for (const auto& [kernel, sum] : sums) sorted.push_back(sum);
  std::ranges::sort(sorted, std::greater(), &Profile::Entry::seconds);
  return sorted;
}

}  // namespace

std::string StepsToText(const std::vector<ExplainedStep>& steps) {
  // Only a model with an accelerator has reasons.
  const bool placed = std::ranges::any_of(steps, [](const ExplainedStep& step) {
    return !step.info.reason.empty();
  });
  Table table("rlllllrrll");
  const auto add_row = [&](std::vector<std::string> cells,
                           const std::string& reason) {
    if (placed) cells.insert(cells.end() - 1, reason);
    table.AddRow(std::move(cells));
  };
  add_row({"#", "ops", "device", "kernel", "layout", "result", "reads",
           "writes", "source nodes"},
          "reason");
  for (size_t i = 0; i < steps.size(); ++i) {
    const auto& [info, results, cost, partition] = steps[i];
    add_row(
        {StrCat(i), OpsCell(info), info.device, KernelCell(info),
         ToString(info.layout), TypesCell(results), BytesCell(cost.read_bytes),
         BytesCell(cost.written_bytes),
         info.sources.empty() ? "-" : StrJoin(info.sources, ", ", Printable)},
        info.reason);
  }
  return table.Render() + Footnote(steps);
}

std::string ProfileToText(const Profile& profile, size_t top) {
  double total = 0;
  for (const Profile::Entry& step : profile.steps) total += step.seconds;
  const auto row = [&](const Profile::Entry& step,
                       const std::vector<std::string>& more) {
    std::vector<std::string> cells = {
        FormatFixed(step.seconds * 1e6, 1),
        FormatFixed(total > 0 ? 100 * step.seconds / total : 0, 1),
        RateCell(step.flops, step.seconds),
        RateCell(static_cast<double>(step.bytes), step.seconds),
        KernelCell(step.info)};
    cells.insert(cells.end(), more.begin(), more.end());
    return cells;
  };

  Table by_step("rrrrllll");
  by_step.AddRow(
      {"us", "%", "GFLOP/s", "GB/s", "kernel", "ops", "result", "source node"});
  std::vector<Profile::Entry> steps = profile.steps;
  std::ranges::sort(steps, std::greater(), &Profile::Entry::seconds);
  if (top > 0 && top < steps.size()) steps.resize(top);
  for (const Profile::Entry& step : steps) {
    by_step.AddRow(
        row(step, {OpsCell(step.info), TypesCell(step.results),
                   step.info.sources.empty() ? "-" : step.info.sources[0]}));
  }
  Table by_kernel("rrrrlr");
  by_kernel.AddRow({"us", "%", "GFLOP/s", "GB/s", "kernel", "steps"});
  for (const Profile::Entry& sum : SumByKernel(profile)) {
    by_kernel.AddRow(row(sum, {StrCat(sum.calls)}));
  }
  const std::string heading =
      steps.size() == profile.steps.size()
          ? "By step:\n"
          : StrCat("The ", steps.size(), " costliest of ", profile.steps.size(),
                   " steps (--top 0 lists all):\n");
  return StrCat("By kernel:\n", by_kernel.Render("  "), heading,
                by_step.Render("  "), Footnote(profile.steps));
}

}  // namespace ge::cli
