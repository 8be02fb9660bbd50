#include "passes/cut/cost.h"

#include <algorithm>
#include <cmath>

#include "passes/cache_rates.h"

namespace graphc::cut {
namespace {

// Cycles for each byte: from the second-level cache, the last, memory and another core, and moved
// within a window. The other core is taken to share no cache with this one.
constexpr double kL2Cycles = 1.0 / 32;
constexpr double kL3Cycles = 1 / kLastCacheBytesPerCycle;
constexpr double kMemoryCycles = 1 / kMemoryBytesPerCycle - kL3Cycles;
constexpr double kOtherCoreCycles = 0.25;
constexpr double kSlideCycles = 1.0 / 48;
// Of the bytes that a task reads from its own share of an array, those that another core wrote.
constexpr double kForeignShare = 0.15;
// To start a stage in a turn. A microkernel's driver has a table to fill.
constexpr double kKernelCallCycles = 30;
constexpr double kDriverCallCycles = 300;
// To find that it has nothing to do.
constexpr double kIdleCallCycles = 20;
// A loop must gain this much to be worth its tables and its more general code.
constexpr double kLoopPenalty = 1.015;
constexpr double kOpsPerCycle = 2;
constexpr double kOpsOfCostly = 12;

double Ops(const Kernel& kernel, const std::vector<NodeId>& nodes, double of_load) {
  double ops = 0;
  for (NodeId id : nodes) {
    const Node& node = kernel.nodes[id];
    if (node.kind == Node::Kind::kLoad) ops += of_load;
    if (node.kind == Node::Kind::kOp) ops += HasTrait(node.opcode, kCostly) ? kOpsOfCostly : 1;
  }
  return ops;
}

double Vectors(const Kernel& kernel, const std::vector<int>& axes) {
  double vectors = 1;
  for (int axis : axes)
    vectors *= static_cast<double>(CeilDiv(kernel.axes[axis].extent, kernel.axes[axis].lanes));
  return vectors;
}

// For a byte that was last used `distance` bytes ago.
double ByteCycles(double distance, const Target& target) {
  const auto missed = [&](int64_t cache_bytes) {
    return std::clamp(distance / static_cast<double>(cache_bytes) - 0.6, 0.0, 1.0);
  };
  return kL2Cycles * missed(target.l1_bytes) + kL3Cycles * missed(target.l2_bytes) +
         kMemoryCycles * missed(kLastCacheShareBytes);
}

double Bytes(const Stage& stage, int argument) {
  const Argument& array = stage.kernel->arguments[argument];
  const auto bytes = static_cast<double>(array.elements * ByteWidth(array.type));
  // A gather or an update touches only a little of a large array.
  const auto points = static_cast<double>(stage.kernel->Points(stage.kernel->loops));
  return stage.kernel->reductions.empty() && !array.written
             ? std::min(bytes, points * static_cast<double>(stage.kernel->nodes.size()) * 4)
             : bytes;
}

// Arithmetic hides much of the traffic, or is hidden by it.
double Overlapped(double arithmetic, double traffic) { return std::hypot(arithmetic, traffic); }

class TaskCost {
 public:
  TaskCost(const Region& region, const Timetable& table, const Windows& windows, size_t number,
           const Target& target)
      : region_(region),
        table_(table),
        windows_(windows),
        number_(number),
        task_(table.tasks[number]),
        target_(target) {
    const auto turns = static_cast<double>(std::max<size_t>(task_.turns.size(), 1));
    turn_bytes_ = outer_bytes_ = static_cast<double>(windows.task_bytes);
    for (int stage = 0; stage < region.size(); ++stage) {
      for (int i = 0; i < std::ssize(region.stage(stage).views); ++i) {
        if (region.IsWindow({stage, i})) continue;
        outer_bytes_ += Touched({stage, i});
        turn_bytes_ += Touched({stage, i}) / (Moves({stage, i}) ? turns : 1);
      }
    }
  }

  double Cycles() const {
    double cycles = 0;
    for (int stage = 0; stage < region_.size(); ++stage) cycles += StageCycles(stage);
    for (const Window& window : windows_.by_flow) {
      if (window.halo_bytes == 0) continue;
      for (const Window::Setting& setting : window.settings[number_]) {
        cycles += static_cast<double>(setting.slid.size()) *
                  (kSlideCycles + ByteCycles(turn_bytes_, target_));
      }
    }
    return cycles;
  }

 private:
  bool Moves(Use use) const { return table_.sweeps[use.stage]->Moves(use.argument); }
  double Share(int stage) const { return table_.sweeps[stage]->Share(task_.positions[stage]); }
  double Touched(Use use) const {
    return Bytes(region_.stage(use.stage), use.argument) * (Moves(use) ? Share(use.stage) : 1);
  }

