// Wraps each convolution in the transposes that make it channels-last. Then each op that reads a
// channels-last value, and can, runs channels-last too, so only the transposes at the edges remain.
#include <algorithm>
#include <optional>
#include <ranges>

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "passes/axes.h"
#include "passes/passes.h"
#include "passes/rewriter.h"
#include "passes/simplify/constants.h"

namespace graphc {
namespace {

// Where a channels-first array keeps its channels.
constexpr AxisRange kSecondAxis = {1, 2};

// The permutation that moves `channels` to the end. Reshapes may split them into several axes.
Dims ChannelsLast(int64_t rank, AxisRange channels) {
  return Concat(OtherAxes(rank, channels.axes()), channels.axes());
}

std::optional<AxisRange> AsRange(const Dims& axes) {
  if (axes.empty()) return std::nullopt;
  const AxisRange range{axes[0], axes[0] + std::ssize(axes)};
  return range.axes() == axes ? std::optional(range) : std::nullopt;
}

// A value, computed with its axes permuted.
struct Permuted {
  Value value;
  Dims order;
};

// x, transposed by `order`. Looks through the transpose that undoes that.
Value InOrder(Value x, const Dims& order) {
  if (x->is(Opcode::kTranspose)) return Transpose(Input(x, 0), Pick(x->dimensions(), order));
  return Transpose(x, order);
}

// Each of these runs `x` on an operand whose `channels` are last, or gives nothing if it cannot.
using MoveFn = std::optional<Permuted> (*)(Value x, AxisRange channels);

Attrs PermuteAttrs(Value x, const Dims& order) {
  const Attrs& attrs = x->spec().attrs;
  if (const auto* slice = std::get_if<SliceAttrs>(&attrs)) {
    return SliceAttrs{Pick(slice->starts, order), Pick(slice->limits, order),
                      Pick(slice->strides, order)};
  }
  if (const auto* pad = std::get_if<PadAttrs>(&attrs)) {
    return PadAttrs{Pick(pad->low, order), Pick(pad->high, order), Pick(pad->interior, order)};
  }
  if (const auto* pooling = std::get_if<WindowAttrs>(&attrs)) {
    WindowAttrs permuted;
    for (int64_t axis : order) permuted.window.push_back(pooling->window[axis]);
    return permuted;
  }
  if (const auto* axes = std::get_if<DimsAttrs>(&attrs)) {
    return DimsAttrs{Sorted(PositionsOf(order, axes->dimensions))};
  }
  return attrs;
}

Value OnPermutedOperands(Value x, const Dims& order) {
  Values operands = Inputs(x);
  for (Value& operand : operands) {
    if (operand.rank() > 0) operand = InOrder(operand, order);
  }
  return Remake(x, operands, PermuteAttrs(x, order));
}

std::optional<Permuted> MoveKeepingAxes(Value x, AxisRange channels) {
  const Dims order = ChannelsLast(x.rank(), channels);
  return Permuted{OnPermutedOperands(x, order), order};
}

std::optional<Permuted> MoveReduce(Value x, AxisRange channels) {
  const Dims order = ChannelsLast(Input(x, 0).rank(), channels);
  Dims kept = order;
  std::erase_if(kept, [&](int64_t axis) { return Contains(x->dimensions(), axis); });
  return Permuted{OnPermutedOperands(x, order), PositionsOf(Sorted(kept), kept)};
}

std::optional<Permuted> MoveBroadcast(Value x, AxisRange channels) {
  const std::optional<AxisRange> after = AsRange(Pick(x->dimensions(), channels.axes()));
  if (!after) return std::nullopt;
  const Dims before = ChannelsLast(Input(x, 0).rank(), channels);
  const Dims order = ChannelsLast(x.rank(), *after);
  return Permuted{BroadcastInDim(InOrder(Input(x, 0), before), Pick(x.dims(), order),
                                 PositionsOf(order, Pick(x->dimensions(), before))),
                  order};
}

std::optional<Permuted> MoveReshape(Value x, AxisRange channels) {
  const Value source = Input(x, 0);
  const std::optional<AxisRange> after = RangeAfterReshape(source.dims(), channels, x.dims());
  if (!after) return std::nullopt;
  const Dims order = ChannelsLast(x.rank(), *after);
  return Permuted{
      Reshape(InOrder(source, ChannelsLast(source.rank(), channels)), Pick(x.dims(), order)),
      order};
}

// Such as the shuffle of channels between groups.
std::optional<Permuted> MoveTranspose(Value x, AxisRange channels) {
  const auto after = AsRange(Sorted(PositionsOf(x->dimensions(), channels.axes())));
  const Dims order = after ? ChannelsLast(x.rank(), *after) : Axes(x.rank());
  return Permuted{InOrder(Input(x, 0), Pick(x->dimensions(), order)), order};
}

// A gather that takes all channels of the pixels it picks, as resizing does.
std::optional<Permuted> MoveGather(Value x, AxisRange channels) {
  const Value source = Input(x, 0);
  GatherAttrs gather = x->attrs<GatherAttrs>();
  IndexingDims& dims = gather.dims;
  const Dims spanned =
      OtherAxes(source.rank(), Concat(dims.collapsed_dims, dims.operand_batching_dims));
  if (!std::ranges::includes(spanned, channels.axes())) return std::nullopt;
  const auto after = AsRange(Pick(dims.window_dims, PositionsOf(spanned, channels.axes())));
  if (!after) return std::nullopt;
  const Dims before = ChannelsLast(source.rank(), channels);
  const Dims order = ChannelsLast(x.rank(), *after);
  gather.slice_sizes = Pick(gather.slice_sizes, before);
  dims.window_dims = Sorted(PositionsOf(order, dims.window_dims));
  dims.collapsed_dims = Sorted(PositionsOf(before, dims.collapsed_dims));
  dims.index_map = PositionsOf(before, dims.index_map);
  dims.operand_batching_dims = PositionsOf(before, dims.operand_batching_dims);
  return Permuted{Remake(x, {InOrder(source, before), Input(x, 1)}, gather), order};
}

// A gather that reads one entry of a list for each index, as a quantised activation does.
bool IsLookup(const Instruction& gather) {
  const IndexingDims& dims = gather.attrs<GatherAttrs>().dims;
  return gather.operand(0)->rank() == 1 && dims.window_dims.empty() &&
         dims.operand_batching_dims.empty() && dims.index_vector_dim == gather.operand(1)->rank();
}

// Here the channels are those of the indices.
std::optional<Permuted> MoveLookup(Value x, AxisRange channels) {
  const Dims order = ChannelsLast(x.rank(), channels);
  return Permuted{Remake(x, {Input(x, 0), InOrder(Input(x, 1), order)}), order};
}

MoveFn MoveOf(const Instruction& x) {
  if (!x.shape().is_array()) return nullptr;
  switch (x.opcode()) {
    case Opcode::kSlice:
    case Opcode::kPad:
    case Opcode::kConcatenate:
    case Opcode::kReverse:
    case Opcode::kReduceWindow:
      return MoveKeepingAxes;
    case Opcode::kReduce:
      return MoveReduce;
    case Opcode::kBroadcast:
      return MoveBroadcast;
    case Opcode::kReshape:
      return MoveReshape;
    case Opcode::kTranspose:
      return MoveTranspose;
    case Opcode::kGather:
      return IsLookup(x) ? MoveLookup : MoveGather;
    default:
      return x.has(kElementwise) ? MoveKeepingAxes : nullptr;
  }
}

Dims DataOrder(const ConvAxes& axes) {
  return Concat(Concat({axes.batch}, axes.spatial), {axes.feature});
}

ConvAttrs ChannelsLastAttrs(ConvAttrs attrs) {
  const int64_t count = std::ssize(attrs.window);
  attrs.input = attrs.output = {0, count + 1, AxisRange{1, count + 1}.axes()};
  attrs.kernel = {count + 1, count, Axes(count)};
  return attrs;
}

std::optional<Permuted> MoveConvolution(Value x) {
  const auto& old = x->attrs<ConvAttrs>();
  if (old == ChannelsLastAttrs(old)) return std::nullopt;
  const Dims kernel_order = Concat(old.kernel.spatial, {old.kernel.feature, old.kernel.batch});
  const Values operands = {InOrder(Input(x, 0), DataOrder(old.input)),
                           InOrder(Input(x, 1), kernel_order)};
  return Permuted{Remake(x, operands, ChannelsLastAttrs(old)), DataOrder(old.output)};
}

// A replaced instruction becomes the transpose back from its channels-last form. Users that move
// too look through it, and it dies if they all do.
class LayoutChooser {
 public:
  // Returns whether anything changed.
  bool Run(Computation& computation) {
    const std::vector<Instruction*> order = computation.PostOrder();
    FindConvolutionInputs(order);
    bool changed = false;
    for (Instruction* instruction : order) {
      Builder builder(*instruction);
      const std::optional<Permuted> moved = Move(builder.Wrap(instruction));
      if (!moved) continue;
      const Value restored = Transpose(moved->value, InversePermutation(moved->order));
      NoteChannels(restored, moved->order);
      // The old instruction is left for the simplifier to remove, so no address is used twice.
      instruction->ReplaceAllUsesWith(restored.get());
      changed = true;
    }
    return changed;
  }

