#include "gearshift/c_api.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <fstream>
#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "examples/npu_simulator/simulator.h"
#include "unittest/counting_decoder.h"
#include "unittest/temporary_folder.h"

namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

constexpr char kModel[] = "x: f32[n,2]; a = Neg(x) @negate; y = Relu(a)";
constexpr int64_t kDims[] = {1, 2};
constexpr float kValues[] = {1, -2};

// Empty for success.
std::string Message(GsStatus* status) {
  const std::string message = GsStatusMessage(status);
  GsStatusDestroy(status);
  return message;
}

template <typename T, void (*kDestroy)(T*)>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() { Reset(); }

  // NOLINTNEXTLINE(google-explicit-constructor)
  operator T*() const { return handle_; }
  T** Reset() {
    kDestroy(handle_);
    handle_ = nullptr;
    return &handle_;
  }

 private:
  T* handle_ = nullptr;
};
using Tensor = Owned<GsTensor, GsTensorDestroy>;
using Graph = Owned<GsGraph, GsGraphDestroy>;
using Model = Owned<GsModel, GsModelDestroy>;
using Session = Owned<GsSession, GsSessionDestroy>;
using Generator = Owned<GsGenerator, GsGeneratorDestroy>;
using Pool = Owned<GsWorkerPool, GsWorkerPoolDestroy>;
using Builder = Owned<GsBuilder, GsBuilderDestroy>;

#define EXPECT_DONE(call) EXPECT_EQ(Message(call), "")
#define EXPECT_FAILS(call, text) EXPECT_THAT(Message(call), HasSubstr(text))

std::vector<float> ValuesOf(const GsTensor* tensor) {
  void* data = nullptr;
  size_t size = 0;
  EXPECT_DONE(GsTensorGetData(tensor, &data, &size));
  return {static_cast<float*>(data), static_cast<float*>(data) + size / 4};
}

class CApiTest : public testing::Test {
 protected:
  CApiTest() {
    EXPECT_DONE(
        GsGraphLoadFromMemory(kModel, std::strlen(kModel), graph.Reset()));
    EXPECT_DONE(GsGraphCompile(graph, nullptr, model.Reset()));
    EXPECT_DONE(GsSessionCreate(model, session.Reset()));
    EXPECT_DONE(GsTensorCreate(GS_FLOAT32, kDims, 2, kValues, 8, x.Reset()));
  }

  GsStatus* Fetch(const char* name) {
    const GsInput input = {"x", x};
    return GsSessionRun(session, &input, 1, name ? &name : nullptr, y.Reset(),
                        1);
  }

  Graph graph;
  Model model;
  Session session;
  Tensor x;
  Tensor y;
};

TEST_F(CApiTest, ASessionOutlivesItsModelAndGraph) {
  graph.Reset();
  model.Reset();
  EXPECT_DONE(Fetch(nullptr));
  session.Reset();
  EXPECT_THAT(ValuesOf(y), ElementsAre(0, 2));
}

TEST_F(CApiTest, RunsStrings) {
  constexpr std::string_view kDoubling =
      "x: string[1,2]; y = JoinStrings(x, x)";
  EXPECT_DONE(
      GsGraphLoadFromMemory(kDoubling.data(), kDoubling.size(), graph.Reset()));
  EXPECT_DONE(GsGraphCompile(graph, nullptr, model.Reset()));
  EXPECT_DONE(GsSessionCreate(model, session.Reset()));
  const char* texts[] = {"a\0b", ""};
  size_t sizes[] = {3, 0};
  EXPECT_FAILS(GsTensorCreateStrings(kDims, 2, texts, sizes, 1, x.Reset()),
               "got 1");
  EXPECT_DONE(GsTensorCreateStrings(kDims, 2, texts, sizes, 2, x.Reset()));
  EXPECT_DONE(Fetch("y"));
  EXPECT_FAILS(GsTensorGetStrings(y, texts, sizes, 1), "has 2 strings");
  EXPECT_DONE(GsTensorGetStrings(y, texts, sizes, 2));
  EXPECT_EQ(std::string(texts[0], sizes[0]), std::string("a\0ba\0b", 6));
  EXPECT_STREQ(texts[1], "");
}

