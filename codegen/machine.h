// LLVM's view of a target.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "passes/target.h"

namespace llvm {
class TargetMachine;
}  // namespace llvm

namespace graphc {

// Checks the triple, cpu and features, and fills in what follows from them. Throws Error.
void ResolveTarget(Target& target);

// This machine, resolved.
Target HostTarget();

// What keeps this process from running a resolved target's code, if anything does.
std::optional<std::string> WhyHostCannotRun(const Target& target);

// Requires a resolved target. Each function and constant gets a section of its own. The back end
// makes no FMA out of a separate product and sum.
std::unique_ptr<llvm::TargetMachine> CreateTargetMachine(const Target& target);

}  // namespace graphc
