#include "engine/generate/generator.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "api/core/session_state.h"
#include "api/python/arrays.h"
#include "api/python/border.h"
#include "api/python/model.h"
#include "api/python/run_watch.h"

namespace ge::python {
namespace {

// Calls `read`, and has its error name the argument.
template <typename Read>
auto ReadArgument(const char* name, const Read& read) {
  try {
    return read();
  } catch (nb::python_error& error) {
    error.restore();
    Raise(WithContext(TakePythonError(), name));
  }
}

std::vector<int64_t> ReadTokenIds(const char* name, nb::handle ids) {
  if (PyUnicode_Check(ids.ptr()) || PyBytes_Check(ids.ptr())) {
    Raise(InvalidArgument(name, ": expected token ids, got ",
                          nb::inst_name(ids).c_str(),
                          "; encode the text with the model's tokenizer"));
  }
  return ReadArgument(name, [&] { return ReadIntegers(ids); });
}

uint64_t ReadSeed(nb::handle seed) {
  const nb::object number = nb::steal(PyNumber_Index(seed.ptr()));
  if (!number.is_valid()) throw nb::python_error();
  const uint64_t value = PyLong_AsUnsignedLongLong(number.ptr());
  if (PyErr_Occurred() == nullptr) return value;
  PyErr_Clear();
  Raise(InvalidArgument("expected an integer from 0 to 2^64 - 1, got ",
                        nb::repr(number).c_str()));
}

engine::GenerateOptions ReadGenerateOptions(const nb::dict& keywords) {
  const auto read = [&](const char* name, const auto& convert) {
    return ReadArgument(name, [&] { return convert(keywords[name]); });
  };
  const auto ids = [&](const char* name) {
    return ReadTokenIds(name, keywords[name]);
  };
  const auto has = [&](const char* name) { return !keywords[name].is_none(); };
  engine::GenerateOptions options = {
      .sampling = {.temperature = read("temperature", ReadNumber),
                   .top_k = read("top_k", ReadInteger),
                   .top_p = read("top_p", ReadNumber),
                   .repetition_penalty = read("repetition_penalty", ReadNumber),
                   .suppress_tokens = ids("suppress_tokens")}};
  if (has("max_new_tokens")) {
    options.max_new_tokens = read("max_new_tokens", ReadInteger);
  }
  if (has("seed")) options.seed = read("seed", ReadSeed);
  if (has("stop_tokens")) options.stop_tokens = ids("stop_tokens");
  return options;
}

// The native half of gearshift.Generator.
class GeneratorHandle {
 public:
  GeneratorHandle(std::unique_ptr<engine::Generator> generator,
                  std::optional<NamedModel> encoder)
      : generator_(std::move(generator)), encoder_(std::move(encoder)) {}
  GeneratorHandle(const GeneratorHandle&) = delete;
  GeneratorHandle& operator=(const GeneratorHandle&) = delete;

  int64_t capacity() const { return capacity_; }

  // Gives the generation's number, or None if it has no tokens.
  nb::object Start(const nb::list& prompts, const nb::dict& keywords) {
    const Exclusive lock = Lock();
    std::vector<std::vector<int64_t>> ids;
    for (const nb::handle prompt : prompts) {
      ids.push_back(ReadTokenIds("the prompt", prompt));
    }
    const std::vector<engine::Tokens> views(ids.begin(), ids.end());
    const engine::GenerateOptions options = ReadGenerateOptions(keywords);
    const ir::Data inputs = ReadEncoderInputs(keywords["encoder_inputs"]);
    const engine::RunOptions limits = Limits(keywords["timeout"]);
    const nb::object cancelled = keywords["cancelled"];
    Watched(cancelled,
            [&] { return generator_->Start(views, inputs, options, limits); });
    if (generator_->done()) return nb::none();
    return nb::int_(generator_->generation());
  }

