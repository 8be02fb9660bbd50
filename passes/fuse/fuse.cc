// Walks each computation from its results back. A value that only one kernel reads, once for each
// element, is computed in that kernel. Any other is stored, by a new kernel or as one more output
// of an existing one.
#include <llvm/ADT/DenseMap.h>

#include <algorithm>
#include <map>
#include <set>

#include "ir/fusion.h"
#include "passes/fuse/facts.h"
#include "passes/fuse/huge.h"
#include "passes/fuse/maxima.h"
#include "passes/kernel/lower_fusion.h"
#include "passes/kernel/winograd.h"
#include "passes/passes.h"

namespace graphc {
namespace {

// Beyond these, a kernel spills registers and compiles slowly.
constexpr size_t kMaxMembers = 1000;
constexpr size_t kMaxWork = 160;
constexpr size_t kMaxOutputs = 8;
constexpr int kMaxHeavy = 2;
// How many kernels may each compute a cheap value for themselves.
constexpr size_t kMaxCopies = 3;
// How many of the latest kernels are tried as a home for a value that they do not read.
constexpr int kSiblingWindow = 3;

// How a kernel reads a value.
struct Use {
  enum Flag : uint8_t {
    kRepeated = 1 << 0,    // Each element many times.
    kReduced = 1 << 1,     // Inside a reduction's loop.
    kScattered = 1 << 2,   // Under a guard, at indices that are data, or transposed.
    kMultiplied = 1 << 3,  // As a contraction's operand.
    kTransposed = 1 << 4,
  };
  int group = 0;
  int path = 0;  // Equal for equal index maps. 0 is the kernel's own point.
  unsigned flags = 0;
  bool sliced = false;
  auto operator<=>(const Use&) const = default;
};

// A kernel in the making. Later ones run earlier.
struct Group {
  std::vector<Instruction*> members;  // Users first.
  std::vector<Instruction*> outputs;
  std::vector<Instruction*> updated;
  size_t position = 0;  // Of its first output, in the computation's order.
  size_t work = 0;
  int heavy = 0;
  bool closed = false;  // It takes no more outputs.
  bool after_heavy = false;
};

struct Readers {
  std::vector<Use> uses;
  size_t first_outside = SIZE_MAX;  // The earliest position of a reader that is in no kernel.
};

// Whether each element of `user` reads the one of operand `i` that has the same place, axes of
// extent 1 apart.
bool ReadsInPlace(const Instruction& user, size_t i) {
  if (user.has(kElementwise) || user.is(Opcode::kBitcastConvert)) return true;
  const auto long_axes = [](Dims dims) {
    dims.erase(std::remove(dims.begin(), dims.end(), 1), dims.end());
    return dims;
  };
  const bool is_index =
      user.is(Opcode::kGather) && i == 1 && Product(user.attrs<GatherAttrs>().slice_sizes) == 1;
  return (is_index || user.is(Opcode::kReshape)) &&
         long_axes(user.dims()) == long_axes(user.operand(i)->dims());
}

// What reading operand `i` through `user` adds to a use's flags.
unsigned FlagsThrough(const Instruction& user, size_t i) {
  const int64_t from = user.operand(i)->shape().element_count();
  const unsigned grows =
      user.shape().is_array() && user.shape().element_count() > from ? Use::kRepeated : 0;
  switch (user.opcode()) {
    case Opcode::kTranspose:
      return MovesLastAxis(user) ? Use::kScattered | Use::kTransposed : 0;
    case Opcode::kPad:
      return Use::kScattered | (i == 1 ? Use::kRepeated : 0);
    case Opcode::kConcatenate:
    case Opcode::kReverse:
      return Use::kScattered;
    case Opcode::kDynamicSlice:
    case Opcode::kGather:
      return ReadsInPlace(user, i) ? 0 : Use::kScattered | grows;
    case Opcode::kDynamicUpdateSlice:
    case Opcode::kScatter:
      return Use::kScattered;
    case Opcode::kReduce:
      return Use::kReduced;
    case Opcode::kReduceWindow: {
      const bool overlaps = std::ranges::any_of(
          user.attrs<WindowAttrs>().window, [](const WindowAxis& w) { return w.size > w.stride; });
      return Use::kReduced | (overlaps ? Use::kRepeated : 0);
    }
    case Opcode::kDot: {
      const auto& dot = user.attrs<DotAttrs>();
      const Dims& dims = user.operand(i)->dims();
      const int64_t depth = Product(Pick(dims, i == 0 ? dot.lhs_contracting : dot.rhs_contracting));
      const bool reused = user.shape().element_count() * depth > from;
      return Use::kReduced | (reused ? Use::kRepeated | Use::kMultiplied : 0);
    }
    case Opcode::kConvolution:
      return Use::kReduced | Use::kRepeated | Use::kMultiplied;
    default:
      return grows;
  }
}

// A stack of computed arrays, such as the real parts of an FFT's stage.
bool IsComputedStack(const Instruction& instruction) {
  constexpr int64_t kMinElements = 64;
  return instruction.is(Opcode::kConcatenate) && IsStack(instruction) &&
         instruction.dimensions()[0] + 1 < instruction.rank() &&
         instruction.shape().element_count() >= kMinElements &&
         instruction.operand(0)->has(kElementwise);
}

// A post-order in which stacks that may share work are neighbours, after all of that work.
std::vector<Instruction*> FusionOrder(const Computation& computation) {
  std::vector<Instruction*> order = computation.PostOrder();
  llvm::DenseMap<const Instruction*, int> levels;  // Odd for the stacks.
  for (const Instruction* instruction : order) {
    int level = 0;
    for (const auto* inputs : {&instruction->operands(), &instruction->control_predecessors()}) {
      for (const Instruction* input : *inputs) level = std::max(level, (levels[input] + 1) & ~1);
    }
    levels[instruction] = level + IsComputedStack(*instruction);
  }
  std::multimap<int, Instruction*> by_level;
  for (Instruction* instruction : order) by_level.emplace(levels[instruction], instruction);
  std::ranges::transform(by_level, order.begin(), [](const auto& entry) { return entry.second; });
  return order;
}

class Fuser {
 public:
  Fuser(Computation& computation, std::vector<FusionFacts>& facts, std::vector<Readers>& readers)
      : order_(FusionOrder(computation)), facts_(facts), readers_(readers) {}

