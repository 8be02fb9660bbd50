#include "codegen/kernel/expressions.h"

#include <llvm/Analysis/VectorUtils.h>

#include <algorithm>

#include "codegen/elementwise.h"
#include "codegen/kernel/dot_steps.h"

namespace graphc {
namespace {

using llvm::Value;

Value* Number(llvm::Type* type, int64_t number) {
  return llvm::ConstantInt::getSigned(type, number, /*ImplicitTrunc=*/true);
}

int CommonWidth(const IrValues& values) {
  int width = 1;
  for (const Value* value : values) width = std::max(width, WidthOf(value));
  return width;
}

Value* Binary(llvm::IRBuilderBase& b, llvm::Instruction::BinaryOps opcode, Value* x, Value* y) {
  if (x == nullptr) return y;
  const int width = CommonWidth({x, y});
  Value* wide_x = Splat(b, x, width);
  return b.CreateBinOp(opcode, wide_x, Splat(b, y, width));
}

}  // namespace

bool LaneMask::Never() const { return std::ranges::count(possible, true) == 0; }

bool LaneMask::Always(const Point& point) const {
  return actual == nullptr && std::ranges::count(possible, true) == point.lanes;
}

ExpressionEmitter::Scope::Scope(ExpressionEmitter& emitter)
    : emitter_(emitter),
      known_(emitter.known_.size()),
      assumed_(emitter.assumed_.size()),
      bases_(emitter.bases_.size()) {}

ExpressionEmitter::Scope::~Scope() {
  for (; emitter_.known_.size() > known_; emitter_.known_.pop_back()) {
    emitter_.values_.erase(emitter_.known_.back());
  }
  emitter_.assumed_.resize(assumed_);
  emitter_.bases_.resize(bases_);
}

ExpressionEmitter::ExpressionEmitter(llvm::IRBuilderBase& builder, const Kernel& kernel,
                                     const Target& target, IrValues arguments)
    : b_(builder),
      kernel_(kernel),
      target_(target),
      dependence_(kernel),
      multiply_adds_(kernel),
      arguments_(std::move(arguments)),
      memory_(builder, target),
      tiles_(kernel.axes.size()) {}

bool ExpressionEmitter::HoldsData(const Index& index) {
  bool found = false;
  index.ForEachTerm([&](const Term& term) { found |= term.kind == Term::Kind::kValue; });
  return found;
}

bool ExpressionEmitter::Varies(NodeId node, const Point& point) const {
  return point.width > 1 && dependence_[node][point.vector_axis];
}

ExpressionEmitter::Key ExpressionEmitter::KeyOf(NodeId node, const Point& point) const {
  Key key = {node};
  for (size_t axis = 0; axis < point.offsets.size(); ++axis) {
    if (dependence_[node][axis]) key.push_back(point.offsets[axis]);
  }
  if (Varies(node, point)) key.insert(key.end(), {point.vector_axis, point.lanes, point.width});
  return key;
}

void ExpressionEmitter::Define(NodeId node, const Point& point, Value* value) {
  const auto [entry, is_new] = values_.try_emplace(KeyOf(node, point), value);
  if (is_new) known_.push_back(entry);
}

Value* ExpressionEmitter::Emit(NodeId node, const Point& point) {
  if (const auto known = values_.find(KeyOf(node, point)); known != values_.end())
    return known->second;
  Value* value =
      Compute(node, point.width == 1 || Varies(node, point) ? point : Point{point.offsets});
  Define(node, point, value);
  return value;
}

void ExpressionEmitter::EmitTogether(NodeId op, llvm::ArrayRef<Point> points) {
  const Node& node = kernel_.nodes[op];
  const int width = points.front().width;
  std::map<Key, int> places;
  IrValues operands;
  for (const Point& point : points) {
    const Key key = KeyOf(op, point);
    if (point.width != width || !Varies(op, point) || values_.contains(key)) continue;
    if (places.emplace(key, operands.size()).second)
      operands.push_back(Splat(b_, Emit(node.operands[0], point), width));
  }
  if (operands.size() < 2) return;
  Value* results = Apply(node, {llvm::concatenateVectors(b_, operands)});
  for (const Point& point : points) {
    const auto place = places.find(KeyOf(op, point));
    if (place == places.end()) continue;
    Define(op, point,
           b_.CreateShuffleVector(results,
                                  llvm::createSequentialMask(place->second * width, width, 0)));
  }
}

Value* ExpressionEmitter::Apply(const Node& op, IrValues operands) {
  const int width = CommonWidth(operands);
  for (Value*& operand : operands) {
    operand = Splat(b_, operand, width);
    // Lanes that are not in use may be undefined, and dividing by such a lane would be too.
    const bool divides = op.opcode == Opcode::kDivide || op.opcode == Opcode::kRemainder;
    if (divides && IsInteger(op.type) && !llvm::isa<llvm::Constant>(operand))
      operand = b_.CreateFreeze(operand);
  }
  const auto fits_s16 = [&](NodeId id) {
    const Node& node = kernel_.nodes[id];
    if (node.kind != Node::Kind::kOp || node.opcode != Opcode::kConvert) return false;
    return FitsS16(kernel_.nodes[node.operands[0]].type);
  };
  if (op.opcode == Opcode::kMultiply && op.type == Type::kS32 &&
      std::ranges::all_of(op.operands, fits_s16)) {
    return EmitShortProduct(b_, target_, operands[0], operands[1]);
  }
  const Type operand_type = kernel_.nodes[op.operands.back()].type;
  return EmitElementwise(b_, target_, {op.opcode, op.attrs, operand_type, op.type}, operands);
}

Value* ExpressionEmitter::MultiplyAdd(NodeId product, bool negated, Value* addend,
                                      const Point& point) {
  const std::vector<NodeId>& factors = kernel_.nodes[product].operands;
  IrValues operands = {Emit(factors[0], point), Emit(factors[1], point), addend};
  if (negated) operands[0] = b_.CreateFNeg(operands[0]);
  const int width = CommonWidth(operands);
  for (Value*& operand : operands) operand = Splat(b_, operand, width);
  return b_.CreateIntrinsic(llvm::Intrinsic::fmuladd, {operands[0]->getType()}, operands);
}

Value* ExpressionEmitter::Compute(NodeId id, const Point& point) {
  const Node& node = kernel_.nodes[id];
  switch (node.kind) {
    case Node::Kind::kConstant:
      return RegisterConstant(b_.getContext(), node.type, node.bits);
    case Node::Kind::kIndex:
      return EmitIndex(At(node.index, point), point, b_.getIntNTy(BitWidth(node.type)));
    case Node::Kind::kLoad:
      return Load(id, point);
    case Node::Kind::kChoice: {
      const LaneMask mask = Test(node.guards, point);
      if (mask.Never()) return Emit(node.operands[1], point);
      Value* holds = Emit(node.operands[0], point);
      return mask.Always(point) ? holds : Select(mask, holds, Emit(node.operands[1], point), point);
    }
    case Node::Kind::kOp: {
      if (const int side = multiply_adds_.ProductSide(id); side != kNone) {
        const bool subtracts = node.opcode == Opcode::kSubtract;
        Value* other = Emit(node.operands[1 - side], point);
        return MultiplyAdd(node.operands[side], subtracts && side == 1,
                           subtracts && side == 0 ? b_.CreateFNeg(other) : other, point);
      }
      IrValues operands;
      for (NodeId operand : node.operands) operands.push_back(Emit(operand, point));
      return Apply(node, std::move(operands));
    }
    case Node::Kind::kReduce:
    case Node::Kind::kPartial:
      break;
  }
  llvm_unreachable("a reduction's values are supplied, not computed");
}

IrValues ExpressionEmitter::Combine(const Reduction& reduction, const IrValues& running,
                                    const IrValues& terms) {
  const int count = static_cast<int>(running.size());
  std::map<NodeId, Value*> values;
  for (NodeId id : kernel_.Needed(reduction.combined)) {
    const Node& node = kernel_.nodes[id];
    IrValues operands;
    for (NodeId operand : node.operands) operands.push_back(values.at(operand));
    if (node.kind == Node::Kind::kPartial) {
      values[id] = node.position < count ? running[node.position] : terms[node.position - count];
    } else {
      values[id] = node.kind == Node::Kind::kOp ? Apply(node, operands) : Compute(id, Origin());
    }
  }
  IrValues results;
  for (NodeId id : reduction.combined)
    results.push_back(Splat(b_, values.at(id), WidthOf(running[0])));
  return results;
}

IrValues ExpressionEmitter::Accumulate(const Reduction& reduction, const IrValues& running,
                                       const Point& point) {
  IrValues results(running.size());
  for (int i = 0; i < std::ssize(results); ++i) {
    if (multiply_adds_.SumsProducts(reduction, i)) {
      results[i] = MultiplyAdd(reduction.terms[i], /*negated=*/false, running[i], point);
    }
  }
  if (!llvm::is_contained(results, nullptr)) return results;
  IrValues terms;
  for (NodeId term : reduction.terms) terms.push_back(Emit(term, point));
  for (auto [result, plain] : llvm::zip_equal(results, Combine(reduction, running, terms))) {
    if (result == nullptr) result = plain;
  }
  return results;
}

Index ExpressionEmitter::At(const Index& index, const Point& point) const {
  return index.Substitute([&](int axis) {
    const Index first = tiles_[axis].origin + point.offsets[axis];
    return axis == point.vector_axis ? first + Index::Variable(kLane, point.lanes) : first;
  });
}

Guard ExpressionEmitter::OverTile(const Guard& guard, bool& uniform) const {
  uniform = true;
  return guard.Substitute([&](int axis) -> std::optional<Index> {
    if (tiles_[axis].points == 0) return std::nullopt;
    uniform &= tiles_[axis].points == 1;
    return tiles_[axis].origin + Index::Variable(kFirstOffset + axis, tiles_[axis].points);
  });
}

llvm::IntegerType* ExpressionEmitter::TypeFor(const Index& at) const {
  bool fits = llvm::isInt<32>(at.range().min) && llvm::isInt<32>(at.range().max);
  at.ForEachTerm(
      [&](const Term& term) { fits &= !term.inner || llvm::isInt<32>(term.inner->range().max); });
  return b_.getIntNTy(fits ? 32 : 64);
}

Value* ExpressionEmitter::EmitTerm(const Term& term, const Point& point, llvm::IntegerType* type) {
  Value* value = nullptr;
  if (term.inner) {
    // Dividends are never negative. Narrow division by a constant is the cheaper.
    llvm::IntegerType* narrow = TypeFor(*term.inner);
    const bool is_quotient = term.kind == Term::Kind::kQuotient;
    value = Binary(b_, is_quotient ? llvm::Instruction::UDiv : llvm::Instruction::URem,
                   EmitIndex(*term.inner, point, narrow), Number(narrow, term.divisor()));
  } else if (term.kind == Term::Kind::kValue) {
    value = Emit(static_cast<NodeId>(term.id), point);
  } else if (term.id == kLane) {
    value = b_.CreateStepVector(Widened(type, point.width));
  } else {
    value = tiles_[term.id].counter;
  }
  value = b_.CreateSExtOrTrunc(value, Widened(type, WidthOf(value)));
  return term.scale == 1 ? value
                         : Binary(b_, llvm::Instruction::Mul, value, Number(type, term.scale));
}

Value* ExpressionEmitter::EmitIndex(const Index& at, const Point& point, llvm::IntegerType* type) {
  Value* sum = nullptr;
  for (const Term& term : at.terms())
    sum = Binary(b_, llvm::Instruction::Add, sum, EmitTerm(term, point, type));
  if (sum != nullptr && at.constant() == 0) return sum;
  return Binary(b_, llvm::Instruction::Add, sum, Number(type, at.constant()));
}

LaneMask ExpressionEmitter::Test(const Guards& guards, const Point& point) {
  LaneMask mask{std::vector<bool>(point.lanes, true)};
  mask.possible.resize(point.width);
  Guards open;
  for (const Guard& guard : guards) {
    const Guard at = At(guard, point);
    if (Holds(at) == true || llvm::is_contained(assumed_, at)) continue;
    bool settled = true;
    for (int lane = 0; lane < point.lanes; ++lane) {
      const std::optional<bool> holds = Holds(at.Substitute(kLane, lane));
      if (holds == false) mask.possible[lane] = false;
      settled &= holds.has_value();
    }
    if (!settled) open.push_back(at);
  }
  if (mask.Never()) return mask;
  while (!open.empty()) {
    const Guard at = open.front();
    open.erase(open.begin());
    const bool by_lane = point.width > 1 && (at.Uses(kLane) || HoldsData(at));
    Value* index = EmitIndex(at, point, by_lane ? TypeFor(at) : index_type());
    // One unsigned comparison tests both ends of a scalar's range.
    const auto other_end = std::ranges::find_if(open, [&](const Guard& other) {
      return !by_lane && (at + other).is_constant() && (at + other).constant() >= 0;
    });
    Value* holds = nullptr;
    if (other_end == open.end()) {
      holds = b_.CreateIsNotNeg(index);
    } else {
      holds = b_.CreateICmpULE(index, Number(index->getType(), (at + *other_end).constant()));
      open.erase(other_end);
    }
    mask.actual = Binary(b_, llvm::Instruction::And, mask.actual, holds);
  }
  return mask;
}

Value* ExpressionEmitter::VectorMask(const LaneMask& mask, const Point& point) {
  const bool all = std::ranges::count(mask.possible, true) == point.width;
  if (all && mask.actual != nullptr) return Splat(b_, mask.actual, point.width);
  return Binary(b_, llvm::Instruction::And, mask.actual, memory_.Mask(mask.possible));
}

Value* ExpressionEmitter::Select(const LaneMask& mask, Value* holds, Value* fails,
                                 const Point& point) {
  Value* wide_holds = Splat(b_, holds, point.width);
  Value* wide_fails = Splat(b_, fails, point.width);
  const bool in_one_word = target_.vector_bytes == 0 && point.width > 1 && mask.actual != nullptr &&
                           WidthOf(mask.actual) == 1 &&
                           std::ranges::count(mask.possible, false) == 0;
  if (!in_one_word) return b_.CreateSelect(VectorMask(mask, point), wide_holds, wide_fails);
  // LLVM would pick each lane by itself.
  llvm::Type* word = b_.getIntNTy(wide_holds->getType()->getPrimitiveSizeInBits());
  Value* first = b_.CreateBitCast(wide_holds, word);
  Value* picked = b_.CreateSelect(mask.actual, first, b_.CreateBitCast(wide_fails, word));
  return b_.CreateBitCast(picked, wide_holds->getType());
}

// Nothing if the lanes are not at fixed distances from each other.
}  // namespace graphc
