// Estimates, in cycles, of the ways to run a dot or convolution. Only their order matters.
#pragma once

#include "passes/kernel/winograd.h"
#include "passes/target.h"
#include "passes/xnnpack/layer.h"

namespace graphc {

double MicrokernelCycles(const Layer& layer, const Microkernel& kernel, const Target& target);
double DirectCycles(const Instruction& dot, const Target& target);
double WinogradCycles(const Instruction& convolution, const Winograd& winograd,
                      const Target& target);

}  // namespace graphc
