#include "ir/ge_file.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/memory.h"
#include "graph/stored_constant.h"
#include "ir/ge_file/model_message.h"
#include "ir/text.h"
#include "proto/gearshift_ir.pb.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/ir/sample_text.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge::ir {
namespace {

namespace wire = gearshift::ir;

constexpr std::string_view kWithWeight =
    "x: f32[n,200]; w = f32[200] {0.5}; y = Add(x, w)";

std::string Contents(const std::string& path) {
  return *FileBytes::Open(path)->ReadString();
}

std::string Saved(const Graph& graph) {
  const TemporaryFolder folder;
  EXPECT_OK(SaveGeFile(graph, folder / "a.ge"));
  return Contents(folder / "a.ge");
}

absl::StatusOr<Graph> Load(std::string_view bytes) {
  return LoadGeFile(*FileBytes::CopyOf(bytes));
}

Graph Returning(const std::vector<ConstantPtr>& constants) {
  Graph graph;
  for (const ConstantPtr& constant : constants) {
    graph.AddOutput(StrCat("c", graph.outputs().size()),
                    graph.AddConstant(constant));
  }
  return graph;
}

const Constant& OutputConstant(const Graph& graph, size_t index) {
  return *graph.outputs()[index].value->constant();
}

TEST(GeFileTest, KeepsAllThatTheTextShows) {
  const std::string bytes = Saved(ParseOrDie(kSampleText));
  EXPECT_TRUE(LooksLikeGeFile(bytes));
  EXPECT_FALSE(LooksLikeText(bytes));
  ASSERT_OK_AND_ASSIGN(const Graph graph, Load(bytes));
  EXPECT_EQ(PrintText(graph), kSampleText);
  EXPECT_TRUE(Saved(graph) == bytes);
}

TEST(GeFileTest, IsOneProtobufMessage) {
  const std::string bytes = Saved(ParseOrDie(kWithWeight));
  wire::File file;
  ASSERT_TRUE(file.ParseFromString(bytes));
  EXPECT_EQ(file.magic(), "GEARSHIFT");
  EXPECT_EQ(file.version(), 2);
  EXPECT_EQ(file.model().graphs(0).nodes(0).op(), "Add");
  EXPECT_EQ(file.data().size(), 800);
  EXPECT_EQ(file.model().weights(0).data().checksum(), Checksum(file.data()));
}

TEST(GeFileTest, KeepsEveryDescriptorField) {
  GeTensorDesc desc({1, 1, 2, 2, 4},
                    GetFormatFromSubAndC0(FORMAT_NC1HWC0, 0, 3), DT_FLOAT16);
  desc.SetName("\xFFw");
  desc.SetOriginShape({1, 2, 2, 3});
  desc.SetOriginFormat(FORMAT_NHWC);
  desc.SetSize(512);
  const GeTensorDesc plain({1}, FORMAT_NCHW, DT_INT8);
  ASSERT_OK_AND_ASSIGN(
      const Graph graph,
      Load(Saved(Returning(
          {std::make_shared<Constant>(GeTensor(desc, std::vector<uint8_t>(32))),
           std::make_shared<Constant>(plain, nullptr)}))));
  const GeTensorDesc& read = OutputConstant(graph, 0).desc();
  EXPECT_EQ(read.GetName(), desc.GetName());
  EXPECT_EQ(read.dims(), desc.dims());
  EXPECT_EQ(read.GetFormat(), desc.GetFormat());
  EXPECT_EQ(read.GetDataType(), DT_FLOAT16);
  EXPECT_EQ(read.GetOriginShape(), desc.GetOriginShape());
  EXPECT_EQ(read.GetOriginFormat(), FORMAT_NHWC);
  EXPECT_EQ(read.GetSize(), 512);
  EXPECT_FALSE(OutputConstant(graph, 1).desc().IsOriginShapeInitialized());
  EXPECT_FALSE(OutputConstant(graph, 1).has_data());
}

TEST(GeFileTest, ComesBackTheSameFromText) {
  GeTensor weight = TensorOf("f16[1,2,2,3]<format=NHWC, size=64> {0.5}");
  weight.MutableTensorDesc().SetName("\xFFw");
  GeTensor shape = TensorOf("[1,2]");
  shape.MutableTensorDesc().SetName("shape");
  const auto shared = std::make_shared<Constant>(weight);
  Graph graph = Returning({shared, std::make_shared<Constant>(shape), shared});
  graph.AddInput("x", {.dtype = DT_FLOAT, .format = FORMAT_MAX});
  for (int byte = 0; byte < 256; ++byte) {
    graph.metadata["bytes"] += static_cast<char>(byte);
    graph.metadata[{static_cast<char>(byte), '7'}] = "";
  }
  const std::string text = PrintText(graph);
  EXPECT_EQ(text.find('\xFF'), std::string::npos);
  const Graph read = ParseOrDie(text);
  EXPECT_EQ(read.metadata, graph.metadata);
  EXPECT_EQ(OutputConstant(read, 0).desc().GetName(), "\xFFw");
  EXPECT_TRUE(Saved(read) == Saved(graph));
}

TEST(GeFileTest, SharesAlignedWeightsAndStoresSharedOnesOnce) {
  const auto odd = std::make_shared<Constant>(TensorOf("u8[999] {7}"));
  const auto empty = std::make_shared<Constant>(TensorOf("f32[0] {}"));
  const auto last = std::make_shared<Constant>(TensorOf("f32[201] {1}"));
  const auto file =
      *FileBytes::CopyOf(Saved(Returning({odd, empty, odd, last})));
  ASSERT_OK_AND_ASSIGN(const Graph graph, LoadGeFile(file));
  EXPECT_EQ(&OutputConstant(graph, 0), &OutputConstant(graph, 2));
  const uint8_t* data = OutputConstant(graph, 3).tensor()->GetData().data();
  EXPECT_EQ(reinterpret_cast<uintptr_t>(data) % kAlignment, 0);
  EXPECT_EQ(static_cast<const void*>(data + 804),
            file.shared_data() + file.size());
}

TEST(GeFileTest, ChecksALargeWeightOnFirstUse) {
  std::string bytes = Saved(ParseOrDie(kWithWeight));
  bytes.back() ^= 1;
  ASSERT_OK_AND_ASSIGN(const Graph graph, Load(bytes));
  EXPECT_THAT(graph.constants()[0]->constant()->tensor(),
              FailsWith("checksum"));

  const TemporaryFolder folder;
  EXPECT_THAT(SaveGraph(graph, folder / "a.ge"), FailsWith("weight \"w\""));
  EXPECT_THAT(SaveGraph(graph, folder / "a.getxt"), FailsWith("weight \"w\""));
  EXPECT_EQ(folder.CountFiles(), 0);
}

TEST(GeFileTest, SavesNothingIfAWeightChangesMeanwhile) {
  const GeTensor tensor = TensorOf("f32[201] {1}");
  int reads = 0;
  const auto source = std::make_shared<ConstantSource>();
  source->load = [&]() -> absl::StatusOr<Buffer> {
    if (++reads > 1) return absl::FailedPreconditionError("written to");
    return tensor.GetData();
  };
  const Graph graph = Returning({OpenConstant(tensor.GetTensorDesc(), source)});
  const TemporaryFolder folder;
  EXPECT_THAT(SaveGraph(graph, folder / "a.ge"), FailsWith("written to"));
  EXPECT_EQ(folder.CountFiles(), 0);
}

TEST(GeFileTest, RefusesEveryCutAndEveryFlipThatMatters) {
  const std::string bytes = Saved(ParseOrDie(kSampleText));
  EXPECT_THAT(Load(bytes + '\0'), FailsWith("expected its end"));
  for (size_t at = 0; at < bytes.size(); ++at) {
    EXPECT_THAT(Load(bytes.substr(0, at)),
                FailsWith(at < 11 ? "not a .ge file" : "cut short"));
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = bytes;
      flipped[at] ^= 1 << bit;
      if (const auto graph = Load(flipped); graph.ok()) {
        ASSERT_EQ(PrintText(*graph), kSampleText) << at;
      }
    }
  }
}

