// The lexical level of HLO text. What a run of characters means depends on where it stands
// ("3x3", "b01f_01io->b01f", JSON), so the parser asks for what it expects: there are no tokens.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "ir/error.h"
#include "ir/shape.h"

namespace graphc::hlo {

bool IsNameStart(char c);
bool IsNameChar(char c);
// The length of the attribute value that starts `text`: it ends at a comma, space or closing
// bracket that is outside its own brackets and strings. 0 if those are not closed.
size_t RawValueLength(std::string_view text);
// The inverse of Scanner::String.
std::string Quote(std::string_view text);

// Every method first skips space and comments. Those that expect something throw Error, and take
// it in any letter case.
class Scanner {
 public:
  explicit Scanner(std::shared_ptr<const SourceFile> file);

  // Counts one level of nesting for as long as it lives, so that recursion is bounded.
  class Nested {
   public:
    explicit Nested(Scanner& scanner);
    Nested(const Nested&) = delete;
    Nested& operator=(const Nested&) = delete;
    ~Nested() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

  // Just after what was last read. This alone skips nothing.
  size_t position() const { return position_; }
  size_t Offset();
  void Seek(size_t offset) { position_ = offset; }
  std::string_view Rest() { return text_.substr(Offset()); }
  std::string_view TextFrom(size_t start) const { return text_.substr(start, position_ - start); }
  Location At(size_t offset) const { return {file_, offset}; }
  [[noreturn]] void FailAt(size_t offset, std::string message, std::string remedy = "") const;
  // "expected WHAT, but found ...".
  [[noreturn]] void FailExpected(std::string_view what);

  // 0 at the end.
  char Peek();
  bool Accept(char c);
  bool Accept(std::string_view symbols);
  void Expect(char c);
  void Expect(std::string_view symbols);

  // Empty if no word is next.
  std::string_view PeekWord();
  // The first character after that word.
  char PeekAfterWord();
  bool AcceptWord(std::string_view word);
  std::string_view Word(std::string_view what);
  // A word, in lower case.
  std::string Keyword(std::string_view what);
  // A word, with or without a leading '%'.
  std::string_view Name(std::string_view what);

  bool AtInteger();
  int64_t Integer();
  bool AtString();
  std::string String();
  // See RawValueLength.
  std::string RawValue();
  std::string StringOrRawValue() { return AtString() ? String() : RawValue(); }

  // `open`, items with commas between them, `close`.
  void List(char open, char close, const std::function<void()>& item);
  Dims Integers(char open = '{', char close = '}');

 private:
  void SkipBlockComment();
  char Escape();

  std::shared_ptr<const SourceFile> file_;
  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
};

}  // namespace graphc::hlo
