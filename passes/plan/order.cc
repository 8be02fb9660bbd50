#include "passes/plan/order.h"

#include <algorithm>
#include <set>
#include <unordered_map>
#include <utility>

#include "passes/kernel/lower_fusion.h"
#include "passes/sort_by.h"

namespace graphc {
namespace {

using Order = std::vector<const Instruction*>;

Order Predecessors(const Instruction& instruction) {
  Order all(instruction.operands().begin(), instruction.operands().end());
  all.insert(all.end(), instruction.control_predecessors().begin(),
             instruction.control_predecessors().end());
  return all;
}

// As attention's scores are, beside its values and its result. If nothing runs between such an
// array and its user, it can pass to that in bands.
bool Dwarfs(const Instruction& operand, const Instruction& user) {
  // A smaller one stays in the cache whole, and the others would wait beside its temporaries.
  constexpr int64_t kLeastBytes = 256 << 10;
  if (operand.shape().bytes() < kLeastBytes) return false;
  const auto is_small = [&](const Instruction* other) {
    return other == &operand || other->is(Opcode::kConstant) ||
           2 * other->shape().bytes() <= operand.shape().bytes();
  };
  return user.is(Opcode::kFusion) && is_small(&user) &&
         std::ranges::all_of(user.operands(), is_small);
}

// Depth first from the results, the longest chain first: its temporaries are gone before the short
// ones' results start to wait.
Order DepthFirst(const Computation& computation) {
  std::unordered_map<const Instruction*, int> depth;
  std::vector<std::pair<const Instruction*, bool>> stack = {{computation.root(), false}};
  for (const Instruction* instruction : computation.PostOrder()) {
    int& own = depth[instruction];
    for (const Instruction* before : Predecessors(*instruction))
      own = std::max(own, depth[before] + 1);
    if (instruction->HasSideEffect()) stack.emplace_back(instruction, false);
  }
  std::reverse(stack.begin() + 1, stack.end());
  Order order;
  while (!stack.empty()) {
    const auto [instruction, expanded] = stack.back();
    stack.pop_back();
    if (expanded) order.push_back(instruction);
    if (expanded || depth.erase(instruction) == 0) continue;
    stack.emplace_back(instruction, true);
    Order before = Predecessors(*instruction);
    std::erase_if(before, [&](const Instruction* i) { return !depth.contains(i); });
    std::ranges::reverse(before);
    SortBy(before,
           [&](const Instruction* i) { return Dwarfs(*i, *instruction) ? -1 : depth.at(i); });
    for (const Instruction* next : before) stack.emplace_back(next, false);
  }
  return order;
}

// The values that `instruction` would rather change than copy.
Order ChangedInPlace(const Instruction& instruction) {
  Order changed;
  if (instruction.is(Opcode::kFusion)) {
    for (int i : UpdatedOperands(instruction)) changed.push_back(instruction.operand(i));
  } else if (instruction.is(Opcode::kWhile) && instruction.operand(0)->is(Opcode::kTuple)) {
    changed = Predecessors(*instruction.operand(0));
  }
  return changed;
}

}  // namespace

std::vector<const Instruction*> ExecutionOrder(const Computation& computation) {
  const Order preferred = DepthFirst(computation);
  struct State {
    size_t rank = 0, waiting_for = 0, readers_left = 0;
    Order successors;
    std::vector<size_t> held_back;  // The ranks of the updates that wait for its readers.
  };
  std::unordered_map<const Instruction*, State> states;
  std::set<size_t> ready, held;
  for (size_t rank = 0; rank < preferred.size(); ++rank) {
    State& state = states[preferred[rank]];
    state.rank = rank;
    for (const Instruction* before : Predecessors(*preferred[rank])) {
      ++state.waiting_for;
      ++states[before].readers_left;
      states[before].successors.push_back(preferred[rank]);
    }
    if (state.waiting_for == 0) ready.insert(rank);
  }

  const auto has_to_wait = [&](size_t rank) {
    // A loop reads its state through a tuple, which has already run.
    const size_t own_reads = preferred[rank]->is(Opcode::kWhile) ? 0 : 1;
    for (const Instruction* array : ChangedInPlace(*preferred[rank])) {
      if (array->is(Opcode::kConstant) || states[array].readers_left <= own_reads) continue;
      states[array].held_back.push_back(rank);
      return true;
    }
    return false;
  };
  Order order;
  while (!ready.empty() || !held.empty()) {
    // With nothing else to run, the readers need the update's result, and it has to copy.
    const bool forced = ready.empty();
    std::set<size_t>& from = forced ? held : ready;
    const size_t rank = from.extract(from.begin()).value();
    if (!forced && has_to_wait(rank)) {
      held.insert(rank);
      continue;
    }
    order.push_back(preferred[rank]);
    for (const Instruction* before : Predecessors(*order.back())) {
      State& state = states[before];
      if (--state.readers_left > 1) continue;
      for (size_t update : std::exchange(state.held_back, {})) {
        if (held.erase(update) != 0) ready.insert(update);
      }
    }
    for (const Instruction* next : states[order.back()].successors) {
      if (--states[next].waiting_for == 0) ready.insert(states[next].rank);
    }
  }
  return order;
}

}  // namespace graphc
