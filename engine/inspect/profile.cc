#include "engine/inspect/profile.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

namespace ge::engine {
namespace {

// From the descriptor alone: a packed weight has no data.
ir::ValueType TypeOfDatum(const ir::Datum& datum) {
  const bool outline = datum.is_tensor() && datum.bytes() == nullptr;
  return outline ? ir::FromDesc(datum.tensor().GetTensorDesc())
                 : ExactType(datum);
}

void AddCost(const StepReport& report, Profile::Entry& step) {
  ir::Types operands(report.operands.size());
  std::vector<const ir::ValueType*> present(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    operands[i] = TypeOfDatum(report.operands[i]);
    if (report.operands[i].has_value()) present[i] = &operands[i];
  }
  ir::Types results;
  for (const ir::Datum& result : report.results) {
    results.push_back(TypeOfDatum(result));
  }
  const StepCost cost = CostOf(report.node, ir::Operands(present), results);
  step.flops += cost.flops;
  if (report.node.op().traits().kind != ir::OpKind::kView) {
    step.bytes += cost.read_bytes.value_or(0) + cost.written_bytes.value_or(0);
  }
  if (step.calls++ == 0) step.results = std::move(results);
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

}  // namespace

absl::StatusOr<Profile> ProfileRuns(Session& session, ir::Arguments inputs,
                                    int64_t runs) {
  // Counting disturbs the caches, so it has a run to itself.
  Profile profile;
  std::map<const ir::Node*, size_t> indices;
  const auto index_of = [&](const ir::Node& node) {
    const auto [entry, is_new] = indices.emplace(&node, indices.size());
    if (is_new) profile.steps.push_back({DescribeStep(session.model(), node)});
    return entry->second;
  };
  const auto count = [&](const StepReport& report) {
    const size_t index = index_of(report.node);
    AddCost(report, profile.steps[index]);
  };
  GE_RETURN_IF_ERROR(session.Run(inputs, count).status());

  std::vector<std::vector<double>> times;  // By step, then by run.
  for (int64_t run = 0; run < runs; ++run) {
    profile.events.clear();
    double clock = 0;
    const auto record = [&](const StepReport& report) {
      profile.events.push_back({index_of(report.node), clock, report.seconds});
      clock += report.seconds;
    };
    GE_RETURN_IF_ERROR(session.Run(inputs, record).status());
    if (times.size() < profile.steps.size()) {
      times.resize(profile.steps.size(), std::vector<double>(runs));
    }
    for (const Profile::Event& event : profile.events) {
      times[event.step][run] += event.seconds;
    }
  }
  for (size_t i = 0; i < times.size(); ++i) {
    profile.steps[i].seconds = Median(std::move(times[i]));
  }
  return profile;
}

}  // namespace ge::engine
