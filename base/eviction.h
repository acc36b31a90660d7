#ifndef GEARSHIFT_BASE_EVICTION_H_
#define GEARSHIFT_BASE_EVICTION_H_

#include <cstddef>

namespace ge {

// MappedFile::Evict() for bytes whose origin the caller does not know. Does
// nothing unless they lie in a MappedFile.
void EvictIfMapped(const void* data, size_t size);

}  // namespace ge

#endif  // GEARSHIFT_BASE_EVICTION_H_