  void Run() {
    GatherFusionFacts(order_, facts_);
    for (position_ = order_.size(); position_-- > 0;) Place(*order_[position_]);
    // Readers first, so that an output's uses are all outside its group by the time it is made.
    for (Group& group : groups_) {
      std::ranges::reverse(group.members);
      Outline(group.members, group.outputs,
              {.opcode = Opcode::kFusion, .attrs = KindAttrs{"kLoop"}}, group.outputs[0]->name());
    }
  }

 private:
  const FusionFacts& Facts(const Instruction& instruction) const {
    return facts_[instruction.id()];
  }

  void Place(Instruction& instruction) {
    Readers readers = std::move(readers_[instruction.id()]);
    std::vector<Use>& uses = readers.uses;
    if (instruction.shape().element_count() == 1) {
      for (Use& use : uses) use.path = 0;
    }
    std::ranges::sort(uses);
    uses.erase(std::unique(uses.begin(), uses.end()), uses.end());

    const bool must_store = Facts(instruction).must_store || readers.first_outside != SIZE_MAX;
    const bool is_constant = instruction.is(Opcode::kConstant);
    if (Facts(instruction).role == FusionRole::kOutside) {
      LeaveOutside(instruction);
    } else if (is_constant || (!must_store && CanInline(instruction, uses))) {
      Inline(instruction, uses);
    } else if (KeepsBytes(instruction)) {
      LeaveOutside(instruction);
    } else {
      Store(instruction, readers);
    }
  }

  void LeaveOutside(const Instruction& instruction) {
    // Whatever reads the same bytes under another shape runs after this position too.
    for (const Instruction* operand : instruction.operands()) {
      readers_[operand->id()].first_outside = position_;
    }
  }

