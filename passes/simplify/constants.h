// What is known of a value at compile time.
#pragma once

#include <optional>

#include "ir/builder.h"

namespace graphc {

// The most multiply-adds or elements that the evaluator is given beyond the size of the weights:
// about a second's work.
inline constexpr int64_t kMaxFoldingWork = int64_t{1} << 25;

// The one value of all its elements, if `x` is a real constant of one element, or a broadcast of
// it.
std::optional<Literal> SplatOf(Value x);
// Whether that value is `number`. Float zeros must agree in sign.
bool IsSplat(Value x, double number);
// That value, if it is an integer that fits.
std::optional<int64_t> IntegerOf(Value x);

// The opcode of a reduction of one array that starts from its identity.
std::optional<Opcode> PlainCombiner(Value x);

// A constant, possibly broadcast.
struct SpreadConstant {
  Literal values;  // Without extents of 1.
  Dims axes;       // Where its axes lie in the broadcast.
};
std::optional<SpreadConstant> SpreadConstantOf(Value x);

// `x` and all that it depends on, in post-order, if that is a few pure ops on constants and iotas.
// Otherwise nothing. Such expressions are left where folding would make the weights larger.
std::vector<Instruction*> ConstantExpression(Instruction* x);
inline bool IsConstantExpression(Value x) { return !ConstantExpression(x.get()).empty(); }
// Whether it is also cheap enough to compute wherever it is used, as a dequantisation is.
bool IsCheapConstantExpression(Instruction* x);
// Copies such an expression to `builder`, which may be another computation's.
Value CopyConstantExpression(Value x, Builder& builder);

}  // namespace graphc
