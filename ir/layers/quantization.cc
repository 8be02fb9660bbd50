#include "ir/layers/quantization.h"

#include <algorithm>
#include <cmath>

#include "ir/layers/movement.h"
#include "ir/layers/products.h"
#include "ir/text.h"

namespace graphc {
namespace {

Value AlongAxis(Value like, int64_t axis, const Literal& numbers) {
  Builder& b = like.builder();
  if (numbers.element_count() != 1 && numbers.element_count() != like.dim(axis)) {
    b.Fail(Cat("there are ", numbers.element_count(), " scales or zero points for axis ", axis,
               " of ", like.shape()));
  }
  if (numbers.IsSplat()) return BroadcastTo(b.Constant(numbers.Restride({}, {})), like.dims());
  return BroadcastInDim(b.Constant(numbers), like.dims(), {axis < 0 ? axis + like.rank() : axis});
}

bool AllZero(const Dims& numbers) {
  return std::ranges::all_of(numbers, [](int64_t number) { return number == 0; });
}

// Gives a constant for each channel, computed from the channel's scale.
class ChannelScales {
 public:
  ChannelScales(Value x, const std::vector<double>& scales, int64_t axis) : x_(x), axis_(axis) {
    for (const double scale : scales) scales_.push_back(ToFixedPoint(scale));
  }
  Value operator()(int64_t (*field)(FixedPoint)) const {
    Dims numbers;
    for (const FixedPoint& scale : scales_) numbers.push_back(field(scale));
    return PerChannel(x_, axis_, x_.type(), numbers);
  }

 private:
  Value x_;
  int64_t axis_;
  std::vector<FixedPoint> scales_;
};

int64_t Multiplier(FixedPoint scale) { return scale.multiplier; }
int64_t Shift(FixedPoint scale) { return scale.shift; }

// The high half of the product is rounded down, so the shift after it is the only rounding.
Value RescaleToNearest(Value x, const ChannelScales& each) {
  const Value left = each([](FixedPoint s) { return std::max<int64_t>(s.shift + 2, 0); });
  const Value right = each([](FixedPoint s) { return std::max<int64_t>(-s.shift - 1, 1); });
  const Value half =
      each([](FixedPoint s) { return int64_t{1} << std::max<int64_t>(-s.shift - 2, 0); });
  const Value high = Binary(Opcode::kMulhi, ShiftLeft(x, left), each(Multiplier));
  return ShiftRightArithmetic(high + half, right);
}

// A multiplier of 16 bits leaves room for sums of 48.
Value RescaleWide(Value x, const ChannelScales& each) {
  const Value multiplier =
      each([](FixedPoint s) { return std::min<int64_t>((s.multiplier + 0x8000) >> 16, 0x7fff); });
  const Value right = each([](FixedPoint s) { return std::max<int64_t>(15 - s.shift, 1); });
  const Value half =
      each([](FixedPoint s) { return int64_t{1} << std::max<int64_t>(14 - s.shift, 0); });
  return Convert(ShiftRightArithmetic(x * multiplier + half, right), Type::kS32);
}

// The same numbers, stored as s8 or s16.
OffsetValue MakeSigned(OffsetValue x) {
  const Type type = x.value.type();
  if (!IsInteger(type) || BitWidth(type) > 16 || x.zero_points.empty()) {
    x.value.builder().Fail(Cat("cannot multiply ", type, " as quantised numbers"));
  }
  if (BitWidth(type) < 8) return {Convert(x.value, Type::kS8), x.zero_points};
  if (IsSigned(type)) return x;
  const int64_t middle = int64_t{1} << (BitWidth(type) - 1);
  for (int64_t& zero_point : x.zero_points) zero_point -= middle;
  const Value flipped = x.value ^ x.value.builder().IntScalar(type, middle);
  return {Convert(flipped, BitWidth(type) == 8 ? Type::kS8 : Type::kS16), x.zero_points};
}

// 32 bits are faster, and hold any sum of `depth` products with 16-bit operands up to a point.
Type SumType(Value x, Value weights, int64_t depth) {
  const int product_bits = BitWidth(x.type()) + BitWidth(weights.type()) - 2;
  const bool is_narrow = product_bits == 14;
  return is_narrow || depth < (int64_t{1} << (31 - product_bits)) ? Type::kS32 : Type::kS64;
}

// What the zero point of the input takes from each feature's sum: zx * sum(w - zw).
Value InputOffsetTerm(int64_t zero_point, const OffsetValue& weights, const Dims& summed,
                      int64_t feature_axis, Type type) {
  const Value wide = Convert(weights.value, type);
  Value sums = ReduceSum(wide, summed);
  Dims totals = weights.zero_points;
  for (int64_t& total : totals) total *= Product(Pick(wide.dims(), summed));
  if (!AllZero(totals)) sums = sums - PerChannel(sums, feature_axis, type, totals);
  return sums * wide.builder().IntScalar(type, zero_point);
}

// `term` taken from `bias`, so that one constant is added to the sums. Either may be null.
Value CorrectedBias(Value bias, Value term) {
  if (!term) return bias;
  return bias ? BroadcastTo(bias, term.dims()) - term : -term;
}

Type WithBias(Type type, Value bias) {
  return bias && bias.type() == Type::kS64 ? Type::kS64 : type;
}

// The sum of the inputs under the kernel, in the extents of the convolution's `result`.
Value WindowSums(Value x, Value kernel, const ConvAttrs& attrs, Value result) {
  Dims dims = kernel.dims();
  if (attrs.feature_group_count == 1) dims[attrs.kernel.batch] = 1;
  const Value ones = x.builder().Full(kernel.type(), dims, 1);
  return BroadcastTo(Convolution(x, ones, attrs, result.type()), result.dims());
}

// For a transposed convolution, whose holes must stay holes, or they would be multiplied too. Adds
// zero points at the ends, so that no window meets padding, and crops in `attrs` what is too much.
Value ExtendWithZeroPoint(const OffsetValue& x, ConvAttrs& attrs) {
  Dims low(x.value.rank(), 0), high = low;
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    WindowAxis& along = attrs.window[i];
    const auto cover = [&](int64_t& padding) {
      const int64_t count = CeilDiv(std::max<int64_t>(padding, 0), along.base_dilation);
      padding -= count * along.base_dilation;
      return count;
    };
    low[attrs.input.spatial[i]] = cover(along.pad_low);
    high[attrs.input.spatial[i]] = cover(along.pad_high);
  }
  return Pad(x.value, x.value.builder().IntScalar(x.value.type(), x.zero_points[0]), low, high);
}

// What an input of nothing but its zero point would give as `sums`. Which taps meet holes repeats
// along each axis, so one period is computed.
Value SumsOfZeroPoint(const OffsetValue& x, Value kernel, ConvAttrs attrs, Value sums) {
  Dims dims = x.value.dims(), repeats(sums.rank(), 1);
  dims[attrs.input.batch] = 1;
  repeats[attrs.output.batch] = sums.dim(attrs.output.batch);
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    WindowAxis& along = attrs.window[i];
    const int64_t period = along.base_dilation;
    const int64_t span = (period - 1) * along.stride + (along.size - 1) * along.window_dilation;
    const int64_t steps = CeilDiv(span - along.pad_low, period);
    dims[attrs.input.spatial[i]] = steps + 1;
    along.pad_high = span - along.pad_low - steps * period;
    repeats[attrs.output.spatial[i]] = CeilDiv(sums.dim(attrs.output.spatial[i]), period);
  }
  const Value level = x.value.builder().Full(x.value.type(), dims, x.zero_points[0]);
  return Slice(layers::Tile(Convolution(level, kernel, attrs, sums.type()), repeats),
               Dims(sums.rank(), 0), sums.dims());
}