TEST(GeFileTest, RefusesANewerVersionByName) {
  EXPECT_THAT(Load(std::string("\x0A\x09GEARSHIFT\x15\x03\0\0\0 unknown", 24)),
              FailsWith("format version 3"));
}

// What an edited file with correct checksums would hold.
absl::StatusOr<Graph> DecodeEdited(
    std::string_view text, const std::function<void(wire::Model&)>& edit) {
  const auto file = *FileBytes::CopyOf(Saved(ParseOrDie(text)));
  wire::File message;
  EXPECT_TRUE(message.ParseFromString(*file.ReadString()));
  edit(*message.mutable_model());
  return DecodeModel(message.model().SerializeAsString(),
                     file.Slice(file.size() - message.data().size()));
}

TEST(GeFileTest, RefusesInconsistentMessages) {
  const auto node = [](wire::Model& m) {
    return m.mutable_graphs(0)->mutable_nodes(0);
  };
  const auto input = [](wire::Model& m) {
    return m.mutable_graphs(0)->mutable_inputs(0);
  };
  const auto data = [](wire::Model& m) {
    return m.mutable_weights(0)->mutable_data();
  };
  const std::vector<std::pair<std::function<void(wire::Model&)>, std::string>>
      cases = {
          {[&](auto& m) { m.clear_graphs(); }, "no graph"},
          {[&](auto& m) { m.clear_weights(); }, "weight number below 0"},
          {[&](auto& m) { *m.add_weights() = m.weights(0); },
           "between offsets 800"},
          {[&](auto& m) { data(m)->set_offset(~uint64_t{63}); },
           "aligned place"},
          {[&](auto& m) { data(m)->set_length(4); },
           "expected 800 bytes, got 4"},
          {[&](auto& m) { node(m)->set_operands(0, 2); },
           "value number below 2"},
          {[&](auto& m) { node(m)->set_operands(0, -1); },
           "operand 0 is required"},
          {[&](auto& m) { node(m)->set_op("Newer"); }, "unknown op \"Newer\""},
          {[&](auto& m) { node(m)->clear_results(); }, "1 results, got 0"},
          {[&](auto& m) { node(m)->add_attributes(); }, "has no value"},
          {[&](auto& m) { node(m)->add_attributes()->set_graph(0); },
           "unused graph"},
          {[&](auto& m) { input(m)->clear_value(); }, "has no type"},
          {[&](auto& m) {
             input(m)
                 ->mutable_value()
                 ->mutable_type()
                 ->mutable_shape()
                 ->set_dims(0, "1 2");
           },
           "expected a dimension"},
      };
  for (const auto& [edit, message] : cases) {
    EXPECT_THAT(DecodeEdited(kWithWeight, edit), FailsWith(message));
  }
}

