// From the files that the settings name to modules, at any run-time sizes.
#pragma once

#include <memory>
#include <vector>

#include "aot/settings.h"
#include "ir/formats/files.h"
#include "passes/sizes/signature.h"

namespace graphc {

std::vector<SizeRange> RangesOf(const Settings& settings);
Dims LargestSizes(const Settings& settings);

// `sizes` has a size for each of RangesOf(settings). Throws Error.
class Loader {
 public:
  explicit Loader(Settings settings) : settings_(std::move(settings)) {}

  // Reads the modules, binds their weights, and sets their aliases.
  std::vector<std::unique_ptr<Module>> Load(const Dims& sizes);
  // One of those. The others are kept for the next calls.
  std::unique_ptr<Module> Take(size_t module, const Dims& sizes);
  // The modules whose inputs change with that one of the ranges. None if that cannot be told.
  Dims ModulesFollowing(int64_t range);

 private:
  Settings settings_;
  // Open only while there may be other sizes to read, for they hold memory.
  std::vector<ModuleReader> readers_;
  std::vector<StoredTensor> weights_;
  std::vector<std::unique_ptr<Module>> kept_;
  Dims kept_sizes_;
};

}  // namespace graphc
