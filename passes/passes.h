// The passes, in the order in which they run. Each keeps the entry's signature and results.
#pragma once

#include "ir/module.h"
#include "passes/options.h"

namespace graphc {

// Makes the order of side effects explicit, then replaces calls and fusions with their bodies.
void Inline(Module& module, const Options& options);

// Leaves only core ops, with static shapes. Complex values remain only as parameters, results and
// operands of effects and custom calls, each behind a bitcast-convert. The combiner of a reduction
// or scatter holds only parameters, constants, elementwise ops, same-width bitcast-converts and a
// root tuple, all scalar. The operands of a select or clamp all have the result's extents.
void Expand(Module& module, const Options& options);

// Algebraic rules, constant folding, common subexpressions and dead code, to a fixed point.
// Afterwards no op has an empty array as its result, but for constants and what passes them on.
void Simplify(Module& module, const Options& options);

// Makes convolutions and pooling channels-last, moving transposes out to where they cancel.
void ChooseLayouts(Module& module, const Options& options);

// Pools over large windows that overlap one axis at a time.
void SplitPooling(Module& module, const Options& options);

// Splits a dot with a banded constant matrix into dots without its blocks of zeros.
void SkipZeroBlocks(Module& module, const Options& options);

// Gives the same bits as each `requantize` in fewer steps, where the range of its input allows.
void ShortenRequantize(Module& module, const Options& options);

// Makes the data of s8 dots and convolutions unsigned, on targets whose instruction needs that.
void ShiftIntegerDots(Module& module, const Options& options);

// Records a DotDecision on each dot and convolution.
void DecideDots(Module& module, const Options& options);

// Wraps what goes to XNNPACK, and what is marked for the host, in calls.
void WrapIslands(Module& module, const Options& options);

// Afterwards narrow floats and integers under 8 bits are only moved, selected and converted, or
// are operands of a dot that multiplies them as they are.
void NormalizePrecision(Module& module, const Options& options);

// Inlines XNNPACK's islands again. Each of its dots and convolutions becomes a fusion of kind
// "kCustom", with the bias and clamp that the microkernel applies, and its constants inside.
void FuseMicrokernels(Module& module, const Options& options);

// Afterwards everything that computes is inside a fusion, and each fusion is one kernel.
void Fuse(Module& module, const Options& options);

}  // namespace graphc