TEST_F(CApiTest, StringsAndNumbersAreNotConfused) {
  const char* text = nullptr;
  EXPECT_FAILS(GsTensorGetStrings(x, &text, nullptr, 1), "string");
  EXPECT_FAILS(GsTensorCreateStrings(nullptr, 0, &text, nullptr, 1, y.Reset()),
               "NULL");
  EXPECT_FAILS(GsTensorCreate(GS_STRING, kDims, 2, kValues, 8, y.Reset()),
               "string");
}

TEST_F(CApiTest, DescribesAGraph) {
  const GsGraphInfo* info = nullptr;
  ASSERT_EQ(Message(GsGraphGetInfo(graph, &info)), "");
  const GsValueInfo& input = *info->signature->inputs[0];
  EXPECT_STREQ(input.name, "x");
  EXPECT_EQ(input.desc->shape.rank, 2);
  EXPECT_EQ(input.desc->shape.dims[0], GS_UNKNOWN_DIM);
  EXPECT_STREQ(input.dim_names[0], "n");
  ASSERT_EQ(info->node_count, 2);
  EXPECT_STREQ(info->nodes[0]->name, "negate");
  EXPECT_STREQ(info->nodes[1]->signature->inputs[0]->name, "a");
  EXPECT_EQ(info->unsupported_count, 0);
}

TEST_F(CApiTest, FetchesInnerValuesByName) {
  EXPECT_FAILS(Fetch("a"), "no output \"a\"; expected \"y\"");
  const char* fetch = "a";
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.fetch = &fetch;
  options.fetch_count = 1;
  EXPECT_DONE(GsGraphCompile(graph, &options, model.Reset()));
  EXPECT_DONE(GsSessionCreate(model, session.Reset()));
  const GsSignature* signature = nullptr;
  ASSERT_EQ(Message(GsModelGetSignature(model, &signature)), "");
  EXPECT_STREQ(signature->outputs[1]->name, "a");
  EXPECT_FAILS(Fetch(nullptr), "2 outputs, got room for 1");
  EXPECT_DONE(Fetch("a"));
  EXPECT_THAT(ValuesOf(y), ElementsAre(-1, 2));
}

TEST_F(CApiTest, RunsACompiledFile) {
  const ge::TemporaryFolder folder;
  const std::string path = folder / "compiled";
  EXPECT_FAILS(GsGraphSaveCompiled(graph, nullptr, nullptr), "path");
  EXPECT_DONE(GsGraphSaveCompiled(graph, nullptr, path.c_str()));
  EXPECT_DONE(GsGraphLoad(path.c_str(), graph.Reset()));
  EXPECT_DONE(GsGraphCompile(graph, nullptr, model.Reset()));
  EXPECT_DONE(GsSessionCreate(model, session.Reset()));
  EXPECT_DONE(Fetch(nullptr));
  EXPECT_THAT(ValuesOf(y), ElementsAre(0, 2));
}

TEST_F(CApiTest, PinsNodesAndShowsTheirPlacement) {
  npu::SimulatorOptions simulator;
  simulator.name = "c-npu";
  ASSERT_TRUE(npu::RegisterSimulator(simulator).ok());
  const std::string text =
      "x: f32[1,2,1,1]; a = Relu(x) @first; y = Add(a, x) @second";
  EXPECT_DONE(GsGraphLoadFromMemory(text.data(), text.size(), graph.Reset()));
  GsPin pins[] = {{nullptr, "*", "c-npu"}, {"second", nullptr, "cpu"}};
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.pins = pins;
  options.pin_count = 2;
  ASSERT_EQ(Message(GsGraphCompile(graph, &options, model.Reset())), "");
  const GsPlacement* placement = nullptr;
  ASSERT_EQ(Message(GsModelGetPlacement(model, &placement)), "");
  ASSERT_EQ(placement->node_count, 2);
  EXPECT_STREQ(placement->nodes[0]->node, "first");
  EXPECT_STREQ(placement->nodes[0]->device, "c-npu");
  EXPECT_STREQ(placement->nodes[1]->device, "cpu");
  EXPECT_STREQ(placement->nodes[1]->reason, "pinned");
  EXPECT_EQ(placement->note_count, 0);

  pins[0].device = nullptr;
  EXPECT_FAILS(GsGraphCompile(graph, &options, model.Reset()), "pin.device");
}

