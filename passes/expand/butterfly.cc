#include "passes/expand/butterfly.h"

#include <cmath>
#include <numbers>

namespace graphc::fourier {
namespace {

// z * RootOfUnity(k, n), with no product by 0 or 1.
template <typename T>
PartsOf<T> Rotate(PartsOf<T> z, int64_t k, int64_t n) {
  if (8 * k % n != 0) return z * RootOfUnity(k, n);
  int64_t eighths = 8 * k / n;
  for (; eighths >= 2; eighths -= 2) z = z.TimesMinusI();
  return eighths == 0 ? z : PartsOf<T>{z.re + z.im, z.im - z.re} * (std::numbers::sqrt2 / 2);
}

// Terms j and n - j meet conjugate roots, so their sum takes the cosine and their difference the
// sine.
template <typename T>
std::vector<PartsOf<T>> OddButterfly(const std::vector<PartsOf<T>>& x) {
  const int64_t n = std::ssize(x);
  std::vector<PartsOf<T>> sums, differences, y(n, x[0]);
  for (int64_t j = 1; j <= n / 2; ++j) {
    sums.push_back(x[j] + x[n - j]);
    differences.push_back(x[n - j] - x[j]);
    y[0] = y[0] + sums.back();
  }
  for (int64_t k = 1; k <= n / 2; ++k) {
    PartsOf<T> even = x[0] + sums[0] * RootOfUnity(k, n).re;
    PartsOf<T> odd = differences[0] * RootOfUnity(k, n).im;
    for (int64_t j = 2; j <= n / 2; ++j) {
      const Number root = RootOfUnity(j * k, n);
      even = even + sums[j - 1] * root.re;
      odd = odd + differences[j - 1] * root.im;
    }
    y[k] = {even.re + odd.im, even.im - odd.re};
    y[n - k] = {even.re - odd.im, even.im + odd.re};
  }
  return y;
}

}  // namespace

Number RootOfUnity(int64_t k, int64_t n) {
  const int64_t quarters = 4 * (k % n);
  const double angle = std::numbers::pi / 2 * static_cast<double>(quarters % n) / n;
  Number root = {std::cos(angle), -std::sin(angle)};
  for (int64_t turn = 0; turn < quarters / n; ++turn) root = root.TimesMinusI();
  return root;
}

int64_t LeastFactor(int64_t n) {
  for (int64_t factor = 2; factor * factor <= n; ++factor) {
    if (n % factor == 0) return factor;
  }
  return n;
}

template <typename T>
std::vector<PartsOf<T>> Butterfly(const std::vector<PartsOf<T>>& x) {
  const int64_t n = std::ssize(x);
  if (n == 2) return {x[0] + x[1], x[0] - x[1]};
  const int64_t radix = n % 4 == 0 && n > 4 ? 4 : LeastFactor(n);
  if (radix == n) return OddButterfly(x);

  const int64_t m = n / radix;
  std::vector<std::vector<PartsOf<T>>> columns(m);
  for (int64_t j = 0; j < radix; ++j) {
    std::vector<PartsOf<T>> row;
    for (int64_t i = j; i < n; i += radix) row.push_back(x[i]);
    row = Butterfly(row);
    for (int64_t k = 0; k < m; ++k) columns[k].push_back(Rotate(row[k], j * k, n));
  }
  std::vector<PartsOf<T>> y(n);
  for (int64_t k = 0; k < m; ++k) {
    const std::vector<PartsOf<T>> column = Butterfly(columns[k]);
    for (int64_t j = 0; j < radix; ++j) y[k + j * m] = column[j];
  }
  return y;
}

template std::vector<Number> Butterfly(const std::vector<Number>&);
template std::vector<Parts> Butterfly(const std::vector<Parts>&);

}  // namespace graphc::fourier
