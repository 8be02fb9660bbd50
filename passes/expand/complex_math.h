// Elementwise functions of complex values, written on their real and imaginary parts.
#pragma once

#include <vector>

#include "ir/layers/complex_parts.h"

namespace graphc {

// Overflows only if the result does.
Value Magnitude(const Parts& z);
// Orders by the real part, then by the imaginary part.
Value CompareParts(const Parts& a, Direction direction, const Parts& b);
// Any elementwise op from complex values to a complex value that mixes the two parts.
// Branch cuts are C's: the sign of a zero says on which side a point lies.
Parts ComplexFunction(Opcode opcode, const std::vector<Parts>& arguments);

}  // namespace graphc
