#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_MODEL_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_MODEL_H_

#include <float.h>
#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/graph.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

// A compiled graph with its weights. It is immutable, and any number of threads
// may share it, each with a session of its own.
typedef struct GsModel GsModel;

// Puts nodes on a device whatever they cost there. One of `node` and `op` is
// NULL. A name outranks an op, an op outranks "*", and otherwise the last wins.
typedef struct GsPin {
  // A node's name. Compiling fails if the device cannot run that node.
  const char* node;
  // An op, or "*" for every one. What the device cannot run stays on the CPU.
  const char* op;
  const char* device;
} GsPin;

// Threads that several models share. It lives on while any of them does.
typedef struct GsWorkerPool GsWorkerPool;

// `threads` counts the thread that calls GsSessionRun. 0 means one for each
// core that the process may use. The caller destroys the pool.
GS_API GsStatus* GsWorkerPoolCreate(int32_t threads, GsWorkerPool** pool);
GS_API void GsWorkerPoolDestroy(GsWorkerPool* pool);

typedef struct GsCompileOptions {
  size_t struct_size;
  // "cpu" (also for NULL), "cuda", "cuda:N", a registered executor, or "auto"
  // for a GPU if one is at hand.
  const char* device;
  // The arithmetic used for float32 values. NULL means "fp32".
  const char* precision;
  // 0 means one for each physical core that the process may use.
  int32_t threads;
  // Whether convolutions and products may use Winograd's algorithms, which
  // round differently.
  int32_t winograd;
  // Passes to skip; "all" stands for every one that can be.
  const char* const* disabled_passes;
  size_t disabled_pass_count;
  // Inner values that become further outputs.
  const char* const* fetch;
  size_t fetch_count;
  // "data" or "model" divides the batch, or the weights, among the ranks of an
  // MPI job. Every rank then compiles and runs, in the same order.
  const char* parallel;
  const GsPin* pins;
  size_t pin_count;
  // Unless NULL, threads to share. `threads` is then 0 or the pool's count.
  const GsWorkerPool* pool;
  // "int8" or "int4" quantises the weights of products. NULL keeps them.
  const char* weights;
} GsCompileOptions;

#define GS_COMPILE_OPTIONS_INIT               \
  {GS_STRUCT_SIZE(GsCompileOptions, weights), \
   NULL,                                      \
   NULL,                                      \
   0,                                         \
   1,                                         \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   NULL,                                      \
   0,                                         \
   NULL,                                      \
   NULL}

// NULL `options` are the defaults. The caller destroys the model.
GS_API GsStatus* GsGraphCompile(const GsGraph* graph,
                                const GsCompileOptions* options,
                                GsModel** model);
GS_API void GsModelDestroy(GsModel* model);

// Saves the graph together with what compiling it for this processor gives.
// Compiling that file with the same options then only reads it. With others, or
// elsewhere, it is compiled afresh. A failure leaves whatever was at `path`.
GS_API GsStatus* GsGraphSaveCompiled(const GsGraph* graph,
                                     const GsCompileOptions* options,
                                     const char* path);

// The outputs are the graph's, then those fetched. The model owns `signature`
// and all that it points to.
GS_API GsStatus* GsModelGetSignature(const GsModel* model,
                                     const GsSignature** signature);

// That of its graph. The model owns `metadata` and all that it points to.
GS_API GsStatus* GsModelGetMetadata(const GsModel* model,
                                    const GsMetadata** metadata);

// 0 of 1 unless the model is parallel. Only the inputs of rank 0 count; every
// rank gets the outputs.
GS_API GsStatus* GsModelGetRank(const GsModel* model, int32_t* rank,
                                int32_t* ranks);

// Where one node runs, after the graph was simplified, and why.
typedef struct GsNodePlacement {
  const char* node;
  const char* op;
  const char* device;
  const char* reason;
  // The names of the nodes that were folded into it.
  size_t source_count;
  const char* const* sources;
} GsNodePlacement;

typedef struct GsPlacement {
  // None for a model that uses no device but the CPU.
  size_t node_count;
  const GsNodePlacement* const* nodes;
  // What the user should be told: that "auto" found no GPU, or that a device
  // failed to compile nodes, which run on the CPU instead.
  size_t note_count;
  const char* const* notes;
} GsPlacement;

// The model owns `placement` and all that it points to.
GS_API GsStatus* GsModelGetPlacement(const GsModel* model,
                                     const GsPlacement** placement);

// Runs a model, for one thread at a time. It holds the model's state, which
// starts as zeros and empty caches.
typedef struct GsSession GsSession;

// An input that is state, and the output whose value it takes in the next run.
typedef struct GsStatePair {
  const char* input;
  const char* output;
} GsStatePair;

typedef struct GsSessionOptions {
  size_t struct_size;
  // Without any, the usual names are paired, such as past_key_values.0.key with
  // present.0.key.
  const GsStatePair* state;
  size_t state_count;
  // The most tokens that a cache holds. 0 means the metadata's
  // "context_length", or 4096 without that.
  int64_t capacity;
  // GS_FLOAT16 halves a float32 cache. GS_UNDEFINED keeps the declared type.
  GsDataType cache_dtype;
} GsSessionOptions;

