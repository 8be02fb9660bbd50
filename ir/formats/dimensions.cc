#include "ir/formats/dimensions.h"

#include "ir/error.h"
#include "ir/text.h"

namespace graphc {

void CheckDimsAreKnown(const ReadOptions& options, const std::set<std::string>& known) {
  for (const auto& [name, extent] : options.dims) {
    if (known.contains(name) || (options.may_lack && options.may_lack(name))) continue;
    throw Error(Cat("--dim names '", name, "', but the module has no such dimension"),
                known.empty() ? "its shapes are all fixed, so leave --dim out, or export it with a "
                                "dimension that may vary (in HLO, as in f32[<=8])"
                              : Cat("it has: ", Join(known, ", ")));
  }
}

std::optional<int64_t> Dimensions::Find(const std::string& name) {
  asked_.insert(name);
  const auto found = options_.dims.find(name);
  return found == options_.dims.end() ? std::nullopt : std::optional(found->second);
}

int64_t Dimensions::Require(const std::string& name) {
  const std::optional<int64_t> extent = Find(name);
  if (!extent) missing_.insert(name);
  return extent.value_or(1);
}

void Dimensions::Check() const {
  CheckDimsAreKnown(options_, asked_);
  if (missing_.empty()) return;
  const auto quoted = [](const std::string& name) { return Cat("'", name, "'"); };
  const auto option = [](const std::string& name) { return Cat("--dim ", name, "=N"); };
  throw Error(Cat("no extent is set for the symbolic dimension", missing_.size() > 1 ? "s " : " ",
                  Join(missing_, ", ", quoted)),
              Cat("add ", Join(missing_, " ", option)));
}

}  // namespace graphc
