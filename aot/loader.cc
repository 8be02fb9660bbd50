#include "aot/loader.h"

#include "aot/ports.h"
#include "aot/progress.h"
#include "aot/weights.h"
#include "ir/port_shapes.h"
#include "passes/sizes/bounded_inputs.h"

namespace graphc {

std::vector<SizeRange> RangesOf(const Settings& settings) {
  std::vector<SizeRange> ranges;
  for (const auto& [name, min, max] : settings.dims) {
    if (max) ranges.push_back({name, min, *max});
  }
  return ranges;
}

Dims LargestSizes(const Settings& settings) {
  Dims largest;
  for (const SizeRange& range : RangesOf(settings)) largest.push_back(range.max);
  return largest;
}

std::vector<std::unique_ptr<Module>> Loader::Load(const Dims& sizes) {
  ShowStage("reading");
  const std::string& weights_path = settings_.weights_path;
  if (readers_.size() != settings_.module_paths.size()) {
    if (!weights_path.empty()) weights_ = ReadTensors(weights_path);
    readers_.clear();
    for (const std::string& path : settings_.module_paths) readers_.push_back(OpenModule(path));
  }
  ReadOptions read = settings_.read;
  read.bind = [&](const std::vector<std::string>& names) {
    return MatchWeights(names, weights_, weights_path);
  };
  Dims extents;
  // A --dim is a fault only if all modules lack it.
  std::map<std::string, size_t> takers;
  read.may_lack = [&](const std::string& dim) { return --takers[dim] != 0; };
  for (auto size = sizes.begin(); const DimSetting& dim : settings_.dims) {
    read.dims[dim.name] = extents.emplace_back(dim.max ? *size++ : dim.extent);
    takers[dim.name] = readers_.size();
  }
  std::vector<std::unique_ptr<Module>> modules;
  for (ModuleReader& reader : readers_) {
    std::unique_ptr<Module> module = reader(read);
    if (!extents.empty() && HasBoundedInputs(*module)) {
      // It is the same at every size, so it is parsed only once.
      const std::shared_ptr<const Module> bounded = std::move(module);
      reader = [bounded](const ReadOptions&) { return bounded->Clone(); };
      module = FixBoundedInputs(*bounded, extents);
    }
    CompletePorts(*modules.emplace_back(std::move(module)));
  }
  if (!weights_path.empty()) BindWeights(modules, weights_, weights_path);
  if (!settings_.aliases.empty()) SetAliases(modules, settings_.aliases);
  if (sizes.empty()) {
    readers_.clear();
    weights_.clear();
  }
  return modules;
}

std::unique_ptr<Module> Loader::Take(size_t module, const Dims& sizes) {
  if (kept_.empty() || kept_[module] == nullptr || kept_sizes_ != sizes) {
    kept_ = Load(sizes);
    kept_sizes_ = sizes;
  }
  return std::move(kept_[module]);
}

Dims Loader::ModulesFollowing(int64_t range) {
  constexpr int64_t kMaxTries = 130;  // Finds two sizes where only multiples of 64 are allowed.
  Dims sizes = LargestSizes(settings_);
  const int64_t least = std::max(RangesOf(settings_)[range].min, sizes[range] - kMaxTries);
  std::vector<std::vector<std::unique_ptr<Module>>> read;
  for (; read.size() < 2 && sizes[range] >= least; --sizes[range]) {
    try {
      read.push_back(Load(sizes));
    } catch (const Error&) {
      continue;
    }
  }
  Dims modules;
  for (int64_t i = 0; read.size() == 2 && i < std::ssize(read[0]); ++i) {
    if (InputShapes(*read[0][i]) != InputShapes(*read[1][i])) modules.push_back(i);
  }
  return modules;
}

}  // namespace graphc
