#include "codegen/kernel/reductions.h"

#include <algorithm>
#include <map>
#include <utility>

#include "codegen/kernel/dot_steps.h"

namespace graphc {
namespace {

using llvm::Value;

// The running values of one reduction over the tile: for each point, each chain, each result.
struct Running {
  const Reduction& reduction;
  std::vector<Point> points;
  Guards guards;              // Those that no enclosing branch has settled.
  std::vector<int> partners;  // For a step that pairs rows: by point, its other one or kNone.
};

class ReductionEmitter {
 public:
  ReductionEmitter(llvm::IRBuilderBase& builder, const Kernel& kernel,
                   ExpressionEmitter& expressions, TileLoops& loops)
      : b_(builder), kernel_(kernel), expressions_(expressions), loops_(loops) {}

  void Reduce(int id, const std::vector<Point>& outputs) {
    const Reduction& reduction = kernel_.reductions[id];
    const bool across = reduction.vector_axis != kNone;
    Running running{reduction, {}, reduction.guards};
    for (const Point& output : outputs) {
      if (!across) running.points.push_back(output);
      for (int lane = 0; across && lane < output.lanes; ++lane) {
        const int lanes = kernel_.axes[reduction.vector_axis].lanes;
        running.points.push_back({output.offsets, reduction.vector_axis, lanes, lanes});
        if (lane > 0) running.points.back().offsets[output.vector_axis] += lane;
      }
    }
    IrValues state;
    for (const Point& point : running.points) {
      for (int chain = 0; chain < reduction.chains; ++chain) {
        for (NodeId init : reduction.inits)
          state.push_back(
              Splat(b_, expressions_.Emit(init, point), RunningWidth(reduction, point)));
      }
    }
    running.partners = PairRows(running);
    state = ReductionLoops(running, 0, state);
    for (int point = 0; point < std::ssize(running.points); ++point) {
      const int partner = running.partners[point];
      for (int chain = 0; partner > point && chain < reduction.chains; ++chain)
        UnpairRows(b_, state[point * reduction.chains + chain],
                   state[partner * reduction.chains + chain]);
    }

    const auto combine = [&](const IrValues& a, const IrValues& b) {
      return expressions_.Combine(reduction, a, b);
    };
    const size_t count = reduction.inits.size();
    auto next = state.begin();
    for (const Point& output : outputs) {
      std::vector<IrValues> groups;
      for (int lane = 0; lane < (across ? output.lanes : 1); ++lane) {
        std::vector<IrValues> chains;
        for (int chain = 0; chain < reduction.chains; ++chain, next += count)
          chains.emplace_back(next, next + count);
        for (size_t i = 0; i + 1 < chains.size(); i += 2)
          chains.push_back(combine(chains[i], chains[i + 1]));
        if (reduction.group > 1) chains.back()[0] = Ungrouped(reduction, chains.back()[0], output);
        groups.push_back(chains.back());
      }
      DefineResults(id, output, across ? FoldLanes(b_, groups, output.width, combine) : groups[0]);
    }
  }

 private:
  // Points that read the same weights.
  std::vector<int> PairRows(const Running& running) const {
    std::vector<int> partners(running.points.size(), kNone);
    if (running.reduction.step == nullptr || !running.reduction.step->pairs_rows()) return partners;
    const AxisSet& of_weights =
        expressions_.dependence()[FactorsOf(kernel_, running.reduction)->weights];
    std::map<std::vector<int>, int> waiting;
    for (int point = 0; point < std::ssize(partners); ++point) {
      std::vector<int> place = running.points[point].offsets;
      for (size_t axis = 0; axis < place.size(); ++axis) place[axis] *= of_weights[axis];
      const auto [other, is_first] = waiting.try_emplace(place, point);
      if (is_first) continue;
      partners[point] = other->second;
      partners[other->second] = point;
      waiting.erase(other);
    }
    return partners;
  }

  int RunningWidth(const Reduction& reduction, const Point& point) const {
    if (reduction.group == 1) return point.width;
    const int lanes = kernel_.axes[kernel_.vector_axis].lanes;
    return reduction.step != nullptr ? lanes : lanes * reduction.group;
  }

  Value* Ungrouped(const Reduction& reduction, Value* sums, const Point& output) {
    return Resize(b_, reduction.step != nullptr ? sums : FoldGroups(b_, sums, reduction.group),
                  output.width);
  }

