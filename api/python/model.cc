#include "api/python/model.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/core/compiled.h"
#include "api/core/describe.h"
#include "api/core/graphs.h"
#include "api/core/inputs.h"
#include "api/python/arrays.h"
#include "api/python/border.h"
#include "api/python/device_tensors.h"
#include "api/python/infos.h"
#include "api/python/options.h"
#include "api/python/run_watch.h"
#include "base/memory.h"
#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "graph/map_values.h"

namespace ge::python {
namespace {

int ReadThreads(nb::handle threads) {
  const int64_t count = ReadInteger(threads);
  Unwrap(api::CheckThreads(count));
  return static_cast<int>(count);
}

// `kind` is "input" or "output".
nb::dict AsDict(nb::handle feeds, const char* kind) {
  if (PyDict_CheckExact(feeds.ptr())) return nb::borrow<nb::dict>(feeds);
  nb::dict copy;
  if (!nb::hasattr(feeds, "keys")) {
    Raise(InvalidArgument("expected a dict of ", kind, " names to arrays, got ",
                          nb::inst_name(feeds).c_str()));
  }
  copy.update(feeds);
  return copy;
}

// The native half of gearshift.Model. The GIL guards its members.
class ModelRunner {
 public:
  explicit ModelRunner(api::Compiled model) : named_(std::move(model)) {}
  ModelRunner(const ModelRunner&) = delete;
  ModelRunner& operator=(const ModelRunner&) = delete;

  const NamedModel& named() const { return named_; }
  const engine::Model& model() const { return *model_.model(); }
  const ir::Graph& graph() const { return model_.graph(); }
  nb::dict metadata() const { return ToPython(model_.metadata()); }
  ir::Rank rank() const { return model_.rank(); }

  nb::dict Run(nb::handle feeds, nb::handle out, nb::handle timeout,
               nb::handle cancelled, nb::handle memory_limit,
               nb::handle given_stream, bool outputs_on_device) {
    const uintptr_t stream = ReadStream(given_stream);
    const Targets targets = named_.ReadTargets(out, stream);
    RunWatch watch(cancelled);
    const engine::RunOptions options = {
        .stream = reinterpret_cast<void*>(stream),
        .outputs_on_device = outputs_on_device,
        .timeout_seconds = ReadTimeout(timeout),
        .cancelled = [&watch] { return watch.ShouldStop(); },
        .memory_limit = ReadMemoryLimit(memory_limit),
        .targets = targets.tensors};
    const ir::Data inputs =
        rank().index == 0 ? named_.ReadInputs(feeds, stream) : ir::Data();
    const ir::Data outputs =
        UnwrapWatched(WithSession([&](engine::Session& session) {
          return model_.Run(session, inputs, options);
        }));
    nb::dict named;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const nb::str& name = named_.output_name(i);
      if (const nb::handle array = targets.ArrayFor(i)) {
        named[name] = array;
      } else if (outputs_on_device && outputs[i].is_tensor()) {
        named[name] = ToDeviceTensor(outputs[i].tensor());
      } else {
        named[name] = ToPython(outputs[i]);
      }
    }
    if (!outputs_on_device) named_.JoinMaps(outputs, named);
    return named;
  }

  int64_t ArenaBytes(const nb::dict& shapes) {
    Unwrap(model_.RequireWhole("the arena's size"));
    api::InputShapes read;
    for (const auto [name, dims] : shapes) {
      read[ReadString(name)] = ReadIntegers(dims);
    }
    return Unwrap(WithSession([&](engine::Session& session) {
      return api::ArenaBytes(session, read);
    }));
  }

  void Trim() {
    idle_.clear();
    ReturnFreedMemory();
  }

