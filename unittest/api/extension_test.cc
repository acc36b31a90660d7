#include "gearshift/extension.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <string>
#include <vector>

#include "unittest/api/api_testing.h"
#include "unittest/temporary_folder.h"

namespace ge::inline v2::ext {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

int64_t CountOf(const ValueView& value) {
  return value.desc().GetSize() / static_cast<int64_t>(sizeof(float));
}

// y = factor * x, and also the sum of that.
Op Scale(const std::string& name) {
  Op op;
  op.name = name;
  op.infer = [](const NodeView& node) -> Result<std::vector<TensorDesc>> {
    const ValueView& x = node.operands()[0];
    if (x.dtype() != DT_FLOAT) {
      return Status(StatusCode::kInvalidArgument, "it takes float32");
    }
    return std::vector{x.desc(), TensorDesc(Shape(), FORMAT_ND, DT_FLOAT)};
  };
  op.compute = [](const NodeView& node, const Frame& frame) {
    const auto factor = static_cast<float>(node.GetFloat("factor", 1));
    if (factor == 0) throw std::runtime_error("nothing would be left");
    float& sum = *frame.output<float>(1) = 0;
    for (int64_t i = 0; i < CountOf(node.operands()[0]); ++i) {
      sum += frame.output<float>()[i] = factor * frame.input<float>(0)[i];
    }
    return Status();
  };
  return op;
}

std::vector<float> Answer(Session& session, const std::vector<float>& x) {
  return ValuesOf(
      Get(session.Run({{"x", Floats(Shape({std::ssize(x)}), x)}})).at("y"));
}

TEST(CustomOpTest, IsBuiltSavedLoadedAndRunOnAnyShape) {
  ASSERT_EQ(RegisterOp(Scale("test.Scale")).message(), "");
  Builder b;
  const Value scaled =
      b.Op("test.Scale", {b.Input("x", DT_FLOAT, {"n"})}, {{"factor", 2.5}});
  b.Output("y", b.Op("Add", {scaled, b.ResultOf(scaled, 1)}));
  const Graph built = Get(b.Build());
  const TemporaryFolder folder;
  for (const char* file : {"model.ge", "model.getxt"}) {
    ASSERT_EQ(built.Save(folder / file).message(), "");
    Session session = Start(Get(Graph::Load(folder / file)));
    EXPECT_THAT(Answer(session, {2, -4}), ElementsAre(0, -15));
    EXPECT_THAT(Answer(session, {2}), ElementsAre(10));
  }
}

// A field of a protobuf message, for short contents.
std::string Field(int number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2),
                     static_cast<char>(content.size())} +
         content;
}

TEST(CustomOpTest, StandsInForAnUnknownOnnxOperator) {
  const std::string floats = Field(2, Field(1, "\x08\x01"));
  // An attribute "factor" of the kind INT, with the value 3.
  const std::string factor = Field(1, "factor") + "\x18\x03\xa0\x01\x02";
  const std::string node = Field(1, "x") + Field(2, "y") + Field(4, "Triple") +
                           Field(5, factor) + Field(7, "acme");
  const std::string model =
      "\x08\x08" +
      Field(7, Field(1, node) + Field(11, Field(1, "x") + floats) +
                   Field(12, Field(1, "y") + floats)) +
      Field(8, Field(1, "acme") + "\x10\x01");
  EXPECT_EQ(Parse(model).unsupported().size(), 1);
  ASSERT_EQ(RegisterOp(Scale("acme.Triple")).message(), "");
  Session session = Start(Parse(model));
  EXPECT_THAT(Answer(session, {1, 2}), ElementsAre(3, 6));
}

