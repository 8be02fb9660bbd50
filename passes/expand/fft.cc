// Every transform here runs along the middle axis of a pair of [outer, n, inner] arrays. Kernels
// are vectorised along the last axis, so the layouts are chosen to keep that one long.
#include "passes/expand/fft.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/expand/butterfly.h"

namespace graphc {
namespace fourier {
namespace {

constexpr int64_t kLargestButterfly = 16;  // The most pieces that a kernel's concatenate unrolls.
constexpr int64_t kLargestMatrix = 97;  // For larger primes a convolution takes fewer operations.
constexpr int64_t kFewLanes = 8;        // A last axis shorter than this wastes most of a vector.
// A stage reads and writes rows that lie a fraction of an array apart. If its size is a multiple of
// this, they all compete for a few sets of the cache.
constexpr int64_t kCollidingBytes = 32 << 10;
constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kLongestSkewed = 256;  // Beyond it, padded rows collide too.

Parts Reshaped(const Parts& z, const Dims& dims) {
  return z.Map([&](Value x) { return Reshape(x, dims); });
}

Parts Transposed(const Parts& z, const Dims& permutation) {
  return z.Map([&](Value x) { return Transpose(x, permutation); });
}

// A constant of the type of `like`, whose element i in row-major order is entry(i).
Parts Table(const Parts& like, const Dims& dims, llvm::function_ref<Number(int64_t)> entry) {
  Literal re({like.re.type(), dims});
  Literal im({like.re.type(), dims});
  for (int64_t i = 0, count = Product(dims); i < count; ++i) {
    const Number z = entry(i);
    re.SetFloat(i, z.re);
    im.SetFloat(i, z.im);
  }
  Builder& b = like.re.builder();
  return {b.Constant(re), b.Constant(im)};
}

// Multiplies each element of `z` by factor(its index along `axis`).
Parts Modulate(const Parts& z, int64_t axis, llvm::function_ref<Number(int64_t)> factor) {
  const Parts table = Table(z, {z.re.dim(axis)}, factor);
  return z * table.Map([&](Value x) { return BroadcastInDim(x, z.re.dims(), {axis}); });
}

int64_t LargestRadix(int64_t n) {
  for (int64_t radix = std::min(n, kLargestButterfly); radix > 1; --radix) {
    if (n % radix == 0) return radix;
  }
  return LeastFactor(n);
}

// As few stages as the largest radices would take.
int64_t StageCount(int64_t n) { return n == 1 ? 0 : 1 + StageCount(n / LargestRadix(n)); }

// Each stage multiplies the last axis by its radix. Once that axis is long, even radices are
// better than large ones, which run out of registers.
int64_t NextRadix(int64_t n, int64_t inner) {
  const int64_t stages = StageCount(n);
  if (inner < kLargestButterfly) return LargestRadix(n);
  for (int64_t radix = 2; radix < kLargestButterfly; ++radix) {
    const bool is_large_enough = std::pow(radix, stages) >= static_cast<double>(n);
    if (n % radix == 0 && is_large_enough && StageCount(n / radix) < stages) return radix;
  }
  return LargestRadix(n);
}

// A stage of Stockham's algorithm: [outer, radix * m, inner] -> [outer, m, radix * inner]. The
// transform of the result, read as [outer, radix * m, inner], is that of `z` times `scale`.
Parts ButterflyStage(const Parts& z, int64_t radix, double scale) {
  const int64_t outer = z.re.dim(0), n = z.re.dim(1), inner = z.re.dim(2), m = n / radix;
  // A short last axis is merged with the one before, and put in its place afterwards.
  const bool merges = inner < kFewLanes && m > 1;
  const Dims piece = merges ? Dims{outer, 1, m * inner} : Dims{outer, m, 1, inner};

  std::vector<Parts> terms;
  for (int64_t j = 0; j < radix; ++j) {
    const Parts term = Reshaped(Samples(z, j * m, (j + 1) * m), piece);
    terms.push_back(scale == 1 ? term : term * scale);
  }
  terms = Butterfly(terms);
  for (int64_t k = 1; k < radix && m > 1; ++k) {
    terms[k] = Modulate(terms[k], merges ? 2 : 1,
                        [&](int64_t i) { return RootOfUnity((merges ? i / inner : i) * k, n); });
  }
  Parts result = Joined(terms, merges ? 1 : 2);
  if (merges) result = Transposed(Reshaped(result, {outer, radix, m, inner}), {0, 2, 1, 3});
  return Reshaped(result, {outer, m, radix * inner});
}

// The same, as a product with the matrix of the transform.
Parts MatrixStage(const Parts& z, int64_t radix, double scale) {
  const int64_t outer = z.re.dim(0), n = z.re.dim(1), inner = z.re.dim(2), m = n / radix;
  const Parts x = Reshaped(z, {outer, radix, m, inner});
  const Parts matrix = Table(z, {radix, radix}, [&](int64_t i) {
    return RootOfUnity(i / radix * (i % radix), radix) * scale;
  });
  const auto apply = [](Value weights, Value columns) {
    return Dot(columns, weights,
               {.lhs_contracting = {1},
                .rhs_contracting = {0},
                .precision = {Precision::kHighest, Precision::kHighest}});
  };
  const Parts product = {apply(matrix.re, x.re) - apply(matrix.im, x.im),
                         apply(matrix.re, x.im) + apply(matrix.im, x.re)};
  Parts result = Reshaped(Transposed(product, {0, 1, 3, 2}), {outer, n, inner});
  if (m > 1) {
    result =
        Modulate(result, 1, [&](int64_t i) { return RootOfUnity(i / radix * (i % radix), n); });
  }
  return Reshaped(result, {outer, m, radix * inner});
}

// The first stage applies `scale`, which saves a pass over the array.
Parts Forward(Parts z, double scale = 1);

// Swapping the parts before and after conjugates the roots.
Parts Inverse(const Parts& z) {
  const Parts swapped = Forward({z.im, z.re}, 1.0 / z.re.dim(1));
  return {swapped.im, swapped.re};
}

// Bluestein's algorithm. As 2jk = j^2 + k^2 - (k - j)^2, the transform is a convolution with a
// chirp, which may be padded to a convenient length.
Parts ByConvolution(const Parts& z, double scale) {
  const int64_t n = z.re.dim(1);
  const auto power_of_two = static_cast<int64_t>(std::bit_ceil<uint64_t>(2 * n - 1));
  const int64_t length = RoundUp(2 * n - 1, power_of_two / 16);
  const auto chirp = [&](int64_t k) { return RootOfUnity(k * k, 2 * n); };

  std::vector<Number> filter(length, {0, 0});
  for (int64_t k = 0; k < n; ++k) {
    filter[k] = filter[(length - k) % length] = chirp(k).Conjugate() * scale;
  }
  filter = Butterfly(filter);

  const Parts padded =
      Modulate(z, 1, chirp).Map([&](Value x) { return PadAxis(x, 0.0, 1, 0, length - n); });
  const Parts spectrum = Modulate(Forward(padded), 1, [&](int64_t k) { return filter[k]; });
  return Modulate(Samples(Inverse(spectrum), 0, n), 1, chirp);
}

int64_t LargestPrimeFactor(int64_t n) {
  const int64_t least = LeastFactor(n);
  return least == n ? n : LargestPrimeFactor(n / least);
}

Parts InStages(Parts z, double scale) {
  const Dims dims = z.re.dims();
  while (z.re.dim(1) > 1) {
    const int64_t radix = NextRadix(z.re.dim(1), z.re.dim(2));
    z = radix <= kLargestButterfly ? ButterflyStage(z, radix, scale) : MatrixStage(z, radix, scale);
    scale = 1;
  }
  return Reshaped(z, dims);
}

int64_t LineElements(const Parts& z) { return kCacheLineBytes / ByteWidth(z.re.type()); }

// With one more cache line along `axis`.
Parts Skewed(const Parts& z, int64_t axis) {
  return z.Map([&](Value x) { return PadAxis(x, 0.0, axis, 0, LineElements(z)); });
}

Parts Columns(const Parts& z, int64_t count) {
  return z.Map([&](Value x) { return SliceAxis(x, 2, 0, count); });
}

// The signal as a matrix of `rows`: its columns are transformed, turned, and transformed again.
Parts InTwoPasses(const Parts& z, int64_t rows, double scale) {
  const int64_t outer = z.re.dim(0), n = z.re.dim(1), inner = z.re.dim(2), m = n / rows;
  Parts y = Forward(Reshaped(z, {outer, rows, m * inner}), scale);
  y = Transposed(Reshaped(y, {outer, rows, m, inner}), {0, 2, 1, 3});
  // Padded first, the two parts share a kernel.
  if (inner == 1 && m <= kLongestSkewed) y = Skewed(y, 2);
  const Dims dims = y.re.dims();
  const Parts turns = Table(z, {m, dims[2]},
                            [&](int64_t i) { return RootOfUnity(i / dims[2] * (i % dims[2]), n); });
  y = y * turns.Map([&](Value x) { return BroadcastInDim(x, dims, {1, 2}); });
  y = Forward(Reshaped(y, {outer, m, dims[2] * inner}));
  return Reshaped(Columns(y, rows * inner), z.re.dims());
}

Parts Forward(Parts z, double scale) {
  const int64_t n = z.re.dim(1), inner = z.re.dim(2);
  if (LargestPrimeFactor(n) > kLargestMatrix) return ByConvolution(z, scale);
  if (n * inner * ByteWidth(z.re.type()) % kCollidingBytes != 0 || n < kFewLanes) {
    return InStages(z, scale);
  }
  if (n <= kLongestSkewed) return Columns(InStages(Skewed(z, 2), scale), inner);
  int64_t rows = std::min<int64_t>(kLongestSkewed, std::llround(std::sqrt(2 * n)));
  while (n % rows != 0) --rows;
  return rows == 1 ? InStages(z, scale) : InTwoPasses(z, rows, scale);
}

// A real signal of length 2m is transformed as m complex numbers, each two neighbouring samples.
// This turns the m + 1 bins of that transform into those of the signal, or back. It gives the first
// `count`.
Parts Untangle(const Parts& z, int64_t count, bool back) {
  const int64_t m = z.re.dim(1) - 1;
  const Parts mirror = Samples(Reversed(z), 0, count).Conjugate();
  return mirror + Modulate(Samples(z, 0, count) - mirror, 1, [&](int64_t k) {
           const Number weight = (Number{1, 0} + RootOfUnity(k, 2 * m).TimesMinusI()) * 0.5;
           return back ? weight.Conjugate() : weight;
         });
}

// Reads only the real part.
Parts RealForward(const Parts& z) {
  const int64_t n = z.re.dim(1);
  if (n % 2 != 0) return Samples(Forward({z.re, FullLike(z.re, 0)}), 0, n / 2 + 1);
  const Parts packed = Forward({SliceAxis(z.re, 1, 0, n, 2), SliceAxis(z.re, 1, 1, n, 2)});
  return Untangle(Joined({packed, Samples(packed, 0, 1)}, 1), n / 2 + 1, /*back=*/false);
}

// Only the real part of the result counts. As in other libraries, the imaginary parts of the bins
// that must be real are ignored.
Parts RealInverse(const Parts& z, int64_t n) {
  const int64_t outer = z.re.dim(0), inner = z.re.dim(2), m = n / 2;
  if (n == 1) return z;
  const Value bin = z.re.builder().Iota(Type::kS32, z.re.dims(), 1);
  const Parts bins = {z.re, Select(Eq(bin, 0.0) | Eq(bin + bin, n), 0.0, z.im)};
  if (n % 2 != 0) return Inverse(Joined({bins, Reversed(Samples(z, 1, m + 1)).Conjugate()}, 1));
  const Parts pairs = Reshaped(Inverse(Untangle(bins, m, /*back=*/true)), {outer, m, 1, inner});
  const Value samples = Reshape(Concatenate({pairs.re, pairs.im}, 2), {outer, n, inner});
  return {samples, samples};
}

// Applies `transform`, which may change the length, along one axis of `z`.
Parts AlongAxis(const Parts& z, int64_t axis, llvm::function_ref<Parts(const Parts&)> transform) {
  Dims dims = z.re.dims();
  const int64_t outer = Product({dims.begin(), dims.begin() + axis});
  const int64_t n = dims[axis];
  const int64_t inner = Product(dims) / (outer * n);
  const Parts x = Reshaped(z, {outer, n, inner});

  Parts result;
  // A real transform runs on half as many elements.
  const bool is_ragged = n * inner < kFewLanes * kLargestButterfly ||
                         (LargestRadix(n / 2) % kFewLanes != 0 && outer >= 4 * kFewLanes);
  if (inner < kFewLanes && is_ragged && outer >= kFewLanes) {
    // Many signals, each of which would fill the lanes badly: the batch becomes the last axis.
    const Parts y = transform(Reshaped(Transposed(x, {1, 2, 0}), {1, n, inner * outer}));
    result = Transposed(Reshaped(y, {y.re.dim(1), inner, outer}), {2, 0, 1});
  } else {
    result = transform(x);
  }
  dims[axis] = result.re.dim(1);
  return Reshaped(result, dims);
}

Value Transform(Value x, const FftAttrs& attrs) {
  const int64_t last = x.rank() - 1;
  const bool is_forward = attrs.type == FftType::kFft || attrs.type == FftType::kRfft;
  const auto complex_transform = [&](const Parts& z) {
    return is_forward ? Forward(z) : Inverse(z);
  };

  Parts z;
  if (attrs.type == FftType::kRfft) {
    z = AlongAxis({x, x}, last, RealForward);
  } else {
    z = {Real(x), Imag(x)};
    if (attrs.type != FftType::kIrfft) z = AlongAxis(z, last, complex_transform);
  }
  for (int64_t i = 1; i < std::ssize(attrs.lengths); ++i)
    z = AlongAxis(z, last - i, complex_transform);
  if (attrs.type != FftType::kIrfft) return Complex(z.re, z.im);
  return AlongAxis(z, last,
                   [&](const Parts& bins) { return RealInverse(bins, attrs.lengths.back()); })
      .re;
}

}  // namespace
}  // namespace fourier

Value ExpandFft(const Instruction& fft, Builder& b) {
  const Value x = b.Wrap(fft.operand(0));
  if (x.shape().element_count() > 0 && fft.shape().element_count() > 0) {
    return fourier::Transform(x, fft.attrs<FftAttrs>());
  }
  const Value zeros = b.Full(RealType(fft.type()), fft.dims(), 0);
  return IsComplex(fft.type()) ? Complex(zeros, zeros) : zeros;
}

}  // namespace graphc
