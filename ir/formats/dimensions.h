#pragma once

#include <optional>
#include <set>
#include <string>

#include "ir/formats/read_options.h"

namespace graphc {

// Refuses a --dim that a module lacks, unless `options` allows that. `known` are the module's.
void CheckDimsAreKnown(const ReadOptions& options, const std::set<std::string>& known);

// Hands out the user's extents of symbolic dimensions, and remembers which were asked for.
class Dimensions {
 public:
  explicit Dimensions(const ReadOptions& options) : options_(options) {}

  std::optional<int64_t> Find(const std::string& name);
  // Gives 1 in place of a missing extent, so that Check can name them all.
  int64_t Require(const std::string& name);
  // Throws if one was missing, or was set but never asked for.
  void Check() const;

 private:
  const ReadOptions& options_;
  std::set<std::string> asked_, missing_;
};

}  // namespace graphc