  // For each byte, when the task first touches it.
  double FirstTouchCycles(Use use) const {
    if (region_.IsWindow(use)) return ByteCycles(turn_bytes_, target_);
    const Stage& stage = region_.stage(use.stage);
    const auto tasks = static_cast<double>(table_.tasks.size());
    if (stage.kernel->arguments[use.argument].constant) {
      const auto weights = static_cast<double>(region_.buffers().weight_bytes());
      return ByteCycles(outer_bytes_ + weights / (Moves(use) ? tasks : 1), target_);
    }
    return ByteCycles(outer_bytes_, target_);
  }

  // Of what the task touches, the part that another core had last.
  double ForeignShare(Use use) const {
    if (region_.IsWindow(use) || region_.stage(use.stage).kernel->arguments[use.argument].constant)
      return 0;
    const bool is_own = Moves(use) && table_.sweeps[use.stage]->writes_in_order();
    return (1 - 1 / static_cast<double>(table_.tasks.size())) * (is_own ? 2 * kForeignShare : 1);
  }

  double StageCycles(int number) const {
    const Stage& stage = region_.stage(number);
    const auto runs = static_cast<double>(std::ranges::count_if(
        task_.turns, [&](const Turn& turn) { return !turn.positions[number].empty(); }));
    const double idle = (static_cast<double>(task_.turns.size()) - runs) * kIdleCallCycles;
    if (runs == 0) return idle;
    double traffic = 0;
    double foreign_bytes = 0;
    for (int i = 0; i < std::ssize(stage.views); ++i) {
      const double again = Moves({number, i}) ? 0 : (runs - 1) * ByteCycles(turn_bytes_, target_);
      traffic += Touched({number, i}) * (FirstTouchCycles({number, i}) + again);
      foreign_bytes += Touched({number, i}) * ForeignShare({number, i});
    }
    const bool is_call = std::holds_alternative<CallStep>(stage.step->action);
    return Overlapped(stage.cycles * Share(number), traffic) + foreign_bytes * kOtherCoreCycles +
           idle + runs * (is_call ? kDriverCallCycles : kKernelCallCycles);
  }

  const Region& region_;
  const Timetable& table_;
  const Windows& windows_;
  const size_t number_;
  const Task& task_;
  const Target& target_;
  // What one turn touches, and what the whole task does.
  double turn_bytes_, outer_bytes_;
};

}  // namespace

double ArithmeticCycles(const Kernel& kernel) {
  const double outputs = Vectors(kernel, kernel.loops);
  double ops = outputs * (Ops(kernel, kernel.NeededByStores(), 0.5) +
                          static_cast<double>(kernel.stores.size()));
  for (const Reduction& reduction : kernel.reductions) {
    const bool across = reduction.vector_axis != kNone;
    // A tile shares most loads, and the first combining step fuses with a product.
    const double step = Ops(kernel, kernel.Needed(reduction.terms), across ? 0.5 : 0.05) +
                        Ops(kernel, kernel.Needed(reduction.combined), 0) - 1;
    ops += (across ? static_cast<double>(kernel.Points(kernel.loops)) : outputs) *
           Vectors(kernel, reduction.axes) *
           (reduction.step != nullptr ? 1.0 / reduction.group : std::max(step, 1.0));
  }
  return ops / kOpsPerCycle;
}

double WholeCycles(const Stage& stage, const BufferUses& buffers, const Target& target) {
  double weights = 0;
  double others = 0;
  for (int i = 0; i < std::ssize(stage.views); ++i)
    (stage.kernel->arguments[i].constant ? weights : others) += Bytes(stage, i);
  const double distance = weights + others;
  return Overlapped(
      stage.cycles,
      others * ByteCycles(distance, target) +
          weights * ByteCycles(distance + static_cast<double>(buffers.weight_bytes()), target));
}

double CutCycles(const Region& region, const Timetable& table, const Windows& windows,
                 const Target& target) {
  double slowest = 0;
  for (size_t task = 0; task < table.tasks.size(); ++task)
    slowest = std::max(slowest, TaskCost(region, table, windows, task, target).Cycles());
  // Waking and joining more threads takes longer.
  return slowest * kLoopPenalty + kForkCycles * std::log2(table.tasks.size());
}

double GatherCycles(const Region& region, int64_t tasks) {
  double bytes = 0;
  for (const Flow& flow : region.flows())
    bytes += flow.is_inner ? 0 : Bytes(region.stage(flow.writer.stage), flow.writer.argument);
  // Each line goes there, and comes back when it is next written.
  return 2 * bytes * (1 - 1 / static_cast<double>(tasks)) * kOtherCoreCycles;
}

}  // namespace graphc::cut
