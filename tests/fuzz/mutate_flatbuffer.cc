// Changes a number in place, so that offsets still lead where they did.
#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <vector>

#include "tests/fuzz/fuzzer.h"

namespace graphc {
namespace {

// Extents, indices and lengths are small. The rest are mostly scales and weights.
int32_t AnotherWord(int32_t word, Dice& dice) {
  using Limits = std::numeric_limits<float>;
  if (word >= -1 && word < 1 << 16) return static_cast<int32_t>(AnotherNumber(word, dice));
  return std::bit_cast<int32_t>(dice.OneOf({0.0F, -1.0F, 1e-30F, 1e-9F, 1.0F, 1e9F, Limits::max(),
                                            Limits::infinity(), Limits::quiet_NaN()}));
}

}  // namespace

bool Mutate(std::string& contents, Dice& dice) {
  std::vector<int32_t> words(contents.size() / sizeof(int32_t));
  if (words.empty()) return false;
  if (dice.OneIn(4)) {  // Types, ops and activations take a byte.
    AnyOf(contents, dice) = static_cast<char>(dice.Between(0, dice.OneIn(3) ? 208 : 18));
    return true;
  }
  std::memcpy(words.data(), contents.data(), words.size() * sizeof(int32_t));
  int32_t& word = AnyOf(words, dice);
  if (dice.OneIn(8)) {
    std::ranges::replace(words, int32_t{word}, AnotherWord(word, dice));
  } else {
    word = AnotherWord(word, dice);
  }
  std::memcpy(contents.data(), words.data(), words.size() * sizeof(int32_t));
  return true;
}

}  // namespace graphc
