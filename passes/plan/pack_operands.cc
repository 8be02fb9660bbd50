#include <algorithm>

#include "passes/kernel/pack.h"
#include "passes/plan/kernel_steps.h"
#include "passes/plan/stages.h"
#include "passes/plan/walk.h"

namespace graphc {
namespace {

constexpr int64_t kRowsAtOnce = 4;  // In one turn of the copy's loop.
// Nearer rows stream into the cache as they are.
constexpr int64_t kMinStrideBytes = 512;

bool RepaysPacking(const Kernel& kernel, const Reduction& reduction, const Node& load,
                   const Target& target) {
  if (kernel.vector_axis == kNone || reduction.vector_axis != kNone || reduction.axes.empty() ||
      !reduction.guards.empty() || reduction.skip_zeros_of != kNone) {
    return false;
  }
  int64_t readers = 1;
  for (int id : kernel.loops) {
    if (!load.index.Uses(id)) readers *= CeilDiv(kernel.axes[id].extent, kernel.axes[id].tile);
  }
  const int64_t stride = *load.index.Stride(reduction.axes.back()) * ByteWidth(load.type);
  return readers >= kMinReadsToPack && stride >= kMinStrideBytes &&
         stride * kernel.Points(reduction.axes) > 2 * target.l1_bytes;
}

bool Packs(const Kernel& kernel, const Reduction& reduction, NodeId id, const Options& options) {
  const Node& load = kernel.nodes[id];
  if (load.kind != Node::Kind::kLoad || !IsPackableAtRunTime(kernel, load)) return false;
  if (reduction.group > 1) return id == FactorsOf(kernel, reduction)->weights;
  const bool saves_memory = options.target.optimize_size || options.arena_limit_bytes;
  return !saves_memory && RepaysPacking(kernel, reduction, load, options.target);
}

// Its tiles are those of `reader`, and it writes panel after panel.
Kernel PackingKernel(const Kernel& reader, const Reduction& reduction, const Node& load,
                     const Packing& packing) {
  Kernel kernel;
  kernel.arguments = {{.type = load.type, .elements = reader.arguments[load.source].elements},
                      {.type = load.type, .elements = packing.elements(), .written = true}};
  for (int id = 0; id < std::ssize(reader.axes); ++id) {
    const Axis& axis = reader.axes[id];
    kernel.AddAxis(axis.extent);
    if (!load.index.Uses(id)) continue;
    kernel.loops.push_back(id);
    if (std::ranges::count(reader.loops, id) == 0) continue;
    kernel.axes[id].tile = axis.tile;
    kernel.axes[id].lanes = axis.lanes;
    if (id == reader.vector_axis) kernel.vector_axis = id;
  }
  Axis& depth = kernel.axes[reduction.axes.back()];
  depth.tile = std::min(depth.extent, std::max<int64_t>(reduction.group, kRowsAtOnce));
  const NodeId element =
      kernel.Add({.kind = Node::Kind::kLoad, .type = load.type, .index = load.index, .source = 0});
  kernel.stores = {{1, packing.index(), element}};
  return kernel;
}

// Returns the steps that make the copies.
std::vector<KernelStep> PackFor(KernelStep& step, Plan& plan, const Options& options) {
  Kernel& kernel = *step.kernel;
  std::vector<KernelStep> copies;
  for (const Reduction& reduction : kernel.reductions) {
    for (NodeId id : kernel.Needed(reduction.terms)) {
      if (!Packs(kernel, reduction, id, options)) continue;
      Node& load = kernel.nodes[id];
      const Packing packing(kernel, load, &reduction);
      const View source = step.arguments[load.source];
      const BufferId packed = plan.AddScratch(packing.elements() * ByteWidth(load.type),
                                              plan.buffers[source.buffer].name);
      copies.push_back({std::make_shared<Kernel>(PackingKernel(kernel, reduction, load, packing)),
                        {source, {packed, Access::kWrite}}});
      load.source = static_cast<int>(kernel.arguments.size());
      load.index = packing.index();
      kernel.arguments.push_back({.type = load.type, .elements = packing.elements()});
      step.arguments.push_back({packed});
    }
  }
  if (!copies.empty()) DropUnusedArguments(step);
  return copies;
}

// Whether `copy` should go before `step`, so as not to part the steps that work on a much larger
// array. Those can then share a loop over its bands.
bool GoesBefore(const KernelStep& copy, const Step& step, const Plan& plan) {
  bool has_larger = false;
  for (const View* view : Views(step)) {
    if (view->buffer == copy.arguments[0].buffer && view->access != Access::kRead) return false;
    const Buffer& buffer = plan.buffers[view->buffer];
    has_larger |= buffer.storage == Storage::kArena &&
                  buffer.bytes >= 2 * plan.buffers[copy.arguments[1].buffer].bytes;
  }
  return has_larger && std::holds_alternative<KernelStep>(step.action);
}

}  // namespace

void PackOperands(Plan& plan, const Options& options) {
  PrecedeKernels(
      plan.steps, [&](KernelStep& step) { return PackFor(step, plan, options); },
      [&](const KernelStep& copy, const Step& step) { return GoesBefore(copy, step, plan); });
}

}  // namespace graphc
