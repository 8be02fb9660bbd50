// What the text formats forgive: keywords in any letter case, and any kind of blank or line end.
#pragma once

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <string>
#include <string_view>

namespace graphc {

inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

inline bool SameWord(llvm::StringRef a, llvm::StringRef b) { return a.equals_insensitive(b); }
inline bool StartsWithWord(llvm::StringRef text, llvm::StringRef start) {
  return text.starts_with_insensitive(start);
}
inline std::string Lower(llvm::StringRef word) { return word.lower(); }

// The bytes of the blank or the `//` comment that starts `text`, or 0.
inline size_t BlankLength(std::string_view text) {
  if (!text.empty() && llvm::isSpace(text[0])) return 1;
  if (text.starts_with("//")) return std::min(text.find_first_of("\r\n"), text.size());
  return text.starts_with(kNoBreakSpace) ? kNoBreakSpace.size() : 0;
}

}  // namespace graphc