TEST_F(CApiTest, AStatusHasAbseilsCode) {
  GsStatus* status = GsGraphLoad("no such file", graph.Reset());
  EXPECT_EQ(GsStatusCode(status), 5);
  EXPECT_FAILS(status, "no such file");
  EXPECT_EQ(GsStatusCode(nullptr), GS_OK);
}

TEST_F(CApiTest, MapsAFileOnlyWhenAskedTo) {
  const ge::TemporaryFolder folder;
  const std::string path = folder / "model.ge";
  const std::string text = "x: f32[99999]; y = Add(x, f32[99999] {1})";
  EXPECT_DONE(GsGraphLoadFromMemory(text.data(), text.size(), graph.Reset()));
  EXPECT_DONE(GsGraphSave(graph, path.c_str()));
  GsLoadOptions options = GS_LOAD_OPTIONS_INIT;
  for (const bool mmap : {false, true}) {
    options.mmap = mmap ? 1 : 0;
    EXPECT_DONE(GsGraphLoadWithOptions(path.c_str(), &options, graph.Reset()));
    EXPECT_DONE(GsGraphCompile(graph, nullptr, model.Reset()));
    std::ostringstream maps;
    maps << std::ifstream("/proc/self/maps").rdbuf();
    EXPECT_EQ(maps.str().find("model.ge") != std::string::npos, mmap);
  }
}

TEST_F(CApiTest, GraphsAndModelsHaveMetadata) {
  const std::string text =
      R"(metadata "labels" = "a\000b"; x: f32[2]; y = Neg(x))";
  EXPECT_DONE(GsGraphLoadFromMemory(text.data(), text.size(), graph.Reset()));
  EXPECT_DONE(GsGraphCompile(graph, nullptr, model.Reset()));
  const auto expect_labels = [](const GsMetadata& metadata) {
    ASSERT_EQ(metadata.entry_count, 1);
    const GsMetadataEntry& entry = *metadata.entries[0];
    EXPECT_STREQ(entry.key, "labels");
    EXPECT_EQ(std::string(entry.value, entry.value_size),
              std::string("a\0b", 3));
  };
  const GsMetadata* metadata = nullptr;
  EXPECT_DONE(GsGraphGetMetadata(graph, &metadata));
  expect_labels(*metadata);
  graph.Reset();
  EXPECT_DONE(GsModelGetMetadata(model, &metadata));
  expect_labels(*metadata);
}

TEST_F(CApiTest, SharedTensorsShowChangesAndClonesDoNot) {
  Tensor shared;
  Tensor clone;
  EXPECT_DONE(GsTensorShare(x, shared.Reset()));
  EXPECT_DONE(GsTensorClone(x, clone.Reset()));
  void* data = nullptr;
  GsTensorDesc desc = GS_TENSOR_DESC_INIT;
  EXPECT_DONE(GsTensorGetData(x, &data, nullptr));
  EXPECT_DONE(GsTensorGetDesc(x, &desc));
  static_cast<float*>(data)[0] = 7;
  desc.format = GS_FORMAT_NHWC;
  EXPECT_DONE(GsTensorSetDesc(x, &desc));
  x.Reset();

  EXPECT_THAT(ValuesOf(shared), ElementsAre(7, -2));
  EXPECT_THAT(ValuesOf(clone), ElementsAre(1, -2));
  EXPECT_DONE(GsTensorGetDesc(shared, &desc));
  EXPECT_EQ(desc.format, GS_FORMAT_NHWC);
  EXPECT_DONE(GsTensorGetDesc(clone, &desc));
  EXPECT_EQ(desc.format, GS_FORMAT_ND);
}