  bool CanInline(const Instruction& instruction, const std::vector<Use>& uses) const {
    const FusionFacts& facts = Facts(instruction);
    if (IsComputedStack(instruction)) return false;
    unsigned flags = 0;
    for (const Use& use : uses) {
      flags |= use.flags;
      const Group& group = groups_[use.group];
      const bool is_full = group.members.size() >= kMaxMembers ||
                           (facts.role != FusionRole::kView && group.work >= kMaxWork &&
                            !group.outputs[0]->is(Opcode::kConcatenate));
      if (is_full && !IsSplat(instruction)) return false;
      if (group.position >= facts.overwritten_at) return false;
      for (const Instruction* array : group.updated) {
        if (std::ranges::count(instruction.operands(), array) != 0) return false;
      }
    }
    // One kernel transposes in registers; many slices would each gather.
    if (MovesLastAxis(instruction) && uses.size() > kMaxCopies) return false;
    if (uses.empty() || facts.role == FusionRole::kView) return true;
    if (facts.role == FusionRole::kHeavy) {
      // Tiles that do not line up with Winograd's would each repeat its whole output transform.
      if (uses[0].sliced && Winograd::Of(instruction)) return false;
      return uses.size() == 1 && flags == 0 && groups_[uses[0].group].heavy < kMaxHeavy;
    }
    if (facts.role == FusionRole::kUpdate) return false;
    if (facts.from_constants && uses.size() <= kMaxCopies * kMaxCopies) return true;
    if (instruction.shape().element_count() == 1) {
      const bool one_kernel = uses.front().group == uses.back().group;
      if ((flags & Use::kMultiplied) != 0 || (facts.after_heavy && flags != 0)) return false;
      return one_kernel || (uses.size() <= kMaxCopies && IsInteger(instruction.type()) &&
                            !facts.after_heavy && !instruction.has(kCostly));
    }
    // Only the tiles at the border test for the padding.
    if (IsBorderOfConvolution(instruction)) return true;
    // The plan makes a wide copy where one helps, and keeps it only briefly.
    if ((flags & Use::kMultiplied) != 0 && instruction.type() == Type::kS16 && Widens(instruction))
      return true;
    if ((flags & Use::kRepeated) != 0) return false;
    if ((flags & Use::kTransposed) != 0 && JoinsLargeArrays(instruction)) return false;
    // An epilogue costs nothing in the kernel before it, and work in the one after.
    if (uses.size() == 1) return flags == 0 || !facts.after_heavy || Widens(instruction);
    return uses.size() <= kMaxCopies && IsCheapToCopy(instruction);
  }

  static bool IsBorderOfConvolution(const Instruction& pad) {
    return pad.is(Opcode::kPad) && pad.users().size() == 1 &&
           pad.users()[0]->is(Opcode::kConvolution) && pad.users()[0]->operand(0) == &pad &&
           !IsFloat(pad.type());
  }

  static bool Widens(const Instruction& instruction) {
    return instruction.is(Opcode::kConvert) &&
           ByteWidth(instruction.type()) > ByteWidth(instruction.operand(0)->type());
  }

  static bool IsSplat(const Instruction& instruction) {
    return instruction.is(Opcode::kBroadcast) && instruction.operand(0)->is(Opcode::kConstant);
  }

  // Under a transpose, each of them would be transposed by itself.
  static bool JoinsLargeArrays(const Instruction& instruction) {
    constexpr int64_t kMinElements = 1024;
    std::set<const Instruction*> arrays;
    for (const Instruction* operand : instruction.operands()) {
      if (!operand->is(Opcode::kBroadcast) && operand->shape().element_count() >= kMinElements)
        arrays.insert(operand);
    }
    return instruction.has(kElementwise) && arrays.size() > 1;
  }

  // One quick op on one array that is in memory anyway: x - mean.
  bool IsCheapToCopy(const Instruction& instruction) const {
    if (!instruction.has(kElementwise) || instruction.has(kCostly)) return false;
    int arrays = 0;
    for (const Instruction* operand : instruction.operands()) {
      if (operand->is(Opcode::kBroadcast)) continue;
      const Readers& others = readers_[operand->id()];
      const bool stored = Facts(*operand).role == FusionRole::kOutside ||
                          std::ranges::any_of(operand->users(),
                                              [&](const Instruction* user) {
                                                return Facts(*user).role == FusionRole::kHeavy;
                                              }) ||
                          others.first_outside != SIZE_MAX;
      if (!stored) return false;
      ++arrays;
    }
    return arrays <= 1;
  }

  void Inline(Instruction& instruction, const std::vector<Use>& uses) {
    const FusionRole role = Facts(instruction).role;
    for (const Use& use : uses) {
      Group& group = groups_[use.group];
      if (group.members.empty() || group.members.back() != &instruction) {
        group.members.push_back(&instruction);
      }
      group.work += role != FusionRole::kView;
      group.heavy += role == FusionRole::kHeavy;
      for (size_t i = 0; i < instruction.operands().size(); ++i) {
        readers_[instruction.operand(i)->id()].uses.push_back(
            {use.group, PathThrough(use.path, instruction, i),
             use.flags | FlagsThrough(instruction, i),
             use.sliced || instruction.is(Opcode::kSlice)});
      }
    }
  }

