#include "ir/ops/schema.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <variant>

#include "base/strings.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/registry.h"

namespace ge::ir {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::FieldsAre;
using ::testing::MatchesRegex;

static_assert(MinOperands("") == 0 && MaxOperands("") == 0);
static_assert(MinOperands("a, b") == 2 && MaxOperands("a, b") == 2);
static_assert(MinOperands("x?") == 0 && MaxOperands("x?") == 1);
static_assert(MinOperands("x, a?, b?") == 1 && MaxOperands("x, a?, b?") == 3);
static_assert(MinOperands("x, a..., b...") == 1 &&
              MaxOperands("x, a..., b...") == kVariadic);
static_assert(!IsOperandList("x?, y") && !IsOperandList("x?, y...") &&
              !IsOperandList("x,y") && !IsOperandList("x.."));

TEST(SchemaTest, EveryOpSaysWhatItComputes) {
  for (const OpDefinition& definition : BuiltinOps()) {
    const OpSchema op = SchemaOf(definition);
    EXPECT_THAT(std::string(op.meaning), MatchesRegex("[A-Z].*[.]")) << op.name;
    EXPECT_THAT(std::string(op.meaning),
                testing::Not(ContainsRegex("([^.][.] [A-Z`].*){3}")))
        << op.name << " takes more than three sentences";
    for (const AttributeSchema& attribute : op.attributes) {
      EXPECT_THAT(std::string(attribute.meaning), MatchesRegex("[A-Z`].*[.]"))
          << op.name << " " << attribute.name;
    }
  }
}

TEST(SchemaTest, EveryOpNamesAndExplainsItsOperands) {
  for (const OpDefinition& definition : BuiltinOps()) {
    const OpSchema op = SchemaOf(definition);
    EXPECT_EQ(op.operands.empty(),
              op.name == "SequenceEmpty" || op.name == "Fail")
        << op.name;
    std::string text(op.meaning);
    for (const AttributeSchema& attribute : op.attributes)
      text += StrCat(" ", attribute.meaning);
    for (const OperandSchema& operand : op.operands) {
      EXPECT_THAT(text, ContainsRegex(StrCat("[`( -]", operand.name, "[`), ]")))
          << op.name;
    }
  }
}

TEST(SchemaTest, MarksOptionalVariadicAndShapeOperands) {
  EXPECT_THAT(SchemaOf(*FindOp("Pad")).operands,
              ElementsAre(FieldsAre("x", false, false, false),
                          FieldsAre("pads", false, false, true),
                          FieldsAre("value", true, false, false)));
  EXPECT_THAT(SchemaOf(*FindOp("If")).operands,
              ElementsAre(FieldsAre("condition", false, false, false),
                          FieldsAre("captures", false, true, false)));
}

TEST(SchemaTest, GivesTheDefaultAndTheChoicesOfAnAttribute) {
  const OpSchema pad = SchemaOf(*FindOp("Pad"));
  ASSERT_EQ(pad.attributes.size(), 1);
  EXPECT_EQ(pad.attributes[0].name, "mode");
  EXPECT_EQ(std::get<std::string>(pad.attributes[0].default_value), "constant");
  EXPECT_THAT(pad.attributes[0].choices,
              ElementsAre("constant", "edge", "reflect", "wrap"));
}

}  // namespace
}  // namespace ge::ir
