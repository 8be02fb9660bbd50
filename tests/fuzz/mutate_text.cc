// Replaces a word or a number, at one place or wherever it stands.
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <vector>

#include "ir/type.h"
#include "tests/fuzz/fuzzer.h"

namespace graphc {
namespace {

bool IsWordCharacter(char c) { return llvm::isAlnum(c) || c == '_'; }

// Words, and single other characters. The extents in MLIR's "2x3xf32" are words of their own.
std::vector<std::string> Split(const std::string& text) {
  std::vector<std::string> tokens;
  for (size_t begin = 0, end = 1; begin < text.size(); begin = end++) {
    const bool is_times = text[begin] == 'x' && begin > 0 && llvm::isDigit(text[begin - 1]);
    const auto continues = llvm::isDigit(text[begin]) ? llvm::isDigit : IsWordCharacter;
    while (!is_times && continues(text[begin]) && continues(text[end])) ++end;
    tokens.push_back(text.substr(begin, end - begin));
  }
  return tokens;
}

std::string AnotherWord(const std::string& word, const std::vector<std::string>& words,
                        Dice& dice) {
  if (int64_t number = 0; llvm::to_integer(word, number, 10)) {
    return std::to_string(AnotherNumber(number, dice));
  }
  if (!TypeNamed(word)) return AnyOf(words, dice);
  return dice.OneOf({"pred", "i1", "s4", "s8", "i8", "u16", "ui16", "s32", "i32", "u64", "i64",
                     "f8e5m2", "f16", "bf16", "f32", "f64", "c64", "complex<f32>"});
}

}  // namespace

bool Mutate(std::string& contents, Dice& dice) {
  std::vector<std::string> tokens = Split(contents), words;
  std::vector<size_t> places;
  const bool wants_number = dice.OneIn(2);
  for (size_t i = 0; i < tokens.size(); ++i) {
    if (!IsWordCharacter(tokens[i][0]) || llvm::isDigit(tokens[i][0]) != wants_number) continue;
    places.push_back(i);
    words.push_back(tokens[i]);
  }
  if (places.empty()) return false;

  const size_t place = AnyOf(places, dice);
  const std::string word = tokens[place];
  if (dice.OneIn(8)) {  // Lengthens or shortens a list.
    tokens[place] = dice.OneIn(2) ? word + "," + AnotherWord(word, words, dice) : "";
    if (tokens[place].empty() && place > 0 && tokens[place - 1] == ",") tokens[place - 1] = "";
  } else if (dice.OneIn(2)) {
    tokens[place] = AnotherWord(word, words, dice);
  } else {
    std::ranges::replace(tokens, word, AnotherWord(word, words, dice));
  }
  contents = llvm::join(tokens, "");
  return true;
}

}  // namespace graphc