#define GS_SESSION_OPTIONS_INIT \
  {GS_STRUCT_SIZE(GsSessionOptions, cache_dtype), NULL, 0, 0, GS_UNDEFINED}

// The caller destroys the session. NULL `options` are the defaults.
GS_API GsStatus* GsSessionCreate(const GsModel* model, GsSession** session);
GS_API GsStatus* GsSessionCreateWithOptions(const GsModel* model,
                                            const GsSessionOptions* options,
                                            GsSession** session);
GS_API void GsSessionDestroy(GsSession* session);

typedef struct GsRunOptions {
  size_t struct_size;
  // The cudaStream_t that a model on a GPU works on. With one, a run may return
  // before its outputs on the device are written, and inputs on the device must
  // stay as they are until then. NULL is the session's own, which is waited
  // for.
  void* stream;
  // Unless 0, outputs stay in the memory of the model's device.
  int32_t outputs_on_device;
  // After this long a run takes no further step, and ends with
  // GS_DEADLINE_EXCEEDED. It starts as DBL_MAX, which is no timeout.
  double timeout_seconds;
  // Unless NULL, it is asked between the steps of a run, on its thread. If it
  // gives other than 0, the run ends with GS_CANCELLED. The session keeps
  // `cancel_context`, which may be anything.
  int32_t (*cancelled)(void* cancel_context);
  void* cancel_context;
  // The most bytes of host memory that a run may use for its arena, outputs and
  // temporaries. Past that it ends with GS_RESOURCE_EXHAUSTED, before
  // allocating. 0 is no limit.
  int64_t memory_limit;
} GsRunOptions;

#define GS_RUN_OPTIONS_INIT \
  {GS_STRUCT_SIZE(GsRunOptions, memory_limit), NULL, 0, DBL_MAX, NULL, NULL, 0}

// They hold for the session's later runs.
GS_API GsStatus* GsSessionSetRunOptions(GsSession* session,
                                        const GsRunOptions* options);

typedef struct GsInput {
  const char* name;
  const GsTensor* tensor;
} GsInput;

// Inputs are only read. `outputs` gets a new tensor for each of `output_names`,
// or NULL for an empty optional. NULL `output_names` stands for all the model's
// outputs, in order. The session is still good after any failure.
//
// A run that feeds none of the inputs that are state uses the session's, and
// advances it unless it fails. It gives NULL for the outputs that are state,
// and need not feed a decoder's attention_mask and position_ids. A run that
// feeds all of them has nothing to do with the session's state.
GS_API GsStatus* GsSessionRun(GsSession* session, const GsInput* inputs,
                              size_t input_count,
                              const char* const* output_names,
                              GsTensor** outputs, size_t output_count);

// GsSessionRun, which writes into those of `outputs` that are tensors already.
// The entries that are NULL get new ones. A given tensor must have its output's
// type and shape. It may share memory with an input, but not with another
// output. A failure leaves `outputs` as it was, and their contents unspecified.
//
// If no entry is NULL, a run on the CPU allocates nothing once it has seen the
// shapes, unless shapes in the model depend on data.
GS_API GsStatus* GsSessionRunInto(GsSession* session, const GsInput* inputs,
                                  size_t input_count,
                                  const char* const* output_names,
                                  GsTensor** outputs, size_t output_count);

typedef struct GsInputShape {
  const char* name;
  GsShape shape;
} GsInputShape;

// The working memory that a run on these input shapes needs, without running.
// Inputs of a fixed shape may be left out.
GS_API GsStatus* GsSessionGetArenaBytes(GsSession* session,
                                        const GsInputShape* shapes,
                                        size_t shape_count, int64_t* bytes);

// Gives back the working memory, until the next run. The state stays.
GS_API GsStatus* GsSessionTrim(GsSession* session);

// None for a model without state. The session owns `pairs`.
GS_API GsStatus* GsSessionGetStatePairs(const GsSession* session,
                                        const GsStatePair** pairs,
                                        size_t* count);
// The tokens in the caches, or 0 for a model without any.
GS_API GsStatus* GsSessionGetLength(const GsSession* session, int64_t* length);
// Puts the state back to its start.
GS_API GsStatus* GsSessionReset(GsSession* session);
// Forgets all but the first `length` tokens. State other than a cache can only
// go back to 0.
GS_API GsStatus* GsSessionRewind(GsSession* session, int64_t length);
// An independent session with the same state and run options. The caller
// destroys it.
GS_API GsStatus* GsSessionCopy(const GsSession* session, GsSession** copy);
// `tensors` gets a copy of the state of each of `input_names`. NULL for those
// stands for all, in the order of GsSessionGetStatePairs.
GS_API GsStatus* GsSessionReadState(GsSession* session,
                                    const char* const* input_names,
                                    GsTensor** tensors, size_t count);
// Copies `state`, which must have a tensor for every input that is state.
GS_API GsStatus* GsSessionWriteState(GsSession* session, const GsInput* state,
                                     size_t count);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_MODEL_H_
