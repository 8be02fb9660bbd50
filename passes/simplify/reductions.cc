// Reductions and pooling.

#include "passes/axes.h"
#include "passes/simplify/constants.h"
#include "passes/simplify/rules.h"
#include "passes/simplify/windows.h"

namespace graphc {
namespace {

// The initial value stays, since adding +0 changes -0.
Value ReduceOneElement(Value x) {
  const std::optional<Opcode> combiner = PlainCombiner(x);
  if (!combiner || Input(x, 0).shape().element_count() != x.shape().element_count()) return {};
  return Binary(*combiner, Reshape(Input(x, 0), x.dims()), Input(x, 1));
}

Value MergeReductions(Value x) {
  const Value inner = SoleProducer(x, 0, Opcode::kReduce);
  if (!inner || !PlainCombiner(x) || PlainCombiner(x) != PlainCombiner(inner)) return {};
  const Dims kept = OtherAxes(Input(inner, 0).rank(), inner->dimensions());
  return Remake(x, Inputs(inner),
                DimsAttrs{Sorted(Concat(inner->dimensions(), Pick(kept, x->dimensions())))});
}

// reduce(transpose(a)) -> transpose(reduce(a)), which moves fewer elements, if any.
Value ReduceOfTranspose(Value x) {
  const Value transpose = SoleProducer(x, 0, Opcode::kTranspose);
  if (!transpose || !PlainCombiner(x)) return {};
  const Dims& permutation = transpose->dimensions();
  const Dims kept = Pick(permutation, OtherAxes(transpose.rank(), x->dimensions()));
  const Value reduced = Remake(x, {Input(transpose, 0), Input(x, 1)},
                               DimsAttrs{Sorted(Pick(permutation, x->dimensions()))});
  return Transpose(reduced, PositionsOf(Sorted(kept), kept));
}

// reduce(reshape(a)) -> reshape(reduce(a)), if the reshape only adds 1s. The reshape's other users
// can then let it sink too, so that it does not part a softmax from the dot before it.
Value ReduceBeforeOnes(Value x) {
  const Value reshape = Producer(x, 0, Opcode::kReshape);
  if (!reshape || !PlainCombiner(x)) return {};
  const Value source = Input(reshape, 0);
  if (source.rank() >= reshape.rank() || !DifferOnlyInOnes(source.dims(), reshape.dims()))
    return {};
  Dims axes;
  const Dims long_axes = LongAxes(reshape.dims());
  for (size_t i = 0; i < long_axes.size(); ++i) {
    if (Contains(x->dimensions(), long_axes[i])) axes.push_back(LongAxes(source.dims())[i]);
  }
  return Reshape(Remake(x, {source, Input(x, 1)}, DimsAttrs{axes}), x.dims());
}

// Pooling whose one window covers whole axes.
Value GlobalPoolingToReduce(Value x) {
  if (!PlainCombiner(x)) return {};
  Dims axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const WindowAxis& along = x->attrs<WindowAttrs>().window[axis];
    if (along == WindowAxis{}) continue;
    if (along != WindowAxis{.size = Input(x, 0).dim(axis), .stride = along.stride}) return {};
    axes.push_back(axis);
  }
  return Reshape(Reduce({Input(x, 0)}, {Input(x, 1)}, axes, x->callee())[0], x.dims());
}

Value FoldPadIntoPooling(Value x) {
  const Value pad = Producer(x, 0, Opcode::kPad);
  if (!pad || !PlainCombiner(x) || SplatOf(Input(pad, 1)) != SplatOf(Input(x, 1))) return {};
  const std::optional<Window> window =
      AbsorbPadding(x->attrs<WindowAttrs>().window, Axes(x.rank()), pad->attrs<PadAttrs>());
  return window ? Remake(x, {Input(pad, 0), Input(x, 1)}, WindowAttrs{*window}) : Value();
}

constexpr Rule kRules[] = {
    {Opcode::kReduce, ReduceOneElement},
    {Opcode::kReduce, MergeReductions},
    {Opcode::kReduce, ReduceOfTranspose},
    {Opcode::kReduce, ReduceBeforeOnes},
    {Opcode::kReduceWindow, GlobalPoolingToReduce},
    {Opcode::kReduceWindow, FoldPadIntoPooling},
};

}  // namespace

std::span<const Rule> ReductionRules() { return kRules; }

}  // namespace graphc
