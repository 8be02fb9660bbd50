#include "passes/kernel/multiply_adds.h"

#include <algorithm>

namespace graphc {

MultiplyAdds::MultiplyAdds(const Kernel& kernel) : kernel_(kernel), uses_(kernel.nodes.size()) {
  std::vector<NodeId> roots;
  for (const Store& store : kernel.stores) roots.push_back(store.value);
  for (const Reduction& reduction : kernel.reductions) {
    roots.insert(roots.end(), reduction.inits.begin(), reduction.inits.end());
    roots.insert(roots.end(), reduction.terms.begin(), reduction.terms.end());
  }
  for (const NodeId root : roots) ++uses_[root];
  for (const NodeId node : kernel.Needed(roots)) {
    for (const NodeId operand : kernel.nodes[node].operands) ++uses_[operand];
  }
}

bool MultiplyAdds::IsFloatOp(NodeId id, Opcode opcode) const {
  const Node& node = kernel_.nodes[id];
  return node.kind == Node::Kind::kOp && node.opcode == opcode && IsFloat(node.type);
}

int MultiplyAdds::ProductSide(NodeId node) const {
  if (!IsFloatOp(node, Opcode::kAdd) && !IsFloatOp(node, Opcode::kSubtract)) return kNone;
  for (const int side : {0, 1}) {
    const NodeId operand = kernel_.nodes[node].operands[side];
    if (IsFloatOp(operand, Opcode::kMultiply) && uses_[operand] == 1) return side;
  }
  return kNone;
}

bool MultiplyAdds::SumsProducts(const Reduction& reduction, int position) const {
  const NodeId sum = reduction.combined[position];
  const auto adds = [&](int64_t parameter) {
    return std::ranges::any_of(kernel_.nodes[sum].operands, [&](NodeId operand) {
      const Node& node = kernel_.nodes[operand];
      return node.kind == Node::Kind::kPartial && node.position == parameter;
    });
  };
  return IsFloatOp(reduction.terms[position], Opcode::kMultiply) && IsFloatOp(sum, Opcode::kAdd) &&
         adds(position) && adds(position + std::ssize(reduction.terms));
}

}  // namespace graphc
