#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_EDITOR_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_EDITOR_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/graph.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

// Common edits ----------------------------------------------------------------
// Each gives a new graph, which shares the weights.

// The part between these values. No `outputs` stands for the graph's, and no
// `inputs` for those of the graph's that are needed.
GS_API GsStatus* GsGraphExtract(const GsGraph* graph, const char* const* inputs,
                                size_t input_count, const char* const* outputs,
                                size_t output_count, GsGraph** part);

typedef struct GsNamePair {
  const char* key;
  const char* value;
} GsNamePair;

// Inputs, outputs, inner values and nodes that are named by a key get its value
// for their name.
GS_API GsStatus* GsGraphRename(const GsGraph* graph, const GsNamePair* names,
                               size_t name_count, GsGraph** renamed);

// A dimension is symbolic where `dim_names` has a name for it. That array, and
// any of its entries, may be NULL.
typedef struct GsNamedShape {
  const char* name;
  const int64_t* dims;
  const char* const* dim_names;
  size_t rank;
} GsNamedShape;

// Fixes, frees or changes the dimensions of these inputs. A symbol's name, with
// one dimension, stands for that symbol in all inputs.
GS_API GsStatus* GsGraphWithShapes(const GsGraph* graph,
                                   const GsNamedShape* shapes,
                                   size_t shape_count, GsGraph** changed);

// `first` followed by `second`. A link's key is an input of `second`, and its
// value the output that feeds it. Without any, each output feeds the input of
// its name, or else a lone output feeds a lone input.
GS_API GsStatus* GsGraphJoin(const GsGraph* first, const GsGraph* second,
                             const GsNamePair* links, size_t link_count,
                             GsGraph** joined);

// Adds a pass that replaces `pattern`, such as "Mul(x, Sigmoid(x))", by
// `replacement`, such as "Silu(x)". Unless `after` is NULL, compiling runs it
// after that built-in pass. Otherwise it runs only in GsGraphOptimize.
GS_API GsStatus* GsRegisterPass(const char* name, const char* pattern,
                                const char* replacement, const char* after);

// Editors ---------------------------------------------------------------------

// Makes a new graph from another, for one thread at a time. It takes the
// handles of that graph's info, and the values that it has made itself. An edit
// that fails changes nothing. An edit of a node is checked against that node at
// once, and against the later ones by GsEditorBuild.
typedef struct GsEditor GsEditor;

// A NULL `graph` is an empty one. The caller destroys the editor.
GS_API GsStatus* GsEditorCreate(const GsGraph* graph, GsEditor** editor);
GS_API void GsEditorDestroy(GsEditor* editor);

// These add a value, as those of GsBuilder do.
GS_API GsStatus* GsEditorInput(GsEditor* editor, GsDataType dtype,
                               const GsNamedShape* input, GsValue* value);
GS_API GsStatus* GsEditorConstant(GsEditor* editor, const GsTensor* tensor,
                                  GsValue* value);
GS_API GsStatus* GsEditorOp(GsEditor* editor, const char* op,
                            const GsValue* operands, size_t operand_count,
                            const GsAttribute* attributes,
                            size_t attribute_count, GsValue* value);
GS_API GsStatus* GsEditorResultOf(GsEditor* editor, GsValue sibling,
                                  size_t index, GsValue* value);
// Copies the nodes of `graph`, adapted to the shapes of `inputs`. An input with
// a default may be absent, or left out at the end. `outputs` gets all of them.
GS_API GsStatus* GsEditorCall(GsEditor* editor, const GsGraph* graph,
                              const GsValue* inputs, size_t input_count,
                              GsValue* outputs, size_t output_count);

// What reads `old` reads `heir` instead, except for the nodes that `heir`
// itself needs. From then on, `old` stands for `heir` in this editor.
// But if `heir` was there before, `old` can only be read, not changed again.
GS_API GsStatus* GsEditorReplace(GsEditor* editor, GsValue old, GsValue heir);
// These replace the node's first result, the second by its first operand. Nodes
// that were put after it stay.
GS_API GsStatus* GsEditorReplaceNode(GsEditor* editor, GsNode node,
                                     GsValue heir);
GS_API GsStatus* GsEditorRemove(GsEditor* editor, GsNode node);
GS_API GsStatus* GsEditorSetOperand(GsEditor* editor, GsNode node, size_t index,
                                    GsValue value);
GS_API GsStatus* GsEditorSetAttribute(GsEditor* editor, GsNode node,
                                      const GsAttribute* attribute);
// The attribute gets its default.
GS_API GsStatus* GsEditorRemoveAttribute(GsEditor* editor, GsNode node,
                                         const char* name);
// Gives a constant, or an input's default, a copy of `tensor`.
GS_API GsStatus* GsEditorSetData(GsEditor* editor, GsValue value,
                                 const GsTensor* tensor);
// An output keeps its own name; GsGraphRename changes that too.
GS_API GsStatus* GsEditorRenameValue(GsEditor* editor, GsValue value,
                                     const char* name);
GS_API GsStatus* GsEditorRenameNode(GsEditor* editor, GsNode node,
                                    const char* name);

// Adds an output, or gives the one of that name another value.
GS_API GsStatus* GsEditorOutput(GsEditor* editor, const char* name,
                                GsValue value);
GS_API GsStatus* GsEditorRemoveOutput(GsEditor* editor, const char* name);
// An input that was replaced, and is no longer read, goes by itself.
GS_API GsStatus* GsEditorRemoveInput(GsEditor* editor, const char* name);
// A NULL `value` removes the key.
GS_API GsStatus* GsEditorSetMetadata(GsEditor* editor, const char* key,
                                     const char* value);

// The name and type of a value, as the edits so far have made it. `info` lives
// until the next such call on this editor.
GS_API GsStatus* GsEditorGetInfo(GsEditor* editor, GsValue value,
                                 const GsValueInfo** info);

// The graph so far, without the nodes that no output needs. Editing may go on,
// after a failure too.
GS_API GsStatus* GsEditorBuild(GsEditor* editor, GsGraph** graph);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_EDITOR_H_
