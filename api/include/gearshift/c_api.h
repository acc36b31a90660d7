#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_API_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_API_H_

#include <float.h>
#include <stddef.h>
#include <stdint.h>

// Gearshift's C API, for C99 and later.
//
// A function that can fail returns a GsStatus: NULL on success, and otherwise
// an object that the caller destroys. After a failure, the handles that it was
// to return are NULL. No pointer argument may be NULL unless that is stated, or
// it is an array of no elements. Arguments are not kept after the call, and
// handles may be destroyed in any order. The Destroy functions accept NULL.
//
// A struct with a `struct_size` starts from its INIT macro. Such structs, and
// those that only the library makes, may gain fields at the end.

#define GS_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

// Status ----------------------------------------------------------------------

typedef struct GsStatus GsStatus;

// The numbers are Abseil's and gRPC's.
typedef int32_t GsCode;
enum {
  GS_OK = 0,
  GS_CANCELLED = 1,
  GS_UNKNOWN = 2,
  GS_INVALID_ARGUMENT = 3,
  GS_DEADLINE_EXCEEDED = 4,
  GS_NOT_FOUND = 5,
  GS_ALREADY_EXISTS = 6,
  GS_PERMISSION_DENIED = 7,
  GS_RESOURCE_EXHAUSTED = 8,
  GS_FAILED_PRECONDITION = 9,
  GS_ABORTED = 10,
  GS_OUT_OF_RANGE = 11,
  GS_UNIMPLEMENTED = 12,
  GS_INTERNAL = 13,
  GS_UNAVAILABLE = 14,
  GS_DATA_LOSS = 15
};

// GS_OK for NULL.
GS_API GsCode GsStatusCode(const GsStatus* status);
// Empty for NULL. It lives as long as the status.
GS_API const char* GsStatusMessage(const GsStatus* status);
GS_API void GsStatusDestroy(GsStatus* status);

// The library: any thread may call these --------------------------------------

// "0.1.0". The text is static.
GS_API const char* GsVersion(void);
// "avx512", "avx2", "neon" or "portable". The text is static.
GS_API const char* GsInstructionSet(void);

typedef int32_t GsLogLevel;
enum { GS_LOG_DEBUG, GS_LOG_INFO, GS_LOG_WARNING, GS_LOG_ERROR, GS_LOG_OFF };

// The least severe messages that are logged, for the whole process. It starts
// as GEARSHIFT_LOG says, and otherwise is GS_LOG_OFF.
GS_API GsStatus* GsSetLogLevel(GsLogLevel level);

// Receives the messages in place of stderr, one at a time, on any thread. It
// must not call Gearshift. `context` may be anything, and is kept until the
// next call. A NULL `callback` restores stderr.
typedef void (*GsLogCallback)(void* context, GsLogLevel level,
                              const char* message);
GS_API GsStatus* GsSetLogCallback(GsLogCallback callback, void* context);

// Descriptors -----------------------------------------------------------------

// The numbers of ge::DataType. Types narrower than a byte take a byte each.
typedef int32_t GsDataType;
enum {
  GS_FLOAT32 = 0,
  GS_FLOAT16 = 1,
  GS_INT8 = 2,
  GS_INT32 = 3,
  GS_UINT8 = 4,
  GS_INT16 = 6,
  GS_UINT16 = 7,
  GS_UINT32 = 8,
  GS_INT64 = 9,
  GS_UINT64 = 10,
  GS_FLOAT64 = 11,
  GS_BOOL = 12,
  GS_STRING = 13,
  GS_COMPLEX64 = 16,
  GS_COMPLEX128 = 17,
  GS_BFLOAT16 = 27,
  GS_UNDEFINED = 28
};

// Any type by its name, such as "float8_e4m3fn", "int4" or "fp16".
GS_API GsStatus* GsParseDataType(const char* name, GsDataType* dtype);