  // Gives a token or None for each prompt, and whether they are the last.
  nb::tuple Next(uint64_t generation, nb::handle cancelled) {
    const Exclusive lock = Lock();
    if (generation != generator_->generation()) {
      Raise(absl::FailedPreconditionError(
          "a later call of the generator has ended this generation; to "
          "interleave several, use generate_batch or a Generator for each"));
    }
    nb::list tokens;
    for (const int64_t token :
         Watched(cancelled, [&] { return generator_->Next(); })) {
      tokens.append(token == engine::kNoToken ? nb::none()
                                              : nb::object(nb::int_(token)));
    }
    return nb::make_tuple(tokens, generator_->done());
  }

  nb::object Logits(nb::handle given, nb::handle encoder_inputs) {
    const Exclusive lock = Lock();
    const std::vector<int64_t> ids = ReadTokenIds("ids", given);
    const ir::Data inputs = ReadEncoderInputs(encoder_inputs);
    const engine::RunOptions limits = Limits(nb::none());
    return ToPython(Watched(nb::none(), [&]() -> absl::StatusOr<ir::Datum> {
      GE_ASSIGN_OR_RETURN(const auto logits,
                          generator_->Logits(ids, inputs, limits));
      GE_ASSIGN_OR_RETURN(GeTensor copy,
                          AllocateTensor(DT_FLOAT, {std::ssize(logits)}));
      std::ranges::copy(logits, MutableElementsOf<float>(copy).begin());
      return copy;
    }));
  }

  void Reset() {
    const Exclusive lock = Lock();
    generator_->Reset();
  }

 private:
  Exclusive Lock() { return {busy_, "generator"}; }

  // A generation spans calls, and each call has a watch of its own.
  engine::RunOptions Limits(nb::handle timeout) {
    return {.timeout_seconds = ReadTimeout(timeout),
            .cancelled = [this] { return watch_->ShouldStop(); }};
  }

  template <typename Work>
  decltype(Unwrap(std::declval<Work>()())) Watched(nb::handle cancelled,
                                                   const Work& work) {
    watch_.emplace(cancelled);
    return UnwrapWatched(WithoutGil(work));
  }

  ir::Data ReadEncoderInputs(nb::handle feeds) const {
    if (feeds.is_none()) return {};
    if (encoder_) return encoder_->ReadInputs(feeds);
    Raise(InvalidArgument(
        "got encoder_inputs, but the Generator was made without an encoder"));
  }

  std::unique_ptr<engine::Generator> generator_;
  std::optional<NamedModel> encoder_;
  // Kept here, since it may be read during another thread's call.
  int64_t capacity_ = generator_->capacity();
  std::optional<RunWatch> watch_;
  bool busy_ = false;
};

void CreateGenerator(GeneratorHandle* self, nb::handle given_model,
                     nb::handle given_encoder, nb::handle capacity,
                     nb::handle cache_dtype) {
  const api::Compiled& model = ReadModel(given_model).compiled();
  const engine::StateOptions options = ReadCacheOptions(capacity, cache_dtype);
  Unwrap(api::CheckStateOptions(model, options));
  std::optional<NamedModel> encoder;
  if (!given_encoder.is_none()) {
    encoder = ReadModel(given_encoder);
    Unwrap(encoder->compiled().RequireWhole("use as an encoder"));
  }
  auto generator = Unwrap(WithoutGil([&] {
    return engine::Generator::Create(
        model.model(), encoder ? encoder->compiled().model() : nullptr,
        options);
  }));
  new (self) GeneratorHandle(std::move(generator), std::move(encoder));
}

}  // namespace

void DefineGenerator(nb::module_& module) {
  const auto any = nb::arg().none();
  nb::class_<GeneratorHandle>(module, "Generator")
      .def("__init__", CreateGenerator, any, any, any, any)
      .def("capacity", &GeneratorHandle::capacity)
      .def("start", &GeneratorHandle::Start)
      .def("next", &GeneratorHandle::Next, nb::arg(), any)
      .def("logits", &GeneratorHandle::Logits, any, any)
      .def("reset", &GeneratorHandle::Reset);
}

}  // namespace ge::python
