// Reading and editing graphs through the C API.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstdint>
#include <cstring>
#include <string>

#include "gearshift/c_api.h"

namespace {

using testing::HasSubstr;

// Empty on success.
std::string Failure(GsStatus* status) {
  std::string message = GsStatusMessage(status);
  GsStatusDestroy(status);
  return message;
}

class CToolkitTest : public testing::Test {
 protected:
  void SetUp() override {
    constexpr char kText[] =
        "x: f32[1,2]; w = f32[2] {2, -3}; m = Mul(x, w) @scale;"
        "t = Transpose(m, perm=[1,0]) @turn; y = Relu(t) @act; return out = y";
    ASSERT_EQ(
        Failure(GsGraphLoadFromMemory(kText, std::strlen(kText), &graph_)), "");
  }
  void TearDown() override {
    GsGraphDestroy(graph_);
    GsGraphDestroy(made_);
  }

  // Such as "x Mul Transpose Relu out".
  std::string Outline() const {
    const GsGraphInfo* info = nullptr;
    if (!Failure(GsGraphGetInfo(made_, &info)).empty()) return "none";
    std::string text = info->signature->inputs[0]->name;
    for (size_t i = 0; i < info->node_count; ++i)
      text += std::string(" ") + info->nodes[i]->op;
    return text + " " + info->signature->outputs[0]->name;
  }

  const GsNodeInfo* Node(const char* name) const {
    const GsNodeInfo* node = nullptr;
    EXPECT_EQ(Failure(GsGraphFindNode(graph_, name, &node)), "");
    return node;
  }

  static std::string Take(GsStatus* status, char*& text) {
    std::string taken = Failure(status) + (text != nullptr ? text : "");
    GsTextDestroy(text);
    return taken;
  }

