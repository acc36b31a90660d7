// gearshift shard: what one rank would hold and receive. It needs no MPI, and
// no weight's data.

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "adapters/model_file.h"
#include "api/cli/command.h"
#include "api/cli/flags.h"
#include "api/cli/output.h"
#include "api/core/shard_report.h"
#include "base/strings.h"
#include "ir/unsupported.h"

namespace ge::cli {
namespace {

using ir::Dim;

using api::kMaxRanks;

std::string BytesToText(const Dim& bytes) {
  if (bytes.value() < 1024) return StrCat(bytes, " bytes");
  return StrCat(bytes, " bytes (", FormatBytes(bytes.value()), ")");
}

std::string ToText(const api::Shard& shard) {
  Table nodes("lllll");
  for (const api::Shard::Node& node : shard.nodes) {
    std::vector<std::string> lead = {node.name, node.op, node.sharding};
    for (const ir::Blob& blob : node.blobs) {
      lead.insert(lead.end(), {blob.name, FormatType(blob.type)});
      nodes.AddRow(std::exchange(lead, {" ", " ", " "}));
    }
  }
  Table transfers("lll");
  for (const auto& [collective, value, bytes] : shard.transfers) {
    transfers.AddRow({collective, value, BytesToText(bytes)});
  }
  return StrCat(shard.policy, " parallelism, rank ", shard.rank.index, " of ",
                shard.rank.count, "\n\n", nodes.Render(),
                "\nweights: ", BytesToText(shard.weights.own), " of ",
                BytesToText(shard.weights.whole),
                "\nreceived in each run: ", BytesToText(shard.bytes_received),
                "\n", transfers.Render("  "));
}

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
    GE_ASSIGN_OR_RETURN(const api::Shard shard,
                        api::DescribeShard(loaded, policy, rank_, shapes));
    Print(json_ ? ToJson(shard).Dump() : ToText(shard));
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
