#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_GRAPH_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gearshift/model.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

struct LoadOptions {
  // Leaves the weights of a .ge or compiled file in mapped pages, which
  // processes share. While the graph or a model of it lives, the file may be
  // replaced only by renaming, as Save() does. Writing over it changes the
  // answers, or ends the process with SIGBUS. Other formats are never mapped.
  bool mmap = false;
};

struct SaveOptions {
  // These two make a .getxt file that is easy to edit. The first moves the
  // weights to "PATH.safetensors". Without the second, only the types that
  // cannot be inferred are stated.
  bool side_weights = false;
  bool types = true;
};

struct DrawOptions {
  // Draws only the part around this node, or around the node of this value.
  std::string around;
  // The most nodes to draw. 0 is 30 with `around`, and all without it.
  int64_t nodes = 0;
  // Also draws the nodes that only compute shapes.
  bool shape_arithmetic = false;
};

// Pairs of names, such as an old one with a new one.
using NameMap = std::map<std::string, std::string>;

class GraphView;  // gearshift/views.h

// A model as it was loaded or built. It is immutable: copies are cheap, and any
// number of threads may share one.
class GE_EXPORT Graph {
 public:
  // The content tells the format. Weights are read when the graph is compiled
  // or saved, which fails if the file has been written to since. A model owns
  // its weights, whatever happens to the file later.
  static Result<Graph> Load(const std::string& path,
                            const LoadOptions& options = {});
  // Copies the bytes.
  static Result<Graph> LoadFromMemory(const void* data, size_t size);

  // No move operations: a handle that was moved from stays usable.
  Graph(const Graph&) = default;
  Graph& operator=(const Graph&) = default;

  const std::vector<ValueInfo>& inputs() const;
  const std::vector<ValueInfo>& outputs() const;
  const Metadata& metadata() const;
  // What keeps the graph from compiling.
  const std::vector<UnsupportedOp>& unsupported() const;
  // In an order in which they can run.
  Result<std::vector<NodeInfo>> ListNodes() const;

  // All about its nodes and values. It takes time in proportion to the graph.
  Result<GraphView> View() const;
  // A drawing in Graphviz's DOT language.
  Result<std::string> ToDot(const DrawOptions& options = {}) const;

  // These four give a new graph, which shares the weights. An Editor makes any
  // other change.
  //
  // The part between these values. No `outputs` stands for the graph's, and no
  // `inputs` for those of the graph's that are needed.
  Result<Graph> Extract(const std::vector<std::string>& inputs,
                        const std::vector<std::string>& outputs) const;
  // Gives inputs, outputs, inner values and nodes the new name of their old
  // one.
  Result<Graph> Rename(const NameMap& names) const;
  // Fixes, frees or changes the dimensions of these inputs. A symbol's name,
  // with one dimension, stands for that symbol in all inputs.
  Result<Graph> WithShapes(
      const std::map<std::string, std::vector<Dimension>>& shapes) const;
  // This graph followed by `next`. `links` has, for an input of `next`, the
  // output that feeds it. Without any, each output feeds the input of its name,
  // or else a lone output feeds a lone input.
  Result<Graph> Join(const Graph& next, const NameMap& links = {}) const;

  // By the extension: the graph as .ge, .getxt or .onnx, or its weights as .npz
  // or .safetensors. A failure leaves whatever was at `path`.
  Status Save(const std::string& path, const SaveOptions& options = {}) const;
  // Saves the graph together with what compiling it for this processor gives.
  // Compiling that file with the same options then only reads it. With others,
  // or elsewhere, it is compiled afresh.
  Status SaveCompiled(const std::string& path,
                      const CompileOptions& options = {}) const;

  // The graph after these passes, in this order. "default" stands for all that
  // compiling runs whatever the device.
  Result<Graph> Optimize(const std::vector<std::string>& passes = {
                             "default"}) const;

  Result<Model> Compile(const CompileOptions& options = {}) const;

  // These give the JSON that the commands `explain`, `verify`, `bench
  // --profile` and `shard` print. Inputs that are left out are made up.
  Result<std::string> Explain(const NamedTensors& inputs = {},
                              const CompileOptions& options = {}) const;
  // A mismatch is a result, not a failure.
  Result<std::string> Verify(const NamedTensors& inputs = {},
                             const CompileOptions& options = {},
                             double tolerance = 1e-4) const;
  Result<std::string> Profile(const NamedTensors& inputs = {},
                              const CompileOptions& options = {},
                              int64_t runs = 10) const;
  // `parallel` is "data" or "model". It needs no MPI.
  Result<std::string> Shard(
      const std::string& parallel, int64_t ranks, int64_t rank = 0,
      const std::map<std::string, Shape>& shapes = {}) const;

 private:
  friend struct GraphAccess;
  struct Impl;
  explicit Graph(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_GRAPH_H_
