// gearshift shard: what one rank would hold and receive. It needs no MPI, and
// no weight's data.

#include <map>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/flags.h"
#include "api/cli/json.h"
#include "api/cli/output.h"
#include "base/strings.h"
#include "engine/parallel/model.h"
#include "ir/sharding/shares.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

using ir::Dim;

constexpr int64_t kMaxRanks = 1 << 20;

// By the name of the symbol.
using Extents = std::map<std::string, int64_t, std::less<>>;

absl::StatusOr<Extents> BindSymbols(const ir::Graph& graph,
                                    const api::InputShapes& shapes) {
  Extents extents;
  const std::vector<ir::InputExtent> symbols = ir::InputExtentsOf(graph);
  for (const auto& [name, dims] : shapes) {
    const absl::StatusOr<size_t> index = api::FindInput(graph, name);
    if (!index.ok()) {
      if (std::ranges::count(symbols, name, &ir::InputExtent::symbol) == 0 ||
          dims.size() != 1) {
        return index.status();
      }
      extents[name] = dims[0];
      continue;
    }
    const ir::ValueType& type = graph.inputs()[*index].value->type;
    bool fits = type.rank() == std::ssize(dims);
    for (int64_t axis = 0; fits && axis < type.rank(); ++axis) {
      const Dim extent = type.dim(axis);
      if (extent.symbol()) extents[std::string(*extent.symbol())] = dims[axis];
      fits = !Differ(extent, dims[axis]);
    }
    if (!fits) {
      return InvalidArgument("input ", Quoted(name), " must be ",
                             FormatType(type), ", got ", FormatList(dims));
    }
  }
  return extents;
}

class Report {
 public:
  Report(const ir::Graph& graph, ir::Policy policy, ir::Rank rank,
         Extents extents)
      : graph_(graph),
        plan_(PlanSharding(graph, policy, rank.count)),
        rank_(rank),
        extents_(std::move(extents)) {}

  std::string ToText() const {
    Table nodes("lllll");
    for (const ir::Node& node : graph_.nodes()) {
      std::vector<std::string> lead = {NameOf(node),
                                       std::string(node.op().name()),
                                       ToString(ShardingOf(node))};
      for (const ir::Blob& blob : BlobsOf(node, plan_, rank_)) {
        lead.insert(lead.end(), {blob.name, FormatType(Bound(blob.type))});
        nodes.AddRow(std::exchange(lead, {" ", " ", " "}));
      }
    }
    Table transfers("lll");
    for (const ir::Transfer& each : ListTransfers(graph_, plan_, rank_)) {
      transfers.AddRow({std::string(each.collective), NameOf(*each.value),
                        BytesToText(each.bytes_received)});
    }
    const ir::WeightBytes weights = CountWeights(graph_, plan_, rank_);
    return StrCat(plan_.policy, " parallelism, rank ", rank_.index, " of ",
                  rank_.count, "\n\n", nodes.Render(),
                  "\nweights: ", BytesToText(weights.own), " of ",
                  BytesToText(weights.whole),
                  "\nreceived in each run: ", BytesToText(Received()), "\n",
                  transfers.Render("  "));
  }

  Json ToJson() const {
    std::vector<Json> nodes;
    for (const ir::Node& node : graph_.nodes()) {
      Json::Members blobs;
      for (const auto& [name, type] : BlobsOf(node, plan_, rank_)) {
        blobs.emplace_back(name,
                           Json::Object({{"dtype", ToString(type.dtype)},
                                         {"shape", ShapeToJson(Bound(type))}}));
      }
      nodes.push_back(Json::Object({{"name", NameOf(node)},
                                    {"op", node.op().name()},
                                    {"sharding", ToString(ShardingOf(node))},
                                    {"blobs", Json::Object(blobs)}}));
    }
    std::vector<Json> transfers;
    for (const ir::Transfer& each : ListTransfers(graph_, plan_, rank_)) {
      transfers.push_back(
          Json::Object({{"collective", each.collective},
                        {"value", NameOf(*each.value)},
                        {"bytes_received", BytesToJson(each.bytes_received)}}));
    }
    const ir::WeightBytes weights = CountWeights(graph_, plan_, rank_);
    return Json::Object({{"parallel", ToString(plan_.policy)},
                         {"rank", rank_.index},
                         {"ranks", rank_.count},
                         {"weight_bytes", BytesToJson(weights.own)},
                         {"model_weight_bytes", BytesToJson(weights.whole)},
                         {"bytes_received", BytesToJson(Received())},
                         {"transfers", Json::Array(transfers)},
                         {"nodes", Json::Array(nodes)}});
  }