TEST_F(CApiTest, BorrowedMemoryIsReleasedOnceByItsLastUser) {
  float memory[] = {3, -4};
  int releases = 0;
  const GsRelease count = [](void* counter) { ++*static_cast<int*>(counter); };
  EXPECT_FAILS(GsTensorBorrow(GS_FLOAT32, kDims, 2, memory, 4, count, &releases,
                              x.Reset()),
               "needs 8 bytes, got 4");
  EXPECT_DONE(GsTensorBorrow(GS_FLOAT32, kDims, 2, memory, 8, count, &releases,
                             x.Reset()));
  memory[1] = -5;
  EXPECT_DONE(Fetch("y"));
  EXPECT_THAT(ValuesOf(y), ElementsAre(0, 5));

  DLManagedTensor* exported = nullptr;
  EXPECT_DONE(GsTensorToDLPack(x, &exported));
  EXPECT_DONE(GsTensorFromDLPack(exported, x.Reset()));
  EXPECT_EQ(releases, 0);
  x.Reset();
  EXPECT_EQ(releases, 1);
}

TEST_F(CApiTest, NeverReadsTheMemoryOfAGpu) {
  int32_t gpu = 0;
  EXPECT_DONE(GsTensorGetGpu(x, &gpu));
  EXPECT_EQ(gpu, -1);
  GsRunOptions options = GS_RUN_OPTIONS_INIT;
  options.outputs_on_device = 1;
  EXPECT_DONE(GsSessionSetRunOptions(session, &options));
  EXPECT_FAILS(Fetch("y"), "compiled for the CPU");
  options.outputs_on_device = 0;
  EXPECT_DONE(GsSessionSetRunOptions(session, &options));

  void* const unreadable = reinterpret_cast<void*>(256);
  EXPECT_FAILS(GsTensorBorrowCuda(-1, GS_FLOAT32, kDims, 2, unreadable, 8,
                                  nullptr, nullptr, x.Reset()),
               "GPU's number");
  EXPECT_DONE(GsTensorBorrowCuda(3, GS_FLOAT32, kDims, 2, unreadable, 8,
                                 nullptr, nullptr, x.Reset()));
  EXPECT_DONE(GsTensorGetGpu(x, &gpu));
  EXPECT_EQ(gpu, 3);
  EXPECT_FAILS(Fetch("y"), "on a device");
  EXPECT_FAILS(GsTensorClone(x, y.Reset()), "on a device");
}

TEST_F(CApiTest, ConvertsLayouts) {
  GsFormat format = 0;
  GsTensorDesc desc = GS_TENSOR_DESC_INIT;
  EXPECT_DONE(GsParseFormat("5hd/4", &format));
  desc.format = GS_FORMAT_NCHW;
  desc.shape = {4, {1, 2, 1, 1}};
  EXPECT_DONE(GsTensorSetDesc(x, &desc));
  EXPECT_DONE(GsTensorConvert(x, format, GS_FLOAT32, 1, y.Reset()));
  EXPECT_THAT(ValuesOf(y), ElementsAre(1, -2, 0, 0));
  EXPECT_DONE(GsTensorDescConvert(&desc, format, GS_FLOAT16, &desc));
  EXPECT_EQ(desc.size, 8);
  EXPECT_EQ(desc.origin_shape.dims[1], 2);
}

TEST_F(CApiTest, BuildsAGraph) {
  Builder b;
  EXPECT_DONE(GsBuilderCreate(b.Reset()));
  const char* names[] = {"n", nullptr};
  const int64_t axis = 1;
  const GsAttribute axes = {"axes", GS_ATTRIBUTE_INTS, &axis, 1};
  const GsValue pair[] = {GsBuilderInput(b, "x", GS_FLOAT32, kDims, names, 2),
                          GsBuilderConstant(b, x)};
  const GsValue squares = GsBuilderOp(b, "Mul", pair, 2, nullptr, 0);
  const GsValue sum = GsBuilderOp(b, "ReduceSum", &squares, 1, &axes, 1);
  GsBuilderOutput(b, "y", GsBuilderResultOf(b, sum, 0));
  EXPECT_DONE(GsBuilderBuild(b, graph.Reset()));
  const char* pass = "ReduceSplit";
  Graph optimized;
  EXPECT_DONE(GsGraphOptimize(graph, &pass, 1, optimized.Reset()));
  EXPECT_DONE(GsGraphCompile(optimized, nullptr, model.Reset()));
  EXPECT_DONE(GsSessionCreate(model, session.Reset()));
  const GsInputShape shape = {"x", {2, {100, 2}}};
  int64_t bytes = -1;
  EXPECT_DONE(GsSessionGetArenaBytes(session, &shape, 1, &bytes));
  EXPECT_GE(bytes, 0);
  EXPECT_DONE(GsSessionTrim(session));
  EXPECT_DONE(Fetch("y"));
  EXPECT_THAT(ValuesOf(y), ElementsAre(5));

  const GsAttribute broken = {"axes", GS_ATTRIBUTE_INTS, nullptr, 1};
  EXPECT_EQ(GsBuilderOp(b, "ReduceSum", &squares, 1, &broken, 1), GS_NO_VALUE);
  GsBuilderOutput(b, nullptr, sum);
  EXPECT_FAILS(GsBuilderBuild(b, graph.Reset()), "axes is NULL");
}

