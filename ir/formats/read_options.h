#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

namespace graphc {

struct StoredTensor;

struct ReadOptions {
  // The extent of each symbolic dimension, by name.
  std::map<std::string, int64_t, std::less<>> dims;
  // If set, it is asked about each of those that the module lacks. Otherwise that is an error.
  std::function<bool(const std::string& dim)> may_lack;
  // Which of a TFLite model's signatures to read. Empty for the default.
  std::string signature;
  // If set: for each of the inputs with these names, the tensor that will be bound to it, or null.
  // A reader may settle shapes with their values, but still leaves the inputs in the signature.
  std::function<std::vector<const StoredTensor*>(const std::vector<std::string>& names)> bind;
};

}  // namespace graphc
