#include "graph/stored_constant.h"

#include <utility>

namespace ge::ir {
namespace {

// The source travels with the pointer, as its deleter.
struct Closer {
  void operator()(const Constant* constant) const { delete constant; }
  ConstantSourcePtr source;
};

}  // namespace

ConstantPtr OpenConstant(GeTensorDesc desc, ConstantSourcePtr source) {
  const auto* constant = new Constant(std::move(desc), source->load);
  return {constant, Closer{std::move(source)}};
}

ConstantPtr OpenConstant(GeTensorDesc desc, Constant::Loader load) {
  return OpenConstant(std::move(desc), std::make_shared<const ConstantSource>(
                                           ConstantSource{std::move(load)}));
}

ConstantSourcePtr SourceOf(const ConstantPtr& constant) {
  const Closer* closer = std::get_deleter<Closer>(constant);
  return closer != nullptr ? closer->source : nullptr;
}

absl::StatusOr<Buffer> PeekAt(const ConstantPtr& constant) {
  const ConstantSourcePtr source = SourceOf(constant);
  if (source && source->load) return source->load();
  GE_ASSIGN_OR_RETURN(const GeTensor tensor, constant->tensor());
  return tensor.GetData();
}

}  // namespace ge::ir