  GsGraph* graph_ = nullptr;
  GsGraph* made_ = nullptr;
};

TEST_F(CToolkitTest, InfoHasAttributesNeighboursAndData) {
  const GsNodeInfo* turn = Node("turn");
  ASSERT_EQ(turn->attribute_count, 1);
  EXPECT_STREQ(turn->attributes[0].name, "perm");
  EXPECT_EQ(turn->attributes[0].type, GS_ATTRIBUTE_INTS);
  EXPECT_EQ(static_cast<const int64_t*>(turn->attributes[0].values)[0], 1);
  EXPECT_EQ(turn->signature->inputs[0]->producer, Node("scale"));
  EXPECT_EQ(turn->signature->outputs[0]->users[0], Node("out"));
  const GsValueInfo* weight = nullptr;
  ASSERT_EQ(Failure(GsGraphFindValue(graph_, "w", &weight)), "");
  EXPECT_EQ(weight, Node("scale")->signature->inputs[1]);
  GsTensor* tensor = nullptr;
  void* data = nullptr;
  ASSERT_EQ(Failure(GsGraphGetData(graph_, weight->handle, &tensor)), "");
  ASSERT_EQ(Failure(GsTensorGetData(tensor, &data, nullptr)), "");
  EXPECT_EQ(static_cast<float*>(data)[1], -3);
  GsTensorDestroy(tensor);
  EXPECT_THAT(Failure(GsGraphFindValue(graph_, "ou", &weight)),
              HasSubstr("\"out\""));
}

TEST_F(CToolkitTest, AnEditorOutlivesItsGraphAndItsFailures) {
  GsEditor* editor = nullptr;
  ASSERT_EQ(Failure(GsEditorCreate(graph_, &editor)), "");
  const GsNode turn = Node("turn")->handle;
  const GsValue t = Node("turn")->signature->outputs[0]->handle;
  const GsValue y = Node("act")->signature->outputs[0]->handle;
  GsGraphDestroy(graph_);
  graph_ = nullptr;
  GsValue gelu = 1;
  EXPECT_THAT(Failure(GsEditorOp(editor, "Gleu", &t, 1, nullptr, 0, &gelu)),
              HasSubstr("\"Gelu\""));
  EXPECT_EQ(gelu, GS_NO_VALUE);
  EXPECT_THAT(Failure(GsEditorRemove(editor, 7)), HasSubstr("being edited"));
  EXPECT_EQ(Failure(GsEditorOp(editor, "Gelu", &t, 1, nullptr, 0, &gelu)), "");
  EXPECT_EQ(Failure(GsEditorReplace(editor, y, gelu)), "");
  EXPECT_EQ(Failure(GsEditorRemove(editor, turn)), "");
  const GsValueInfo* info = nullptr;
  ASSERT_EQ(Failure(GsEditorGetInfo(editor, gelu, &info)), "");
  EXPECT_EQ(info->desc->shape.dims[1], 2);
  EXPECT_EQ(Failure(GsEditorBuild(editor, &made_)), "");
  GsEditorDestroy(editor);
  EXPECT_EQ(Outline(), "x Mul Gelu out");
}

TEST_F(CToolkitTest, ExtractsRenamesAndJoins) {
  const char* const start = "m";
  const GsNamePair name = {"m", "in"};
  GsGraph* tail = nullptr;
  GsGraph* renamed = nullptr;
  ASSERT_EQ(Failure(GsGraphExtract(graph_, &start, 1, nullptr, 0, &tail)), "");
  ASSERT_EQ(Failure(GsGraphRename(tail, &name, 1, &renamed)), "");
  EXPECT_EQ(Failure(GsGraphJoin(renamed, tail, nullptr, 0, &made_)), "");
  GsGraphDestroy(tail);
  GsGraphDestroy(renamed);
  EXPECT_EQ(Outline(), "in Transpose Relu Transpose Relu out");
}

TEST_F(CToolkitTest, RunsAPassByName) {
  const char* const pass = "ReluFirst";
  ASSERT_EQ(Failure(GsRegisterPass(pass, "Relu(Transpose(x, perm=[1,0]))",
                                   "Transpose(Relu(x), perm=[1,0])", nullptr)),
            "");
  EXPECT_EQ(Failure(GsGraphOptimize(graph_, &pass, 1, &made_)), "");
  EXPECT_EQ(Outline(), "x Mul Relu Transpose out");
}

TEST_F(CToolkitTest, GivesReportsAsText) {
  char* text = nullptr;
  EXPECT_THAT(Take(GsGraphToDot(graph_, nullptr, &text), text),
              HasSubstr("digraph"));
  EXPECT_THAT(Take(GsGraphExplain(graph_, nullptr, 0, nullptr, &text), text),
              HasSubstr("arena_bytes"));
  EXPECT_THAT(
      Take(GsGraphVerify(graph_, nullptr, 0, nullptr, 1e-4, &text), text),
      HasSubstr("\"matches\": true"));
  EXPECT_THAT(Take(GsGraphProfile(graph_, nullptr, 0, nullptr, 1, &text), text),
              HasSubstr("\"calls\": 1"));
  EXPECT_THAT(
      Take(GsGraphShard(graph_, "model", 2, 1, nullptr, 0, &text), text),
      HasSubstr("blobs"));
  EXPECT_THAT(
      Take(GsGraphShard(graph_, "model", 2, 2, nullptr, 0, &text), text),
      HasSubstr("rank 2 of 2"));
}

TEST(CSchemaTest, DescribesEveryOp) {
  GsNames* names = nullptr;
  ASSERT_EQ(Failure(GsListOps(&names)), "");
  for (size_t i = 0; i < names->count; ++i) {
    GsOpSchema* schema = nullptr;
    ASSERT_EQ(Failure(GsGetOpSchema(names->names[i], &schema)), "");
    if (std::string(schema->name) == "LeakyRelu") {
      EXPECT_EQ(*static_cast<const double*>(
                    schema->attributes[0]->default_value->values),
                0.01);
      EXPECT_STREQ(schema->kernels[0]->target, "cpu");
    }
    GsOpSchemaDestroy(schema);
  }
  EXPECT_GT(names->count, 100);
  GsNamesDestroy(names);
}

}  // namespace
