// However a plan is cut, it gives the bits that it gives uncut. The first test draws the cuts
// at random, so that it also tries those which the cost model would not choose.
#include <gtest/gtest.h>

#include <algorithm>
#include <list>

#include "aot/executable.h"
#include "aot/thread_pool.h"
#include "passes/cut/loops.h"
#include "passes/pipeline.h"
#include "passes/plan/stages.h"
#include "passes/plan/walk.h"
#include "tests/support/compiled.h"
#include "tests/support/dice.h"
#include "tests/support/errors.h"
#include "tests/support/random_network.h"
#include "tests/support/seeds.h"

namespace graphc::cut {
namespace {

// A task that needs what an earlier one writes fails under this on every run.
constexpr graphc_hooks kLastTaskFirst = {
    .parallel_for = [](void* /*user*/, void (*task)(void*, size_t), void* context, size_t count) {
      while (count > 0) task(context, --count);
    }};

// Each box is split along `axis` at a random edge of a tile, and the later piece runs first.
void SplitBoxes(const Kernel& kernel, int axis, Dice& dice, std::vector<BoxSide>& box) {
  const Axis& loop = kernel.axes[axis];
  const size_t count = box.empty() ? 1 : box[0].begin.size();
  for (BoxSide& side : box) {
    side.begin = Concat(side.begin, side.begin);
    side.end = Concat(side.end, side.end);
  }
  BoxSide side{axis, PerPart(2 * count, 0), PerPart(2 * count, loop.extent)};
  for (size_t i = 0; i < count; ++i) {
    const int64_t edge = dice.Between(0, CeilDiv(loop.extent, loop.tile)) * loop.tile;
    side.begin[i] = side.end[count + i] = std::min(edge, loop.extent);
  }
  box.push_back(std::move(side));
}

// Each of these returns the number of parts.
int64_t SplitBoxes(KernelStep& step, Dice& dice) {
  for (int axis : step.kernel->loops) {
    if (step.box.size() < 3) SplitBoxes(*step.kernel, axis, dice, step.box);
  }
  return int64_t{1} << step.box.size();
}

int64_t SplitRows(CallStep& call, Dice& dice) {
  const auto rows = std::ranges::find_if(
      call.arguments, [](const auto& one) { return std::holds_alternative<PerPart>(one); });
  const int64_t end = std::get<PerPart>(rows[1])[0];
  const int64_t low = dice.Between(0, end), high = dice.Between(low, end);
  rows[0] = PerPart{high, 0, low};
  rows[1] = PerPart{end, low, high};
  return 3;
}

void RunInRandomBoxes(Steps& steps, Dice& dice) {
  for (Step& step : steps) {
    for (Steps* body : Bodies(step)) RunInRandomBoxes(*body, dice);
    if (CuttableKernel(step) == nullptr) continue;
    auto* call = std::get_if<CallStep>(&step.action);
    const int64_t parts = call != nullptr ? SplitRows(*call, dice)
                                          : SplitBoxes(std::get<KernelStep>(step.action), dice);
    step = {LoopStep{parts, /*parallel=*/false, {step}}, step.source};
  }
}

std::optional<Timetable> RandomTimetable(const Region& region, Dice& dice) {
  const Sweeps& last = region.stage(region.size() - 1).sweeps;
  Division division{.tasks = dice.OneOf({1, 1, 2, 3, 5}), .bands = dice.OneOf({1, 2, 3, 7, 30})};
  if (!last.others.empty() && (last.in_order.empty() || dice.OneIn(4))) {
    division.last_sweep = static_cast<int>(dice.Between(0, std::ssize(last.others) - 1));
  } else if (last.in_order.empty()) {
    return std::nullopt;
  }
  return MakeTimetable(region, division);
}

Plan InRandomRegions(const Plan& plan, const Target& target, Dice& dice) {
  const BufferUses buffers(plan);
  Plan cut = plan;
  cut.steps.clear();
  for (auto step = plan.steps.begin(); step != plan.steps.end();) {
    Region region(buffers);
    std::list<Stage> stages;
    for (auto next = step; next != plan.steps.end() && (next == step || !dice.OneIn(6)); ++next) {
      const std::optional<Stage> stage = StageOf(*next);
      if (!stage || !region.Append(stages.emplace_back(*stage))) break;
    }
    const auto table = region.size() > 0 ? RandomTimetable(region, dice) : std::nullopt;
    cut.steps.push_back(table ? MakeLoop(region, *table, PlaceWindows(region, *table, target), cut)
                              : *step);
    step += table ? region.size() : 1;
  }
  return cut;
}

// As the error for a limit of 0 names it.
int64_t LeastArenaBytes(const Module& module, Options options) {
  options.arena_limit_bytes = 0;
  const std::string error = ErrorFrom([&] { MakePlan(module, options); });
  return error == "no error" ? 0 : std::stoll(error.substr(error.rfind(" to ") + 4));
}

class RandomCutsTest : public testing::TestWithParam<uint64_t> {
 protected:
  RandomCutsTest() : module_(graph_.module->Clone()) {
    RunPasses(*module_, options_);
    uncut_ = UncutPlan(*module_, options_);
  }

  Leaves Run(Plan plan) const {
    CoalesceKernels(plan);
    PlanArena(plan);
    PruneBuffers(plan);
    VerifyPlan(plan);
    const EntryPoint entry{"tested", &plan};
    return Executable(plan, GenerateCode({&entry, 1}, options_.target, {entry.name}), entry.name)
        .Run(graph_.inputs, &kLastTaskFirst);
  }

  Dice dice_{GetParam()};
  const RandomGraph graph_ = GetParam() % 3 == 0 ? MakeRandomGraph(GetParam(), {.steps = 8})
                                                 : MakeRandomNetwork(GetParam(), 3);
  const Options options_ = HostOptions(GetParam() % 2 == 0 ? Offload::kNever : Offload::kAlways);
  const std::unique_ptr<Module> module_;
  Plan uncut_;
};

TEST_P(RandomCutsTest, BoxesAndRegionsGiveTheUncutBits) {
  const Leaves whole = Run(uncut_);
  Plan boxed = uncut_;
  RunInRandomBoxes(boxed.steps, dice_);
  EXPECT_TRUE(Run(boxed) == whole);
  EXPECT_TRUE(Run(InRandomRegions(uncut_, options_.target, dice_)) == whole);
}

TEST_P(RandomCutsTest, ThreadsAndTheArenaLimitGiveTheUncutBits) {
  const Leaves whole = Run(uncut_);
  Options options = options_;
  if (GetParam() % 4 != 0) options.threads = static_cast<int>(dice_.Between(2, 7));
  if (GetParam() % 4 != 1) {
    const int64_t least = LeastArenaBytes(*module_, options);
    options.arena_limit_bytes = least + least * dice_.OneOf({0, 0, 1, 3}) / 4;
    EXPECT_LE(MakePlan(*module_, options).arena_bytes, options.arena_limit_bytes);
  }
  const ThreadPool pool(2);
  EXPECT_TRUE(RunCompiled(*graph_.module, graph_.inputs, options, pool.hooks()) == whole);
}

INSTANTIATE_TEST_SUITE_P(, RandomCutsTest, Seeds(11), testing::PrintToStringParamName());

}  // namespace
}  // namespace graphc::cut
