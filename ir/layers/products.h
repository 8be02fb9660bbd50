// Matrix products in NumPy's forms.
#pragma once

#include <optional>
#include <string_view>

#include "ir/builder.h"

namespace graphc::layers {

// numpy.matmul: leading axes broadcast, and either side may be a vector. An axis that only one
// side has is never copied.
Value BatchMatMul(Value lhs, Value rhs, std::optional<Type> type = std::nullopt);

// x[..., k] times weights[n, k], giving [..., n].
Value Dense(Value x, Value weights, std::optional<Type> type = std::nullopt);

// Broadcasts `sums`, an operand of a dot summed over its contracting axes, to the dot's extents.
Value SpreadOverDot(Value sums, const DotAttrs& attrs, bool is_rhs, const Dims& dot_dims);

// numpy.einsum, from left to right.
Value Einsum(std::string_view equation, const Values& operands);

}  // namespace graphc::layers
