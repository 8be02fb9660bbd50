// Pooling over large windows that overlap is done one axis at a time: 9 x 9 then takes 18 steps for
// each result, not 81.
#include <algorithm>

#include "passes/kernel/dot_step.h"
#include "passes/passes.h"
#include "passes/rewriter.h"
#include "passes/simplify/constants.h"

namespace graphc {
namespace {

// To store an element of the array in between and load it again, in steps of a window.
constexpr double kStoreSteps = 5;

Value SplitOuterAxis(Value x) {
  const std::optional<Opcode> combiner = PlainCombiner(x);
  // A narrow sum would be rounded half way.
  const bool selects = combiner == Opcode::kMaximum || combiner == Opcode::kMinimum;
  if (!selects && (combiner != Opcode::kAdd || BitWidth(x.type()) < 32)) return {};

  Window rest = x->attrs<WindowAttrs>().window, first(rest.size());
  const auto outer = std::ranges::find_if(rest, [](const WindowAxis& w) { return w.size > 1; });
  if (outer == rest.end() || x.shape().element_count() == 0) return {};
  const int64_t axis = outer - rest.begin();
  std::swap(*outer, first[axis]);

  double rest_steps = 1, between = 1;  // For each result.
  for (int64_t i = 0; i < x.rank(); ++i) {
    rest_steps *= static_cast<double>(rest[i].size);
    if (i == axis) continue;
    between *= static_cast<double>(Input(x, 0).dim(i)) / static_cast<double>(x.dim(i));
  }
  const auto first_steps = static_cast<double>(first[axis].size);
  if (between * (first_steps + kStoreSteps) + rest_steps >= first_steps * rest_steps ||
      rest_steps == 1)
    return {};
  const Value half = ReduceWindow({Input(x, 0)}, {Input(x, 1)}, first, x->callee())[0];
  return Remake(x, {half, Input(x, 1)}, WindowAttrs{rest});
}

constexpr Rule kRules[] = {{Opcode::kReduceWindow, SplitOuterAxis}};

}  // namespace

void SplitPooling(Module& module, const Options& options) {
  // The array in between takes memory.
  if (!options.target.optimize_size && !IsMicrocontroller(options.target)) Rewrite(module, kRules);
}

}  // namespace graphc