 private:
  // Each thread that is at work has a session to itself.
  template <typename Work>
  std::invoke_result_t<Work, engine::Session&> WithSession(const Work& work) {
    if (idle_.empty())
      idle_.push_back(std::make_unique<engine::Session>(model_.model()));
    std::unique_ptr<engine::Session> session = std::move(idle_.back());
    idle_.pop_back();
    auto result = WithoutGil([&] { return work(*session); });
    idle_.push_back(std::move(session));
    return result;
  }

  NamedModel named_;
  const api::Compiled& model_ = named_.compiled();
  std::vector<std::unique_ptr<engine::Session>> idle_;
};

void Compile(ModelRunner* self, const GraphHandle& source,
             const nb::dict& keywords) {
  const engine::CompileOptions options = ReadCompileOptions(keywords);
  new (self) ModelRunner(Unwrap(WithoutGil(
      [&] { return api::Compiled::Create(*source.graph, options); })));
}

}  // namespace

NamedModel::NamedModel(api::Compiled model) : model_(std::move(model)) {
  for (size_t i = 0; i < graph().inputs().size(); ++i) {
    input_positions_[ToPython(graph().inputs()[i].value->name)] = i;
  }
  for (const ir::Output& output : graph().outputs()) {
    output_names_.push_back(ToPython(output.name));
  }
  std::map<std::string_view, size_t> tensors;
  for (size_t i = 0; i < graph().outputs().size(); ++i) {
    const ir::Output& output = graph().outputs()[i];
    if (output.value->type.is_tensor()) tensors[output.name] = i;
  }
  for (const auto& [name, values] : tensors) {
    const auto keys = tensors.find(NameOfKeys(name));
    if (keys != tensors.end()) map_outputs_.emplace_back(keys->second, values);
  }
}

void NamedModel::JoinMaps(ir::Arguments outputs, nb::dict& named) const {
  for (const auto& [keys, values] : map_outputs_) {
    named[output_name(values)] =
        MapsToPython(outputs[keys].tensor(), outputs[values].tensor());
    nb::del(named[output_name(keys)]);
  }
}

size_t NamedModel::Position(nb::handle name) const {
  PyObject* known = PyDict_GetItem(input_positions_.ptr(), name.ptr());
  if (known != nullptr) return PyLong_AsSize_t(known);
  return Unwrap(api::FindInput(graph(), ReadString(name)));
}

void NamedModel::ReadInput(nb::handle name, nb::handle object, uintptr_t stream,
                           ir::Data& inputs) const {
  const size_t position = Position(name);
  const ir::Value& input = *graph().inputs()[position].value;
  if (PyDict_Check(object.ptr())) {
    const nb::str keys = ToPython(NameOfKeys(input.name));
    if (input_positions_.contains(keys)) {
      ReadInput(keys, nb::borrow<nb::dict>(object).keys(), stream, inputs);
      return ReadInput(name, nb::borrow<nb::dict>(object).values(), stream,
                       inputs);
    }
  }
  absl::StatusOr<ir::Datum> datum = ReadDatum(object, input.type, stream);
  if (!datum.ok()) {
    Raise(WithContext(datum.status(), StrCat("input ", Quoted(input.name))));
  }
  inputs[position] = *std::move(datum);
}

ir::Data NamedModel::ReadInputs(nb::handle feeds, uintptr_t stream) const {
  ir::Data inputs(graph().inputs().size());
  for (const auto [name, object] : AsDict(feeds, "input")) {
    ReadInput(name, nb::borrow(object), stream, inputs);
  }
  return inputs;
}

Targets NamedModel::ReadTargets(nb::handle out, uintptr_t stream) const {
  if (out.is_none()) return {};
  Targets targets = {ir::Data(output_names_.size()),
                     std::vector<nb::object>(output_names_.size())};
  for (const auto [key, array] : AsDict(out, "output")) {
    const std::string name = ReadString(key);
    const size_t output = Unwrap(api::FindOutput(graph(), name));
    const bool is_map = std::ranges::any_of(map_outputs_, [&](const auto& map) {
      return map.first == output || map.second == output;
    });
    if (is_map) {
      Raise(InvalidArgument("output ", Quoted(name),
                            " is a map, which cannot be written to an array"));
    }
    targets.arrays[output] = nb::borrow(array);
    const absl::StatusOr<GeTensor> tensor = ReadWritable(array, stream);
    if (!tensor.ok()) {
      Raise(WithContext(tensor.status(), StrCat("output ", Quoted(name))));
    }
    targets.tensors[output] = *tensor;
  }
  return targets;
}