TEST_F(CApiTest, LogsToACallback) {
  std::vector<std::string> messages;
  const GsLogCallback keep = [](void* list, GsLogLevel, const char* message) {
    static_cast<std::vector<std::string>*>(list)->emplace_back(message);
  };
  // An empty ONNX model of opset 99, which draws a warning.
  const uint8_t onnx[] = {0x08, 8, 0x3A, 2, 0x12, 0, 0x42, 2, 0x10, 99};
  EXPECT_DONE(GsSetLogCallback(keep, &messages));
  for (const GsLogLevel level : {GS_LOG_ERROR, GS_LOG_WARNING}) {
    EXPECT_DONE(GsSetLogLevel(level));
    GsStatusDestroy(GsGraphLoadFromMemory(onnx, sizeof(onnx), graph.Reset()));
  }
  EXPECT_THAT(messages, ElementsAre(HasSubstr("opset 99")));
  EXPECT_DONE(GsSetLogLevel(GS_LOG_OFF));
  EXPECT_DONE(GsSetLogCallback(nullptr, nullptr));
}

TEST_F(CApiTest, CompilesOntoASharedPool) {
  Pool pool;
  EXPECT_FAILS(GsWorkerPoolCreate(-1, pool.Reset()), "got -1");
  EXPECT_DONE(GsWorkerPoolCreate(3, pool.Reset()));
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.pool = pool;
  options.threads = 2;
  EXPECT_FAILS(GsGraphCompile(graph, &options, model.Reset()), "a pool of 3");
  options.threads = 0;
  EXPECT_DONE(GsGraphCompile(graph, &options, model.Reset()));
  pool.Reset();
  EXPECT_DONE(GsSessionCreate(model, session.Reset()));
  EXPECT_DONE(Fetch("y"));
}

TEST_F(CApiTest, RunOptionsEndARun) {
  GsRunOptions options = GS_RUN_OPTIONS_INIT;
  const auto run = [&] {
    EXPECT_DONE(GsSessionSetRunOptions(session, &options));
    GsStatus* const status = Fetch("y");
    const GsCode code = GsStatusCode(status);
    GsStatusDestroy(status);
    return code;
  };
  int32_t stop = 0;
  options.cancelled = [](void* flag) { return *static_cast<int32_t*>(flag); };
  options.cancel_context = &stop;
  EXPECT_EQ(run(), GS_OK);
  options.memory_limit = 1;
  EXPECT_EQ(run(), GS_RESOURCE_EXHAUSTED);
  options.timeout_seconds = 0;
  EXPECT_EQ(run(), GS_DEADLINE_EXCEEDED);
  stop = 1;
  EXPECT_EQ(run(), GS_CANCELLED);
  options = GS_RUN_OPTIONS_INIT;
  EXPECT_EQ(run(), GS_OK);
}

