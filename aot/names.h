// Users' names for tensors: how they are compared, and how they become C.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace graphc {

// The runs of letters and digits, without a final "value". Bytes outside ASCII count as letters.
std::vector<std::string> WordsOf(std::string_view name);

// Finds a name from its last words, or from its number.
class NameIndex {
 public:
  explicit NameIndex(std::vector<std::string> names = {});

  // The number that `key` is, else that of the name that ends in its words with the fewest left
  // over. Throws Error if two tie, or if the number is too large. `what` is "input" or "output".
  std::optional<int64_t> Find(std::string_view key, std::string_view what) const;

 private:
  struct Match {
    size_t words_left_over;
    std::vector<int64_t> numbers;
  };

  std::vector<std::string> names_;
  std::map<std::vector<std::string>, Match> by_ending_;
};

bool IsCIdentifier(std::string_view name);
// Of C or of C++.
bool IsCKeyword(std::string_view name);
// Whether NAME.h is a standard header, or one that those include.
bool IsSystemHeader(std::string_view name);

// A library's default name: the file's stem, made into a C identifier.
std::string LibraryNameFor(const std::string& path);

// Gives out parameter names that are valid in C and C++, and distinct even in upper case.
class CNames {
 public:
  // The words of `name` joined with '_', else `fallback`.
  std::string Add(std::string_view name, const std::string& fallback);

  // Later names may repeat earlier ones, as long as they differ once each has its scope in front.
  void SetScope(const std::string& scope);

 private:
  bool Take(const std::string& name);

  std::string scope_;
  std::set<std::string> taken_ = {"ARENA"};  // In upper case, as in the header's macros.
};

// `text` as it may stand inside a C comment.
std::string CommentText(std::string_view text);

}  // namespace graphc
