// The largest input that graphc takes. Anything past these is refused with an Error, so sizes and
// offsets fit in int64_t, and recursion over nesting fits on the stack.
#pragma once

#include <cstdint>

namespace graphc {

inline constexpr int64_t kMaxRank = 32;
// Of one array, with empty axes counted as 1. It also bounds strides, paddings and dilations.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;
// Of one tuple, those of nested tuples included.
inline constexpr int64_t kMaxTupleElements = int64_t{1} << 18;
// Of tuples, of calls and loops, and of brackets and regions in a file.
inline constexpr int64_t kMaxNesting = 200;
// Of one computation, also after inlining and expansion. This many fit in a gigabyte.
inline constexpr int64_t kMaxInstructions = 600'000;
// Of one text file. Reading this many takes about a second, and under half a gigabyte.
inline constexpr int64_t kMaxInstructionsInText = 400'000;
// Of one file, and of all that a compressed one holds.
inline constexpr int64_t kMaxFileBytes = int64_t{8} << 30;

}  // namespace graphc