TEST_F(CApiTest, NullArgumentsGiveAStatus) {
  const GsRunOptions run_options = GS_RUN_OPTIONS_INIT;
  const GsPlacement* placement = nullptr;
  GsTensorDesc desc = GS_TENSOR_DESC_INIT;
  const GsGraphInfo* info = nullptr;
  const GsSignature* signature = nullptr;
  DLManagedTensor* exported = nullptr;
  void* data = nullptr;
  int64_t bytes = 0;
  int32_t number = 0;
  const char* no_name = nullptr;
  const GsInput nameless = {nullptr, x};
  const GsInput empty = {"x", nullptr};
  const GsInputShape no_shape = {};
  Graph g;
  Model m;
  Session s;
  for (GsStatus* status : {
           GsParseDataType(nullptr, &number),
           GsParseDataType("f32", nullptr),
           GsParseFormat(nullptr, &number),
           GsParseFormat("ND", nullptr),
           GsTensorCreate(GS_FLOAT32, nullptr, 2, kValues, 8, y.Reset()),
           GsTensorCreate(GS_FLOAT32, kDims, 2, nullptr, 8, y.Reset()),
           GsTensorCreate(GS_FLOAT32, kDims, 2, kValues, 8, nullptr),
           GsTensorBorrow(GS_FLOAT32, kDims, 2, nullptr, 8, nullptr, nullptr,
                          y.Reset()),
           GsTensorShare(nullptr, y.Reset()),
           GsTensorClone(nullptr, y.Reset()),
           GsTensorGetDesc(nullptr, &desc),
           GsTensorGetDesc(x, nullptr),
           GsTensorSetDesc(nullptr, &desc),
           GsTensorSetDesc(x, nullptr),
           GsTensorGetData(nullptr, &data, nullptr),
           GsTensorGetData(x, nullptr, nullptr),
           GsTensorConvert(nullptr, GS_FORMAT_ND, GS_INT8, 1, y.Reset()),
           GsTensorDescConvert(nullptr, GS_FORMAT_ND, GS_INT8, &desc),
           GsTensorDescConvert(&desc, GS_FORMAT_ND, GS_INT8, nullptr),
           GsTensorFromDLPack(nullptr, y.Reset()),
           GsTensorToDLPack(nullptr, &exported),
           GsTensorToDLPack(x, nullptr),
           GsGraphLoad(nullptr, g.Reset()),
           GsGraphLoadFromMemory(nullptr, 1, g.Reset()),
           GsGraphSave(nullptr, "m.ge"),
           GsGraphSave(graph, nullptr),
           GsGraphOptimize(nullptr, nullptr, 0, g.Reset()),
           GsGraphOptimize(graph, nullptr, 1, g.Reset()),
           GsGraphOptimize(graph, &no_name, 1, g.Reset()),
           GsGraphGetInfo(nullptr, &info),
           GsGraphGetInfo(graph, nullptr),
           GsGraphCompile(nullptr, nullptr, m.Reset()),
           GsModelGetSignature(nullptr, &signature),
           GsModelGetSignature(model, nullptr),
           GsSessionCreate(nullptr, s.Reset()),
           GsSessionRun(nullptr, nullptr, 0, nullptr, y.Reset(), 1),
           GsSessionRun(session, nullptr, 1, nullptr, y.Reset(), 1),
           GsSessionRun(session, &nameless, 1, nullptr, y.Reset(), 1),
           GsSessionRun(session, &empty, 1, nullptr, y.Reset(), 1),
           GsSessionRun(session, nullptr, 0, nullptr, nullptr, 1),
           GsSessionGetArenaBytes(nullptr, nullptr, 0, &bytes),
           GsSessionGetArenaBytes(session, &no_shape, 1, &bytes),
           GsSessionGetArenaBytes(session, nullptr, 0, nullptr),
           GsSessionTrim(nullptr),
           GsSessionSetRunOptions(nullptr, &run_options),
           GsSessionSetRunOptions(session, nullptr),
           GsSessionCreate(model, nullptr),
           GsWorkerPoolCreate(1, nullptr),
           GsGraphSaveCompiled(nullptr, nullptr, "m.ge"),
           GsGraphSaveCompiled(graph, nullptr, nullptr),
           GsGraphCompile(graph, nullptr, nullptr),
           GsModelGetRank(nullptr, &number, &number),
           GsModelGetRank(model, nullptr, &number),
           GsModelGetRank(model, &number, nullptr),
           GsModelGetPlacement(nullptr, &placement),
           GsModelGetPlacement(model, nullptr),
           GsTensorGetGpu(nullptr, &number),
           GsTensorGetGpu(x, nullptr),
           GsTensorBorrowCuda(0, GS_FLOAT32, kDims, 2, nullptr, 8, nullptr,
                              nullptr, y.Reset()),
           GsBuilderCreate(nullptr),
           GsBuilderBuild(nullptr, g.Reset()),
       }) {
    EXPECT_EQ(GsStatusCode(status), GS_INVALID_ARGUMENT);
    EXPECT_THAT(Message(status), testing::ContainsRegex("NULL|null"));
  }
  EXPECT_EQ(GsBuilderInput(nullptr, "x", 0, nullptr, nullptr, 0), GS_NO_VALUE);
}

