#include "ir/ops/opaque.h"

#include <memory>
#include <utility>

#include "base/limits.h"
#include "ir/ops/registry.h"

namespace ge::ir {
namespace {

AttributeVisitor Collect(Opaque op) {
  AttributeVisitor collector;
  op.Fields(collector);
  return collector;
}

// OpAdapter cannot serve here, because it takes only a fixed list of
// attributes.
class OpaqueOp final : public Op {
 public:
  explicit OpaqueOp(Opaque op) : op_(std::move(op)) {}

  const OpTraits& traits() const override { return Opaque::kTraits; }

  Attributes attributes() const override {
    Attributes all = Collect(op_).Changed(Collect({}));
    all.insert(all.end(), op_.foreign.begin(), op_.foreign.end());
    return all;
  }

  absl::StatusOr<Types> Infer(const Operands& /*operands*/) const override {
    if (op_.results < 1 || op_.results > kMaxResults) {
      return InvalidArgument("expected 1 to ", kMaxResults, " results, got ",
                             op_.results);
    }
    return Types(op_.results);
  }

  absl::Status Reference(Arguments /*arguments*/,
                         Results /*results*/) const override {
    return Unimplemented("operator ", op_.type, " is not supported");
  }

  Values Decompose(Builder& /*builder*/,
                   const Values& /*operands*/) const override {
    return {};
  }

 private:
  const void* state() const override { return &op_; }

  Opaque op_;
};

OpPtr FromStruct(const void* op) {
  return std::make_shared<const OpaqueOp>(*static_cast<const Opaque*>(op));
}

absl::StatusOr<OpPtr> FromAttributes(const Attributes& attributes) {
  Opaque op;
  Attributes fields;
  for (const Attribute& attribute : attributes) {
    const bool is_foreign = attribute.name.find('.') != std::string::npos;
    (is_foreign ? op.foreign : fields).push_back(attribute);
  }
  AttributeVisitor setter(fields);
  op.Fields(setter);
  GE_RETURN_IF_ERROR(setter.Finish());
  return FromStruct(&op);
}

std::vector<AttributeSchema> AttributeSchemas() {
  std::vector<AttributeSchema> schemas;
  AttributeVisitor describer(&schemas);
  Opaque().Fields(describer);
  return schemas;
}

}  // namespace

void AddOpaqueOp(OpDefinitions& ops) {
  ops.push_back(
      {&Opaque::kTraits, FromStruct, FromAttributes, AttributeSchemas});
}

}  // namespace ge::ir
