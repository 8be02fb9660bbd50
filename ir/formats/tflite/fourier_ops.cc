// The real Fourier transforms of TensorFlow Lite Micro's signal library. A spectrum has its real
// and imaginary parts in turn. Integer transforms divide by their length as they go, and round
// where that library does, so that a model sees the features that it was trained on.
#include <bit>
#include <cmath>
#include <numbers>

#include "ir/formats/tflite/custom_options.h"
#include "ir/formats/tflite/op.h"
#include "ir/layers/complex_parts.h"
#include "ir/layers/movement.h"

namespace graphc::tflite {
namespace {

// [rows, 2 * n] <-> [rows, n]
Parts Unzip(Value x) { return {SliceAxis(x, 1, 0, x.dim(1), 2), SliceAxis(x, 1, 1, x.dim(1), 2)}; }
Value Zip(const Parts& x) {
  return Reshape(layers::Stack({x.re, x.im}, 2), {x.re.dim(0), 2 * x.re.dim(1)});
}

// Its samples are fractions of type `stored`, and it computes in twice their width.
class FixedPointFft {
 public:
  FixedPointFft(Type stored, bool inverse)
      : stored_(stored),
        wide_(stored == Type::kS16 ? Type::kS32 : Type::kS64),
        bits_(stored == Type::kS16 ? 15 : 31),
        turn_((inverse ? 2 : -2) * std::numbers::pi) {}

  // Even and odd samples are transformed together as one complex signal, and then told apart.
  Value OfReal(Value samples) const {
    const Parts z = Widen(Transform(Unzip(samples)));
    const int64_t n = z.re.dim(1);
    const auto [even, odd] = Separate(Samples(z, 1, n / 2 + 1), Samples(z, n / 2, n));
    const auto halve = [](Value x) { return ShiftRightArithmetic(x, 1); };
    const Parts first = Divide(Samples(z, 0, 1), 2);
    const Value zero = FullLike(first.re, 0);
    return Zip(Narrow(Joined({{first.re + first.im, zero},
                              Samples((even + odd).Map(halve), 0, n / 2 - 1),
                              Reversed((even - odd).Conjugate().Map(halve)),
                              {first.re - first.im, zero}},
                             1)));
  }

  Value ToReal(Value spectrum) const {
    const Parts f = Widen(Unzip(spectrum));
    const int64_t n = f.re.dim(1) - 1;
    const auto [even, odd] = Separate(Samples(f, 1, n / 2 + 1), Samples(f, n / 2, n));
    const Value low = Samples(f, 0, 1).re, high = Samples(f, n, n + 1).re;
    const Parts first = Divide(Widen(Narrow({low + high, low - high})), 2);
    return Zip(Transform(Narrow(Joined(
        {first, Samples((even + odd), 0, n / 2 - 1), Reversed((even - odd).Conjugate())}, 1))));
  }

 private:
  Parts Widen(const Parts& x) const {
    return x.Map([&](Value part) { return Convert(part, wide_); });
  }
  Parts Narrow(const Parts& x) const {
    return x.Map([&](Value part) { return Convert(part, stored_); });
  }
  double One() const { return std::ldexp(1, bits_) - 1; }
  Value Round(Value product) const {
    return ShiftRightArithmetic(product + std::ldexp(1, bits_ - 1), bits_);
  }
  Parts Divide(const Parts& x, double divisor) const {
    return x.Map([&](Value part) { return Round(part * std::floor(One() / divisor)); });
  }

  // Turns element k of the last axis by `start + k * step` of a circle.
  Parts Rotate(const Parts& x, double start, double step) const {
    const auto table = [&](double (*wave)(double)) {
      std::vector<double> values;
      for (int64_t k = 0; k < x.re.dim(-1); ++k) {
        values.push_back(std::floor(0.5 + One() * wave(turn_ * (start + step * k))));
      }
      const Value row =
          x.re.builder().Constant(Literal::FromFloats({stored_, {x.re.dim(-1)}}, values));
      return BroadcastTo(Convert(row, wide_), x.re.dims());
    };
    const Value cosines = table(std::cos), sines = table(std::sin);
    return {Round(x.re * cosines - x.im * sines), Round(x.re * sines + x.im * cosines)};
  }