// Checks the convolution, so that the others may trust `attrs`.
bool IsTransposed(Value x, Value kernel, const ConvAttrs& attrs) {
  const auto has_holes = [](const WindowAxis& along) { return along.base_dilation > 1; };
  return std::ranges::any_of(attrs.window, has_holes) && attrs.batch_group_count == 1 &&
         Product(x.dims()) > 0 && Product(Convolution(x, kernel, attrs, Type::kS32).dims()) > 0;
}

}  // namespace

Value PerChannel(Value like, int64_t axis, Type type, const std::vector<double>& numbers) {
  return AlongAxis(like, axis, Literal::FromFloats({type, {std::ssize(numbers)}}, numbers));
}

Value PerChannel(Value like, int64_t axis, Type type, const Dims& numbers) {
  return AlongAxis(like, axis, Literal::FromInts({type, {std::ssize(numbers)}}, numbers));
}

std::pair<int64_t, int64_t> RangeOf(Type type) {
  if (!IsInteger(type) || BitWidth(type) > 32) throw Error(Cat("cannot quantise to ", type));
  return {Literal::Lowest(type).GetInt(0), Literal::Highest(type).GetInt(0)};
}

Value Saturate(Value x, Type type) {
  if (x.type() == type) return x;
  const auto [low, high] = RangeOf(type);
  return Convert(Clamp(static_cast<double>(low), x, static_cast<double>(high)), type);
}

Value Quantize(Value x, Value scale, Value zero_point, Opcode rounding) {
  const Value steps = Convert(Elementwise(rounding, {x / scale}), Type::kF32);
  return Saturate(steps + Convert(zero_point, Type::kF32), zero_point.type());
}

Value Dequantize(Value x, Value scale, Value zero_point) {
  if (zero_point) x = Convert(x, Type::kS32) - Convert(zero_point, Type::kS32);
  return Convert(x, scale.type()) * scale;
}

