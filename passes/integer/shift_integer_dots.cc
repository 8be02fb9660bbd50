// VNNI multiplies unsigned by signed bytes. x * w is (x + 128) * w - 128 * w, where x + 128 costs
// one operation in the kernel that makes x, and the sums of 128 * w join the bias.
#include <algorithm>

#include "ir/builder.h"
#include "ir/layers/products.h"
#include "ir/layers/quantization.h"
#include "passes/dot_decision.h"
#include "passes/inside_pad.h"
#include "passes/kernel/dot_step.h"
#include "passes/passes.h"

namespace graphc {
namespace {

constexpr int kShift = 128;

Value Unsigned(Value x) {
  return InsidePad(x, [](Value part) { return BitcastConvert(part, Type::kU8) ^ kShift; });
}

Value ShiftDot(const Instruction& dot, Value x, Value weights) {
  const auto& attrs = dot.attrs<DotAttrs>();
  const Value sums = ReduceSum(Convert(weights, Type::kS32), attrs.rhs_contracting);
  return Dot(Unsigned(x), weights, attrs, Type::kS32) +
         layers::SpreadOverDot(sums * -kShift, attrs, /*is_rhs=*/true, dot.dims());
}

Value ShiftConvolution(const Instruction& convolution, Value x, Value weights) {
  // Padding is no longer zero, so it has to be spelled out.
  ConvAttrs attrs = convolution.attrs<ConvAttrs>();
  const Value padded = PadWithZeroPoint({x}, attrs);
  const Value sums =
      ReduceSum(Convert(weights, Type::kS32), OtherAxes(weights.rank(), {attrs.kernel.batch}));
  return Convolution(Unsigned(padded), weights, attrs, Type::kS32) +
         BroadcastInDim(sums * -kShift, convolution.dims(), {attrs.output.feature});
}

}  // namespace

void ShiftIntegerDots(Module& module, const Options& options) {
  if (FindDotStep(Type::kU8, Type::kS8, options.target) == nullptr) return;
  bool changed = false;
  for (Computation* computation : module.PostOrder()) {
    for (Instruction* dot : computation->PostOrder()) {
      if (!CanTakeDotSteps(*dot) || dot->type() != Type::kS32 ||
          dot->operand(0)->type() != Type::kS8 || dot->operand(1)->type() != Type::kS8) {
        continue;
      }
      Builder b(*dot);
      const auto shift = dot->is(Opcode::kDot) ? ShiftDot : ShiftConvolution;
      computation->Replace(dot,
                           shift(*dot, b.Wrap(dot->operand(0)), b.Wrap(dot->operand(1))).get());
      changed = true;
    }
  }
  if (changed) Simplify(module, options);
}

}  // namespace graphc