 private:
  static std::string NameOf(const ir::Value& value) {
    if (!value.name.empty()) return value.name;
    const ir::Node* node = value.producer();
    return node && !node->name.empty() ? node->name : StrCat("%", value.id());
  }

  static std::string NameOf(const ir::Node& node) {
    return node.name.empty() ? NameOf(*node.result()) : node.name;
  }

  ir::Sharding ShardingOf(const ir::Node& node) const {
    return plan_.holdings[node.result()->id()].sharding;
  }

  Dim Bound(const Dim& dim) const {
    return dim.Substitute([&](std::string_view symbol) {
      const auto found = extents_.find(symbol);
      return found != extents_.end() ? Dim(found->second)
                                     : Dim::Symbol(std::string(symbol));
    });
  }

  ir::ValueType Bound(ir::ValueType type) const {
    if (!type.shape) return type;
    for (Dim& extent : *type.shape) extent = Bound(extent);
    return type;
  }

  Dim Received() const {
    Dim total = 0;
    for (const ir::Transfer& each : ListTransfers(graph_, plan_, rank_)) {
      total = total + Bound(each.bytes_received);
    }
    return total;
  }

  std::string BytesToText(const Dim& bytes) const {
    const Dim bound = Bound(bytes);
    if (bound.value() < 1024) return StrCat(bound, " bytes");
    return StrCat(bound, " bytes (", FormatBytes(bound.value()), ")");
  }

  // A number, an expression over symbols, or null.
  Json BytesToJson(const Dim& bytes) const {
    const Dim bound = Bound(bytes);
    if (bound.is_unknown()) return {};
    return bound.is_constant() ? Json(bound.value()) : Json(ToString(bound));
  }

  const ir::Graph& graph_;
  ir::ShardingPlan plan_;
  ir::Rank rank_;
  Extents extents_;
};

class ShardCommand : public Command {
 public:
  void Declare(Options& options) override {
    options = {ModelArgument(model_),
               {"--parallel", &parallel_, "data|model", "What to divide",
                /*required=*/true},
               {"--ranks", &rank_.count, "N", "How many ranks there are",
                /*required=*/true},
               {"--rank", &rank_.index, "R", "The one to show (default: 0)"}};
    inputs_.DeclareShapes(options);
    options.push_back(JsonFlag(json_));
  }

  absl::Status Run() override {
    GE_ASSIGN_OR_RETURN(const ir::Policy policy, ParseParallel(parallel_));
    if (rank_.count < 1 || rank_.count > kMaxRanks) {
      return UsageError(
          StrCat("--ranks: expected 1 to ", kMaxRanks, ", got ", rank_.count));
    }
    if (rank_.index < 0 || rank_.index >= rank_.count) {
      return UsageError(StrCat("--rank: expected 0 to ", rank_.count - 1,
                               ", got ", rank_.index));
    }
    GE_ASSIGN_OR_RETURN(const ir::Graph loaded, LoadModel(model_));
    GE_RETURN_IF_ERROR(ir::CheckSupported(loaded));
    GE_ASSIGN_OR_RETURN(const api::InputShapes shapes, inputs_.Shapes(loaded));
    GE_ASSIGN_OR_RETURN(Extents extents, BindSymbols(loaded, shapes));
    GE_ASSIGN_OR_RETURN(const ir::Graph graph,
                        parallel::Simplified(loaded, policy, {}));
    const Report report(graph, policy, rank_, std::move(extents));
    Print(json_ ? report.ToJson().Dump() : report.ToText());
    return absl::OkStatus();
  }

 private:
  std::string model_;
  std::string parallel_;
  ir::Rank rank_;
  InputFlags inputs_;
  bool json_ = false;
};

}  // namespace

std::unique_ptr<Command> MakeShardCommand() {
  return std::make_unique<ShardCommand>();
}

}  // namespace ge::cli
