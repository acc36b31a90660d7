#ifndef GEARSHIFT_BASE_MODULE_H_
#define GEARSHIFT_BASE_MODULE_H_

// Optional parts of Gearshift, which link what the core library must not.

#include <string_view>

#include "base/status.h"

namespace ge {

// The address of `symbol` in libgearshift_NAME.so, which stays loaded for good.
// The module is looked for beside the library or program that holds this code,
// and then wherever the dynamic linker looks.
absl::StatusOr<void*> LoadModuleSymbol(std::string_view name,
                                       const char* symbol);

}  // namespace ge

#endif  // GEARSHIFT_BASE_MODULE_H_
