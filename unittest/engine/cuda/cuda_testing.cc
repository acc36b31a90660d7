#include "unittest/engine/cuda/cuda_testing.h"

#include <variant>

#include "engine/compile/devices.h"
#include "engine/cuda/executor.h"
#include "unittest/engine/cuda/fake_cudart.h"
#include "unittest/status_matchers.h"

namespace ge::cuda {
namespace {

std::shared_ptr<Emulator> last_emulator;

absl::Status Refusal(bool refuses) {
  return refuses ? Unimplemented("no algorithm") : absl::OkStatus();
}

void Register(const std::string& name) {
  const auto open = [name](const engine::ExecutorOptions& options)
      -> absl::StatusOr<std::shared_ptr<engine::Executor>> {
    Settings settings = SettingsFor(options.compile);
    // Small cases then reach the code for large weights.
    settings.tuning.unpacked_slice_bytes = 4096;
    last_emulator = std::make_shared<Emulator>();
    std::shared_ptr<Runtime> runtime = last_emulator;
    if (name == "emulator-bare") {
      last_emulator->on_prepare = [](const Problem& problem) {
        return Refusal(HasEpilogue(problem));
      };
    } else if (name == "emulator-generated") {
      last_emulator->on_prepare = [](const Problem&) { return Refusal(true); };
      settings.wide_index_from = 0;
    } else if (name == "emulator-module") {
      GE_ASSIGN_OR_RETURN(runtime, OpenModuleOn(last_emulator));
    }
    return MakeExecutor(runtime, options.index, settings, "");
  };
  EXPECT_OK(engine::RegisterExecutor(name, open));
}

}  // namespace

engine::CompileOptions OptionsFor(const std::string& device,
                                  const std::string& precision) {
  [[maybe_unused]] static const bool kRegistered = [] {
    for (const char* kind : {"", "-bare", "-generated", "-module"})
      Register(StrCat("emulator", kind));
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

bool HasEpilogue(const Problem& problem) {
  if (const auto* product = std::get_if<Product>(&problem))
    return product->epilogue != Epilogue();
  const auto* convolution = std::get_if<Convolution>(&problem);
  return convolution != nullptr && convolution->epilogue != Epilogue();
}

absl::Status TryOpening(const std::string& device) {
  if (device == "emulator-module")
    return OpenModuleOn(std::make_shared<Emulator>()).status();
  return device == "cuda" ? OpenExecutor({}).status() : absl::OkStatus();
}

}  // namespace ge::cuda
