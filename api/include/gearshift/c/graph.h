#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_GRAPH_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_GRAPH_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/tensor.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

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

// By the extension: the graph as .ge, .getxt or .onnx, or its weights as .npz
// or .safetensors. A failure leaves whatever was at `path`.
GS_API GsStatus* GsGraphSave(const GsGraph* graph, const char* path);

typedef struct GsSaveOptions {
  size_t struct_size;
  // These two make a .getxt file that is easy to edit. Unless 0, the first
  // moves the weights to "PATH.safetensors". If the second is 0, only the types
  // that cannot be inferred are stated.
  int32_t side_weights;
  int32_t types;
} GsSaveOptions;

#define GS_SAVE_OPTIONS_INIT {GS_STRUCT_SIZE(GsSaveOptions, types), 0, 1}

// NULL `options` are the defaults.
GS_API GsStatus* GsGraphSaveWithOptions(const GsGraph* graph, const char* path,
                                        const GsSaveOptions* options);

// The graph after these passes, in this order. "default" stands for all that
// compiling runs whatever the device.
GS_API GsStatus* GsGraphOptimize(const GsGraph* graph,
                                 const char* const* passes, size_t pass_count,
                                 GsGraph** optimized);

// Stands for a value in the builder or editor that made it, or in any editor of
// the graph that has it. It needs no destroying.
typedef uint64_t GsValue;
// An absent operand, and what a step gives when it fails.
#define GS_NO_VALUE 0
// Stands for a node in any editor of the graph that has it.
typedef uint64_t GsNode;

// What the `values` of an attribute point to.
typedef int32_t GsAttributeType;
enum {
  GS_ATTRIBUTE_INT,      // An int64_t. Booleans are 0 or 1.
  GS_ATTRIBUTE_FLOAT,    // A double.
  GS_ATTRIBUTE_STRING,   // Text, which may name a choice, a type or a format.
  GS_ATTRIBUTE_INTS,     // `count` of int64_t.
  GS_ATTRIBUTE_FLOATS,   // `count` of double.
  GS_ATTRIBUTE_STRINGS,  // `count` of const char*.
  GS_ATTRIBUTE_GRAPH,    // A GsGraph.
  GS_ATTRIBUTE_TENSOR    // A GsTensor.
};

typedef struct GsAttribute {
  const char* name;
  GsAttributeType type;
  const void* values;
  size_t count;
} GsAttribute;

struct GsNodeInfo;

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
  // The rest is set only for the values of a GsGraphInfo. `id` is the position
  // among its `values`: names may repeat, or be missing.
  size_t id;
  GsValue handle;
  int32_t is_constant;
  // NULL for an input or a constant.
  const struct GsNodeInfo* producer;
  // The nodes that read it, each once, in the graph's order.
  size_t user_count;
  const struct GsNodeInfo* const* users;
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
  size_t id;  // Its position among the graph's nodes.
  GsNode handle;
  // All of them, with the defaults. A subgraph is one of them.
  size_t attribute_count;
  const GsAttribute* attributes;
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
  size_t value_count;
  const GsValueInfo* const* values;
} GsGraphInfo;

// The graph owns `info` and all that it points to.
GS_API GsStatus* GsGraphGetInfo(const GsGraph* graph, const GsGraphInfo** info);

// Those of the graph's info, by name. Of several, an input or output counts, or
// else the last. The name of its result finds a node too.
GS_API GsStatus* GsGraphFindValue(const GsGraph* graph, const char* name,
                                  const GsValueInfo** value);
GS_API GsStatus* GsGraphFindNode(const GsGraph* graph, const char* name,
                                 const GsNodeInfo** node);

// A new handle on the data of a constant, or of an input's default. It shares
// the graph's memory unless it has to be unpacked, and nobody may write to it.
GS_API GsStatus* GsGraphGetData(const GsGraph* graph, GsValue value,
                                GsTensor** data);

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

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_GRAPH_H_