TEST_F(CApiTest, WrongArgumentsGiveAStatus) {
  const int64_t negative[] = {-1};
  const int64_t huge[] = {INT64_MAX, 2};
  EXPECT_FAILS(GsTensorCreate(999, kDims, 2, nullptr, 0, y.Reset()), "999");
  EXPECT_FAILS(GsTensorCreate(0, negative, 1, nullptr, 0, y.Reset()),
               "negative");
  EXPECT_FAILS(GsTensorCreate(0, huge, 2, nullptr, 0, y.Reset()), "limit");
  EXPECT_FAILS(GsTensorConvert(x, 200, GS_FLOAT32, 1, y.Reset()), "200");
  EXPECT_FAILS(GsTensorConvert(x, GS_FORMAT_ND, -3, 1, y.Reset()), "-3");
  EXPECT_FAILS(GsSetLogLevel(9), "9");

  GsTensorDesc desc = GS_TENSOR_DESC_INIT;
  desc.dtype = GS_COMPLEX128;
  EXPECT_FAILS(GsTensorSetDesc(x, &desc), "needs 16 bytes, got 8");
  desc.shape.rank = GS_MAX_RANK + 1;
  EXPECT_FAILS(GsTensorSetDesc(x, &desc), "rank");
  desc.struct_size = 0;
  EXPECT_FAILS(GsTensorGetDesc(x, &desc), "struct_size");
  GsCompileOptions options = GS_COMPILE_OPTIONS_INIT;
  options.struct_size += 8;
  EXPECT_FAILS(GsGraphCompile(graph, &options, model.Reset()), "struct_size");

  const GsInput twice[] = {{"x", x}, {"x", x}};
  EXPECT_FAILS(GsSessionRun(session, twice, 2, nullptr, y.Reset(), 1), "twice");
}

void CompileText(const char* text, Model& model) {
  Graph graph;
  EXPECT_DONE(GsGraphLoadFromMemory(text, std::strlen(text), graph.Reset()));
  EXPECT_DONE(GsGraphCompile(graph, nullptr, model.Reset()));
}

TEST_F(CApiTest, ASessionHoldsState) {
  CompileText(ge::kRunningSum, model);
  const GsStatePair pair = {"before", "after"};
  GsSessionOptions options = GS_SESSION_OPTIONS_INIT;
  options.state = &pair;
  options.state_count = 1;
  EXPECT_DONE(GsSessionCreateWithOptions(model, &options, session.Reset()));
  EXPECT_DONE(GsTensorCreate(GS_FLOAT32, kDims, 1, kValues, 4, x.Reset()));
  EXPECT_DONE(Fetch("after"));
  EXPECT_EQ(static_cast<GsTensor*>(y), nullptr);

  Session copy;
  EXPECT_DONE(GsSessionCopy(session, copy.Reset()));
  EXPECT_DONE(Fetch("y"));
  EXPECT_THAT(ValuesOf(y), ElementsAre(-2));
  EXPECT_DONE(GsSessionReset(session));
  Tensor state;
  EXPECT_DONE(GsSessionReadState(session, nullptr, state.Reset(), 1));
  EXPECT_THAT(ValuesOf(state), ElementsAre(0));
  EXPECT_FAILS(GsSessionReadState(copy, &pair.output, state.Reset(), 1),
               "no input \"after\"; expected \"before\"");
  EXPECT_DONE(GsSessionReadState(copy, &pair.input, state.Reset(), 1));
  const GsInput written = {"before", state};
  EXPECT_DONE(GsSessionWriteState(session, &written, 1));
  EXPECT_DONE(Fetch("y"));
  EXPECT_THAT(ValuesOf(y), ElementsAre(-2));
  EXPECT_THAT(ValuesOf(state), ElementsAre(1));
}

