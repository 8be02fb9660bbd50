// The discrete Fourier transform of a list, written out term by term. The terms are numbers, or
// the values of a graph.
#pragma once

#include <cstdint>
#include <vector>

#include "ir/layers/complex_parts.h"

namespace graphc::fourier {

using Number = PartsOf<double>;

// exp(-2 pi i k / n), exact on the axes.
Number RootOfUnity(int64_t k, int64_t n);

// The least prime that divides `n`.
int64_t LeastFactor(int64_t n);

// For Number and for Parts. The work grows with the square of the length's prime factors.
template <typename T>
std::vector<PartsOf<T>> Butterfly(const std::vector<PartsOf<T>>& x);

}  // namespace graphc::fourier
