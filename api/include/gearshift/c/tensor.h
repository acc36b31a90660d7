#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_TENSOR_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_TENSOR_H_

#include <stddef.h>
#include <stdint.h>

#include "gearshift/c/library.h"  // IWYU pragma: export

#ifdef __cplusplus
extern "C" {
#endif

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
// Static text, such as "float32". It is "undefined" for a type that tensors
// cannot hold.
GS_API const char* GsDataTypeName(GsDataType dtype);
// The bytes that an element takes. It is 0 for such a type, and for strings.
GS_API size_t GsDataTypeSize(GsDataType dtype);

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
  // In bytes. Runs and conversions set it; otherwise it is 0 until stated.
  int64_t size;
} GsTensorDesc;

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

// An ND tensor with a copy of `data`, whose `size` in bytes must be at least
// what the type and shape need. With NULL and 0 for these two, it holds zeros.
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

// The same on memory that nothing may write to.
GS_API GsStatus* GsTensorBorrowConst(GsDataType dtype, const int64_t* dims,
                                     size_t rank, const void* data, size_t size,
                                     GsRelease release, void* context,
                                     GsTensor** tensor);

// The same on the memory of GPU number `gpu`. Such a tensor can be an input or
// an output of a model on that GPU, but cannot be cloned, converted or saved.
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
// The bytes live as long as the tensor. Do not write to those of a tensor that
// is read-only. `size` counts any spare bytes too, and may be NULL.
GS_API GsStatus* GsTensorGetData(const GsTensor* tensor, void** data,
                                 size_t* size);

// A new tensor in another layout, of another type, or both. To leave a padded
// layout, the descriptor needs its origin. 0 threads means one for each
// physical core.
GS_API GsStatus* GsTensorConvert(const GsTensor* tensor, GsFormat format,
                                 GsDataType dtype, int32_t threads,
                                 GsTensor** converted);
// The same into `target`, whose descriptor gives the format and the type, and
// must have the result's shape. It gets the result's origin and size. The two
// may share memory. With NULL for `pool`, the calling thread does all the work.
struct GsWorkerPool;
GS_API GsStatus* GsTensorConvertInto(const GsTensor* tensor, GsTensor* target,
                                     const struct GsWorkerPool* pool);
// The descriptor, with its size, that GsTensorConvert gives such a tensor.
GS_API GsStatus* GsTensorDescConvert(const GsTensorDesc* desc, GsFormat format,
                                     GsDataType dtype, GsTensorDesc* converted);

struct DLManagedTensor;
struct DLManagedTensorVersioned;

// Shares the memory where it is contiguous, and copies it otherwise. On success
// `source` is taken over, and its deleter runs when the memory is let go.
GS_API GsStatus* GsTensorFromDLPack(struct DLManagedTensor* source,
                                    GsTensor** tensor);
// Shares the memory. The caller runs the deleter of `exported`, once.
GS_API GsStatus* GsTensorToDLPack(const GsTensor* tensor,
                                  struct DLManagedTensor** exported);
// The same with the structure of DLPack 1.0, which also tells whether memory is
// read-only, and can hold types narrower than a byte.
GS_API GsStatus* GsTensorFromDLPackVersioned(
    struct DLManagedTensorVersioned* source, GsTensor** tensor);
GS_API GsStatus* GsTensorToDLPackVersioned(
    const GsTensor* tensor, struct DLManagedTensorVersioned** exported);

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_TENSOR_H_
