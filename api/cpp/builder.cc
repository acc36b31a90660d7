#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/graph_builder.h"
#include "api/cpp/attributes.h"
#include "api/cpp/border.h"
#include "gearshift/gearshift.h"

namespace ge {

struct Builder::Impl : api::GraphBuilder {};

Builder::Builder() = default;
Builder::Builder(Builder&& other) noexcept = default;
Builder& Builder::operator=(Builder&& other) noexcept = default;
Builder::~Builder() = default;

template <typename Step>
Value Builder::Add(const Step& step) {
  if (!status_.ok()) return {};
  const absl::StatusOr<Value> value =
      api::Guarded([&]() -> absl::StatusOr<Value> {
        if (!impl_) impl_ = std::make_unique<Impl>();
        return step();
      });
  status_ = api::ToPublic(value.status());
  return value.value_or(Value{});
}

Value Builder::Input(const std::string& name, DataType dtype,
                     const std::vector<Dimension>& shape) {
  return Add([&] { return impl_->AddInput(name, dtype, shape); });
}

Value Builder::Constant(const Tensor& tensor) {
  return Add(
      [&] { return impl_->AddConstant(TensorAdapter::AsGeTensor(tensor)); });
}

Value Builder::Op(const std::string& op, const std::vector<Value>& operands,
                  const std::vector<Attribute>& attributes) {
  return Add([&]() -> absl::StatusOr<Value> {
    GE_ASSIGN_OR_RETURN(const auto converted, api::ToIr(op, attributes));
    return impl_->AddOp(op, operands, converted);
  });
}

Value Builder::ResultOf(Value value, size_t index) {
  return Add([&] { return impl_->ResultOf(value, index); });
}

void Builder::Output(const std::string& name, Value value) {
  Add([&]() -> absl::StatusOr<Value> {
    GE_RETURN_IF_ERROR(impl_->AddOutput(name, value));
    return value;
  });
}

Result<Graph> Builder::Build() const {
  return api::AtBorder([&]() -> absl::StatusOr<Graph> {
    GE_RETURN_IF_ERROR(api::FromPublic(status_));
    return GraphAccess::Wrap(impl_ ? impl_->Build() : Impl().Build());
  });
}

}  // namespace ge
