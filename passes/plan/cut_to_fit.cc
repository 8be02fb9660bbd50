// The cutter only estimates the arena, so its plans are placed, and its budget lowered, until one
// fits.
#include <algorithm>
#include <limits>
#include <optional>

#include "ir/text.h"
#include "passes/cut/cutter.h"
#include "passes/plan/arena_too_small.h"
#include "passes/plan/stages.h"
#include "passes/plan/walk.h"

namespace graphc {
namespace {

using cut::Cutter;
using cut::Goal;

constexpr size_t kMaxNamedBuffers = 4;
constexpr IntegerTiles kSmallerTiles[] = {IntegerTiles::kModest, IntegerTiles::kSmall};

// What it may cost to stay within the layer-by-layer peak, and to leave room in it for the inputs
// and outputs. A model is quantized to make it small, so there the second is worth as much.
constexpr double kMaxSlowdownForPeak = 1.25;
constexpr double kMaxSlowdownForPorts = 1.01;
// A plan that meets the limit at no more cost than this ends the search.
constexpr double kNegligibleSlowdown = 1.02;

// The fastest plan that is found to fit. Failing that, the one with the least estimate, which is
// the same for any limit.
Cutter::Result Fit(const Cutter& cutter, int64_t limit_bytes) {
  for (int64_t budget = limit_bytes;;) {
    Cutter::Result cut = cutter.Cut(budget);
    CoalesceKernels(cut.plan);
    PlanArena(cut.plan);
    if (cut.plan.arena_bytes <= limit_bytes || cut.estimated_bytes <= cutter.LeastBytes())
      return cut;
    budget = cut.estimated_bytes - 1 - cut.estimated_bytes / 64;
  }
}

// Replaces `best` with a plan that fits, if it has to and there is one that is quick enough.
// Returns whether it then fits.
bool Tighten(const Cutter& cutter, int64_t limit_bytes, double max_slowdown, Cutter::Result& best) {
  if (best.plan.arena_bytes <= limit_bytes) return true;
  if (cutter.LeastBytes() > limit_bytes) return false;
  Cutter::Result smaller = Fit(cutter, limit_bytes);
  if (smaller.plan.arena_bytes > limit_bytes ||
      static_cast<double>(smaller.cycles) / max_slowdown > static_cast<double>(best.cycles)) {
    return false;
  }
  best = std::move(smaller);
  return true;
}

int64_t PortBytes(const Plan& plan) {
  int64_t bytes = 0;
  for (const auto* ports : {&plan.inputs, &plan.outputs}) {
    for (const Port& port : *ports) bytes += port.shape.bytes();
  }
  return bytes;
}

// Whether some layer's results are single bytes.
bool IsQuantized(const Plan& plan) {
  bool found = false;
  ForEachStep(plan.steps, [&](const Step& step) {
    const auto* call = std::get_if<KernelStep>(&step.action);
    if (call == nullptr || call->kernel->reductions.empty()) return;
    found |= std::ranges::any_of(call->kernel->arguments, [](const Argument& array) {
      return array.written && (array.type == Type::kS8 || array.type == Type::kU8);
    });
  });
  return found;
}

// An arena that overflows the cache is halved for as long as that costs next to nothing in all.
void Halve(const Cutter& cutter, const Target& target, Cutter::Result& best) {
  const double most_cycles = kNegligibleSlowdown * static_cast<double>(best.cycles);
  while (best.plan.arena_bytes > 2 * target.l2_bytes &&
         Tighten(cutter, best.plan.arena_bytes / 2, most_cycles / static_cast<double>(best.cycles),
                 best)) {
  }
}

// The fastest plan that needs no more memory than an interpreter would. Such a one keeps the inputs
// and outputs in its arena, so where it costs little, theirs is counted too.
Cutter::Result DefaultCut(const Module& module, const Plan& plan, const Cutter& for_speed,
                          const Options& options) {
  Cutter::Result best = Fit(for_speed, std::numeric_limits<int64_t>::max());
  Halve(for_speed, options.target, best);
  std::optional<Cutter> for_memory;
  const auto insist = [&](int64_t limit_bytes, double max_slowdown) {
    if (Tighten(for_speed, limit_bytes, max_slowdown, best)) return true;
    if (!for_memory) for_memory.emplace(plan, options, Goal::kMemory);
    return Tighten(*for_memory, limit_bytes, max_slowdown, best);
  };
  const int64_t peak = for_speed.load().LayerByLayerBytes(/*with_ports=*/false);
  if (options.threads > 1) {
    // Each thread has windows of its own.
    Tighten(for_speed, options.threads * peak, kMaxSlowdownForPeak, best);
    return best;
  }
  // Where the peak is out of reach, the arena should still be near it.
  for (int64_t limit = peak; limit > 0 && !insist(limit, kMaxSlowdownForPeak);)
    limit += limit / 2 + 1;
  const int64_t room = for_speed.load().LayerByLayerBytes(/*with_ports=*/true) - PortBytes(plan);
  // Inputs in floats would leave the integer layers so little room that only slow tiles fit.
  const auto is_float = [](const Port& port) { return IsFloat(port.shape.type()); };
  if (room <= 0 || !IsQuantized(plan) || std::ranges::any_of(plan.inputs, is_float)) {
    Tighten(for_speed, room, kMaxSlowdownForPorts, best);
    return best;
  }
  if (insist(room, kMaxSlowdownForPeak)) return best;
  for (const IntegerTiles tiles : kSmallerTiles) {
    const Plan other = UncutPlan(module, options, tiles);
    if (Tighten(Cutter(other, options, Goal::kMemory), room, kMaxSlowdownForPeak, best)) break;
  }
  return best;
}

ArenaTooSmall TooLarge(const Plan& least, int64_t limit_bytes) {
  std::vector<BufferId> live = ArenaLoad(least).BuffersAtPeak();
  const size_t unnamed = live.size() - std::min(live.size(), kMaxNamedBuffers);
  live.resize(live.size() - unnamed);
  const std::string names = Join(live, ", ", [&](BufferId id) {
    return Cat("'", least.buffers[id].name, "' (", least.buffers[id].bytes, " bytes)");
  });
  return {least.arena_bytes, limit_bytes,
          Cat(names, unnamed > 0 ? Cat(" and ", unnamed, " more") : "")};
}

}  // namespace

Plan CutToFit(const Module& module, const Options& options) {
  const Plan plan = UncutPlan(module, options);
  const Cutter for_speed(plan, options, Goal::kSpeed);
  Cutter::Result fast = DefaultCut(module, plan, for_speed, options);
  const int64_t limit = options.arena_limit_bytes.value_or(fast.plan.arena_bytes);
  if (Tighten(for_speed, limit, kNegligibleSlowdown, fast)) return std::move(fast.plan);

  Plan least = std::move(fast.plan);
  const auto fits = [&](const Plan& uncut) {
    Plan small = Fit(Cutter(uncut, options, Goal::kMemory), limit).plan;
    if (small.arena_bytes < least.arena_bytes) least = std::move(small);
    return least.arena_bytes <= limit;
  };
  if (fits(plan)) return least;
  for (const IntegerTiles tiles : kSmallerTiles) {
    if (IsQuantized(plan) && fits(UncutPlan(module, options, tiles))) return least;
  }
  throw TooLarge(least, limit);
}

}  // namespace graphc
