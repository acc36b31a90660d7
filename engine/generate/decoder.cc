#include "engine/generate/decoder.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <string>
#include <utility>

#include "base/logging.h"
#include "engine/generate/length_switch.h"
#include "engine/generate/ports.h"
#include "formats/cast.h"

namespace ge::engine {
namespace {

// A sequence's list of tokens has room for so many beyond its prompt.
constexpr size_t kSpareTokens = 4096;

// So many runs of one token cost less than an encoder's keys and values.
constexpr size_t kFewSteps = 16;

size_t SharedLength(Tokens a, Tokens b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

// The first few, since a decoder has two for each layer.
template <typename Ports, typename Name>
std::string SomeNames(const Ports& ports, const Name& name_of) {
  constexpr size_t kShown = 4;
  if (ports.empty()) return "none";
  const auto shown = std::span(ports).first(std::min(ports.size(), kShown));
  return StrJoin(shown, ", ",
                 [&](const auto& port) { return Quoted(name_of(port)); }) +
         (ports.size() > kShown ? ", ..." : "");
}

}  // namespace

absl::StatusOr<SequenceDecoder> SequenceDecoder::Create(
    std::shared_ptr<const Model> model, StateOptions options,
    bool has_encoder) {
  SequenceDecoder decoder;
  decoder.model_ = std::move(model);
  GE_RETURN_IF_ERROR(decoder.FindPorts(has_encoder));
  options.last_logits_only = true;
  options.chooses_tokens = true;
  GE_ASSIGN_OR_RETURN(decoder.blank_,
                      StatefulSession::Create(decoder.model_, options));
  decoder.length_switch_ = FindLengthSwitch(decoder.model_->graph());
  decoder.shares_batch_ = !has_encoder && !decoder.length_switch_ &&
                          decoder.blank_->CanRewind() &&
                          decoder.blank_->CanBatchUnequalLengths();
  if (!decoder.shares_batch_) {
    Log(Severity::kInfo, "the sequences of a batch will be taken in turn");
  }
  GE_RETURN_IF_ERROR(decoder.SetSequenceCount(1));
  return decoder;
}

absl::Status SequenceDecoder::FindPorts(bool has_encoder) {
  const ir::Graph& graph = model_->signature();
  std::optional<size_t> ids = InputPort(graph, "decoder_input_ids");
  if (!ids) ids = InputPort(graph, "input_ids");
  if (!ids) {
    return InvalidArgument(
        "expected a language model with the input \"input_ids\", got ",
        SomeNames(graph.inputs(),
                  [](const ir::Input& input) { return input.value->name; }));
  }
  const std::optional<size_t> logits = OutputPort(graph, "logits");
  if (!logits) {
    return InvalidArgument(
        "expected a language model with the output \"logits\", got ",
        SomeNames(graph.outputs(),
                  [](const ir::Output& output) { return output.name; }));
  }
  ids_port_ = *ids;
  logits_port_ = *logits;
  const ir::ValueType& id_type = graph.inputs()[*ids].value->type;
  if (id_type.dtype != DT_INT32 && id_type.dtype != DT_INT64) {
    return InvalidArgument("expected int32 or int64 token ids, got ", id_type);
  }
  const ir::Dim vocabulary = graph.outputs()[*logits].value->type.dim(-1);
  id_limit_ = vocabulary.is_constant() ? vocabulary.value()
                                       : std::numeric_limits<int32_t>::max();

  hidden_states_port_ = InputPort(graph, "encoder_hidden_states");
  encoder_mask_port_ = InputPort(graph, "encoder_attention_mask");
  // Beside decoder_input_ids, attention_mask is the encoder's.
  if (!encoder_mask_port_ && InputPort(graph, "decoder_input_ids")) {
    encoder_mask_port_ = InputPort(graph, "attention_mask");
  }
  if (hidden_states_port_.has_value() == has_encoder) return absl::OkStatus();
  return InvalidArgument(has_encoder
                             ? "got an encoder, but the model has no input "
                               "\"encoder_hidden_states\""
                             : "expected an encoder for the model's input "
                               "\"encoder_hidden_states\", got none");
}

absl::Status SequenceDecoder::SetSequenceCount(size_t count) {
  tokens_.reserve(count);
  const size_t needed = shares_batch_ ? 1 : count;
  while (runners_.size() < needed) {
    GE_ASSIGN_OR_RETURN(auto session, blank_->Copy());
    runners_.push_back(
        {.session = std::move(session),
         .inputs = ir::Data(model_->signature().inputs().size())});
  }
  runners_.resize(needed);
  if (shares_batch_) {
    GE_RETURN_IF_ERROR(runners_[0].session->SetSequenceCount(count));
  }
  tokens_.resize(count);
  return absl::OkStatus();
}

absl::Status SequenceDecoder::SetEncoding(size_t sequence,
                                          EncodingPtr encoding) {
  Runner& runner = runners_[sequence];
  if (runner.encoding == encoding) return absl::OkStatus();
  runner.encoding = nullptr;
  runner.session->Reset();
  tokens_[sequence].clear();
  const auto feed = [&](std::optional<size_t> port,
                        const GeTensor& tensor) -> absl::Status {
    if (!port) return absl::OkStatus();
    const DataType type = model_->signature().inputs()[*port].value->type.dtype;
    GE_ASSIGN_OR_RETURN(runner.inputs[*port], CastTensor(tensor, type));
    return absl::OkStatus();
  };
  GE_RETURN_IF_ERROR(feed(hidden_states_port_, encoding->hidden_states));
  GE_RETURN_IF_ERROR(feed(encoder_mask_port_, encoding->mask));
  runner.encoding = std::move(encoding);
  return absl::OkStatus();
}

void SequenceDecoder::Reset() {
  runners_.resize(1);
  runners_[0].session->Reset();
  tokens_.resize(1);
  tokens_[0].clear();
}

absl::Status SequenceDecoder::KeepPrefix(size_t sequence, Tokens prompt) {
  StatefulSession& session = *RunnerOf(sequence).session;
  std::vector<int64_t>& held = tokens_[sequence];
  // The last token must run, for its logits.
  const Tokens reusable = prompt.first(prompt.size() - 1);
  size_t kept = SharedLength(held, reusable);
  const bool was_long =
      std::exchange(RunnerOf(sequence).began_long, IsLong(prompt));
  // One run over the whole prompt beats many runs of one token.
  const bool is_quicker_anew = session.TakesOneTokenAtATime() &&
                               prompt.size() - kept > std::max(kept, kFewSteps);
  if (was_long != IsLong(prompt) || is_quicker_anew) kept = 0;
  if (!session.CanRewind()) {
    if (kept < held.size()) kept = 0;
  } else if (shares_batch_) {
    // The prompts of a batch often start alike.
    size_t source = sequence;
    for (size_t other = 0; other < sequence; ++other) {
      const size_t shared = SharedLength(tokens_[other], reusable);
      if (shared <= kept) continue;
      kept = shared;
      source = other;
    }
    if (source != sequence) GE_RETURN_IF_ERROR(Move(source, sequence));
  }
  if (kept == held.size()) return absl::OkStatus();
  if (shares_batch_) {
    GE_RETURN_IF_ERROR(session.RewindSequence(sequence, kept));
  } else if (kept > 0) {
    GE_RETURN_IF_ERROR(session.Rewind(kept));
  } else {
    session.Reset();
  }
  held.resize(kept);
  return absl::OkStatus();
}

size_t SequenceDecoder::NextChunk(Tokens prompt, size_t held) const {
  if (model_->signature().inputs()[ids_port_].value->type.dim(1) == 1) return 1;
  if (blank_->TakesOneTokenAtATime()) return held == 0 ? prompt.size() : 1;
  size_t end = held + kPromptChunk;
  // No run of a long prompt may look short to the model.
  if (IsLong(prompt)) end = std::max<size_t>(end, *length_switch_ + 1);
  return std::min(end, prompt.size()) - held;
}

absl::Status SequenceDecoder::RunPrompt(size_t sequence, Tokens prompt,
                                        const Choosing& choosing,
                                        const RunOptions& options) {
  GE_RETURN_IF_ERROR(KeepPrefix(sequence, prompt));
  std::vector<int64_t>& held = tokens_[sequence];
  held.reserve(prompt.size() + kSpareTokens);
  while (held.size() < prompt.size()) {
    const Tokens chunk =
        prompt.subspan(held.size(), NextChunk(prompt, held.size()));
    GE_RETURN_IF_ERROR(Run(sequence, 1, chunk, choosing, options));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> SequenceDecoder::Prefill(size_t sequence, Tokens prompt,
                                                 const Choosing& choosing,
                                                 const RunOptions& options) {
  GE_RETURN_IF_ERROR(RunPrompt(sequence, prompt, choosing, options));
  return Choose(sequence, 0, choosing);
}

absl::StatusOr<std::span<const float>> SequenceDecoder::Logits(
    size_t sequence, Tokens prompt, const RunOptions& options) {
  const SamplingOptions greedy;
  RandomStream unused;
  const auto random = [&](size_t) -> RandomStream& { return unused; };
  GE_RETURN_IF_ERROR(RunPrompt(sequence, prompt, {greedy, random}, options));
  return LastLogits(RunnerOf(sequence), 0);
}

absl::Status SequenceDecoder::Step(std::span<int64_t> tokens,
                                   const Choosing& choosing,
                                   const RunOptions& options) {
  const size_t rows = shares_batch_ ? tokens.size() : 1;
  for (size_t first = 0; first < tokens.size(); first += rows) {
    GE_RETURN_IF_ERROR(
        Run(first, rows, tokens.subspan(first, rows), choosing, options));
    for (size_t row = 0; row < rows; ++row) {
      GE_ASSIGN_OR_RETURN(tokens[first + row],
                          Choose(first + row, row, choosing));
    }
  }
  return absl::OkStatus();
}

absl::Status SequenceDecoder::Move(size_t from, size_t to) {
  if (shares_batch_) {
    tokens_[to].clear();
    GE_RETURN_IF_ERROR(runners_[0].session->CopySequence(from, to));
    tokens_[to] = tokens_[from];
  } else {
    std::swap(tokens_[from], tokens_[to]);
    std::swap(runners_[from], runners_[to]);
  }
  return absl::OkStatus();
}

absl::Status SequenceDecoder::SetRules(size_t first, size_t rows, Tokens ids,
                                       const Choosing& choosing,
                                       TokenChoice& choice) const {
  const SamplingOptions& options = choosing.options;
  const auto batch = static_cast<int64_t>(rows);
  const int64_t size = MarksTokens(options) ? choice.vocabulary : 0;
  GE_ASSIGN_OR_RETURN(choice.rules,
                      AllocateTensor(DT_INT64, {batch, kTokenRuleWords}));
  GE_ASSIGN_OR_RETURN(choice.marks, AllocateTensor(DT_UINT8, {batch, size}));
  const size_t columns = ids.size() / rows;
  for (size_t row = 0; row < rows; ++row) {
    const TokenRule rule = RuleFor(options, choosing.random(first + row));
    std::memcpy(choice.rules.mutable_bytes() + (row * sizeof(rule)), &rule,
                sizeof(rule));
    if (size == 0) continue;
    const std::span marks(choice.marks.mutable_bytes() + (row * size), size);
    std::ranges::fill(marks, 0);
    MarkTokens(tokens_[first + row], kPenalised, marks);
    MarkTokens(ids.subspan(row * columns, columns), kPenalised, marks);
    MarkTokens(options.suppress_tokens, kSuppressed, marks);
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> SequenceDecoder::Choose(size_t sequence, size_t row,
                                                const Choosing& choosing) {
  Runner& runner = RunnerOf(sequence);
  RandomStream& random = choosing.random(sequence);
  const TokenChoice* choice = runner.session->token_choice();
  if (choice != nullptr && choice->tokens.has_value()) {
    // Where the device has found no token, the sampler says why.
    const int64_t token = ElementsOf<int64_t>(choice->tokens.tensor())[row];
    if (choosing.options.temperature != 0) random.Next();
    if (token >= 0) return token;
  }
  GE_ASSIGN_OR_RETURN(const auto logits, LastLogits(runner, row));
  return sampler_.Choose(logits, tokens_[sequence], choosing.options, random);
}

absl::Status SequenceDecoder::SetIds(Runner& runner, int64_t rows,
                                     Tokens ids) const {
  const int64_t columns = std::ssize(ids) / rows;
  ir::Datum& input = runner.inputs[ids_port_];
  if (!input.has_value() || input.dims()[0] != rows ||
      input.dims()[1] != columns) {
    const DataType type =
        model_->signature().inputs()[ids_port_].value->type.dtype;
    GE_ASSIGN_OR_RETURN(input, AllocateTensor(type, {rows, columns}));
  }
  CastElements(DT_INT64, ids.data(), input.dtype(), input.mutable_bytes(),
               std::ssize(ids));
  return absl::OkStatus();
}

absl::Status SequenceDecoder::Run(size_t first, size_t rows, Tokens ids,
                                  const Choosing& choosing,
                                  const RunOptions& options) {
  Runner& runner = RunnerOf(first);
  GE_RETURN_IF_ERROR(SetIds(runner, rows, ids));
  if (TokenChoice* choice = runner.session->token_choice()) {
    GE_RETURN_IF_ERROR(SetRules(first, rows, ids, choosing, *choice));
  }
  // Once the state has advanced, noting its tokens must not fail.
  const size_t columns = ids.size() / rows;
  const auto lists = std::span(tokens_).subspan(first, rows);
  for (std::vector<int64_t>& list : lists) {
    if (list.size() + columns <= list.capacity()) continue;
    list.reserve(2 * (list.size() + columns));
  }
  GE_RETURN_IF_ERROR(
      shares_batch_
          ? runner.session->RunSequences(first, runner.inputs, options,
                                         runner.outputs)
          : runner.session->Run(runner.inputs, options, runner.outputs));
  for (size_t row = 0; row < rows; ++row) {
    const Tokens added = ids.subspan(row * columns, columns);
    lists[row].insert(lists[row].end(), added.begin(), added.end());
  }

  const ir::Datum& logits = runner.outputs[logits_port_];
  if (!logits.is_tensor() || !IsFloat(logits.dtype()) || logits.rank() < 2 ||
      logits.dims()[0] != std::ssize(lists) || logits.count() == 0) {
    return InvalidArgument("expected float logits of [", rows,
                           ",tokens,vocabulary], got ", ExactType(logits));
  }
  id_limit_ = logits.dims().back();
  return absl::OkStatus();
}

absl::StatusOr<std::span<const float>> SequenceDecoder::LastLogits(
    Runner& runner, size_t row) {
  ir::Datum& logits = runner.outputs[logits_port_];
  if (IsOnDevice(logits)) {
    GE_ASSIGN_OR_RETURN(logits, runner.session->OnHost(logits));
  }
  const int64_t size = logits.dims().back();
  const int64_t start =
      ((row + 1) * (logits.count() / logits.dims()[0])) - size;
  if (logits.dtype() == DT_FLOAT) {
    return ElementsOf<float>(logits.tensor()).subspan(start, size);
  }
  widened_.resize(size);
  CastElements(logits.dtype(),
               logits.bytes() + (start * ElementSize(logits.dtype())), DT_FLOAT,
               widened_.data(), size);
  return widened_;
}

}  // namespace ge::engine
