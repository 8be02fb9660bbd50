#include "passes/fuse/facts.h"

#include <llvm/ADT/DenseMap.h>

#include <algorithm>

#include "ir/builder.h"
#include "passes/dot_decision.h"
#include "passes/kernel/winograd.h"

namespace graphc {
namespace {

// With fewer rows or columns than this, a dot is quicker reading its operand as it lies.
constexpr int64_t kMinTransposedSide = 4;
// Copying this many elements takes as long as starting a kernel.
constexpr int64_t kElementsWorthAKernel = 128;

FusionRole RoleOf(const Instruction& instruction) {
  switch (instruction.opcode()) {
    case Opcode::kConstant:
      return instruction.shape().is_array() && instruction.shape().element_count() == 1 &&
                     !IsComplex(instruction.type())
                 ? FusionRole::kView
                 : FusionRole::kOutside;
    case Opcode::kBitcastConvert:
      return instruction.dims() == instruction.operand(0)->dims() && !IsComplex(instruction.type())
                 ? FusionRole::kLight
                 : FusionRole::kOutside;
    case Opcode::kIota:
      return FusionRole::kView;
    case Opcode::kPad:
    case Opcode::kConcatenate:
    case Opcode::kGather:
      return FusionRole::kLight;
    case Opcode::kReduce:
    case Opcode::kReduceWindow:
    case Opcode::kDot:
    case Opcode::kConvolution:
      return FusionRole::kHeavy;
    case Opcode::kDynamicUpdateSlice:
    case Opcode::kScatter:
      return FusionRole::kUpdate;
    default:
      if (instruction.has(kMovesData)) return FusionRole::kView;
      return instruction.has(kElementwise) ? FusionRole::kLight : FusionRole::kOutside;
  }
}

bool IsLastLongAxis(const Dims& dims, int64_t axis) {
  return std::all_of(dims.begin() + axis + 1, dims.end(),
                     [](int64_t extent) { return extent == 1; });
}

// Whether stepping along `axis` steps through adjacent elements of the array behind the views.
bool IsContiguous(const Instruction* value, int64_t axis) {
  for (;; value = value->operand(0)) {
    if (value->is(Opcode::kTranspose)) {
      axis = value->dimensions()[axis];
    } else if (value->is(Opcode::kReshape)) {
      if (!IsLastLongAxis(value->dims(), axis)) return false;
      axis = value->operand(0)->rank() - 1;
      while (axis > 0 && value->operand(0)->dims()[axis] == 1) --axis;
    } else if (value->is(Opcode::kSlice)) {
      if (value->attrs<SliceAttrs>().strides[axis] != 1) return false;
    } else if (!value->is(Opcode::kDynamicSlice)) {
      return IsLastLongAxis(value->dims(), axis);
    }
  }
}

bool IsWeights(const Instruction* value) {
  while (value->has(kElementwise) || value->has(kMovesData)) value = value->operand(0);
  return value->is(Opcode::kConstant) && value->shape().element_count() > 1;
}

// The transpose that makes an integer contraction's data adjacent along the summed axis, or null.
// The instructions that multiply groups of integers need it so in memory.
Instruction* TransposedIntegerData(const Instruction& op) {
  if (!IsContraction(op) || !IsInteger(op.type())) return nullptr;
  Instruction* data = op.operand(0);
  while (data->is(Opcode::kConvert) || data->is(Opcode::kPad) || data->is(Opcode::kReshape))
    data = data->operand(0);
  const bool is_summed_last =
      op.is(Opcode::kConvolution) ||
      Contains(op.attrs<DotAttrs>().lhs_contracting, op.operand(0)->rank() - 1);
  return is_summed_last && MovesLastAxis(*data) ? data : nullptr;
}

// The value that takes the place of `array` for a loop's next turn, if it is such a loop's state.
const Instruction* NextState(const Instruction& array) {
  if (!array.is(Opcode::kGetTupleElement) || !array.operand(0)->is(Opcode::kParameter)) {
    return nullptr;
  }
  const Instruction* root = array.parent()->root();
  if (!root->is(Opcode::kTuple) || array.index() >= std::ssize(root->operands())) return nullptr;
  const Instruction* next = root->operand(array.index());
  return next->shape() == array.shape() ? next : nullptr;
}

bool TakesPart(const Instruction& instruction) {
  return instruction.is(Opcode::kSlice) || instruction.is(Opcode::kDynamicSlice) ||
         instruction.is(Opcode::kGather);
}

// Whether `value` is a step on the way to a smaller part, and nothing else.
bool IsOnlyNarrowed(const Instruction* value) {
  for (; value->users().size() == 1; value = value->users()[0]) {
    const Instruction& user = *value->users()[0];
    if (!user.is(Opcode::kReshape)) return TakesPart(user) && user.operand(0) == value;
  }
  return false;
}

void FindOverwrittenParts(const std::vector<Instruction*>& order, std::vector<FusionFacts>& facts) {
  llvm::DenseMap<const Instruction*, size_t> positions, updates;
  for (size_t position = 0; position < order.size(); ++position) {
    positions[order[position]] = position;
    if (RoleOf(*order[position]) != FusionRole::kUpdate) continue;
    for (const Instruction* array : UpdatedArrays(*order[position])) {
      updates.try_emplace(array, position);
      facts[array->id()].must_store = true;
    }
  }
  for (const Instruction* part : order) {
    if (!TakesPart(*part) || IsOnlyNarrowed(part)) continue;
    const Instruction* array = part->operand(0);
    while (array->users().size() == 1 && (TakesPart(*array) || array->is(Opcode::kReshape))) {
      array = array->operand(0);
    }
    size_t& overwritten_at = facts[part->id()].overwritten_at;
    overwritten_at = updates.lookup_or(array, SIZE_MAX);
    const int64_t spared = array->shape().element_count() - 4 * part->shape().element_count();
    const Instruction* next = NextState(*array);
    if (next != nullptr && next->has(kElementwise) && spared >= kElementsWorthAKernel) {
      overwritten_at = std::min(overwritten_at, positions.at(next));
    }
  }
}

// Requantisation rounds by a value's sign, and so uses it twice.
bool FeedsOneExpression(const Instruction& value) {
  return value.users().size() == 1 ||
         (IsInteger(value.type()) &&
          std::ranges::all_of(value.users(),
                              [](const Instruction* user) { return user->has(kElementwise); }));
}

}  // namespace

std::vector<Instruction*> UpdatedArrays(const Instruction& update) {
  const std::vector<Instruction*>& operands = update.operands();
  return {operands.begin(),
          operands.begin() + (update.is(Opcode::kScatter) ? std::ssize(operands) / 2 : 1)};
}

bool MovesLastAxis(const Instruction& instruction) {
  if (!instruction.is(Opcode::kTranspose)) return false;
  int64_t last = -1;
  int64_t highest = -1;
  for (int64_t axis = 0; axis < instruction.rank(); ++axis) {
    if (instruction.dims()[axis] == 1) continue;
    last = instruction.dimensions()[axis];
    highest = std::max(highest, last);
  }
  return last != highest;
}

void IsolateTiledOps(const Computation& computation, std::vector<FusionFacts>& facts) {
  for (const Instruction* instruction : computation.PostOrder()) {
    if (RoleOf(*instruction) != FusionRole::kHeavy && !MovesLastAxis(*instruction)) continue;
    facts[instruction->id()].alone = true;
    for (const Instruction* operand : instruction->operands()) {
      facts[operand->id()].must_store |= !operand->is(Opcode::kBroadcast);
    }
  }
}

bool KeepsBytes(const Instruction& instruction) {
  if (instruction.is(Opcode::kReshape)) return true;
  return instruction.is(Opcode::kBitcastConvert) && RoleOf(instruction) == FusionRole::kOutside;
}

void GatherFusionFacts(const std::vector<Instruction*>& order, std::vector<FusionFacts>& facts) {
  FindOverwrittenParts(order, facts);
  for (const Instruction* instruction : order) {
    // Its input transform is a kernel of its own.
    if (const auto winograd = Winograd::Of(*instruction))
      facts[winograd->input().id()].must_store = true;
    FusionFacts& own = facts[instruction->id()];
    own.role = RoleOf(*instruction);
    if (own.role == FusionRole::kUpdate) {
      // It starts from an array in memory, even if that is a constant of one element.
      for (const Instruction* array : UpdatedArrays(*instruction)) {
        if (array->is(Opcode::kConstant)) facts[array->id()].role = FusionRole::kOutside;
      }
    }
    own.alone |= own.role == FusionRole::kUpdate || instruction->shape().is_tuple() ||
                 !instruction->control_predecessors().empty() ||
                 !instruction->control_successors().empty();
    own.must_store |= own.alone || instruction->is_root();
    const bool passes_on = own.role == FusionRole::kView || own.role == FusionRole::kLight;
    own.from_constants =
        instruction->is(Opcode::kConstant) ||
        (passes_on && !instruction->has(kCostly) && !instruction->operands().empty());
    own.after_heavy = own.role == FusionRole::kHeavy;
    for (const Instruction* operand : instruction->operands()) {
      own.from_constants &= facts[operand->id()].from_constants;
      own.after_heavy |= passes_on && facts[operand->id()].after_heavy &&
                         FeedsOneExpression(*operand) && !instruction->is(Opcode::kBroadcast);
    }
  }
}

std::vector<Instruction*> TransposeDotOperands(Computation& computation) {
  std::vector<Instruction*> stored;
  for (Instruction* dot : computation.PostOrder()) {
    if (Instruction* data = TransposedIntegerData(*dot)) stored.push_back(data);
    if (!dot->is(Opcode::kDot) || dot->shape().element_count() == 0) continue;
    DotAttrs attrs = dot->attrs<DotAttrs>();
    Instruction* rhs = dot->operand(1);
    const Dims others = Concat(attrs.rhs_batch, attrs.rhs_contracting);
    const Dims free = OtherAxes(rhs->rank(), others);
    const int64_t columns = Product(Pick(rhs->dims(), free));
    const int64_t rows =
        dot->shape().element_count() / columns / Product(Pick(rhs->dims(), attrs.rhs_batch));
    if (std::min(rows, columns) < kMinTransposedSide || IsWeights(rhs)) continue;
    const auto last_long = std::find_if(free.rbegin(), free.rend(),
                                        [&](int64_t axis) { return rhs->dims()[axis] > 1; });
    if (IsContiguous(rhs, *last_long)) continue;

    Builder b(*dot);
    stored.push_back(Transpose(b.Wrap(rhs), Concat(others, free)).get());
    const Dims positions = Axes(std::ssize(others));
    const auto middle = positions.begin() + std::ssize(attrs.rhs_batch);
    attrs.rhs_batch.assign(positions.begin(), middle);
    attrs.rhs_contracting.assign(middle, positions.end());
    dot->SetOperand(1, stored.back());
    dot->set_attrs(attrs);
  }
  return stored;
}

}  // namespace graphc