// The numbers of ge::Format.
typedef int32_t GsFormat;
enum {
  GS_FORMAT_NCHW = 0,
  GS_FORMAT_NHWC = 1,
  GS_FORMAT_ND = 2,
  GS_FORMAT_NC1HWC0 = 3,
  GS_FORMAT_FRACTAL_Z = 4,
  GS_FORMAT_HWCN = 16,
  GS_FORMAT_FRACTAL_NZ = 29
};

// Any format by its name, such as "NDC1HWC0" or "nz". "FRACTAL_Z:96" states a
// group count, and "NC1HWC0/8" a C0.
GS_API GsStatus* GsParseFormat(const char* name, GsFormat* format);

#define GS_MAX_RANK 32
#define GS_UNKNOWN_DIM (-1)
#define GS_UNKNOWN_RANK (-1)

typedef struct GsShape {
  int32_t rank;
  int64_t dims[GS_MAX_RANK];
} GsShape;

typedef struct GsTensorDesc {
  size_t struct_size;
  GsDataType dtype;
  // How the bytes are stored.
  GsFormat format;
  GsShape shape;
  // The logical view that a packed format hides, where `has_origin` is not 0.
  int32_t has_origin;
  GsFormat origin_format;
  GsShape origin_shape;
  // In bytes, where it has been stated; 0 otherwise.
  int64_t size;
} GsTensorDesc;

#define GS_STRUCT_SIZE(type, last_field) \
  (offsetof(type, last_field) + sizeof(((type*)0)->last_field))

// A float32 scalar.
#define GS_TENSOR_DESC_INIT            \
  {GS_STRUCT_SIZE(GsTensorDesc, size), \
   GS_FLOAT32,                         \
   GS_FORMAT_ND,                       \
   {0, {0}},                           \
   0,                                  \
   GS_FORMAT_ND,                       \
   {0, {0}},                           \
   0}

// Tensors ---------------------------------------------------------------------

// A handle on a descriptor and its data. Any number of threads may read a
// tensor; one that changes it must be alone. The caller destroys every handle
// that a function returns.
typedef struct GsTensor GsTensor;

// An ND tensor with a copy of `data`, whose `size` in bytes must fit the type
// and shape. With NULL and 0 for these two, it holds zeros.
GS_API GsStatus* GsTensorCreate(GsDataType dtype, const int64_t* dims,
                                size_t rank, const void* data, size_t size,
                                GsTensor** tensor);

// The same on the caller's memory, which must stay valid while any tensor
// shares it. Then `release`, unless NULL, is called once, on any thread. It is
// not called after a failure. `context` may be anything.
typedef void (*GsRelease)(void* context);
GS_API GsStatus* GsTensorBorrow(GsDataType dtype, const int64_t* dims,
                                size_t rank, void* data, size_t size,
                                GsRelease release, void* context,
                                GsTensor** tensor);

// The same on the memory of GPU number `gpu`. Such a tensor can be the input of
// a model on that GPU, but cannot be cloned, converted or saved.
GS_API GsStatus* GsTensorBorrowCuda(int32_t gpu, GsDataType dtype,
                                    const int64_t* dims, size_t rank,
                                    void* data, size_t size, GsRelease release,
                                    void* context, GsTensor** tensor);
// A tensor of GS_STRING with a copy of `count` texts, in row-major order. With
// NULL for `sizes`, each text ends at its first NUL.
GS_API GsStatus* GsTensorCreateStrings(const int64_t* dims, size_t rank,
                                       const char* const* texts,
                                       const size_t* sizes, size_t count,
                                       GsTensor** tensor);
// The elements of such a tensor, which has `count` of them. Each text lives as
// long as the tensor, and ends in a NUL that its size does not count. `sizes`
// may be NULL.
GS_API GsStatus* GsTensorGetStrings(const GsTensor* tensor, const char** texts,
                                    size_t* sizes, size_t count);

// The GPU whose memory holds the data, or -1 for the host.
GS_API GsStatus* GsTensorGetGpu(const GsTensor* tensor, int32_t* gpu);

// A second handle on the same descriptor and data: a change through one shows
// through both. Nothing is copied.
GS_API GsStatus* GsTensorShare(const GsTensor* tensor, GsTensor** shared);
// A deep copy, which shares nothing.
GS_API GsStatus* GsTensorClone(const GsTensor* tensor, GsTensor** clone);
GS_API void GsTensorDestroy(GsTensor* tensor);

