#include "passes/simplify/constants.h"

#include <algorithm>
#include <cmath>

#include "ir/combiner.h"
#include "passes/axes.h"
#include "passes/rewriter.h"
#include "passes/splice.h"

namespace graphc {
namespace {

// Enough for a dequantisation or a mask, and small enough to search from every instruction.
constexpr int kMaxExpressionSize = 16;

bool CanBeConstant(const Instruction& x) {
  return x.shape().is_array() && !IsComplex(x.type()) && !x.is(Opcode::kParameter) &&
         !x.is(Opcode::kCustomCall) && !x.is(Opcode::kWhile) && !x.is(Opcode::kConditional) &&
         !x.is(Opcode::kCall) && !x.has(kCompound) && !x.has(kSideEffect);
}

// Constants are free, so that a concatenation of any number of them counts.
bool Collect(Instruction* x, int& budget, std::vector<Instruction*>& members) {
  if (!CanBeConstant(*x)) return false;
  if (!x->is(Opcode::kConstant)) {
    if (std::ranges::find(members, x) != members.end()) return true;
    if (--budget < 0) return false;
  }
  for (Instruction* operand : x->operands()) {
    if (!Collect(operand, budget, members)) return false;
  }
  members.push_back(x);
  return true;
}

const Instruction* ConstantBehind(Value x) {
  const Instruction* source = x->is(Opcode::kBroadcast) ? x->operand(0) : x.get();
  return source->is(Opcode::kConstant) && CanBeConstant(*source) ? source : nullptr;
}

}  // namespace

std::optional<Literal> SplatOf(Value x) {
  const Instruction* constant = ConstantBehind(x);
  if (constant == nullptr || constant->shape().element_count() != 1) return std::nullopt;
  return constant->literal().Reinterpret({x.type(), {}});
}

bool IsSplat(Value x, double number) {
  const std::optional<Literal> splat = SplatOf(x);
  if (!splat) return false;
  const double value = splat->GetFloat(0);
  return value == number && (!IsFloat(x.type()) || std::signbit(value) == std::signbit(number));
}

std::optional<int64_t> IntegerOf(Value x) {
  const std::optional<Literal> splat = SplatOf(x);
  if (!splat || IsFloat(x.type())) return std::nullopt;
  if (IsUnsigned(x.type()) && splat->GetInt(0) < 0) return std::nullopt;
  return splat->GetInt(0);
}

std::optional<Opcode> PlainCombiner(Value x) {
  if (!x.shape().is_array() || Input(x, 0).type() != x.type()) return std::nullopt;
  const std::optional<Opcode> combiner = SimpleCombiner(*x->callee());
  if (!combiner || SplatOf(Input(x, 1)) != IdentityOf(*combiner, x.type())) return std::nullopt;
  return combiner;
}

std::optional<SpreadConstant> SpreadConstantOf(Value x) {
  const Instruction* constant = ConstantBehind(x);
  if (constant == nullptr) return std::nullopt;
  const Dims kept = LongAxes(constant->dims());
  return SpreadConstant{constant->literal().Reinterpret({x.type(), Pick(constant->dims(), kept)}),
                        constant == x.get() ? kept : Pick(x->dimensions(), kept)};
}

std::vector<Instruction*> ConstantExpression(Instruction* x) {
  std::vector<Instruction*> members;
  int budget = kMaxExpressionSize;
  if (!Collect(x, budget, members)) members.clear();
  return members;
}

bool IsCheapConstantExpression(Instruction* x) {
  const std::vector<Instruction*> members = ConstantExpression(x);
  return !members.empty() && std::ranges::all_of(members, [](const Instruction* member) {
    return member->operands().empty() || member->has(kMovesData) ||
           member->is(Opcode::kBitcastConvert) ||
           (member->has(kElementwise) && !member->has(kCostly));
  });
}

Value CopyConstantExpression(Value x, Builder& builder) {
  Substitutes copies;
  for (Instruction* member : ConstantExpression(x.get())) {
    if (!copies.contains(member)) CopyInstruction(*member, *builder.computation(), copies);
  }
  return builder.Wrap(copies.at(x.get()));
}

}  // namespace graphc