FixedPoint ToFixedPoint(double scale) {
  if (!std::isfinite(scale)) throw Error("a quantisation scale is not finite");
  int exponent = 0;
  FixedPoint fixed{std::llround(std::ldexp(std::frexp(scale, &exponent), 31)), exponent};
  if (fixed.multiplier == int64_t{1} << 31) fixed = {fixed.multiplier / 2, fixed.shift + 1};
  if (fixed.shift < -31) return {};
  if (fixed.shift > 30) return {scale < 0 ? -INT32_MAX : INT32_MAX, 30};
  return fixed;
}

Value Requantize(Value x, Value multiplier, Value shift) {
  return Elementwise(Opcode::kRequantize, {x, multiplier, shift});
}

Value Rescale(Value x, const std::vector<double>& scales, int64_t axis, Rounding rounding) {
  if (rounding == Rounding::kNearest) {
    x = Saturate(x, Type::kS32);
    return RescaleToNearest(x, ChannelScales(x, scales, axis));
  }
  const ChannelScales each(x, scales, axis);
  if (x.type() == Type::kS64) return RescaleWide(x, each);
  return Requantize(x, each(Multiplier), each(Shift));
}

// A convolution treats its padding as stored zeros, where the layer means the zero point.
Value PadWithZeroPoint(const OffsetValue& x, ConvAttrs& attrs) {
  Dims low(x.value.rank(), 0), high = low, interior = low;
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    const int64_t axis = attrs.input.spatial.at(i);
    x.value.dim(axis);
    low[axis] = std::exchange(attrs.window[i].pad_low, 0);
    high[axis] = std::exchange(attrs.window[i].pad_high, 0);
    interior[axis] = std::exchange(attrs.window[i].base_dilation, 1) - 1;
  }
  const Value padding = x.value.builder().IntScalar(x.value.type(), x.zero_points[0]);
  return Pad(x.value, padding, low, high, interior);
}

Value IntegerConvolution(OffsetValue x, OffsetValue kernel, ConvAttrs attrs, Value bias) {
  x = MakeSigned(x);
  kernel = MakeSigned(kernel);
  const bool keeps_holes = x.zero_points[0] != 0 && AllZero(kernel.zero_points) &&
                           IsTransposed(x.value, kernel.value, attrs);
  if (x.zero_points[0] != 0)
    x.value = (keeps_holes ? ExtendWithZeroPoint : PadWithZeroPoint)(x, attrs);
  const Dims summed = OtherAxes(kernel.value.rank(), {attrs.kernel.batch});
  const Type sum_type = SumType(x.value, kernel.value, Product(Pick(kernel.value.dims(), summed)));
  const int64_t feature = attrs.output.feature;

  Value sums = Convolution(x.value, kernel.value, attrs, sum_type);
  if (!AllZero(kernel.zero_points)) {
    sums = sums - WindowSums(x.value, kernel.value, attrs, sums) *
                      PerChannel(sums, feature, sum_type, kernel.zero_points);
  }
  const Type type = WithBias(sum_type, bias);
  if (bias) bias = Convert(bias, type);
  if (keeps_holes) {
    sums = sums - SumsOfZeroPoint(x, kernel.value, attrs, sums);
  } else if (x.zero_points[0] != 0) {
    bias = CorrectedBias(bias, InputOffsetTerm(x.zero_points[0], kernel, summed, 0, type));
  }
  sums = Convert(sums, type);
  return bias ? sums + BroadcastInDim(bias, sums.dims(), {feature}) : sums;
}

Value IntegerDot(OffsetValue lhs, OffsetValue rhs, const DotAttrs& attrs, Value bias) {
  lhs = MakeSigned(lhs);
  rhs = MakeSigned(rhs);
  int64_t depth = 1;
  for (const int64_t axis : attrs.rhs_contracting) depth *= rhs.value.dim(axis);
  const Type sum_type = SumType(lhs.value, rhs.value, depth);
  const Type type = WithBias(sum_type, bias);
  Value sums = Convert(Dot(lhs.value, rhs.value, attrs, sum_type), type);

  if (!AllZero(rhs.zero_points)) {
    const Value rows = ReduceSum(Convert(lhs.value, type), attrs.lhs_contracting);
    sums = sums - layers::SpreadOverDot(rows, attrs, /*is_rhs=*/false, sums.dims()) *
                      PerChannel(sums, -1, type, rhs.zero_points);
  }
  if (bias) bias = Convert(bias, type);
  if (lhs.zero_points[0] == 0) return bias ? sums + BroadcastTo(bias, sums.dims()) : sums;
  const Value term = InputOffsetTerm(lhs.zero_points[0], rhs, attrs.rhs_contracting, -1, type);
  return sums +
         layers::SpreadOverDot(CorrectedBias(bias, term), attrs, /*is_rhs=*/true, sums.dims());
}

}  // namespace graphc