 private:
  void FindConvolutionInputs(const std::vector<Instruction*>& order) {
    for (const Instruction* x : std::views::reverse(order)) {
      if (x->is(Opcode::kConvolution) && x->attrs<ConvAttrs>().input.feature != x->rank() - 1) {
        feeds_convolution_.insert(x->operand(0));
      } else if (feeds_convolution_.contains(x) && MoveOf(*x) != nullptr &&
                 !x->is(Opcode::kTranspose)) {
        feeds_convolution_.insert(x->operands().begin(), x->operands().end());
      }
    }
  }

  void NoteChannels(Value restored, const Dims& order) {
    if (KeepsElementOrder(restored.dims(), order)) return;
    const int64_t last_other = PositionOf(order, restored.rank() - 1);
    const auto channels = AsRange(Dims(order.begin() + last_other + 1, order.end()));
    if (channels && ChannelsLast(restored.rank(), *channels) == order) {
      channels_[restored.get()] = *channels;
    }
  }

  std::optional<Permuted> Move(Value x) {
    if (x->is(Opcode::kConvolution)) return MoveConvolution(x);
    const MoveFn move = MoveOf(*x.get());
    if (move == nullptr) return std::nullopt;
    const size_t candidates =
        move == MoveKeepingAxes || move == MoveLookup ? x->operands().size() : 1;
    for (size_t i = 0; i < candidates; ++i) {
      const auto found = channels_.find(x->operand(i));
      if (found == channels_.end()) continue;
      return move != MoveKeepingAxes || SavesTransposes(x) ? move(x, found->second) : std::nullopt;
    }
    return feeds_convolution_.contains(x.get()) ? StartBeforeConvolution(x) : std::nullopt;
  }

