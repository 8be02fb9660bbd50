#pragma once

#include <functional>
#include <vector>

#include "passes/plan/plan.h"

namespace graphc {

// Removes the arguments that the kernel neither loads nor stores.
void DropUnusedArguments(KernelStep& step);

// Puts before each kernel step the kernels that `prepare` returns for it. Each then moves up past
// the steps that it `goes_before`.
void PrecedeKernels(Steps& steps,
                    const std::function<std::vector<KernelStep>(KernelStep&)>& prepare,
                    const std::function<bool(const KernelStep&, const Step&)>& goes_before = {});

}  // namespace graphc
