#include "api/cpp/model.h"

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/compiled.h"
#include "api/core/describe.h"
#include "api/core/feeds.h"
#include "api/core/graph_formats.h"
#include "api/core/graphs.h"
#include "api/cpp/border.h"
#include "api/cpp/extension/kernels.h"
#include "engine/compile/model.h"
#include "engine/kernel/option_table.h"
#include "gearshift/gearshift.h"

namespace ge {

using api::AtBorder;

struct WorkerPool::Impl : ThreadPool {
  using ThreadPool::ThreadPool;
};

Result<WorkerPool> WorkerPool::Create(int threads) {
  return AtBorder([&]() -> absl::StatusOr<WorkerPool> {
    GE_RETURN_IF_ERROR(api::CheckThreads(threads));
    return WorkerPool(std::make_shared<Impl>(threads));
  });
}

int WorkerPool::threads() const { return impl_->requested_threads(); }

ThreadPool& ModelAccess::ThreadsOf(const WorkerPool& pool) {
  return *pool.impl_;
}

absl::StatusOr<ir::Data> Model::Impl::Order(const NamedTensors& named) const {
  api::Feeds feeds(compiled.graph(), input_formats);
  for (const auto& [name, tensor] : named) {
    feeds.Add(name, TensorAdapter::AsGeTensor(tensor));
  }
  GE_ASSIGN_OR_RETURN(const ir::Arguments ordered, feeds.Order());
  return ir::Data(ordered.begin(), ordered.end());
}

engine::CompileOptions Graph::Impl::ToEngine(const CompileOptions& options) {
  engine::CompileOptions settings;
  engine::ForEachOption(
      []<typename T>(const engine::OptionRow& /*row*/, const T& from,
                     auto& to) {
        if constexpr (std::same_as<T, std::optional<WorkerPool>>) {
          if (from) to = from->impl_;
        } else if constexpr (std::same_as<T, std::vector<Pin>>) {
          for (const Pin& pin : from) {
            to.push_back({pin.node, pin.op, pin.device});
          }
        } else {
          to = from;
        }
      },
      options, settings);
  ext::UseRegisteredKernels(settings);
  return settings;
}

Result<Model> Graph::Compile(const CompileOptions& options) const {
  return AtBorder([&]() -> absl::StatusOr<Model> {
    const engine::CompileOptions settings = Impl::ToEngine(options);
    GE_ASSIGN_OR_RETURN(const auto model,
                        api::Compiled::Create(*impl_->graph, settings));
    return Model(std::make_shared<const Model::Impl>(
        Model::Impl{model, inputs(), api::DescribeOutputs(model.graph()),
                    api::DescribePlacement(*model.model()),
                    api::FindInputFormats(*impl_->graph)}));
  });
}

Status Graph::SaveCompiled(const std::string& path,
                           const CompileOptions& options) const {
  return AtBorder([&] {
    const engine::CompileOptions settings = Impl::ToEngine(options);
    return api::SaveCompiled(*impl_->graph, settings, path);
  });
}

const std::vector<ValueInfo>& Model::inputs() const { return impl_->inputs; }

const std::vector<ValueInfo>& Model::outputs() const { return impl_->outputs; }

const Metadata& Model::metadata() const { return impl_->compiled.metadata(); }

int Model::rank() const {
  return static_cast<int>(impl_->compiled.rank().index);
}
int Model::ranks() const {
  return static_cast<int>(impl_->compiled.rank().count);
}

const std::vector<NodePlacement>& Model::placement() const {
  return impl_->placement;
}

const std::vector<std::string>& Model::notes() const {
  return impl_->compiled.model()->notes();
}

}  // namespace ge
