#include "passes/expand/complex_math.h"

#include <limits>
#include <numbers>

#include "ir/text.h"
#include "passes/expand/float_bits.h"

namespace graphc {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value IsInfinite(Value x) { return Eq(Abs(x), kInfinity); }
Value IsZero(const Parts& z) { return Eq(z.re, 0) & Eq(z.im, 0); }
Value IsInfinite(const Parts& z) { return IsInfinite(z.re) | IsInfinite(z.im); }
Value IsFinite(const Parts& z) { return IsFinite(z.re) & IsFinite(z.im); }
Value LargerPart(const Parts& z) { return Max(Abs(z.re), Abs(z.im)); }
Value RealAsinh(Value x) { return Elementwise(Opcode::kAsinh, {x}); }

Parts Constant(const Parts& like, double re) {
  return {FullLike(like.re, re), FullLike(like.re, 0)};
}
Parts Choose(Value first, const Parts& a, const Parts& b) {
  return {Select(first, a.re, b.re), Select(first, a.im, b.im)};
}
Parts Scale(const Parts& z, const Operand& factor) { return {z.re * factor, z.im * factor}; }
Parts Shift(const Parts& z, double amount) { return {z.re + amount, z.im}; }
Parts Negate(const Parts& z) { return {-z.re, -z.im}; }
Parts TimesI(const Parts& z) { return {-z.im, z.re}; }

// x * y, where a zero `y` wins over an infinite `x`.
Value TimesOrZero(Value x, Value y) { return Select(Eq(y, 0), y, x * y); }

// Each infinite part becomes 1 and each other 0, keeping its sign.
Parts DirectionOfInfinity(const Parts& z) {
  const auto unit = [](Value x) { return CopySign(Convert(IsInfinite(x), x.type()), x); };
  return {unit(z.re), unit(z.im)};
}

// Smith's method: the ratio of the divisor's parts keeps its squared magnitude from overflowing.
Parts DivideFinite(const Parts& a, const Parts& b) {
  const Value mostly_real = Ge(Abs(b.re), Abs(b.im));
  const Parts top = Choose(mostly_real, a, a.TimesMinusI());
  const Parts bottom = Choose(mostly_real, b, b.TimesMinusI());
  const Value ratio = bottom.im / bottom.re;
  const Value scale = bottom.re + bottom.im * ratio;
  return {(top.re + top.im * ratio) / scale, (top.im - top.re * ratio) / scale};
}

// Where both parts come out as NaN, C's rules recover the infinities and zeros.
Parts Divide(const Parts& a, const Parts& b) {
  const Parts quotient = DivideFinite(a, b);
  const auto times_conjugate = [](const Parts& x, const Parts& y) { return x * y.Conjugate(); };
  const Parts by_zero = Scale(a, CopySign(FullLike(b.re, kInfinity), b.re));
  const Parts of_infinity = Scale(times_conjugate(DirectionOfInfinity(a), b), kInfinity);
  const Parts by_infinity = Scale(times_conjugate(a, DirectionOfInfinity(b)), 0.0);
  Parts recovered = Choose(IsFinite(a) & IsInfinite(b), by_infinity, quotient);
  recovered = Choose(IsInfinite(a) & IsFinite(b), of_infinity, recovered);
  recovered = Choose(IsZero(b), by_zero, recovered);
  return Choose(Ne(quotient.re, quotient.re) & Ne(quotient.im, quotient.im), recovered, quotient);
}

// (smaller part / larger part)^2, also where both are zero or infinite.
Value SquaredRatio(const Parts& z) {
  const Value larger = LargerPart(z);
  const Value smaller = Min(Abs(z.re), Abs(z.im));
  const Value ratio = Select(Eq(larger, smaller), 1, smaller / larger);
  return ratio * ratio;
}

Parts Sign(const Parts& z) {
  const Value magnitude = Magnitude(z);
  return Choose(Eq(magnitude, 0), z, {z.re / magnitude, z.im / magnitude});
}

Parts Sqrt(const Parts& z) {
  // Scaling by a power of four keeps |re| + |z| from overflowing, and its half from underflowing.
  const Value large = Gt(LargerPart(z), 1);
  const Parts scaled = Scale(z, Select(large, FullLike(z.re, 0.25), 4));
  const Value root = Sqrt((Abs(scaled.re) + Magnitude(scaled)) * 0.5);
  const Value larger =
      Select(IsInfinite(z), kInfinity, root * Select(large, FullLike(z.re, 2), 0.5));
  const Value smaller = Select(IsZero(z), 0, Abs(z.im) / larger * 0.5);
  Parts result = Choose(Ge(z.re, 0), {larger, smaller}, {smaller, larger});
  result = Choose(IsInfinite(z.im), {Abs(z.im), Abs(z.im)}, result);
  return {result.re, CopySign(result.im, z.im)};
}

Parts Rsqrt(const Parts& z) {
  const Parts root = Sqrt(z);
  const Value magnitude = Magnitude(z);
  const Parts result = {root.re / magnitude, -root.im / magnitude};
  const Parts zero = {FullLike(z.re, 0), -CopySign(FullLike(z.re, 0), z.im)};
  return Choose(IsInfinite(z), zero,
                Choose(IsZero(z), {FullLike(z.re, kInfinity), result.im}, result));
}

// exp(re) * (cos, sin). A large exponential is applied in two halves, as the product may be finite.
Parts PolarExp(const Parts& z) {
  const Value large = Gt(z.re, 80);
  const Value first = Exp(Select(large, z.re * 0.5, z.re));
  const Value second = Select(large, first, 1);
  return {first * Cos(z.im) * second, Select(Eq(z.im, 0), z.im, first * Sin(z.im) * second)};
}

Parts Exp(const Parts& z) {
  return Choose(Eq(z.re, -kInfinity) & ~IsFinite(z.im), Constant(z, 0), PolarExp(z));
}

Parts Expm1(const Parts& z) {
  const Parts exp = PolarExp(z);
  const Value half_sine = Sin(z.im * 0.5);
  const Value near = Expm1(z.re) * Cos(z.im) - half_sine * half_sine * 2;
  return {Select(Gt(Abs(z.re), 1), exp.re - 1, near), exp.im};
}

Parts Log(const Parts& z) {
  const Value larger = LargerPart(z);
  const Value smaller = Min(Abs(z.re), Abs(z.im));
  // Near the unit circle, the two logarithms of the general form would cancel.
  const Value near = Gt(larger, 0.5) & Lt(larger, 2);
  const Value excess = (larger - 1) * (larger + 1) + smaller * smaller;
  const Value re =
      Select(near, 0, Log(larger)) + Log1p(Select(near, excess, SquaredRatio(z))) * 0.5;
  return {Select(IsInfinite(z), kInfinity, re), Atan2(z.im, z.re)};
}

Parts Log1p(const Parts& z) {
  const Parts log = Log(Shift(z, 1));
  const Value near = Log1p(z.re * (z.re + 2) + z.im * z.im) * 0.5;
  return {Select(Lt(LargerPart(z), 0.5), near, log.re), log.im};
}

Parts Power(const Parts& base, const Parts& exponent) {
  const Value magnitude = Magnitude(base);
  const Value angle = Atan2(base.im, base.re);
  const Value length = Pow(magnitude, exponent.re) * Exp(-exponent.im * angle);
  const Value turn = TimesOrZero(exponent.re, angle) + TimesOrZero(Log(magnitude), exponent.im);
  Parts result = {length * Cos(turn), TimesOrZero(length, Sin(turn))};
  // The general form overflows in one factor where the other would make up for it.
  result = Choose(IsFinite(length), result,
                  Choose(IsFinite(base) & Ne(exponent.im, 0), Exp(exponent * Log(base)), result));
  result = Choose(IsZero(base) & Gt(exponent.re, 0), Constant(base, 0), result);
  return Choose(IsZero(exponent) | IsZero(Shift(base, -1)), Constant(base, 1), result);
}

Parts Sinh(const Parts& z) {
  return {Elementwise(Opcode::kSinh, {z.re}) * Cos(z.im),
          TimesOrZero(Elementwise(Opcode::kCosh, {z.re}), Sin(z.im))};
}

Parts Cosh(const Parts& z) {
  return {Elementwise(Opcode::kCosh, {z.re}) * Cos(z.im),
          Select(Eq(z.im, 0), z.im * Sign(z.re), Elementwise(Opcode::kSinh, {z.re}) * Sin(z.im))};
}

// Kahan's form, from "Branch Cuts for Complex Elementary Functions", as are asin, acos and acosh.
Parts Tanh(const Parts& z) {
  const Value t = Tan(z.im);
  const Value secant_squared = 1 + t * t;
  const Value s = Elementwise(Opcode::kSinh, {z.re});
  const Value scale = 1 + secant_squared * s * s;
  const Parts near = {secant_squared * Sqrt(1 + s * s) * s / scale, Select(Eq(t, 0), t, t / scale)};
  const Value decay = Exp(Abs(z.re) * -2) * 4;
  const Parts far = {Sign(z.re), TimesOrZero(t / secant_squared, decay)};
  const double saturated = z.re.type() == Type::kF32 ? 10 : 22;
  return Choose(Gt(Abs(z.re), saturated) & (IsFinite(z.im) | IsInfinite(z.re)), far, near);
}

Parts Asin(const Parts& z) {
  const Parts below = Sqrt(Shift(Negate(z), 1));
  const Parts above = Sqrt(Shift(z, 1));
  return {Atan2(z.re, below.re * above.re - below.im * above.im),
          RealAsinh(below.re * above.im - below.im * above.re)};
}

Parts Acos(const Parts& z) {
  const Parts below = Sqrt(Shift(Negate(z), 1));
  const Parts above = Sqrt(Shift(z, 1));
  return {Atan2(below.re, above.re) * 2, RealAsinh(above.re * below.im - above.im * below.re)};
}

Parts Acosh(const Parts& z) {
  const Parts acos = Acos(z);
  return {Abs(acos.im), CopySign(acos.re, z.im)};
}

Parts Atanh(const Parts& z) {
  const Value x = Abs(z.re);
  const Value distance = Magnitude({1 - x, z.im});
  // Right by the pole, the general form would overflow.
  const Value by_pole = Log(2 / distance) * 0.5;
  const Value elsewhere = Select(IsInfinite(z), 0, Log1p(x / distance / distance * 4) * 0.25);
  const Value re = Select(Lt(distance, 0x1p-56), by_pole, elsewhere);
  const Value near = Atan2(z.im * 2, (1 - x) * (1 + x) - z.im * z.im) * 0.5;
  const Value far = CopySign(FullLike(x, std::numbers::pi / 2), z.im);
  return {CopySign(re, z.re), Select(Gt(LargerPart(z), 0x1p60), far, near)};
}

Parts Logistic(const Parts& z) { return Divide(Constant(z, 1), Shift(Exp(Negate(z)), 1)); }

Parts Cbrt(const Parts& z) {
  const Value length = Elementwise(Opcode::kCbrt, {Magnitude(z)});
  const Value angle = Atan2(z.im, z.re) / 3;
  return {length * Cos(angle), TimesOrZero(length, Sin(angle))};
}

// -i log((x + iy) / sqrt(x^2 + y^2))
Parts Atan2(const Parts& y, const Parts& x) {
  const Parts xx = x * x;
  const Parts yy = y * y;
  return Log(Divide({x.re - y.im, x.im + y.re}, Sqrt({xx.re + yy.re, xx.im + yy.im})))
      .TimesMinusI();
}

Parts Maximum(const Parts& a, const Parts& b) {
  return Choose(CompareParts(a, Direction::kGe, b), a, b);
}
Parts Minimum(const Parts& a, const Parts& b) {
  return Choose(CompareParts(a, Direction::kLe, b), a, b);
}

// A circular function from its hyperbolic twin, or the reverse.
template <Parts (*Twin)(const Parts&)>
Parts Rotated(const Parts& z) {
  return Twin(TimesI(z)).TimesMinusI();
}
Parts Cos(const Parts& z) { return Cosh(TimesI(z)); }

struct UnaryRow {
  Opcode opcode;
  Parts (*function)(const Parts&);
};
constexpr UnaryRow kUnary[] = {
    {Opcode::kSign, Sign},
    {Opcode::kSqrt, Sqrt},
    {Opcode::kRsqrt, Rsqrt},
    {Opcode::kCbrt, Cbrt},
    {Opcode::kExp, Exp},
    {Opcode::kExpm1, Expm1},
    {Opcode::kLog, Log},
    {Opcode::kLog1p, Log1p},
    {Opcode::kLogistic, Logistic},
    {Opcode::kSinh, Sinh},
    {Opcode::kCosh, Cosh},
    {Opcode::kTanh, Tanh},
    {Opcode::kSin, Rotated<Sinh>},
    {Opcode::kCos, Cos},
    {Opcode::kTan, Rotated<Tanh>},
    {Opcode::kAsin, Asin},
    {Opcode::kAcos, Acos},
    {Opcode::kAtan, Rotated<Atanh>},
    {Opcode::kAsinh, Rotated<Asin>},
    {Opcode::kAcosh, Acosh},
    {Opcode::kAtanh, Atanh},
};

struct BinaryRow {
  Opcode opcode;
  Parts (*function)(const Parts&, const Parts&);
};
constexpr BinaryRow kBinary[] = {
    {Opcode::kMultiply, [](const Parts& a, const Parts& b) { return a * b; }},
    {Opcode::kDivide, Divide},
    {Opcode::kPower, Power},
    {Opcode::kAtan2, Atan2},
    {Opcode::kMaximum, Maximum},
    {Opcode::kMinimum, Minimum},
};

}  // namespace

Value Magnitude(const Parts& z) { return LargerPart(z) * Sqrt(1 + SquaredRatio(z)); }

Value CompareParts(const Parts& a, Direction direction, const Parts& b) {
  return Select(Eq(a.re, b.re), Compare(a.im, direction, b.im), Compare(a.re, direction, b.re));
}

Parts ComplexFunction(Opcode opcode, const std::vector<Parts>& arguments) {
  for (const UnaryRow& row : kUnary) {
    if (row.opcode == opcode) return row.function(arguments[0]);
  }
  for (const BinaryRow& row : kBinary) {
    if (row.opcode == opcode) return row.function(arguments[0], arguments[1]);
  }
  if (opcode == Opcode::kClamp) return Minimum(Maximum(arguments[0], arguments[1]), arguments[2]);
  arguments[0].re.builder().Fail(Cat(opcode, " is not supported for complex values"));
}

}  // namespace graphc