  void DefineResults(int reduction, const Point& point, const IrValues& results) {
    for (NodeId id = 0; id < std::ssize(kernel_.nodes); ++id) {
      const Node& node = kernel_.nodes[id];
      if (node.kind != Node::Kind::kReduce || node.source != reduction) continue;
      const bool varies = point.width > 1 && expressions_.dependence()[id][point.vector_axis];
      expressions_.Define(id, point,
                          varies ? results[node.position] : Resize(b_, results[node.position], 1));
    }
  }

  // Skips the loops inside wherever a guard fails for the whole tile.
  IrValues ReductionLoops(Running running, size_t depth, const IrValues& state) {
    const std::vector<int>& axes = running.reduction.axes;
    Guards settled;
    Guards splitting = loops_.choice_guards();
    bool uniform = false;
    for (Guard& guard : splitting) guard = expressions_.OverTile(guard, uniform);
    for (const Guard& guard : std::exchange(running.guards, {})) {
      const Guard over_tile = expressions_.OverTile(guard, uniform);
      if (Holds(over_tile) == false) return state;
      if (Holds(over_tile) == true) continue;
      const bool is_bound = std::none_of(axes.begin() + depth, axes.end(),
                                         [&](int axis) { return guard.Uses(axis); });
      (is_bound && uniform ? settled : running.guards).push_back(guard);
      const bool has_counter =
          std::ranges::any_of(kernel_.loops, [&](int axis) { return over_tile.Uses(axis); });
      if (!uniform || !has_counter) splitting.push_back(over_tile);
    }
    return EmitIf(b_, expressions_.Test(settled, expressions_.Origin()).actual, state, [&] {
      const ExpressionEmitter::Scope scope(expressions_);
      for (const Guard& guard : settled) expressions_.Assume(guard);
      if (depth == axes.size()) {
        for (const Prefetch& prefetch : running.reduction.prefetches)
          expressions_.Emit(prefetch, expressions_.Origin());
        if (running.reduction.group > 1) return GroupedSteps(running, state);
        return running.reduction.skip_zeros_of == kNone ? Steps(running, state)
                                                        : NonZeroSteps(running, state);
      }
      return loops_.ForTiles(axes[depth], splitting, state, [&](const IrValues& carried) {
        return ReductionLoops(running, depth + 1, carried);
      });
    });
  }

  // Gathers a bit for each step of the turn whose factor is not zero, then takes just those.
  IrValues NonZeroSteps(const Running& running, const IrValues& state) {
    const int axis = running.reduction.axes.back();
    const Tile tile = expressions_.tile(axis);
    Value* steps = b_.getInt64(0);
    for (const Point& point :
         loops_.Spread({expressions_.Origin()}, axis, running.points[0].width)) {
      const ExpressionEmitter::Scope scope(
          expressions_);  // The axis is about to count steps, not tiles.
      Value* factor =
          Splat(b_, expressions_.Emit(running.reduction.skip_zeros_of, point), point.width);
      Value* counts = b_.CreateFCmpUNE(factor, llvm::Constant::getNullValue(factor->getType()));
      Value* bits = b_.CreateBitCast(Resize(b_, counts, point.lanes), b_.getIntNTy(point.lanes));
      steps = b_.CreateOr(steps,
                          b_.CreateShl(b_.CreateZExt(bits, b_.getInt64Ty()), point.offsets[axis]));
    }
    Value* count = b_.CreateUnaryIntrinsic(llvm::Intrinsic::ctpop, steps);
    Value* origin = tile.counter == nullptr
                        ? loops_.Number(tile.origin.constant())
                        : b_.CreateMul(tile.counter, loops_.Number(kernel_.axes[axis].tile));
    return EmitIf(b_, b_.CreateIsNotNull(steps), state, [&] {
      IrValues carried = state;
      carried.push_back(steps);
      carried = EmitLoop(b_, b_.getInt64(0), count, carried, [&](Value* /*turn*/, IrValues values) {
        const ExpressionEmitter::Scope scope(expressions_);
        Value* left = values.back();
        values.pop_back();
        Value* next = b_.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, left, b_.getTrue());
        expressions_.tile(axis) = {kernel_.Variable(axis),
                                   b_.CreateAdd(origin, b_.CreateTrunc(next, origin->getType())),
                                   1};
        values = Steps(running, values);
        values.push_back(b_.CreateAnd(left, b_.CreateSub(left, b_.getInt64(1))));
        return values;
      });
      carried.pop_back();
      return carried;
    });
  }

