#include "ir/formats/stablehlo/scanner.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <utility>

#include "ir/formats/spelling.h"
#include "ir/limits.h"
#include "ir/text.h"

namespace graphc::stablehlo {

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  if (++scanner.depth_ > kMaxNesting) {
    scanner.FailAt(scanner.offset(), Cat("the text is nested more than ", kMaxNesting, " deep"));
  }
}

Scanner::Scanner(std::shared_ptr<const SourceFile> file, std::string_view text)
    : file_(std::move(file)), rest_(text), read_end_(text.data()) {}

void Scanner::SkipSpace() {
  while (const size_t blank = BlankLength(rest_)) rest_.remove_prefix(blank);
}

std::string_view Scanner::Take(size_t count) {
  const std::string_view piece = rest_.substr(0, count);
  rest_.remove_prefix(count);
  read_end_ = rest_.data();
  return piece;
}

size_t Scanner::offset() {
  SkipSpace();
  return rest_.data() - file_->contents.data();
}

std::string_view Scanner::Since(size_t offset) const {
  const char* start = file_->contents.data() + offset;
  return {start, std::max(start, read_end_)};
}

bool Scanner::AtEnd() {
  SkipSpace();
  return rest_.empty();
}

char Scanner::Peek() { return AtEnd() ? '\0' : rest_.front(); }

bool Scanner::LooksAt(std::string_view text) {
  SkipSpace();
  return StartsWithWord(rest_, text);
}

bool Scanner::Accept(std::string_view text) {
  if (!LooksAt(text)) return false;
  Take(text.size());
  return true;
}

void Scanner::Expect(std::string_view text) {
  if (!Accept(text)) FailExpecting(Cat("'", text, "'"));
}

std::string_view Scanner::PeekWord() {
  SkipSpace();
  size_t size = 0;
  for (; size < rest_.size(); ++size) {
    const char c = rest_[size];
    const bool is_sign = (c == '-' || c == '+') && !rest_.substr(size).starts_with("->");
    if (!llvm::isAlnum(c) && c != '_' && c != '.' && c != '$' && !is_sign) break;
  }
  return rest_.substr(0, size);
}

std::string_view Scanner::Word() {
  const size_t size = PeekWord().size();
  if (size == 0) FailExpecting("a name or a number");
  return Take(size);
}

bool Scanner::AtWord(std::string_view word) { return SameWord(PeekWord(), word); }

bool Scanner::AcceptWord(std::string_view word) { return AtWord(word) && Accept(word); }

std::string_view Scanner::Digits() {
  if (!llvm::isDigit(Peek())) FailExpecting("a number");
  return Take(llvm::StringRef(rest_).take_while(llvm::isDigit).size());
}

std::string_view Scanner::String() {
  const size_t start = offset();
  Expect("\"");
  // Searching for the quote alone passes quickly over hex data.
  for (size_t end = rest_.find('"'); end != std::string_view::npos;
       end = rest_.find('"', end + 1)) {
    size_t backslashes = 0;
    while (backslashes < end && rest_[end - backslashes - 1] == '\\') ++backslashes;
    if (backslashes % 2 == 0) return Take(end + 1).substr(0, end);
  }
  FailAt(start, "this string has no closing quote");
}

std::string_view Scanner::WordOrString() { return Peek() == '"' ? String() : Word(); }

std::string_view Scanner::Bracketed() {
  constexpr std::string_view kOpening = "([{<";
  constexpr std::string_view kClosing = ")]}>";
  if (kOpening.find(Peek()) == std::string_view::npos) FailExpecting("an opening bracket");
  const size_t start = offset();
  std::string awaited;
  do {
    if (AtEnd()) FailAt(start, "this bracket is never closed");
    const char c = rest_.front();
    if (c == '"') {
      String();
    } else if (const size_t kind = kOpening.find(c); kind != std::string_view::npos) {
      awaited += kClosing[kind];
      Take(1);
    } else if (kClosing.find(c) != std::string_view::npos) {
      Expect({&awaited.back(), 1});
      awaited.pop_back();
    } else {
      Take(rest_.starts_with("->") ? 2 : 1);
    }
  } while (!awaited.empty());
  const std::string_view whole = Since(start);
  return whole.substr(1, whole.size() - 2);
}

void Scanner::FailAt(size_t offset, std::string message, std::string remedy) const {
  throw Error({file_, offset}, std::move(message), std::move(remedy));
}

void Scanner::FailExpecting(std::string_view what) {
  const std::string_view word = PeekWord().substr(0, 40);
  std::string found = Cat("'", word.empty() ? rest_.substr(0, 1) : word, "'");
  if (!llvm::isPrint(Peek())) found = AtEnd() ? "the end of the file" : "a byte that is not text";
  FailAt(offset(), Cat("expected ", what, ", found ", found));
}

}  // namespace graphc::stablehlo
