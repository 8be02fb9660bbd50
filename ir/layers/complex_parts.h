// Complex numbers and arrays, as a real and an imaginary part.
#pragma once

#include <vector>

#include "ir/builder.h"

namespace graphc {

template <typename T>
struct PartsOf {
  T re, im;

  PartsOf operator+(const PartsOf& z) const { return {re + z.re, im + z.im}; }
  PartsOf operator-(const PartsOf& z) const { return {re - z.re, im - z.im}; }
  PartsOf operator*(double scale) const { return {re * scale, im * scale}; }
  template <typename U>
  PartsOf operator*(const PartsOf<U>& z) const {
    return {re * z.re - im * z.im, re * z.im + im * z.re};
  }
  PartsOf Conjugate() const { return {re, -im}; }
  PartsOf TimesMinusI() const { return {im, -re}; }

  template <typename Function>
  PartsOf Map(Function function) const {
    return {function(re), function(im)};
  }
};
using Parts = PartsOf<Value>;

// These two work along axis 1, where Fourier transforms keep their samples.
inline Parts Samples(const Parts& z, int64_t start, int64_t limit) {
  return z.Map([&](Value x) { return SliceAxis(x, 1, start, limit); });
}
inline Parts Reversed(const Parts& z) {
  return z.Map([](Value x) { return Reverse(x, {1}); });
}

inline Parts Joined(const std::vector<Parts>& pieces, int64_t axis) {
  Values re, im;
  for (const Parts& piece : pieces) {
    re.push_back(piece.re);
    im.push_back(piece.im);
  }
  return {Concatenate(re, axis), Concatenate(im, axis)};
}

}  // namespace graphc
