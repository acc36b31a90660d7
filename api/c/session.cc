#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/c/border.h"
#include "api/c/descriptors.h"
#include "api/c/model.h"
#include "api/core/inputs.h"
#include "api/core/runner.h"
#include "api/cpp/model.h"

using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ReadInputs;
using ge::api::Runner;
using ge::api::ToSpan;
using ge::api::ToStrings;

struct GsSession {
  ge::Model model;
  ge::Session session;
  ge::RunOptions options;
  std::vector<GsStatePair> pairs;  // They point into `session`.
};

namespace {

absl::StatusOr<GsSession> WrapSession(const ge::Model& model,
                                      ge::Result<ge::Session> result) {
  GE_ASSIGN_OR_RETURN(ge::Session session, FromPublic(std::move(result)));
  GsSession made = {model, std::move(session)};
  for (const ge::StatePair& pair : made.session.state_pairs()) {
    made.pairs.push_back({pair.input.c_str(), pair.output.c_str()});
  }
  return made;
}

absl::StatusOr<ge::SessionOptions> ReadSessionOptions(
    const GsSessionOptions* given) {
  if (given == nullptr) return ge::SessionOptions();
  GE_ASSIGN_OR_RETURN(const GsSessionOptions fields,
                      ge::api::ReadSized<GsSessionOptions>(
                          "GsSessionOptions", given,
                          GS_STRUCT_SIZE(GsSessionOptions, cache_dtype),
                          GS_SESSION_OPTIONS_INIT));
  ge::SessionOptions options = {
      .capacity = fields.capacity,
      .cache_dtype = ge::DataType{fields.cache_dtype}};
  GE_ASSIGN_OR_RETURN(const auto pairs,
                      ToSpan("state", fields.state, fields.state_count));
  for (const GsStatePair& pair : pairs) {
    GS_REQUIRE(pair.input, pair.output);
    options.state.push_back({pair.input, pair.output});
  }
  return options;
}

absl::StatusOr<std::vector<std::string>> ReadStateNames(
    const ge::Session& session, const char* const* names, size_t count) {
  std::vector<std::string> all;
  for (const ge::StatePair& pair : session.state_pairs()) {
    all.push_back(pair.input);
  }
  if (names == nullptr) {
    if (count == all.size()) return all;
    return ge::InvalidArgument("the state has ", all.size(),
                               " tensors, got room for ", count);
  }
  GE_ASSIGN_OR_RETURN(auto wanted, ToStrings("input_names", names, count));
  for (const std::string& name : wanted) {
    if (std::ranges::count(all, name) > 0) continue;
    return ge::NotFound("the state has no input ", ge::Quoted(name),
                        "; expected ", ge::StrJoin(all, ", ", ge::Quoted));
  }
  return wanted;
}

absl::Status AddInputs(const GsInput* inputs, size_t count,
                       Runner::Call& call) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan("inputs", inputs, count));
  for (const GsInput& input : list) {
    GS_REQUIRE(input.name, input.tensor);
    call.AddInput(input.name,
                  ge::TensorAdapter::AsGeTensor(input.tensor->tensor));
  }
  return absl::OkStatus();
}

// The outputs that a caller asks for, and the handles that they go to.
class OutputList {
 public:
  // Null `names` stand for all the outputs.
  OutputList(const char* const* names, std::span<GsTensor*> handles)
      : names_(names), handles_(handles) {}

  absl::Status AddTargets(Runner::Call& call) const {
    const size_t count = call.graph().outputs().size();
    if (names_ == nullptr && handles_.size() != count) {
      return ge::InvalidArgument("the model has ", count,
                                 " outputs, got room for ", handles_.size());
    }
    for (size_t i = 0; i < handles_.size(); ++i) {
      GE_ASSIGN_OR_RETURN(const size_t output, OutputOf(call, i));
      if (handles_[i] == nullptr) continue;
      GE_RETURN_IF_ERROR(call.AddTarget(
          output, ge::TensorAdapter::AsGeTensor(handles_[i]->tensor)));
    }
    return absl::OkStatus();
  }

  // Sets all the handles that are null, or none if it fails.
  absl::Status TakeOthers(Runner::Call& call) const {
    std::vector<std::pair<size_t, std::unique_ptr<GsTensor>>> made;
    for (size_t i = 0; i < handles_.size(); ++i) {
      if (handles_[i] != nullptr) continue;
      GE_ASSIGN_OR_RETURN(const size_t output, OutputOf(call, i));
      GE_ASSIGN_OR_RETURN(const ge::ir::Datum value, call.Take(output));
      if (!value.has_value()) continue;
      made.emplace_back(i, std::make_unique<GsTensor>(GsTensor{
                               ge::TensorAdapter::AsTensor(value.tensor())}));
    }
    for (auto& [i, handle] : made) handles_[i] = handle.release();
    return absl::OkStatus();
  }

 private:
  absl::StatusOr<size_t> OutputOf(const Runner::Call& call, size_t i) const {
    if (names_ == nullptr) return i;
    if (names_[i] != nullptr) {
      return ge::api::FindOutput(call.graph(), names_[i]);
    }
    return ge::InvalidArgument("output_names[", i, "] is NULL");
  }

  const char* const* names_;
  std::span<GsTensor*> handles_;
};

// Sets all of `outputs`, or none if memory runs out.
void WriteOutputs(const ge::NamedTensors& results,
                  const std::vector<std::string>& names,
                  std::span<GsTensor*> outputs) {
  std::vector<std::unique_ptr<GsTensor>> handles(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const auto found = results.find(names[i]);
    if (found == results.end()) continue;
    handles[i] = std::make_unique<GsTensor>(GsTensor{found->second});
  }
  for (size_t i = 0; i < names.size(); ++i) outputs[i] = handles[i].release();
}

}  // namespace