GS_API GsStatus* GsTensorGetDesc(const GsTensor* tensor, GsTensorDesc* desc);
// Describes the same bytes anew, for instance to name their format.
GS_API GsStatus* GsTensorSetDesc(GsTensor* tensor, const GsTensorDesc* desc);
// The bytes live as long as the tensor. `size` may be NULL.
GS_API GsStatus* GsTensorGetData(const GsTensor* tensor, void** data,
                                 size_t* size);

// A new tensor in another layout, of another type, or both. To leave a padded
// layout, the descriptor needs its origin. 0 threads means one for each
// physical core.
GS_API GsStatus* GsTensorConvert(const GsTensor* tensor, GsFormat format,
                                 GsDataType dtype, int32_t threads,
                                 GsTensor** converted);
// The descriptor, with its size, that GsTensorConvert gives such a tensor.
GS_API GsStatus* GsTensorDescConvert(const GsTensorDesc* desc, GsFormat format,
                                     GsDataType dtype, GsTensorDesc* converted);

struct DLManagedTensor;

// Shares the memory where it is contiguous, and copies it otherwise. On success
// `source` is taken over, and its deleter runs when the memory is let go.
GS_API GsStatus* GsTensorFromDLPack(struct DLManagedTensor* source,
                                    GsTensor** tensor);
// Shares the memory. The caller runs the deleter of `exported`, once.
GS_API GsStatus* GsTensorToDLPack(const GsTensor* tensor,
                                  struct DLManagedTensor** exported);

// Graphs ----------------------------------------------------------------------

// A model as it was loaded or built. It is immutable, and any number of threads
// may share it. The caller destroys every graph that a function returns.
typedef struct GsGraph GsGraph;

// The content tells the format. Weights are read when the graph is compiled or
// saved, which fails if the file has been written to since. A model owns its
// weights, whatever happens to the file later.
GS_API GsStatus* GsGraphLoad(const char* path, GsGraph** graph);

typedef struct GsLoadOptions {
  size_t struct_size;
  // Unless 0, leaves the weights of a .ge or compiled file in mapped pages,
  // which processes share. While the graph or a model of it lives, the file may
  // be replaced only by renaming, as GsGraphSave does. Writing over it changes
  // the answers, or ends the process with SIGBUS. Other formats are never
  // mapped.
  int32_t mmap;
} GsLoadOptions;

#define GS_LOAD_OPTIONS_INIT {GS_STRUCT_SIZE(GsLoadOptions, mmap), 0}

// NULL `options` are the defaults.
GS_API GsStatus* GsGraphLoadWithOptions(const char* path,
                                        const GsLoadOptions* options,
                                        GsGraph** graph);
// Copies the bytes.
GS_API GsStatus* GsGraphLoadFromMemory(const void* data, size_t size,
                                       GsGraph** graph);
GS_API void GsGraphDestroy(GsGraph* graph);

// By the extension: the graph as .ge or .getxt, or its weights as .npz or
// .safetensors. A failure leaves whatever was at `path`.
GS_API GsStatus* GsGraphSave(const GsGraph* graph, const char* path);

// The graph after these passes, in this order. "default" stands for all that
// compiling runs whatever the device.
GS_API GsStatus* GsGraphOptimize(const GsGraph* graph,
                                 const char* const* passes, size_t pass_count,
                                 GsGraph** optimized);

// What is known about a value before a run.
typedef struct GsValueInfo {
  const char* name;
  // Its shapes may hold GS_UNKNOWN_DIM, or have GS_UNKNOWN_RANK.
  const GsTensorDesc* desc;
  // For each logical dimension, its symbol or expression; "" if it has none.
  const char* const* dim_names;
  int32_t is_sequence;
  int32_t is_optional;
  // An input that may be left out of a run.
  int32_t has_default;
} GsValueInfo;