const NamedModel& ReadModel(nb::handle model) {
  if (nb::isinstance<ModelRunner>(model)) {
    return nb::cast<const ModelRunner&>(model).named();
  }
  throw nb::type_error(StrCat("expected a Model, as Graph.compile gives, got ",
                              nb::inst_name(model).c_str())
                           .c_str());
}

double ReadTimeout(nb::handle timeout) {
  return timeout.is_none() ? INFINITY : ReadNumber(timeout);
}

int64_t ReadMemoryLimit(nb::handle limit) {
  if (limit.is_none()) return 0;
  const int64_t bytes = ReadInteger(limit);
  if (bytes > 0) return bytes;
  Raise(InvalidArgument("expected a positive memory limit, or None, got ",
                        bytes));
}

engine::StateOptions ReadCacheOptions(nb::handle capacity,
                                      nb::handle cache_dtype) {
  engine::StateOptions options;
  if (!capacity.is_none()) {
    options.capacity = ReadInteger(capacity);
    if (options.capacity <= 0) {
      Raise(InvalidArgument("expected a positive capacity, or None, got ",
                            options.capacity));
    }
  }
  if (!cache_dtype.is_none()) {
    options.cache_type = Unwrap(ParseDataType(ReadString(cache_dtype)));
  }
  return options;
}

void DefineModel(nb::module_& module) {
  nb::class_<WorkerPool>(module, "WorkerPool",
                         "Threads that several models share.")
      .def(
          "__init__",
          [](WorkerPool* self, nb::handle threads) {
            new (self)
                WorkerPool{std::make_shared<ThreadPool>(ReadThreads(threads))};
          },
          nb::arg("threads") = 0)
      .def_prop_ro("threads", [](const WorkerPool& self) {
        return self.pool->requested_threads();
      });
  nb::class_<ModelRunner>(module, "Model")
      .def("__init__", Compile)
      .def("run", &ModelRunner::Run, nb::arg("inputs"), nb::kw_only(),
           nb::arg("out") = nb::none(), nb::arg("timeout") = nb::none(),
           nb::arg("cancelled") = nb::none(),
           nb::arg("memory_limit") = nb::none(), nb::arg("stream") = nb::none(),
           nb::arg("outputs_on_device") = false,
           "Runs the model. Returns the outputs by name, in graph order.")
      .def("trim", &ModelRunner::Trim,
           "Gives back the working memory of the runs that have ended.")
      .def_prop_ro(
          "rank", [](const ModelRunner& self) { return self.rank().index; },
          "Among the ranks of a parallel model; otherwise 0.")
      .def_prop_ro(
          "ranks", [](const ModelRunner& self) { return self.rank().count; },
          "How many share a parallel model; otherwise 1.")
      .def("_arena_bytes", &ModelRunner::ArenaBytes)
      .def("_metadata", &ModelRunner::metadata)
      .def("_placement",
           [](const ModelRunner& self) {
             return ToPython(api::DescribePlacement(self.model()));
           })
      .def("_notes",
           [](const ModelRunner& self) {
             return ToPython(self.model().notes());
           })
      .def("_inputs",
           [](const ModelRunner& self) {
             return ToPython(api::DescribeInputs(self.graph()));
           })
      .def("_outputs", [](const ModelRunner& self) {
        return ToPython(api::DescribeOutputs(self.graph()));
      });
}

}  // namespace ge::python
