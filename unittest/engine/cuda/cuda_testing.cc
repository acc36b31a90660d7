#include "unittest/engine/cuda/cuda_testing.h"

#include "engine/compile/devices.h"
#include "engine/cuda/executor.h"
#include "unittest/status_matchers.h"

namespace ge::cuda {
namespace {

using Libraries = Emulator::Libraries;

std::shared_ptr<Emulator> last_emulator;

void Register(const std::string& name, Libraries libraries) {
  const auto open = [libraries](const engine::ExecutorOptions& options)
      -> absl::StatusOr<std::shared_ptr<engine::Executor>> {
    Settings settings = SettingsFor(options.compile);
    if (libraries == Libraries::kRefuseAll) settings.wide_index_from = 0;
    last_emulator = std::make_shared<Emulator>();
    last_emulator->libraries = libraries;
    return MakeExecutor(last_emulator, options.index, settings, "");
  };
  EXPECT_OK(engine::RegisterExecutor(name, open));
}

}  // namespace

engine::CompileOptions OptionsFor(const std::string& device,
                                  const std::string& precision) {
  [[maybe_unused]] static const bool kRegistered = [] {
    Register("emulator", Libraries::kTakeAll);
    Register("emulator-bare", Libraries::kRefuseEpilogues);
    Register("emulator-generated", Libraries::kRefuseAll);
    return true;
  }();
  return {.device = device,
          .precision = precision,
          .threads = 1,
          .pins = {{.op = "*", .device = device}},
          .internal = {.fall_back = false}};
}

Emulator& LastEmulator() { return *last_emulator; }

void RehearseRun(const ir::Graph& graph, const engine::CompileOptions& options,
                 const ir::Data& inputs) {
  Rehearse([&] {
    ASSERT_OK_AND_ASSIGN(const auto model,
                         engine::Model::Compile(graph, options));
    EXPECT_OK(engine::Session(model).Run(inputs));
  });
}

absl::Status TryOpening(const std::string& device) {
  return device == "cuda" ? OpenExecutor({}).status() : absl::OkStatus();
}

}  // namespace ge::cuda