  int PathThrough(int path, const Instruction& user, size_t i) {
    if (ReadsInPlace(user, i)) return path;
    // The pieces of a stack are computed at one point, and so are equal reshapes of them.
    Dims key = {path, static_cast<int64_t>(user.opcode())};
    if (user.is(Opcode::kReshape) || (user.is(Opcode::kConcatenate) && IsStack(user))) {
      key = Concat(Concat(Concat(key, user.dims()), {-1}), user.operand(i)->dims());
    } else {
      key = Concat(key, {-1, user.id(), user.is(Opcode::kReduce) ? 0 : static_cast<int64_t>(i)});
    }
    return paths_.try_emplace(std::move(key), static_cast<int>(paths_.size()) + 1).first->second;
  }

  void Store(Instruction& instruction, const Readers& readers) {
    const FusionFacts& facts = Facts(instruction);
    int group = facts.alone ? -1 : FindHome(instruction, readers);
    if (group < 0) {
      group = static_cast<int>(groups_.size());
      groups_.push_back({.position = position_, .closed = facts.alone});
    }
    groups_[group].outputs.push_back(&instruction);
    groups_[group].after_heavy |= facts.after_heavy;
    if (facts.role == FusionRole::kUpdate) groups_[group].updated = UpdatedArrays(instruction);
    Inline(instruction, {Use{.group = group}});
  }

  // A kernel that can store `instruction` too: one that runs before all its other readers.
  int FindHome(const Instruction& instruction, const Readers& readers) const {
    const int first_reader = readers.uses.empty() ? 0 : readers.uses.back().group;
    const int count = static_cast<int>(groups_.size());
    const auto fits = [&](int id) {
      const Group& group = groups_[id];
      return !group.closed && group.position < readers.first_outside &&
             group.outputs.size() < kMaxOutputs && group.members.size() < kMaxMembers &&
             group.outputs[0]->dims() == instruction.dims() &&
             std::ranges::all_of(
                 readers.uses,
                 [&](const Use& use) {
                   return use.group != id || (use.path == 0 && use.flags == 0);
                 });
    };
    const bool after_heavy = Facts(instruction).after_heavy;
    if (!readers.uses.empty() && fits(first_reader) && groups_[first_reader].work < kMaxWork &&
        groups_[first_reader].heavy + after_heavy <= kMaxHeavy) {
      return first_reader;
    }
    if (after_heavy) return -1;
    const int oldest = std::max(first_reader + !readers.uses.empty(), count - kSiblingWindow);
    for (int id = count - 1; id >= oldest; --id) {
      if (fits(id) && !groups_[id].after_heavy && AreSiblings(instruction, groups_[id])) return id;
    }
    return -1;
  }

  // Whether computing the two at once is likely to share loads or work.
  static bool AreSiblings(const Instruction& instruction, const Group& group) {
    const Instruction& other = *group.outputs[0];
    if (instruction.is(Opcode::kConcatenate) && other.is(Opcode::kConcatenate)) {
      return instruction.dimensions() == other.dimensions() && IsStack(instruction) &&
             IsStack(other);
    }
    return instruction.has(kElementwise) && other.has(kElementwise) && group.work < kMaxWork;
  }

  const std::vector<Instruction*> order_;
  std::vector<FusionFacts>& facts_;
  std::vector<Readers>& readers_;
  size_t position_ = 0;
  std::vector<Group> groups_;
  std::map<Dims, int> paths_;
};

// The entry, and the bodies of loops, branches and host islands.
std::vector<Computation*> ControlComputations(const Module& module) {
  std::vector<Computation*> found = {module.entry()};
  std::set<const Computation*> seen;
  for (size_t next = 0; next < found.size(); ++next) {
    for (const Instruction* instruction : found[next]->PostOrder()) {
      if (!instruction->is(Opcode::kWhile) && !instruction->is(Opcode::kConditional) &&
          !instruction->is(Opcode::kCall)) {
        continue;
      }
      for (Computation* callee : instruction->callees()) {
        if (seen.insert(callee).second) found.push_back(callee);
      }
    }
  }
  return found;
}

}  // namespace

void Fuse(Module& module, const Options& options) {
  const std::vector<Computation*> computations = ControlComputations(module);
  std::vector<Instruction*> transposed;
  for (Computation* computation : computations) {
    TurnMaximaIntoMinima(*computation, options.target);
    std::ranges::copy(TransposeDotOperands(*computation), std::back_inserter(transposed));
  }
  std::vector<FusionFacts> facts(module.id_limit());
  std::vector<Readers> readers(module.id_limit());
  for (const Instruction* transpose : transposed) facts[transpose->id()].must_store = true;
  const bool is_huge = IsHuge(module);
  for (Computation* computation : computations) {
    if (is_huge) IsolateTiledOps(*computation, facts);
    Fuser(*computation, facts, readers).Run();
  }
}

}  // namespace graphc
