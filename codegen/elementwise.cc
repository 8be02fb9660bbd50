#include "codegen/elementwise.h"

#include <llvm/ADT/APFloat.h>

#include <cmath>

#include "codegen/convert.h"
#include "codegen/float_ops.h"
#include "codegen/integer_ops.h"
#include "codegen/lanes.h"
#include "codegen/vector_math.h"
#include "ir/text.h"

namespace graphc {
namespace simd {
namespace {

using Predicate = llvm::CmpInst::Predicate;

[[noreturn]] void Refuse(const ElementwiseOp& op) {
  llvm::reportFatalInternalError(
      llvm::StringRef(Cat("no code for ", op.opcode, " on ", op.operand_type)));
}

Lanes Compare(const Lanes& a, const Lanes& b, const CompareAttrs& attrs, bool is_signed) {
  if (a.is_float() && attrs.total_order) {
    return Compare(TotalOrderKey(a), TotalOrderKey(b), attrs, true);
  }
  struct Predicates {
    Predicate on_floats, on_signed, on_unsigned;
  };
  static constexpr Predicates kByDirection[] = {
      {Predicate::FCMP_OEQ, Predicate::ICMP_EQ, Predicate::ICMP_EQ},
      {Predicate::FCMP_UNE, Predicate::ICMP_NE, Predicate::ICMP_NE},
      {Predicate::FCMP_OLT, Predicate::ICMP_SLT, Predicate::ICMP_ULT},
      {Predicate::FCMP_OLE, Predicate::ICMP_SLE, Predicate::ICMP_ULE},
      {Predicate::FCMP_OGT, Predicate::ICMP_SGT, Predicate::ICMP_UGT},
      {Predicate::FCMP_OGE, Predicate::ICMP_SGE, Predicate::ICMP_UGE},
  };
  const Predicates& row = kByDirection[static_cast<int>(attrs.direction)];
  const Predicate on_integers = is_signed ? row.on_signed : row.on_unsigned;
  return a.With(
      a.builder().CreateCmp(a.is_float() ? row.on_floats : on_integers, a.get(), b.get()));
}

Lanes EmitOnFloats(const ElementwiseOp& op, llvm::ArrayRef<Lanes> operands) {
  const Lanes& x = operands.front();
  const Lanes& y = operands.back();
  // clang-format off
  switch (op.opcode) {
    case Opcode::kAbs:       return Abs(x);
    case Opcode::kNegate:    return -x;
    case Opcode::kSign:      return Select(Abs(x) > 0, CopySign(1, x), x);
    case Opcode::kIsFinite:  return Abs(x) < HUGE_VAL;
    case Opcode::kCeil:      return Ceil(x);
    case Opcode::kFloor:     return Floor(x);
    case Opcode::kRoundAway: return RoundAway(x);
    case Opcode::kRoundEven: return RoundEven(x);
    case Opcode::kSqrt:      return Intrinsic(llvm::Intrinsic::sqrt, x);
    case Opcode::kRsqrt:     return 1 / Intrinsic(llvm::Intrinsic::sqrt, x);
    case Opcode::kCbrt:      return Cbrt(x);
    case Opcode::kExp:       return Exp(x);
    case Opcode::kExpm1:     return Expm1(x);
    case Opcode::kLog:       return Log(x);
    case Opcode::kLog1p:     return Log1p(x);
    case Opcode::kLogistic:  return Logistic(x);
    case Opcode::kTanh:      return Tanh(x);
    case Opcode::kErf:       return Erf(x);
    case Opcode::kSin:       return Sin(x);
    case Opcode::kCos:       return Cos(x);
    case Opcode::kTan:       return Tan(x);
    case Opcode::kAdd:       return x + y;
    case Opcode::kSubtract:  return x - y;
    case Opcode::kMultiply:  return x * y;
    case Opcode::kDivide:    return x / y;
    case Opcode::kRemainder: return CallLibm("fmod", operands);
    case Opcode::kPower:     return Pow(x, y);
    case Opcode::kAtan2:     return Atan2(x, y);
    case Opcode::kMaximum:   return Maximum(x, y);
    case Opcode::kMinimum:   return Minimum(x, y);
    case Opcode::kClamp:     return Clamp(operands[0], operands[1], operands[2]);
    // clang-format on
    case Opcode::kReducePrecision: {
      const auto& attrs = std::get<ReducePrecisionAttrs>(op.attrs);
      return ReducePrecision(x, attrs.exponent_bits, attrs.mantissa_bits);
    }
    default:
      Refuse(op);
  }
}

Lanes EmitOnIntegers(const ElementwiseOp& op, llvm::ArrayRef<Lanes> operands) {
  namespace id = llvm::Intrinsic;
  const Lanes& x = operands.front();
  const Lanes& y = operands.back();
  const bool is_signed = IsSigned(op.operand_type);
  const id::ID max = is_signed ? id::smax : id::umax;
  const id::ID min = is_signed ? id::smin : id::umin;
  const auto unless_shifted_out = [&](const Lanes& shifted) {
    return Select(BelowUnsigned(y, x.bits()), shifted, 0);
  };
  // clang-format off
  switch (op.opcode) {
    case Opcode::kAbs:        return is_signed ? Abs(x) : x;
    case Opcode::kNegate:     return -x;
    case Opcode::kSign:       return Intrinsic(min, is_signed ? Intrinsic(max, x, -1) : x, 1);
    case Opcode::kNot:        return ~x;
    case Opcode::kPopcnt:     return Intrinsic(id::ctpop, x);
    case Opcode::kClz:        return Intrinsic(id::ctlz, x, x.With(x.builder().getFalse()));
    case Opcode::kAdd:        return op.operand_type == Type::kPred ? x | y : x + y;
    case Opcode::kSubtract:   return x - y;
    case Opcode::kMultiply:   return x * y;
    case Opcode::kMulhi:      return MultiplyHigh(x, y, is_signed);
    case Opcode::kDivide:     return Quotient(x, y, is_signed);
    case Opcode::kRemainder:  return Remainder(x, y, is_signed);
    case Opcode::kPower:      return IntegerPower(x, y, is_signed);
    case Opcode::kMaximum:    return Intrinsic(max, x, y);
    case Opcode::kMinimum:    return Intrinsic(min, x, y);
    case Opcode::kClamp:      return Intrinsic(min, Intrinsic(max, operands[1], x), y);
    case Opcode::kAnd:        return x & y;
    case Opcode::kOr:         return x | y;
    case Opcode::kXor:        return x ^ y;
    case Opcode::kRequantize: return Requantize(operands[0], operands[1], operands[2]);
    case Opcode::kShiftLeft:            return unless_shifted_out(x << y);
    case Opcode::kShiftRightLogical:    return unless_shifted_out(ShiftRightUnsigned(x, y));
    case Opcode::kShiftRightArithmetic: return x >> Intrinsic(id::umin, y, x.bits() - 1);
    default: Refuse(op);
  }
  // clang-format on
}

// Whether a float op's code is longer than a call.
bool IsLong(Opcode opcode) {
  constexpr Opcode kSlowButShort[] = {Opcode::kDivide, Opcode::kSqrt, Opcode::kRsqrt,
                                      Opcode::kRemainder};
  return HasTrait(opcode, kCostly) && !llvm::is_contained(kSlowButShort, opcode);
}

Lanes Emit(const ElementwiseOp& op, llvm::ArrayRef<Lanes> operands) {
  const Lanes& x = operands.front();
  if (op.opcode == Opcode::kSelect) return Select(x, operands[1], operands[2]);
  if (op.opcode == Opcode::kConvert) return Convert(x, op.operand_type, op.result_type);
  if (op.opcode == Opcode::kBitcastConvert) {
    llvm::IRBuilderBase& builder = x.builder();
    llvm::Type* type = x.type()->getWithNewType(MemoryType(builder.getContext(), op.result_type));
    llvm::Value* bits = builder.CreateBitCast(ToMemory(builder, op.operand_type, x.get()), type);
    return x.With(FromMemory(builder, op.result_type, bits));
  }
  if (IsNarrowFloat(op.operand_type)) Refuse(op);
  if (op.opcode == Opcode::kCompare) {
    return Compare(x, operands[1], std::get<CompareAttrs>(op.attrs), IsSigned(op.operand_type));
  }
  if (!x.is_float()) return EmitOnIntegers(op, operands);
  const auto emit = [&](llvm::ArrayRef<Lanes> own) { return EmitOnFloats(op, own); };
  if (!x.target().optimize_size || !IsLong(op.opcode)) return emit(operands);
  return CallShared(Cat(op.opcode), operands, llvm::Attribute::NoInline, emit);
}

}  // namespace
}  // namespace simd

llvm::Type* MemoryType(llvm::LLVMContext& context, Type type) {
  if (type == Type::kF32) return llvm::Type::getFloatTy(context);
  if (type == Type::kF64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, 8 * ByteWidth(type));
}

llvm::Value* FromMemory(llvm::IRBuilderBase& builder, Type type, llvm::Value* loaded) {
  if (type == Type::kPred) return builder.CreateIsNotNull(loaded);
  static const Target any_target;
  return simd::ExtendLowBits({builder, any_target, loaded}, type).get();
}

llvm::Value* ToMemory(llvm::IRBuilderBase& builder, Type type, llvm::Value* value) {
  if (type == Type::kPred)
    return builder.CreateZExt(value, value->getType()->getWithNewBitWidth(8));
  if (IsSigned(type) && BitWidth(type) < 8)
    return builder.CreateAnd(value, simd::LowBits(BitWidth(type)));
  return value;
}

llvm::Constant* RegisterConstant(llvm::LLVMContext& context, Type type, uint64_t bits) {
  llvm::IRBuilder<> folder(context);
  const int width = 8 * ByteWidth(type);
  llvm::Value* stored = folder.CreateBitCast(folder.getIntN(width, bits & simd::LowBits(width)),
                                             MemoryType(context, type));
  return llvm::cast<llvm::Constant>(FromMemory(folder, type, stored));
}

llvm::Value* EmitElementwise(llvm::IRBuilderBase& builder, const Target& target,
                             const ElementwiseOp& op, llvm::ArrayRef<llvm::Value*> operands) {
  const llvm::IRBuilderBase::FastMathFlagGuard restore_flags(builder);
  builder.clearFastMathFlags();
  llvm::SmallVector<simd::Lanes, 3> lanes;
  for (llvm::Value* operand : operands) lanes.emplace_back(builder, target, operand);
  return simd::Emit(op, lanes).get();
}

}  // namespace graphc