TEST(GeFileTest, SurvivesDamageBehindTheChecksum) {
  const auto file = *FileBytes::CopyOf(Saved(ParseOrDie(kSampleText)));
  wire::File message;
  ASSERT_TRUE(message.ParseFromString(*file.ReadString()));
  const std::string model = message.model().SerializeAsString();
  const FileBytes data = file.Slice(file.size() - message.data().size());
  int refused = 0;
  for (size_t at = 0; at < model.size(); ++at) {
    for (int bit = 0; bit < 8; ++bit) {
      std::string flipped = model;
      flipped[at] ^= 1 << bit;
      refused += DecodeModel(flipped, data).ok() ? 0 : 1;
    }
  }
  EXPECT_GT(refused, model.size());
}

TEST(GeFileTest, KeepsTheDeepestNesting) {
  std::string text = "x: f32[2]; y = Neg(x)";
  for (int i = 0; i < 32; ++i)
    text = "x: f32[2]; y = Fused(x, body={" + text + "})";
  const Graph graph = ParseOrDie(text);
  ASSERT_OK_AND_ASSIGN(const Graph read, Load(Saved(graph)));
  EXPECT_EQ(PrintText(read), PrintText(graph));
  EXPECT_THAT(
      DecodeEdited(
          text,
          [](wire::Model& model) {
            wire::Graph& outer = *model.add_graphs() = model.graphs(32);
            outer.mutable_nodes(0)->mutable_attributes(0)->set_graph(32);
          }),
      FailsWith("nest deeper than 32"));
}