  // Whether moving `x` takes no more transposes than leaving it. Its result needs one more unless
  // a convolution is waiting for it.
  bool SavesTransposes(Value x) const {
    int64_t saved = feeds_convolution_.contains(x.get()) ? 1 : -1;
    for (Value operand : Inputs(x)) {
      if (channels_.contains(operand.get())) {
        ++saved;
      } else if (!IsFreeToTranspose(operand)) {
        --saved;
      }
    }
    return saved >= 0;
  }

  bool IsFreeToTranspose(Value x) const {
    // A convolution's input is transposed anyway.
    const auto is_moved_convolution = [&](const Instruction* user) {
      return user->is(Opcode::kConvolution) && user->operand(0) == x.get();
    };
    return LongAxes(x.dims()).size() <= 1 || x->is(Opcode::kBroadcast) || IsConstantExpression(x) ||
           std::ranges::any_of(x->users() | std::views::take(kUsersSearched), is_moved_convolution);
  }

  // Before the first convolution: a transpose from channels-last, or pooling.
  std::optional<Permuted> StartBeforeConvolution(Value x) {
    if (x.rank() < 3 || x.dim(1) == 1) return std::nullopt;
    const Dims order = ChannelsLast(x.rank(), kSecondAxis);
    if (x->is(Opcode::kTranspose) && x->dimensions() == InversePermutation(order)) {
      NoteChannels(x, order);
    } else if (x->is(Opcode::kReduceWindow) && x->attrs<WindowAttrs>().window[1] == WindowAxis{}) {
      return MoveKeepingAxes(x, kSecondAxis);
    }
    return std::nullopt;
  }

  // Keeps the time linear where a value has very many users.
  static constexpr int kUsersSearched = 16;

  // For each transpose back from channels-last, where it puts the channels.
  llvm::DenseMap<const Instruction*, AxisRange> channels_;
  // What reaches a channels-first convolution through ops that can move.
  llvm::DenseSet<const Instruction*> feeds_convolution_;
};

}  // namespace

void ChooseLayouts(Module& module, const Options& options) {
  bool changed = false;
  for (Computation* computation : module.PostOrder()) {
    changed = LayoutChooser().Run(*computation) || changed;
  }
  if (changed) Simplify(module, options);
}

}  // namespace graphc
