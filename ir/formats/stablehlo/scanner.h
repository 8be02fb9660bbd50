// Reads MLIR text piece by piece. What a token is depends on where it stands, so the parsers ask
// for what they expect.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>

#include "ir/error.h"

namespace graphc::stablehlo {

// Every method first skips white space and comments. What is asked for may be in any letter case.
class Scanner {
 public:
  // Counts a level of nesting while it lives.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --scanner_.depth_; }

   private:
    Scanner& scanner_;
  };

  // `text` is a part of `file`.
  Scanner(std::shared_ptr<const SourceFile> file, std::string_view text);

  // In the file.
  size_t offset();
  // What has been read from `offset` on.
  std::string_view Since(size_t offset) const;
  bool AtEnd();
  // The next character, or '\0' at the end.
  char Peek();
  bool LooksAt(std::string_view text);
  bool Accept(std::string_view text);
  void Expect(std::string_view text);

  // An identifier or a number. PeekWord gives "" if there is none.
  std::string_view PeekWord();
  std::string_view Word();
  bool AtWord(std::string_view word);
  bool AcceptWord(std::string_view word);
  std::string_view Digits();
  // What stands between the quotes, with its escapes.
  std::string_view String();
  std::string_view WordOrString();
  // What stands between the next bracket, of any kind, and its partner.
  std::string_view Bracketed();

  // Calls `item` for each entry of a list with commas, and reads the closing bracket.
  template <typename Item>
  void ListUntil(std::string_view close, Item item) {
    if (Accept(close)) return;
    do {
      item();
    } while (Accept(","));
    Expect(close);
  }

  [[noreturn]] void FailAt(size_t offset, std::string message, std::string remedy = "") const;
  [[noreturn]] void FailExpecting(std::string_view what);

 private:
  void SkipSpace();
  std::string_view Take(size_t count);

  std::shared_ptr<const SourceFile> file_;
  std::string_view rest_;
  const char* read_end_;  // Of the last piece, before any white space.
  int depth_ = 0;
};

}  // namespace graphc::stablehlo