TEST(SaveGraphTest, ChoosesTheFormByExtension) {
  const TemporaryFolder folder;
  const Graph graph = ParseOrDie(kSampleText);
  ASSERT_OK(SaveGraph(graph, folder / "a.GE"));
  ASSERT_OK(SaveGraph(graph, folder / "a.getxt"));
  EXPECT_TRUE(LooksLikeGeFile(Contents(folder / "a.GE")));
  const std::string text = Contents(folder / "a.getxt");
  EXPECT_TRUE(text.starts_with("gearshift_ir 2\n"));
  EXPECT_EQ(PrintText(ParseOrDie(text)), kSampleText);
  EXPECT_THAT(SaveGraph(graph, folder / "a.onnx"), FailsWith(".ge or .getxt"));
  EXPECT_EQ(folder.CountFiles(), 2);
}

TEST(SaveGraphTest, ReplacesTheFileThatTheGraphIsReadFrom) {
  const TemporaryFolder folder;
  const std::string path = folder / "a.ge";
  ASSERT_OK(SaveGraph(ParseOrDie(kWithWeight), path));
  const std::string before = Contents(path);
  ASSERT_OK_AND_ASSIGN(const Graph graph, LoadGeFile(*FileBytes::Open(path)));
  ASSERT_OK(SaveGraph(graph, path));
  EXPECT_TRUE(Contents(path) == before);
}

TEST(GeFileTest, WorksPastFourGiB) {
  if (std::getenv("GEARSHIFT_TEST_BIG_FILES") == nullptr) {
    GTEST_SKIP() << "set GEARSHIFT_TEST_BIG_FILES=1 to write 4 GiB";
  }
  // Untouched pages of this take no memory.
  constexpr int64_t kSize = (int64_t{1} << 32) + 3;
  auto* zeros = static_cast<uint8_t*>(
      mmap(nullptr, kSize, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  ASSERT_NE(zeros, MAP_FAILED);
  zeros[kSize - 1] = 42;
  const GeTensor big = GeTensor::FromBuffer(
      GeTensorDesc({kSize}, FORMAT_ND, DT_UINT8),
      Buffer::Adopt(zeros, kSize, [](uint8_t* data) { munmap(data, kSize); }));
  const TemporaryFolder folder;
  ASSERT_OK(
      SaveGeFile(Returning({std::make_shared<Constant>(big),
                            std::make_shared<Constant>(TensorOf("[5,6]"))}),
                 folder / "big.ge"));
  ASSERT_OK_AND_ASSIGN(const Graph graph,
                       LoadGeFile(*FileBytes::Open(folder / "big.ge")));
  ASSERT_OK(OutputConstant(graph, 0).tensor());
  EXPECT_EQ(ElementsOf<uint8_t>(*OutputConstant(graph, 0).tensor())[kSize - 1],
            42);
  EXPECT_EQ(ElementsOf<int64_t>(*OutputConstant(graph, 1).tensor())[1], 6);
}

}  // namespace
}  // namespace ge::ir
