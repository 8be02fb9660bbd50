// What one core can read, for the cost models. Targets give only the sizes of their caches.
#pragma once

#include <cstdint>

namespace graphc {

inline constexpr double kL2BytesPerCycle = 42;
inline constexpr double kLastCacheBytesPerCycle = 14;
inline constexpr double kMemoryBytesPerCycle = 5.5;
// An array larger than this does not stay in the last cache, beside the rest of a model.
inline constexpr int64_t kLastCacheShareBytes = 6 << 20;

}  // namespace graphc