TEST(CustomOpTest, ItsFailuresBecomeStatuses) {
  ASSERT_EQ(RegisterOp(Scale("Fragile")).message(), "");
  const std::string wrong = "x: i32[2]; y, s = Fragile(x)";
  EXPECT_THAT(
      Graph::LoadFromMemory(wrong.data(), wrong.size()).status().message(),
      HasSubstr("it takes float32"));
  Session session = Start(Parse("x: f32[1]; y, s = Fragile(x, factor=0)"));
  EXPECT_THAT(session.Run({{"x", Floats(Shape({1}), {1})}}).status().message(),
              HasSubstr("nothing would be left"));

  EXPECT_EQ(RegisterOp(Scale("Fragile")).code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(RegisterOp(Scale("Relu")).code(), StatusCode::kAlreadyExists);
  EXPECT_THAT(RegisterOp(Scale("a b")).message(), HasSubstr("letters"));
  EXPECT_THAT(RegisterOp({.name = "Hollow"}).message(), HasSubstr("infer"));
}

// Takes the nodes of `op` that are named "mine", and fills their result with
// the first element of their constant, or else with 7.
Kernel Filler(const std::string& op) {
  Kernel kernel = {op, "filler"};
  kernel.check = [](const NodeView& node) {
    return node.name() == "mine"
               ? Status()
               : Status(StatusCode::kUnimplemented, "not mine");
  };
  kernel.compile = [](const NodeView& node) -> Result<Kernel::Bind> {
    const ValueView& last = node.operands().back();
    const float fill = last.is_constant() ? ValuesOf(Get(last.Data()))[0] : 7;
    return Kernel::Bind([fill](const NodeView& exact) -> Result<Launch> {
      return Launch(
          [fill, count = CountOf(exact.results()[0])](const Frame& frame) {
            std::fill_n(frame.output<float>(), count, fill);
            return Status();
          });
    });
  };
  return kernel;
}

TEST(KernelTest, IsPreferredWhereItWouldHaveBeenFusedOrPacked) {
  ASSERT_EQ(RegisterKernel(Filler("Relu")).message(), "");
  ASSERT_EQ(RegisterKernel(Filler("Conv")).message(), "");
  const auto run = [](const std::string& conv, const std::string& relu) {
    Session session =
        Start(Parse("x: f32[n,1,1,2]; c = Conv(x, f32[1,1,1,1] {3}) @" + conv +
                    "; r = Relu(c) @" + relu + "; y = Neg(r)"));
    const Tensor x = Floats(Shape({1, 1, 1, 2}), {-1, 2});
    return ValuesOf(Get(session.Run({{"x", x}})).at("y"));
  };
  EXPECT_THAT(run("a", "b"), ElementsAre(0, -6));
  EXPECT_THAT(run("a", "mine"), ElementsAre(-7, -7));
  EXPECT_THAT(run("mine", "b"), ElementsAre(-3, -3));

  EXPECT_EQ(RegisterKernel(Filler("Relu")).code(), StatusCode::kAlreadyExists);
  EXPECT_EQ(RegisterKernel(Filler("Relux")).code(), StatusCode::kNotFound);
}

// Its memory is the host's, and its one op is Slice along the only axis.
Executor Slicer() {
  Executor executor;
  executor.check = [](const NodeView& node) -> Status {
    if (node.op() == "Slice") return {};
    throw std::runtime_error("only slices");
  };
  executor.compile =
      [](const PartitionView& partition) -> Result<Executor::Bind> {
    EXPECT_THAT(partition.inputs()[0].shape(), ElementsAre(UNKNOWN_DIM));
    EXPECT_THAT(partition.inputs()[1].Data().status().message(),
                HasSubstr("only in a run"));
    return Executor::Bind([](const PartitionView& exact) -> Result<Launch> {
      const NodeView& slice = exact.nodes()[0];
      int64_t start = 0;
      std::memcpy(&start, Get(slice.operands()[1].Data()).GetData(), 8);
      return Launch(
          [start, count = CountOf(slice.results()[0])](const Frame& frame) {
            EXPECT_EQ(frame.inputs[1], nullptr);
            std::copy_n(frame.input<float>(0) + start, count,
                        frame.output<float>());
            return Status();
          });
    });
  };
  executor.allocate = [](size_t bytes) { return Result(std::malloc(bytes)); };
  executor.release = std::free;
  executor.copy_in =
      executor.copy_out = [](const void* from, void* to, size_t bytes) {
        std::memcpy(to, from, bytes);
        return Status();
      };
  return executor;
}

TEST(ExecutorTest, GetsShapeOperandsFromTheHost) {
  const auto open = [](const DeviceOptions&) { return Result(Slicer()); };
  ASSERT_EQ(RegisterExecutor("slicer", open).message(), "");
  CompileOptions options;
  options.pins = {{.op = "*", .device = "slicer"}};
  const Model model = Get(
      Parse("x: f32[n]; k: i64[1]; s = Slice(x, k, [9], axes=[0]); y = Neg(s)")
          .Compile(options));
  EXPECT_EQ(model.placement()[0].device, "slicer");
  EXPECT_THAT(model.placement()[1].reason, HasSubstr("only slices"));
  Session session = Get(model.CreateSession());
  for (const int64_t start : {1, 2}) {
    const Tensor k(TensorDesc(Shape({1}), FORMAT_ND, DT_INT64),
                   reinterpret_cast<const uint8_t*>(&start), 8);
    const NamedTensors outputs =
        Get(session.Run({{"x", Floats(Shape({3}), {0, 1, 2})}, {"k", k}}));
    EXPECT_EQ(ValuesOf(outputs.at("y")).size(), 3 - start);
    EXPECT_EQ(ValuesOf(outputs.at("y"))[0], -start);
  }
}

TEST(ExecutorTest, SaysWhyItCannotBeOpened) {
  const auto open = [](const DeviceOptions& device) -> Result<Executor> {
    if (device.index == 0) return Executor();
    return Status(StatusCode::kUnavailable,
                  "no card " + std::to_string(device.index));
  };
  ASSERT_EQ(RegisterExecutor("hollow", open).message(), "");
  EXPECT_EQ(RegisterExecutor("hollow", open).code(),
            StatusCode::kAlreadyExists);
  EXPECT_EQ(RegisterExecutor("none", nullptr).code(),
            StatusCode::kInvalidArgument);
  const Graph graph = Parse("x: f32[1]; y = Relu(x)");
  EXPECT_THAT(graph.Compile({.device = "hollow"}).status().message(),
              HasSubstr("needs check"));
  EXPECT_THAT(graph.Compile({.device = "hollow:3"}).status().message(),
              HasSubstr("no card 3"));
}

}  // namespace
}  // namespace ge::inline v2::ext