typedef struct GsSignature {
  size_t input_count;
  const GsValueInfo* const* inputs;
  size_t output_count;
  const GsValueInfo* const* outputs;
} GsSignature;

typedef struct GsNodeInfo {
  const char* name;
  const char* op;
  // An operand that is absent has no name, and the type GS_UNDEFINED.
  const GsSignature* signature;
} GsNodeInfo;

// The nodes of one foreign operator that cannot run, for one reason.
typedef struct GsUnsupportedOp {
  const char* op;
  const char* reason;
  int64_t count;
} GsUnsupportedOp;

typedef struct GsGraphInfo {
  const GsSignature* signature;
  // In an order in which they can run.
  size_t node_count;
  const GsNodeInfo* const* nodes;
  // What keeps the graph from compiling.
  size_t unsupported_count;
  const GsUnsupportedOp* const* unsupported;
} GsGraphInfo;

// The graph owns `info` and all that it points to.
GS_API GsStatus* GsGraphGetInfo(const GsGraph* graph, const GsGraphInfo** info);

// Both texts end in a NUL that their sizes do not count, and may hold others.
typedef struct GsMetadataEntry {
  const char* key;
  size_t key_size;
  const char* value;
  size_t value_size;
} GsMetadataEntry;

// What a model's author wrote about it, such as its labels, sorted by key.
typedef struct GsMetadata {
  size_t entry_count;
  const GsMetadataEntry* const* entries;
} GsMetadata;

// The graph owns `metadata` and all that it points to.
GS_API GsStatus* GsGraphGetMetadata(const GsGraph* graph,
                                    const GsMetadata** metadata);

// Models and sessions ---------------------------------------------------------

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

// Generating tokens -----------------------------------------------------------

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

// Building graphs -------------------------------------------------------------

// Makes a graph, for one thread at a time. Its steps need no checking: after
// one fails the others do nothing, and GsBuilderBuild returns the failure.
typedef struct GsBuilder GsBuilder;

// Stands for a value in the builder that made it; needs no destroying.
typedef uint64_t GsValue;
// An absent operand, and what a step gives when it fails.
#define GS_NO_VALUE 0

// What the `values` of an attribute point to.
typedef int32_t GsAttributeType;
enum {
  GS_ATTRIBUTE_INT,      // An int64_t. Booleans are 0 or 1.
  GS_ATTRIBUTE_FLOAT,    // A double.
  GS_ATTRIBUTE_STRING,   // Text, which may name a choice, a type or a format.
  GS_ATTRIBUTE_INTS,     // `count` of int64_t.
  GS_ATTRIBUTE_FLOATS,   // `count` of double.
  GS_ATTRIBUTE_STRINGS,  // `count` of const char*.
  GS_ATTRIBUTE_GRAPH     // A GsGraph.
};

typedef struct GsAttribute {
  const char* name;
  GsAttributeType type;
  const void* values;
  size_t count;
} GsAttribute;

// The caller destroys the builder.
GS_API GsStatus* GsBuilderCreate(GsBuilder** builder);
GS_API void GsBuilderDestroy(GsBuilder* builder);

// A dimension is symbolic where `dim_names` has a name for it. That array, and
// any of its entries, may be NULL.
GS_API GsValue GsBuilderInput(GsBuilder* builder, const char* name,
                              GsDataType dtype, const int64_t* dims,
                              const char* const* dim_names, size_t rank);
// Copies the data.
GS_API GsValue GsBuilderConstant(GsBuilder* builder, const GsTensor* tensor);
// Gives the first result.
GS_API GsValue GsBuilderOp(GsBuilder* builder, const char* op,
                           const GsValue* operands, size_t operand_count,
                           const GsAttribute* attributes,
                           size_t attribute_count);
// Another result of the op that gave `value`.
GS_API GsValue GsBuilderResultOf(GsBuilder* builder, GsValue value,
                                 size_t index);
GS_API void GsBuilderOutput(GsBuilder* builder, const char* name,
                            GsValue value);
// The graph so far; building may go on.
GS_API GsStatus* GsBuilderBuild(const GsBuilder* builder, GsGraph** graph);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_API_H_
