#include "passes/kernel/register_tile.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "passes/cache_rates.h"
#include "passes/kernel/dot_step.h"

namespace graphc {
namespace {

// The tile spans the vector axis and up to two others.
constexpr int kSides = 3;
// Just enough chains leave the pipes idle at each hiccup.
constexpr double kLatencyMargin = 1.15;
// What is left of a 32-bit Arm core's, beside pointers and counters.
constexpr int64_t kGeneralRegisters = 10;

using Counts = std::array<int64_t, kSides>;
// A set of sides, as bits.
using Sides = unsigned;

int64_t Instances(Sides sides, const Counts& counts) {
  int64_t instances = 1;
  for (int side = 0; side < kSides; ++side) {
    if ((sides >> side & 1) != 0) instances *= counts[side];
  }
  return instances;
}

// Two units that are both nearly full get in each other's way.
double Overlapped(double first, double second) {
  return std::sqrt(std::sqrt(first * first * first * first + second * second * second * second));
}

// One step of a reduction, by the sides along which its parts vary.
struct Body {
  double steps = 0;
  int64_t results = 0;
  bool reorderable = false;
  std::vector<Sides> loads, ops;
  int operand_registers = 1;
  bool pairs_rows = false;
  std::optional<Sides> by_lane;   // Of the load that serves several steps.
  bool multiplies_apart = false;  // From the addition.
  double weight_bytes = 0;        // That one vector of the tile reads over all the steps.
  Sides sliding = 0;              // Along these, loads serve several steps and stay in registers.
};

class TileSearch {
 public:
  TileSearch(Kernel& kernel, const Dependence& dependence, const Target& target)
      : kernel_(kernel), dependence_(dependence), target_(target) {
    for (int axis : kernel.loops) {
      if (kernel.axes[axis].sharing > 1 && axis != kernel.vector_axis)
        fixed_ *= kernel.axes[axis].tile;
    }
  }

  void Run() {
    // Only the innermost axes are worth tiling: points along the others share no cache lines.
    std::vector<int> others;
    for (int axis : kernel_.loops) {
      const Axis& loop = kernel_.axes[axis];
      if (axis != kernel_.vector_axis && !loop.ordered && loop.sharing == 1) others.push_back(axis);
    }
    if (others.size() > 3) others.erase(others.begin(), others.end() - 3);
    while (others.size() < 2) others.insert(others.begin(), kNone);
    for (size_t inner = others.size(); inner-- > 1;) {
      for (size_t outer = inner; outer-- > 0;) {
        Search({kernel_.vector_axis, others[inner], others[outer]});
      }
    }
    for (int side = 0; side < kSides; ++side) {
      if (best_axes_[side] == kNone) continue;
      Axis& axis = kernel_.axes[best_axes_[side]];
      axis.tile = best_counts_[side] * axis.lanes;
    }
  }

 private:
  using SideAxes = std::array<int, kSides>;

  bool InGeneralRegisters() const {
    const bool is_scalar =
        kernel_.vector_axis == kNone || kernel_.axes[kernel_.vector_axis].lanes == 1;
    return is_scalar && !IsFloat(kernel_.nodes[kernel_.reductions[0].terms[0]].type);
  }

  Sides SidesOf(const AxisSet& set) const {
    Sides sides = 0;
    for (int side = 0; side < kSides; ++side) {
      if (axes_[side] != kNone && set[axes_[side]]) sides |= 1U << side;
    }
    return sides;
  }

  Body Describe(const Reduction& reduction) const {
    Body body{
        .steps = static_cast<double>(CeilDiv(kernel_.Points(reduction.axes), reduction.group)),
        .results = std::ssize(reduction.terms),
        .reorderable = reduction.reorderable && reduction.skip_zeros_of == kNone};
    body.pairs_rows = reduction.step != nullptr && reduction.step->pairs_rows();
    // smlad's four bytes become two pairs of halfwords.
    if (body.pairs_rows ||
        (reduction.step != nullptr && reduction.step->kind == DotStep::Kind::kSmlad))
      body.operand_registers = 2;
    for (NodeId id : kernel_.Needed(reduction.terms)) {
      const Node& node = kernel_.nodes[id];
      const Sides sides = SidesOf(dependence_[id]);
      if (node.kind == Node::Kind::kLoad) body.loads.push_back(sides);
      if (LoadsSeveralSteps(kernel_, dependence_, reduction, id, target_)) body.by_lane = sides;
      if (node.kind == Node::Kind::kLoad && sides == 1)
        body.weight_bytes += body.steps * target_.vector_bytes;
      if (node.kind != Node::Kind::kOp || reduction.group > 1) continue;
      if (id == reduction.terms[0] && node.opcode == Opcode::kMultiply) {
        body.multiplies_apart = !target_.has_fma;
      } else {
        body.ops.push_back(sides);
      }
    }
    return body;
  }

