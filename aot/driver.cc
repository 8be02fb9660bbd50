#include "aot/driver.h"

#include <algorithm>

#include "aot/loader.h"
#include "aot/local_ranks.h"
#include "aot/plan_variants.h"
#include "aot/ports.h"
#include "aot/progress.h"
#include "aot/target_file.h"
#include "codegen/machine.h"
#include "ir/devices.h"
#include "ir/text.h"
#include "passes/dot_decision.h"
#include "passes/fuse/huge.h"
#include "passes/kernel/winograd.h"
#include "passes/narrow/narrow_weights.h"
#include "passes/passes.h"
#include "passes/pipeline.h"
#include "passes/plan/address_space.h"
#include "passes/plan/arena_too_small.h"

namespace graphc {
namespace {

size_t PassesBeforeNarrowing() {
  return std::ranges::find(Pipeline(), &NarrowWeights, &Pass::run) - Pipeline().begin();
}

std::optional<Narrowing> RunPipeline(Module& module, const Options& options, bool allows_winograd) {
  std::optional<Narrowing> narrowing;
  for (const Pass& pass : Pipeline()) {
    ShowStage(Cat("running the pass ", pass.name));
    if (pass.run == &DecideDots && !allows_winograd) RuleOutWinograd(module);
    const bool narrows = pass.run == &NarrowWeights && options.precision != WeightPrecision::kAsIs;
    if (narrows) narrowing = {.bytes_before = ConstantBytes(module)};
    RunPasses(module, options, {&pass, 1});
    if (narrows) narrowing->bytes_after = ConstantBytes(module);
  }
  return narrowing;
}

// Leaves the result's module to the caller.
Compilation PlanInPlace(Module& module, Options options, bool allows_winograd) {
  const std::optional<Narrowing> narrowing = RunPipeline(module, options, allows_winograd);
  ShowStage("planning");
  options.target.optimize_size |= IsHuge(module);
  Plan plan = MakePlan(module, options);
  CheckAddressSpace(module, plan, options.target);
  return {options, nullptr, std::move(plan), narrowing};
}

bool UsesWinograd(const Module& module) {
  return std::ranges::any_of(module.PostOrder(), [](const Computation* computation) {
    return std::ranges::any_of(computation->PostOrder(), [](const Instruction* instruction) {
      return Winograd::Of(*instruction).has_value();
    });
  });
}

// For each module, the ranges that its inputs follow. Where that cannot be told, or no module
// follows a range, all keep it, and planning says what is wrong.
std::vector<Dims> RangesFollowed(Loader& loader, const Settings& settings) {
  const std::vector<SizeRange> ranges = RangesOf(settings);
  std::vector<Dims> followed(settings.module_paths.size());
  for (int64_t range = 0; range < std::ssize(ranges); ++range) {
    const Dims users = followed.size() > 1 ? loader.ModulesFollowing(range) : Dims();
    for (int64_t i = 0; i < std::ssize(followed); ++i) {
      if (users.empty() || Contains(users, i)) followed[i].push_back(range);
    }
  }
  return followed;
}

}  // namespace

Options LoadOptions(const Settings& settings) {
  Options options{.target = settings.target.empty() ? HostTarget() : LoadTarget(settings.target),
                  .offload = settings.offload,
                  .precision = settings.precision};
  options.threads = settings.threads.value_or(options.target.cores.value_or(1));
  options.arena_limit_bytes =
      settings.arena_limit_bytes ? settings.arena_limit_bytes : options.target.arena_limit_bytes;
  return options;
}

std::vector<std::unique_ptr<Module>> LoadModules(const Settings& settings) {
  return Loader(settings).Load(LargestSizes(settings));
}

std::vector<ModuleSpec> OpenModules(const Settings& settings) {
  const auto loader = std::make_shared<Loader>(settings);
  std::vector<ModuleSpec> specs;
  for (const Dims& own : RangesFollowed(*loader, settings)) {
    const auto read = [loader, own, i = specs.size(),
                       largest = LargestSizes(settings)](const Dims& own_sizes) {
      Dims sizes = largest;
      for (size_t k = 0; k < own.size(); ++k) sizes[own[k]] = own_sizes[k];
      return loader->Take(i, sizes);
    };
    std::vector<SizeRange> ranges;
    for (const int64_t range : own) ranges.push_back(RangesOf(settings)[range]);
    specs.push_back({read, ranges, settings.partitions, settings.cut});
  }
  return specs;
}

std::unique_ptr<Module> LoadModule(const Settings& settings) {
  return std::move(LoadModules(settings).at(0));
}

Compilation PlanModule(std::unique_ptr<Module> module, const Options& options) {
  CompletePorts(*module);
  std::unique_ptr<Module> original = options.arena_limit_bytes ? module->Clone() : nullptr;
  Compilation planned;
  try {
    planned = PlanInPlace(*module, options, /*allows_winograd=*/true);
  } catch (const ArenaTooSmall& with_winograd) {
    // Its bands are whole tiles high, and its transforms are larger than the rows they stand for.
    if (!UsesWinograd(*module)) throw;
    module = std::move(original);
    try {
      planned = PlanInPlace(*module, options, /*allows_winograd=*/false);
    } catch (const ArenaTooSmall& direct) {
      throw ArenaTooSmall(std::ranges::min(with_winograd, direct, {}, &ArenaTooSmall::least_bytes));
    }
  }
  planned.module = std::move(module);
  return planned;
}

Compilation PlanModule(const ModuleSpec& spec, const Options& options) {
  return spec.is_plain() ? PlanModule(spec.read({}), options) : PlanVariants(spec, options);
}

Compilation Compile(Compilation planned, const CodeRequest& request) {
  planned.name = request.name;
  ShowStage("generating code");
  const EntryPoint entry = planned.entry_point();
  planned.code = GenerateCode({&entry, 1}, planned.options.target, request);
  return planned;
}

Compilation Compile(std::unique_ptr<Module> module, const Options& options,
                    const CodeRequest& request) {
  return Compile(PlanModule(std::move(module), options), request);
}

std::unique_ptr<Module> WithNarrowWeights(const Module& module, const Options& options) {
  std::unique_ptr<Module> narrowed = module.Clone();
  RunPasses(*narrowed, options, Pipeline().first(PassesBeforeNarrowing() + 1));
  return narrowed;
}

Leaves RunReference(const Module& module, const Leaves& inputs) {
  ShowStage("running the reference evaluator");
  Leaves leaves;
  auto next = inputs.begin();
  for (const Shape& shape : InputShapes(module)) {
    leaves.push_back(shape.is_token() ? Literal(shape) : *next++);
  }
  const std::unique_ptr<Module> expanded = module.Clone();
  PrepareForEvaluator(*expanded);
  const auto evaluate = [&](int64_t, const graphc_hooks& hooks) {
    return Evaluate(*expanded, leaves, RankEffects(hooks));
  };
  Leaves outputs = RunOnRanks(RankCount(*expanded), evaluate)[0];
  std::erase_if(outputs, [](const Literal& output) { return output.shape().is_token(); });
  return outputs;
}

}  // namespace graphc
