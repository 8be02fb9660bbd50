#include "ir/suggest.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <functional>

#include "ir/text.h"

namespace graphc {

namespace {

// Whether `typed` is a part of `name`, apart from case and punctuation.
bool IsAbbreviation(llvm::StringRef typed, llvm::StringRef name) {
  constexpr size_t kLeastLetters = 3;
  const auto letters = [](llvm::StringRef text) {
    std::string kept = text.lower();
    std::erase_if(kept, std::not_fn(llvm::isAlnum));
    return kept;
  };
  return letters(typed).size() >= kLeastLetters &&
         letters(name).find(letters(typed)) != std::string::npos;
}

}  // namespace

std::string SuggestNearest(std::string_view name, const std::vector<std::string>& known) {
  constexpr size_t kMaxComparedLength = 100;  // Edit distance takes quadratic time.
  const llvm::StringRef typed = name.substr(0, kMaxComparedLength);
  const auto nearest = std::ranges::min_element(known, {}, [&](const std::string& candidate) {
    // An abbreviation, as "pi5" is of "raspberry-pi-5", is as near as one wrong letter.
    const unsigned distance = typed.edit_distance_insensitive(candidate);
    return std::pair(IsAbbreviation(typed, candidate) ? std::min(distance, 1U) : distance,
                     distance);
  });
  return nearest == known.end() ? "" : Cat("did you mean '", *nearest, "'?");
}

}  // namespace graphc
