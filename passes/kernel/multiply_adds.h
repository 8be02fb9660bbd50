// Which float products and sums are rounded once. That follows from a kernel's expressions alone,
// and not from its tiles, so that an element has the same bits however the work is cut.
#pragma once

#include <vector>

#include "passes/kernel/kernel.h"

namespace graphc {

class MultiplyAdds {
 public:
  explicit MultiplyAdds(const Kernel& kernel);

  // Which operand of an add or subtract is fused into it, or kNone. A product with other users is
  // not: `p - max(p)` must be zero at the maximum.
  int ProductSide(NodeId node) const;
  // Whether result `position` adds a product to its running value.
  bool SumsProducts(const Reduction& reduction, int position) const;

 private:
  bool IsFloatOp(NodeId node, Opcode opcode) const;

  const Kernel& kernel_;
  std::vector<int> uses_;
};

}  // namespace graphc