  // The data of one group, with zeros where its guards fail; or null, if they do throughout.
  Value* GroupData(const Running& running, NodeId node, const Point& point) {
    const LaneMask mask = expressions_.Test(running.guards, point);
    if (mask.Never()) return nullptr;
    Value* data = Splat(b_, expressions_.Emit(node, point), point.width);
    // The weights past the end are zero, but zero times NaN is not.
    if (!mask.Always(point) || (point.lanes < point.width && IsFloat(kernel_.nodes[node].type)))
      return expressions_.Select(mask, data, llvm::Constant::getNullValue(data->getType()), point);
    return point.lanes < point.width ? b_.CreateFreeze(data) : data;
  }

  // As Steps(), a group at a time.
  IrValues GroupedSteps(const Running& running, IrValues state) {
    const Reduction& reduction = running.reduction;
    const Factors factors = *FactorsOf(kernel_, reduction);
    const int weight_count = kernel_.axes[kernel_.vector_axis].lanes * reduction.group;
    const int count = static_cast<int>(running.points.size());
    std::vector<Point> steps =
        loops_.Spread(running.points, reduction.axes.back(), reduction.group);
    for (Point& point : steps) point.width = reduction.group;
    for (int i = 0; i < std::ssize(steps); ++i) {
      const int point = i % count, partner = running.partners[point];
      if (partner != kNone && partner < point) continue;
      const auto sums = [&](int of) -> Value*& {
        return state[of * reduction.chains + i / count % reduction.chains];
      };
      Value* data = GroupData(running, factors.data, steps[i]);
      Value* other =
          partner == kNone ? nullptr : GroupData(running, factors.data, steps[i - point + partner]);
      if (data == nullptr && other == nullptr) continue;
      Value* weights = expressions_.LoadRun(factors.weights, steps[i], weight_count);
      if (partner == kNone) {
        sums(point) = EmitDotStep(b_, reduction.step, sums(point), data, weights);
        continue;
      }
      Value* zeros = llvm::Constant::getNullValue((data != nullptr ? data : other)->getType());
      EmitPairedStep(b_, sums(point), sums(partner),
                     {data != nullptr ? data : zeros, other != nullptr ? other : zeros}, weights);
    }
    return state;
  }

  // One turn of the innermost loop.
  IrValues Steps(const Running& running, IrValues state) {
    const Reduction& reduction = running.reduction;
    std::vector<Point> steps = running.points;
    const bool across = reduction.vector_axis != kNone;
    if (!reduction.axes.empty()) {
      const int axis = reduction.axes.back();
      steps = loops_.Spread(steps, axis, kernel_.axes[axis].lanes);
    }
    const size_t count = reduction.inits.size();
    for (size_t i = 0; i < steps.size(); ++i) {
      const size_t output = i % running.points.size();
      Point& point = steps[i];
      point.width = running.points[output].width;
      const LaneMask mask = expressions_.Test(running.guards, point);
      if (mask.Never()) continue;
      const size_t chain = i / running.points.size() % reduction.chains;
      const auto values = state.begin() + (output * reduction.chains + chain) * count;
      const IrValues combined = expressions_.Accumulate(reduction, {values, values + count}, point);
      // Spare lanes are harmless unless the lanes are to be combined.
      const bool whole = mask.Always(point) && (!across || point.lanes == point.width);
      for (size_t j = 0; j < count; ++j) {
        values[j] = whole ? combined[j] : expressions_.Select(mask, combined[j], values[j], point);
      }
    }
    return state;
  }

  llvm::IRBuilderBase& b_;
  const Kernel& kernel_;
  ExpressionEmitter& expressions_;
  TileLoops& loops_;
};

}  // namespace

void EmitReduction(llvm::IRBuilderBase& builder, const Kernel& kernel,
                   ExpressionEmitter& expressions, TileLoops& loops, int id,
                   const std::vector<Point>& outputs) {
  ReductionEmitter(builder, kernel, expressions, loops).Reduce(id, outputs);
}

}  // namespace graphc