TEST_F(CApiTest, ASessionRewindsItsCache) {
  CompileText(ge::kCountingDecoder, model);
  EXPECT_DONE(GsSessionCreate(model, session.Reset()));
  const GsStatePair* pairs = nullptr;
  size_t count = 0;
  EXPECT_DONE(GsSessionGetStatePairs(session, &pairs, &count));
  ASSERT_EQ(count, 1);
  EXPECT_DONE(GsTensorCreate(GS_INT64, kDims, 2, nullptr, 0, x.Reset()));
  const GsInput input = {"input_ids", x};
  const char* output = "logits";
  EXPECT_DONE(GsSessionRun(session, &input, 1, &output, y.Reset(), 1));
  EXPECT_DONE(GsSessionRewind(session, 1));
  EXPECT_DONE(GsSessionTrim(session));
  int64_t length = 0;
  EXPECT_DONE(GsSessionGetLength(session, &length));
  EXPECT_EQ(length, 1);
  EXPECT_STREQ(pairs[0].output, "present.0.key");
}

TEST_F(CApiTest, GeneratesTokens) {
  CompileText(ge::kCountingDecoder, model);
  Generator generator;
  EXPECT_DONE(GsGeneratorCreate(model, nullptr, generator.Reset()));
  model.Reset();
  const int64_t ids[] = {1, 2, 3};
  const GsTokens prompts[] = {{ids, 2}, {ids, 1}};
  const GsTokens stop = {ids + 2, 1};
  GsGenerateOptions options = GS_GENERATE_OPTIONS_INIT;
  options.max_new_tokens = 2;
  options.stop_tokens = &stop;
  EXPECT_DONE(GsGeneratorStart(generator, prompts, 2, &options));
  int64_t tokens[2];
  EXPECT_FAILS(GsGeneratorNext(generator, tokens, 1), "2 prompts, got room");
  EXPECT_DONE(GsGeneratorNext(generator, tokens, 2));
  EXPECT_THAT(tokens, ElementsAre(3, 1));
  EXPECT_EQ(GsGeneratorIsDone(generator), 0);
  EXPECT_DONE(GsGeneratorNext(generator, tokens, 2));
  EXPECT_THAT(tokens, ElementsAre(GS_NO_TOKEN, 2));
  EXPECT_EQ(GsGeneratorIsDone(generator), 1);

  EXPECT_DONE(GsGeneratorGetLogits(generator, prompts, nullptr, 0, y.Reset()));
  EXPECT_EQ(ValuesOf(y).at(5), -2);
  GsRunOptions limits = GS_RUN_OPTIONS_INIT;
  limits.cancelled = [](void* /*context*/) { return 1; };
  EXPECT_DONE(GsGeneratorSetRunOptions(generator, &limits));
  EXPECT_DONE(GsGeneratorStart(generator, prompts, 1, nullptr));
  EXPECT_FAILS(GsGeneratorNext(generator, tokens, 1), "cancelled");
}

TEST_F(CApiTest, GeneratesWithAnEncoder) {
  Model encoder;
  CompileText(ge::kCountingEncoder, encoder);
  CompileText(ge::kCountingCrossDecoder, model);
  GsGeneratorOptions settings = GS_GENERATOR_OPTIONS_INIT;
  settings.encoder = encoder;
  settings.capacity = 7;
  Generator generator;
  EXPECT_DONE(GsGeneratorCreate(model, &settings, generator.Reset()));
  int64_t capacity = 0;
  EXPECT_DONE(GsGeneratorGetCapacity(generator, &capacity));
  EXPECT_EQ(capacity, 7);

  const int64_t id = 5;
  const GsTokens prompt = {&id, 1};
  const GsInput input = {"x", x};
  GsGenerateOptions options = GS_GENERATE_OPTIONS_INIT;
  options.encoder_inputs = &input;
  options.encoder_input_count = 1;
  EXPECT_DONE(GsGeneratorStart(generator, &prompt, 1, &options));
  int64_t token = 0;
  EXPECT_DONE(GsGeneratorNext(generator, &token, 1));
  EXPECT_EQ(token, 4);
  EXPECT_DONE(GsGeneratorReset(generator));
  EXPECT_FAILS(GsGeneratorStart(generator, &prompt, 1, nullptr), "the encoder");
}

}  // namespace
