#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_C_LIBRARY_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_C_LIBRARY_H_

#include <stddef.h>
#include <stdint.h>

#define GS_API __attribute__((visibility("default")))

#define GS_STRUCT_SIZE(type, last_field) \
  (offsetof(type, last_field) + sizeof(((type*)0)->last_field))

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

// Loads a shared library of ops, kernels, passes or devices, and runs its code.
// It stays for good, and a second call does nothing.
GS_API GsStatus* GsLoadPlugin(const char* path);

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

#ifdef __cplusplus
}  // extern "C"
#endif

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_C_LIBRARY_H_
