#include "passes/plan/kernel_steps.h"

#include <algorithm>
#include <map>

#include "ir/text.h"
#include "passes/kernel/pack.h"
#include "passes/kernel/schedule.h"
#include "passes/plan/stages.h"
#include "passes/plan/walk.h"
#include "passes/plan/weight_traffic.h"

namespace graphc {
namespace {

constexpr int64_t kMinPrefetchedBytes = 32 << 10;
// Enough for four rows of two vectors. Four divides most images' widths, so bands need no halo.
constexpr int kModestRegisters = 13;

// By the original constant and the layout.
using PackedConstants = std::map<std::pair<BufferId, std::string>, BufferId>;

Reduction* ReductionOver(Kernel& kernel, const Index& index) {
  for (Reduction& reduction : kernel.reductions) {
    if (std::ranges::any_of(reduction.axes, [&](int axis) { return index.Uses(axis); })) {
      return &reduction;
    }
  }
  return nullptr;
}

void PackConstants(KernelStep& step, Plan& plan, PackedConstants& packed, bool prefetch) {
  Kernel& kernel = *step.kernel;
  const Dependence dependence(kernel);
  for (Node& load : kernel.nodes) {
    if (load.kind != Node::Kind::kLoad || !IsPackable(kernel, dependence, load)) continue;
    Reduction* reduction = ReductionOver(kernel, load.index);
    const bool is_dense =
        kernel.vector_axis == kNone || load.index.Stride(kernel.vector_axis).value_or(2) / 2 == 0;
    if (reduction == nullptr && is_dense) continue;
    const Packing packing(kernel, load, reduction);
    const BufferId source = step.arguments[load.source].buffer;
    const auto [entry, is_new] = packed.try_emplace({source, Cat(load.type, packing.Key())});
    if (is_new) {
      const Shape flat(load.type, {kernel.arguments[load.source].elements});
      entry->second = plan.AddConstant(packing.Apply(plan.buffers[source].data.Reinterpret(flat)),
                                       plan.buffers[source].name);
    }
    load.source = static_cast<int>(kernel.arguments.size());
    load.index = packing.index();

    kernel.arguments.push_back(
        {.type = load.type, .elements = packing.elements(), .constant = true});
    step.arguments.push_back({entry->second});
    if (prefetch && reduction != nullptr &&
        packing.elements() * ByteWidth(load.type) >= kMinPrefetchedBytes) {
      PrefetchNextPanel(kernel, load, packing.panel(), *reduction);
    }
  }
  DropUnusedArguments(step);
}

}  // namespace

void DropUnusedArguments(KernelStep& step) {
  Kernel& kernel = *step.kernel;
  std::vector<int> renumbered(kernel.arguments.size(), kNone);
  const auto for_each_use = [&](const auto& visit) {
    for (Node& node : kernel.nodes) {
      if (node.kind == Node::Kind::kLoad) visit(node.source);
    }
    for (Store& store : kernel.stores) visit(store.argument);
    for (Reduction& reduction : kernel.reductions) {
      for (Prefetch& prefetch : reduction.prefetches) visit(prefetch.argument);
    }
  };
  std::vector<Argument> arguments;
  std::vector<View> views;
  for_each_use([&](int& argument) {
    if (renumbered[argument] == kNone) {
      renumbered[argument] = static_cast<int>(arguments.size());
      arguments.push_back(kernel.arguments[argument]);
      views.push_back(step.arguments[argument]);
    }
    argument = renumbered[argument];
  });
  for (Argument& argument : arguments) {
    for (int& input : argument.may_overwrite) input = renumbered[input];
    std::erase(argument.may_overwrite, kNone);
  }
  kernel.arguments = std::move(arguments);
  step.arguments = std::move(views);
}

void PrecedeKernels(Steps& steps,
                    const std::function<std::vector<KernelStep>(KernelStep&)>& prepare,
                    const std::function<bool(const KernelStep&, const Step&)>& goes_before) {
  Steps all;
  for (Step& step : steps) {
    for (Steps* body : Bodies(step)) PrecedeKernels(*body, prepare, goes_before);
    if (auto* kernel = std::get_if<KernelStep>(&step.action)) {
      for (KernelStep& before : prepare(*kernel)) {
        auto place = all.end();
        while (goes_before && place != all.begin() && goes_before(before, place[-1])) --place;
        all.insert(place, {std::move(before), step.source});
      }
    }
    all.push_back(std::move(step));
  }
  steps = std::move(all);
}

void ScheduleKernels(Plan& plan, const Target& target, IntegerTiles tiles) {
  Target for_integers = target;
  for_integers.optimize_size |= tiles == IntegerTiles::kSmall;
  if (tiles == IntegerTiles::kModest)
    for_integers.vector_registers = std::min(target.vector_registers, kModestRegisters);
  PackedConstants packed;
  const bool prefetch =
      target.vector_bytes > 0 && !target.optimize_size && plan.WeightBytes() > 2 * target.l2_bytes;
  ForEachStep(plan.steps, [&](Step& step) {
    auto* kernel = std::get_if<KernelStep>(&step.action);
    if (kernel == nullptr) return;
    SkipZeroRows(*kernel, plan, target);
    const bool is_exact = std::ranges::none_of(kernel->kernel->nodes,
                                               [](const Node& node) { return IsFloat(node.type); });
    Schedule(*kernel->kernel, is_exact ? for_integers : target);
    PackConstants(*kernel, plan, packed, prefetch);
  });
  AlternateDirections(plan, target);
}

}  // namespace graphc