  int64_t Registers(const Counts& counts) const {
    const int64_t points = counts[0] * counts[1] * counts[2] * fixed_;
    int64_t running = 0;
    int64_t operands = 0;
    for (const Body& body : bodies_) {
      // The results of an earlier reduction wait on the stack, which costs little.
      running = std::max(running, points * body.results);
      // The operand with fewer instances is held while the other streams past it.
      int64_t held = body.loads.size() > 1 ? points : 0;
      for (Sides load : body.loads) held = std::min(held, Instances(load, counts));
      if (held == points && points > 1) held = 1;
      if (body.sliding != 0 && Instances(body.sliding, counts) > 1) held += points;
      if (body.by_lane)
        held = Instances(*body.by_lane, counts) + std::min<int64_t>(counts[0], kStepsInRegister);
      operands =
          std::max(operands, (held + 1) * body.operand_registers + (target_.has_fma ? 0 : 1));
    }
    return running + operands;
  }

  // A ragged tile has as many chains as the `whole` one.
  double TileCycles(const Counts& counts, const Counts& whole) const {
    const auto points = static_cast<double>(counts[0] * counts[1] * counts[2] * fixed_);
    double cycles = 6 + points;
    for (const Body& body : bodies_) {
      double loads = 0;
      double ops = points * static_cast<double>(body.results);
      const auto of_operand = [&](Sides sides) {
        const bool slides = (sides & body.sliding) != 0 && Instances(body.sliding, counts) > 2;
        return static_cast<double>(Instances(sides, counts)) * (slides ? 0.6 : 1);
      };
      for (Sides load : body.loads)
        loads += of_operand(load) / (load == body.by_lane ? kStepsInRegister : 1);
      for (Sides op : body.ops) ops += of_operand(op);
      if (body.multiplies_apart) ops += points;
      // A row without a partner takes as long as two.
      if (body.pairs_rows) ops += static_cast<double>(counts[1] * counts[2] % 2 * counts[0]);
      // Splitting a sum into chains hides latency too, but costs the additions at the end.
      const int64_t chains =
          body.reorderable && body.steps >= 8
              ? std::max<int64_t>(kLatencyChains / (Instances(0b111, whole) * fixed_), 1)
              : 1;
      const double latency = kLatencyChains / 2.0 * kLatencyMargin / static_cast<double>(chains);
      // One instruction at a time, with nothing to hide.
      if (IsMicrocontroller(target_)) {
        cycles += body.steps * (ops + loads * (1 + body.operand_registers) / 2 + 1);
        continue;
      }
      const double folds = chains > 1 ? 12 : 0;
      // Weights that do not stay in L1 from one tile to the next come at the pace of the cache that
      // holds them, which the multiply-adds hide only in part.
      const auto vectors = static_cast<double>(counts[0]);
      const double panel_bytes = body.weight_bytes * vectors;
      const double pace =
          panel_bytes > target_.l2_bytes / 2.0 ? kLastCacheBytesPerCycle : kL2BytesPerCycle;
      const double streaming = panel_bytes > target_.l1_bytes / 2.0
                                   ? vectors * std::max(1.0, target_.vector_bytes / pace)
                                   : 0;
      cycles += body.steps * (std::max({Overlapped(ops / 2, loads / 2), latency, streaming}) +
                              streaming / 8 + 0.05 * loads + 0.1) +
                folds;
    }
    return cycles;
  }

  // Over the whole output, with the ragged last tile of each side.
  double Cycles(const Counts& counts) const {
    double cycles = 0;
    for (Sides ragged = 0; ragged < 1U << kSides; ++ragged) {
      Counts tile = counts;
      double tiles = 1;
      for (int side = 0; side < kSides; ++side) {
        const bool is_ragged = (ragged >> side & 1) != 0;
        if (is_ragged) tile[side] = units_[side] % counts[side];
        tiles *= static_cast<double>(is_ragged ? tile[side] != 0 : units_[side] / counts[side]);
      }
      // Each shape of tile is more code to fetch.
      if (tiles > 0) cycles += tiles * TileCycles(tile, counts) + 20.0 / other_points_;
    }
    return cycles * other_points_;
  }

