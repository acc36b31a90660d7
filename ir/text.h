#ifndef GEARSHIFT_IR_TEXT_H_
#define GEARSHIFT_IR_TEXT_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "base/status.h"
#include "graph/graph.h"

// The text form of a graph, which docs/ir.md describes:
//
//   x: f32[batch,3,4]
//   t = Transpose(x, perm=[1,0,2])
//   y = Add(t, f32[] {1})
//   return y
namespace ge::ir {

// The newest version that ParseText reads, and the one that files are saved in.
inline constexpr int kTextVersion = 2;

// A text may keep its weights in another file, each under a key. A finder gives
// the weight of a key, which must fit `desc`, and an opener the finder of a
// file.
using WeightFinder = std::function<absl::StatusOr<ConstantPtr>(
    const std::string& key, const GeTensorDesc& desc)>;
using WeightsOpener =
    std::function<absl::StatusOr<WeightFinder>(const std::string& file)>;

// Infers the types and verifies the graph. Errors give line and column.
absl::StatusOr<Graph> ParseText(std::string_view text,
                                const WeightsOpener& open = nullptr);

// Whether `bytes` start as the text form does.
bool LooksLikeText(std::string_view bytes);

struct PrintOptions {
  // Starts with the version line, as saved files do.
  bool header = false;
  // States the type of every result, not only what inference cannot restore.
  bool types = false;
  // Leaves out the data of large constants, without reading it, and the names
  // in descriptors.
  bool elide_weights = false;
  // Graphs that differ only in metadata, names and the sharing of constants
  // print alike. The names of the inputs and outputs are kept.
  bool canonical = false;
  // The file that holds some of the weights, and their keys there.
  std::string weights_file;
  std::map<const Constant*, std::string> weight_keys;
};

// ParseText reads the result back. A constant whose data cannot be read prints
// as one without data.
std::string PrintText(const Graph& graph, const PrintOptions& options = {});

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_TEXT_H_