  // From bins 1 to n/2, and n/2 to n - 1: the even samples' part, and the odd ones'.
  std::pair<Parts, Parts> Separate(const Parts& lower, const Parts& upper) const {
    const Parts a = Divide(lower, 2), b = Divide(Widen(Narrow(Reversed(upper).Conjugate())), 2);
    const double step = 0.25 / static_cast<double>(a.re.dim(1));
    return {Widen(Narrow(a + b)), Rotate(Widen(Narrow(a - b)), 0.25 + step, step)};
  }

  // [rows, count, length] -> [rows, count / radix, length * radix], each the transform of every
  // count-th sample.
  Parts Merge(const Parts& x, int64_t radix) const {
    const int64_t count = x.re.dim(1) / radix;
    std::vector<Parts> p;
    for (int64_t q = 0; q < radix; ++q) {
      const Parts part =
          Divide(Widen(Samples(x, q * count, (q + 1) * count)), static_cast<double>(radix));
      const double step = static_cast<double>(q) / static_cast<double>(radix * x.re.dim(2));
      p.push_back(q == 0 ? part : Rotate(part, 0, step));
    }
    if (radix == 2) return Narrow(Joined({p[0] + p[1], p[0] - p[1]}, 2));
    const Parts sum = p[0] + p[2], gap = p[0] - p[2], odd_sum = p[1] + p[3];
    const Parts odd_gap = turn_ < 0 ? p[1] - p[3] : p[3] - p[1], turned{odd_gap.im, -odd_gap.re};
    return Narrow(Joined({sum + odd_sum, gap + turned, sum - odd_sum, gap - turned}, 2));
  }

  Parts Transform(Parts x) const {
    x = x.Map([](Value part) { return layers::Unsqueeze(part, {2}); });
    if (std::countr_zero<uint64_t>(x.re.dim(1)) % 2 != 0) x = Merge(x, 2);
    while (x.re.dim(1) > 1) x = Merge(x, 4);
    return x.Map([](Value part) { return layers::Squeeze(part, {1}); });
  }

  Type stored_, wide_;
  int bits_;
  double turn_;
};

Value FloatFft(Value rows, int64_t length, bool inverse) {
  Builder& b = rows.builder();
  if (inverse) {
    const Parts bins = Unzip(rows);
    return b.Add(
        {Opcode::kFft, {Complex(bins.re, bins.im).get()}, FftAttrs{FftType::kIrfft, {length}}});
  }
  const Value bins = b.Add({Opcode::kFft, {rows.get()}, FftAttrs{FftType::kRfft, {length}}});
  return Zip({Real(bins), Imag(bins)});
}

Value Fourier(const Op& op, bool inverse) {
  const int64_t length = CustomOptions(op.source.custom_options).Int("fft_length", 4);
  const int64_t given = op[0].dim(-1), needed = inverse ? length + 2 : length;
  if (length % 2 != 0 || given == 0 || given > needed || (inverse && given < needed)) {
    throw Error("its input does not fit 'fft_length', or that is odd");
  }
  const Value rows = PadAxis(Reshape(op[0], {op[0].shape().element_count() / given, given}), 0, 1,
                             0, needed - given);
  Dims dims = op[0].dims();
  dims.back() = inverse ? length : length + 2;
  if (rows.type() == Type::kF32) return Reshape(FloatFft(rows, length, inverse), dims);
  if ((rows.type() != Type::kS16 && rows.type() != Type::kS32) ||
      !std::has_single_bit<uint64_t>(length)) {
    throw Error("it takes f32, or else s16 or s32 with a power of two as 'fft_length'");
  }
  const FixedPointFft fft(rows.type(), inverse);
  return Reshape(inverse ? fft.ToReal(rows) : fft.OfReal(rows), dims);
}

constexpr Rule kRules[] = {
    {"SignalIrfft", [](const Op& op) { return Fourier(op, /*inverse=*/true); }},
    {"SignalRfft", [](const Op& op) { return Fourier(op, /*inverse=*/false); }},
};

}  // namespace

Rules FourierRules() { return kRules; }

}  // namespace graphc::tflite
