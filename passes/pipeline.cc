#include "passes/pipeline.h"

#include "ir/verify.h"
#include "passes/narrow/narrow_weights.h"
#include "passes/passes.h"

namespace graphc {
namespace {

constexpr Pass kPipeline[] = {
    {"inline", Inline},
    {"expand", Expand},
    {"simplify", Simplify},
    {"choose-layouts", ChooseLayouts},
    // After layouts, which are told from whole windows.
    {"split-pooling", SplitPooling},
    {"skip-zero-blocks", SkipZeroBlocks},
    // After the last folding, which would widen the weights again.
    {"narrow-weights", NarrowWeights},
    {"shorten-requantize", ShortenRequantize},
    {"shift-integer-dots", ShiftIntegerDots},
    {"decide-dots", DecideDots},
    {"wrap-islands", WrapIslands},
    // After islands: offloaded ops may keep their narrow types.
    {"normalize-precision", NormalizePrecision},
    {"fuse-microkernels", FuseMicrokernels},
    // After precision, so that the new converts fuse too.
    {"fuse", Fuse},
};

}  // namespace

std::span<const Pass> Pipeline() { return kPipeline; }

void RunPasses(Module& module, const Options& options, std::span<const Pass> passes) {
  for (const Pass& pass : passes) {
    pass.run(module, options);
    module.RemoveUnreachableComputations();
    Verify(module);
  }
}

void PrepareForEvaluator(Module& module) { RunPasses(module, Options{}, Pipeline().first(2)); }

}  // namespace graphc