GsStatus* GsSessionCreate(const GsModel* model, GsSession** session) {
  return GsSessionCreateWithOptions(model, nullptr, session);
}

GsStatus* GsSessionCreateWithOptions(const GsModel* model,
                                     const GsSessionOptions* options,
                                     GsSession** session) {
  return Create(session, [&]() -> absl::StatusOr<GsSession> {
    GS_REQUIRE(model);
    GE_ASSIGN_OR_RETURN(const auto read, ReadSessionOptions(options));
    return WrapSession(model->model, model->model.CreateSession(read));
  });
}

void GsSessionDestroy(GsSession* session) { delete session; }

GsStatus* GsSessionSetRunOptions(GsSession* session,
                                 const GsRunOptions* options) {
  return Call([&] {
    GS_REQUIRE(session, options);
    GE_ASSIGN_OR_RETURN(session->options, ge::api::ReadRunOptions(options));
    return absl::OkStatus();
  });
}

GsStatus* GsSessionRun(GsSession* session, const GsInput* inputs,
                       size_t input_count, const char* const* output_names,
                       GsTensor** outputs, size_t output_count) {
  if (outputs != nullptr) std::fill_n(outputs, output_count, nullptr);
  return GsSessionRunInto(session, inputs, input_count, output_names, outputs,
                          output_count);
}

GsStatus* GsSessionRunInto(GsSession* session, const GsInput* inputs,
                           size_t input_count, const char* const* output_names,
                           GsTensor** outputs, size_t output_count) {
  return Call([&] {
    GE_ASSIGN_OR_RETURN(const auto handles,
                        ToSpan("outputs", outputs, output_count));
    GS_REQUIRE(session);
    const OutputList wanted(output_names, handles);
    Runner::Call call(ge::ModelAccess::RunnerOf(session->session));
    GE_RETURN_IF_ERROR(AddInputs(inputs, input_count, call));
    GE_RETURN_IF_ERROR(wanted.AddTargets(call));
    GE_RETURN_IF_ERROR(call.Run(ge::api::ToEngine(session->options)));
    return wanted.TakeOthers(call);
  });
}

GsStatus* GsSessionGetArenaBytes(GsSession* session, const GsInputShape* shapes,
                                 size_t shape_count, int64_t* bytes) {
  return Call([&] {
    GS_REQUIRE(session, bytes);
    GE_ASSIGN_OR_RETURN(const auto list, ToSpan("shapes", shapes, shape_count));
    std::map<std::string, ge::Shape> named;
    for (const GsInputShape& input : list) {
      GS_REQUIRE(input.name);
      GE_ASSIGN_OR_RETURN(named[input.name], ge::api::ReadShape(input.shape));
    }
    GE_ASSIGN_OR_RETURN(*bytes, FromPublic(session->session.ArenaBytes(named)));
    return absl::OkStatus();
  });
}

GsStatus* GsSessionTrim(GsSession* session) {
  return Call([&] {
    GS_REQUIRE(session);
    return FromPublic(session->session.Trim());
  });
}

GsStatus* GsSessionGetStatePairs(const GsSession* session,
                                 const GsStatePair** pairs, size_t* count) {
  return Call([&] {
    GS_REQUIRE(pairs, count);
    *pairs = nullptr;
    *count = 0;
    GS_REQUIRE(session);
    *pairs = session->pairs.data();
    *count = session->pairs.size();
    return absl::OkStatus();
  });
}

GsStatus* GsSessionGetLength(const GsSession* session, int64_t* length) {
  return Call([&] {
    GS_REQUIRE(session, length);
    *length = session->session.length();
    return absl::OkStatus();
  });
}

GsStatus* GsSessionReset(GsSession* session) {
  return Call([&] {
    GS_REQUIRE(session);
    return FromPublic(session->session.Reset());
  });
}

GsStatus* GsSessionRewind(GsSession* session, int64_t length) {
  return Call([&] {
    GS_REQUIRE(session);
    return FromPublic(session->session.Rewind(length));
  });
}

GsStatus* GsSessionCopy(const GsSession* session, GsSession** copy) {
  return Create(copy, [&]() -> absl::StatusOr<GsSession> {
    GS_REQUIRE(session);
    GE_ASSIGN_OR_RETURN(GsSession made,
                        WrapSession(session->model, session->session.Copy()));
    made.options = session->options;
    return made;
  });
}

GsStatus* GsSessionReadState(GsSession* session, const char* const* input_names,
                             GsTensor** tensors, size_t count) {
  return Call([&] {
    GE_ASSIGN_OR_RETURN(const auto slots, ToSpan("tensors", tensors, count));
    std::ranges::fill(slots, nullptr);
    GS_REQUIRE(session);
    GE_ASSIGN_OR_RETURN(const auto state,
                        FromPublic(session->session.ReadState()));
    GE_ASSIGN_OR_RETURN(const auto names,
                        ReadStateNames(session->session, input_names, count));
    WriteOutputs(state, names, slots);
    return absl::OkStatus();
  });
}

GsStatus* GsSessionWriteState(GsSession* session, const GsInput* state,
                              size_t count) {
  return Call([&] {
    GS_REQUIRE(session);
    GE_ASSIGN_OR_RETURN(const auto named, ReadInputs(state, count));
    return FromPublic(session->session.WriteState(named));
  });
}
