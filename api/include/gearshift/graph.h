#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_GRAPH_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_GRAPH_H_

#include <cstddef>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "gearshift/model.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v1 {

struct LoadOptions {
  // Leaves the weights of a .ge or compiled file in mapped pages, which
  // processes share. While the graph or a model of it lives, the file may be
  // replaced only by renaming, as Save() does. Writing over it changes the
  // answers, or ends the process with SIGBUS. Other formats are never mapped.
  bool mmap = false;
};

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

  // By the extension: the graph as .ge or .getxt, or its weights as .npz or
  // .safetensors. A failure leaves whatever was at `path`.
  Status Save(const std::string& path) const;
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

 private:
  friend class Builder;
  struct Impl;
  explicit Graph(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace v1
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_GRAPH_H_
