#include "aot/names.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <functional>

#include "ir/error.h"
#include "ir/text.h"

namespace graphc {
namespace {

constexpr std::string_view kKeywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await"
    " co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default delete do double dynamic_cast else enum explicit export"
    " extern false float for friend goto if inline int long mutable namespace new noexcept not"
    " not_eq nullptr operator or or_eq private protected public register reinterpret_cast requires"
    " restrict return short signed sizeof static static_assert static_cast struct switch template"
    " this thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned"
    " using virtual void volatile while xor xor_eq ";

// Macros of C libraries and compilers that have lower-case letters, and the names that the header
// uses itself.
constexpr std::string_view kTakenWords =
    " complex errno far i386 imaginary interface linux math_errhandling near noreturn small stderr"
    " stdin stdout unix"
    " L_ctermid L_tmpnam P_tmpdir d_fileno h_addr h_errno s6_addr sa_handler sa_sigaction si_addr"
    " si_band si_fd si_int si_pid si_ptr si_status si_uid st_atime st_ctime st_mtime"
    " arena graphc_hooks hooks std ";

constexpr std::string_view kSystemHeaders =
    " alloca assert complex ctype endian errno features fenv float inttypes limits locale math"
    " pthread sched setjmp signal stdarg stdbool stddef stdint stdio stdlib string strings threads"
    " time unistd wchar ";

bool IsAmong(std::string_view name, std::string_view words) {
  return words.find(Cat(' ', name, ' ')) != std::string_view::npos;
}

bool IsReserved(std::string_view name) {
  // Families of macros in <inttypes.h> and <math.h>.
  const auto is_prefix = [&](std::string_view prefix) { return name.starts_with(prefix); };
  constexpr std::string_view kMacroPrefixes[] = {"PRI", "SCN", "M_PI", "M_SQRT", "M_LN", "M_LOG"};
  return IsCKeyword(name) || IsAmong(name, kTakenWords) || name.ends_with("_t") ||
         std::ranges::any_of(kMacroPrefixes, is_prefix);
}

bool IsIdentifierChar(char c) { return llvm::isAlnum(c) || c == '_'; }

std::vector<std::string> SplitWords(std::string_view text, bool (*is_letter)(char)) {
  std::vector<std::string> words;
  for (auto at = text.begin(); (at = std::find_if(at, text.end(), is_letter)) != text.end();) {
    const auto end = std::find_if_not(at, text.end(), is_letter);
    words.emplace_back(at, end);
    at = end;
  }
  if (words.size() > 1 && words.back() == "value") words.pop_back();
  return words;
}

}  // namespace

std::vector<std::string> WordsOf(std::string_view name) {
  return SplitWords(name, [](char c) { return llvm::isAlnum(c) || !llvm::isASCII(c); });
}

NameIndex::NameIndex(std::vector<std::string> names) : names_(std::move(names)) {
  constexpr size_t kMaxKeyWords = 64;  // Keeps the index linear in the names' length.
  for (int64_t number = 0; number < std::ssize(names_); ++number) {
    const std::vector<std::string> words = WordsOf(names_[number]);
    for (size_t skip = words.size() - std::min(words.size(), kMaxKeyWords); skip < words.size();
         ++skip) {
      Match& match =
          by_ending_.try_emplace({words.begin() + skip, words.end()}, Match{skip}).first->second;
      if (skip < match.words_left_over) match = {skip};
      if (skip == match.words_left_over) match.numbers.push_back(number);
    }
  }
}

std::optional<int64_t> NameIndex::Find(std::string_view key, std::string_view what) const {
  if (uint64_t number = 0; llvm::to_integer(key, number, 10)) {
    if (number < names_.size()) return number;
    throw Error(Cat("there is no ", what, " ", number, ": the module has ", names_.size(),
                    ", numbered from 0"));
  }
  const auto found = by_ending_.find(WordsOf(key));
  if (found == by_ending_.end()) return std::nullopt;
  const std::vector<int64_t>& numbers = found->second.numbers;
  if (numbers.size() > 1) {
    throw Error(Cat("'", key, "' fits both ", what, " '", names_[numbers[0]], "' and ", what, " '",
                    names_[numbers[1]], "'"),
                Cat("give more of the name, or the ", what, "'s number"));
  }
  return numbers[0];
}

bool IsCIdentifier(std::string_view name) {
  return !name.empty() && !llvm::isDigit(name[0]) && std::ranges::all_of(name, IsIdentifierChar);
}

bool IsCKeyword(std::string_view name) { return IsAmong(name, kKeywords); }

bool IsSystemHeader(std::string_view name) { return IsAmong(name, kSystemHeaders); }

std::string LibraryNameFor(const std::string& path) {
  std::string name = llvm::sys::path::stem(path).str();
  if (std::ranges::none_of(name, llvm::isAlnum)) return "graph";
  // One '_' for a character of several bytes: C++ reserves names with two in a row.
  std::erase_if(name, [](char byte) { return (byte & 0xC0) == 0x80; });
  std::ranges::replace_if(name, std::not_fn(IsIdentifierChar), '_');
  return llvm::isDigit(name[0]) ? "graph_" + name : name;
}

std::string CNames::Add(std::string_view name, const std::string& fallback) {
  std::string wanted = Join(SplitWords(name, llvm::isAlnum), "_");
  // A name in capitals may be anyone's macro: I, NAN, EOF, B0.
  if (std::ranges::none_of(wanted, llvm::isLower)) wanted = llvm::StringRef(wanted).lower();
  if (IsCIdentifier(wanted) && !IsReserved(wanted) && Take(wanted)) return wanted;
  std::string unique = fallback;
  for (int suffix = 2; !Take(unique); ++suffix) unique = Cat(fallback, "_", suffix);
  return unique;
}

void CNames::SetScope(const std::string& scope) {
  scope_ = scope + "_";
  // The library has its own ARENA_BYTES and STACK_BYTES.
  Take("arena");
  Take("stack");
}

bool CNames::Take(const std::string& name) {
  return taken_.insert(llvm::StringRef(scope_ + name).upper()).second;
}

std::string CommentText(std::string_view text) {
  std::string out;
  for (const char c : text) {
    // A space breaks up "*/", "/*" and trigraphs.
    const char before = out.empty() ? ' ' : out.back();
    if ((before == '*' && c == '/') || (before == '/' && c == '*') || (before == '?' && c == '?')) {
      out += ' ';
    }
    out += llvm::isPrint(c) && c != '\\' ? std::string(1, c)
                                         : "%" + llvm::toHex(llvm::StringRef(&c, 1));
  }
  return out;
}

}  // namespace graphc