  void Search(const SideAxes& axes) {
    axes_ = axes;
    other_points_ =
        static_cast<double>(kernel_.Points(kernel_.loops)) / static_cast<double>(fixed_);
    Sides guarded = 0;
    bodies_.clear();
    for (const Reduction& reduction : kernel_.reductions) {
      bodies_.push_back(Describe(reduction));
      bodies_.back().sliding = SidesOf(SlidingAxes(kernel_, dependence_, reduction));
      for (const Guard& guard : reduction.guards) guarded |= SidesOf(dependence_.Of(guard));
      for (NodeId id : kernel_.Needed(reduction.terms)) {
        for (const Guard& guard : kernel_.nodes[id].guards)
          guarded |= SidesOf(dependence_.Of(guard));
      }
    }
    Counts most;
    const DotStep* step = kernel_.reductions[0].step;
    const int64_t registers =
        InGeneralRegisters() ? kGeneralRegisters : target_.vector_registers - 1;
    const int64_t max_points = target_.optimize_size ? 4 : registers;
    for (int side = 0; side < kSides; ++side) {
      const Axis axis = axes[side] == kNone ? Axis() : kernel_.axes[axes[side]];
      units_[side] = CeilDiv(axis.extent, axis.lanes);
      other_points_ /= static_cast<double>(axis.extent);
      most[side] = std::min(units_[side], max_points);
    }
    // With a single row, nothing is reused, and narrow tiles make for less code.
    const bool skips = std::ranges::any_of(
        kernel_.reductions, [](const Reduction& r) { return r.skip_zeros_of != kNone; });
    most[0] = std::min<int64_t>(
        most[0], units_[1] == 1 && !skips && (target_.vector_bytes >= 64 || step != nullptr)
                     ? kLatencyChains / 2
                     : int64_t{kLatencyChains});
    // Borders along two sides would multiply the code.
    if ((guarded & 0b110) == 0b110 && units_[2] > 3) most[2] = 1;

    Counts counts;
    for (counts[0] = 1; counts[0] <= most[0]; ++counts[0]) {
      for (counts[1] = 1; counts[1] <= most[1]; ++counts[1]) {
        for (counts[2] = 1; counts[2] <= most[2]; ++counts[2]) {
          if (Instances(0b111, counts) > max_points || Registers(counts) > registers) break;
          const double cycles = Cycles(counts);
          if (cycles >= best_cycles_) continue;
          best_cycles_ = cycles;
          best_axes_ = axes;
          best_counts_ = counts;
        }
      }
    }
  }

 public:
  // The output's axes along which a vector load moves just as it does along the reduction's
  // innermost axis.
  static AxisSet SlidingAxes(const Kernel& kernel, const Dependence& dependence,
                             const Reduction& reduction) {
    AxisSet axes;
    if (reduction.axes.empty() || kernel.vector_axis == kNone) return axes;
    const int inner = reduction.axes.back();
    for (NodeId id : kernel.Needed(reduction.terms)) {
      const Node& node = kernel.nodes[id];
      if (node.kind != Node::Kind::kLoad || !dependence[id][kernel.vector_axis]) continue;
      const int64_t step = node.index.Stride(inner).value_or(0);
      for (int axis : kernel.loops) {
        const int64_t stride = node.index.Stride(axis).value_or(0) * kernel.axes[axis].lanes;
        if (step > 0 && stride > 0 && stride % step == 0 &&
            stride / step < kernel.axes[inner].extent) {
          axes.set(axis);
        }
      }
    }
    return axes;
  }

 private:
  Kernel& kernel_;
  const Dependence& dependence_;
  const Target& target_;
  int64_t fixed_ = 1;  // Points of the axes that are unrolled whole.

  SideAxes axes_{};
  Counts units_{};
  double other_points_ = 1;
  std::vector<Body> bodies_;

  double best_cycles_ = std::numeric_limits<double>::infinity();
  SideAxes best_axes_ = {kNone, kNone, kNone};
  Counts best_counts_{};
};

}  // namespace

bool SlidesUnderTile(const Kernel& kernel, const Dependence& dependence,
                     const Reduction& reduction) {
  return TileSearch::SlidingAxes(kernel, dependence, reduction).any();
}

bool LoadsSeveralSteps(const Kernel& kernel, const Dependence& dependence,
                       const Reduction& reduction, NodeId load, const Target& target) {
  if (target.arch != Arch::kAArch64 || target.optimize_size || reduction.axes.empty() ||
      reduction.vector_axis != kNone || reduction.skip_zeros_of != kNone ||
      kernel.vector_axis == kNone) {
    return false;
  }
  // Such a tile leaves too few registers.
  if (std::ranges::any_of(kernel.axes, [](const Axis& axis) { return axis.sharing > 1; }))
    return false;
  const Node& node = kernel.nodes[load];
  const int depth = reduction.axes.back();
  return node.kind == Node::Kind::kLoad && !dependence[load][kernel.vector_axis] &&
         ByteWidth(node.type) * reduction.group * kStepsInRegister == target.vector_bytes &&
         dependence.Stride(node.index, depth) == 1 &&
         kernel.axes[depth].extent >= int64_t{reduction.group} * kStepsInRegister;
}

void ChooseRegisterTile(Kernel& kernel, const Dependence& dependence, const Target& target) {
  TileSearch(kernel, dependence, target).Run();
}

}  // namespace graphc
