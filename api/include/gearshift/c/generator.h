#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_GENERATOR_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_GENERATOR_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/model.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

// Continues prompts of token ids, for one thread at a time. A prompt reuses the
// start that it shares with the tokens in the cache. The generator is still
// good after any failure.
typedef struct GsGenerator GsGenerator;

typedef struct GsGeneratorOptions {
  size_t struct_size;
  // Unless NULL, the other half of an encoder-decoder model.
  const GsModel* encoder;
  // As in GsSessionOptions.
  int64_t capacity;
  GsDataType cache_dtype;
} GsGeneratorOptions;

#define GS_GENERATOR_OPTIONS_INIT \
  {GS_STRUCT_SIZE(GsGeneratorOptions, cache_dtype), NULL, 0, GS_UNDEFINED}

// `model` is a decoder with input_ids, logits and a cache. NULL `options` are
// the defaults. The caller destroys the generator.
GS_API GsStatus* GsGeneratorCreate(const GsModel* model,
                                   const GsGeneratorOptions* options,
                                   GsGenerator** generator);
GS_API void GsGeneratorDestroy(GsGenerator* generator);

// The longest prompt. A sequence ends when its cache is this full.
GS_API GsStatus* GsGeneratorGetCapacity(const GsGenerator* generator,
                                        int64_t* capacity);
// They hold for later generations. The timeout is for the whole of one, and
// counts from its start.
GS_API GsStatus* GsGeneratorSetRunOptions(GsGenerator* generator,
                                          const GsRunOptions* options);

typedef struct GsTokens {
  const int64_t* ids;
  size_t count;
} GsTokens;

typedef struct GsGenerateOptions {
  size_t struct_size;
  // It starts as INT64_MAX, which is no limit.
  int64_t max_new_tokens;
  // 0 takes the likeliest token, and more samples.
  double temperature;
  // Samples from so many of the likeliest tokens. 0 is all.
  int64_t top_k;
  // Samples from the fewest tokens that are together so likely.
  double top_p;
  // Above 1, it makes the tokens that have appeared less likely.
  double repetition_penalty;
  // Unless NULL, it makes sampling repeatable.
  const uint64_t* seed;
  // NULL stands for the model's own. An empty list never stops.
  const GsTokens* stop_tokens;
  // Unless NULL, these are never chosen.
  const GsTokens* suppress_tokens;
  // A sample for each prompt, or one for all. None keeps the last ones.
  const GsInput* encoder_inputs;
  size_t encoder_input_count;
} GsGenerateOptions;

#define GS_GENERATE_OPTIONS_INIT                           \
  {GS_STRUCT_SIZE(GsGenerateOptions, encoder_input_count), \
   INT64_MAX,                                              \
   0,                                                      \
   0,                                                      \
   1,                                                      \
   1,                                                      \
   NULL,                                                   \
   NULL,                                                   \
   NULL,                                                   \
   NULL,                                                   \
   0}

// Checks the arguments, runs the encoder, and replaces the generation in
// progress. NULL `options` are the defaults.
GS_API GsStatus* GsGeneratorStart(GsGenerator* generator,
                                  const GsTokens* prompts, size_t prompt_count,
                                  const GsGenerateOptions* options);

// In place of the token of a sequence that has ended.
#define GS_NO_TOKEN (-1)

// Computes the next token of each prompt. A stop token is the last of its
// sequence. A failure to compute them ends the generation.
GS_API GsStatus* GsGeneratorNext(GsGenerator* generator, int64_t* tokens,
                                 size_t token_count);
// 1 if every sequence has ended, and for NULL.
GS_API int32_t GsGeneratorIsDone(const GsGenerator* generator);

// A new float32 vector with the model's score for each token that may follow
// `ids`. It ends the generation in progress.
GS_API GsStatus* GsGeneratorGetLogits(GsGenerator* generator,
                                      const GsTokens* ids,
                                      const GsInput* encoder_inputs,
                                      size_t encoder_input_count,
                                      GsTensor** logits);

// Forgets the generation, the cached tokens and the encoder's inputs.
GS_API GsStatus* GsGeneratorReset(GsGenerator* generator);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_GENERATOR_H_
