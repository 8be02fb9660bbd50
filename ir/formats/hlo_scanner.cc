#include "ir/formats/hlo_scanner.h"

#include <algorithm>
#include <charconv>

#include "ir/byte_order_mark.h"
#include "ir/formats/spelling.h"
#include "ir/limits.h"
#include "ir/text.h"

namespace graphc::hlo {
namespace {

// The letter after a backslash, and what it stands for.
constexpr std::string_view kEscapeLetters = "abfnrtv\\\"";
constexpr std::string_view kEscapedChars = "\a\b\f\n\r\t\v\\\"";

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

size_t WordLength(std::string_view text) {
  return std::ranges::find_if_not(text, IsNameChar) - text.begin();
}

// The position of the quote that closes the one at `open`.
size_t ClosingQuote(std::string_view text, size_t open) {
  for (size_t i = open + 1; i < text.size(); i += text[i] == '\\' ? 2 : 1) {
    if (text[i] == text[open]) return i;
  }
  return std::string_view::npos;
}

}  // namespace

bool IsNameStart(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_'; }
bool IsNameChar(char c) { return IsNameStart(c) || IsDigit(c) || c == '.' || c == '-'; }

size_t RawValueLength(std::string_view text) {
  int64_t depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"' || c == '\'') {
      i = ClosingQuote(text, i);
      if (i == std::string_view::npos) return 0;
    } else if (c == '{' || c == '[' || c == '(') {
      ++depth;
    } else if (c == '}' || c == ']' || c == ')') {
      if (depth-- == 0) return i;
    } else if (depth == 0 && (c == ',' || BlankLength(text.substr(i)) != 0)) {
      // A literal has a space in it: `f32[2] {1, 2}`.
      if (text.substr(i, 2) != " {") return i;
    }
  }
  return depth == 0 ? text.size() : 0;
}

std::string Quote(std::string_view text) {
  std::string out = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t escape = kEscapedChars.find(c); escape != std::string_view::npos) {
      out += {'\\', kEscapeLetters[escape]};
    } else if (byte < ' ' || byte > '~') {
      out += Cat('\\', byte / 64, byte / 8 % 8, byte % 8);
    } else {
      out += c;
    }
  }
  return out + '"';
}

Scanner::Scanner(std::shared_ptr<const SourceFile> file)
    : file_(std::move(file)), text_(file_->contents) {
  position_ = TextStart(text_);
}

Scanner::Nested::Nested(Scanner& scanner) : scanner_(scanner) {
  if (scanner.depth_ == kMaxNesting) {
    scanner.FailAt(scanner.Offset(), Cat("this is nested more than ", kMaxNesting, " levels deep"));
  }
  ++scanner.depth_;
}

size_t Scanner::Offset() {
  while (true) {
    const std::string_view rest = text_.substr(position_);
    if (const size_t blank = BlankLength(rest); blank != 0) {
      position_ += blank;
    } else if (rest.starts_with('/')) {
      SkipBlockComment();
    } else {
      return position_;
    }
  }
}

void Scanner::SkipBlockComment() {
  if (text_.substr(position_, 2) != "/*") FailAt(position_, "unexpected '/'");
  const size_t end = text_.find("*/", position_ + 2);
  if (end == std::string_view::npos) FailAt(position_, "this comment is not closed");
  position_ = end + 2;
}

void Scanner::FailAt(size_t offset, std::string message, std::string remedy) const {
  throw Error(At(offset), std::move(message), std::move(remedy));
}

void Scanner::FailExpected(std::string_view what) {
  constexpr size_t kLongestShown = 40;
  const std::string_view rest = Rest();
  if (rest.empty()) {
    FailAt(position_, Cat("expected ", what, ", but the file ends"), "is the file cut short?");
  }
  const std::string found =
      Quote(rest.substr(0, std::clamp<size_t>(WordLength(rest), 1, kLongestShown)));
  FailAt(position_,
         Cat("expected ", what, ", but found '", found.substr(1, found.size() - 2), "'"));
}

char Scanner::Peek() { return Offset() < text_.size() ? text_[position_] : '\0'; }

bool Scanner::Accept(char c) {
  if (Peek() != c) return false;
  ++position_;
  return true;
}

bool Scanner::Accept(std::string_view symbols) {
  if (!StartsWithWord(Rest(), symbols)) return false;
  position_ += symbols.size();
  return true;
}

void Scanner::Expect(char c) {
  if (!Accept(c)) FailExpected(Cat("'", c, "'"));
}

void Scanner::Expect(std::string_view symbols) {
  if (!Accept(symbols)) FailExpected(Cat("'", symbols, "'"));
}

std::string_view Scanner::PeekWord() {
  if (!IsNameStart(Peek())) return {};
  return Rest().substr(0, WordLength(Rest()));
}

char Scanner::PeekAfterWord() {
  const size_t start = Offset();
  position_ += PeekWord().size();
  const char next = Peek();
  position_ = start;
  return next;
}

bool Scanner::AcceptWord(std::string_view word) {
  return PeekWord().size() == word.size() && Accept(word);
}

std::string_view Scanner::Word(std::string_view what) {
  const std::string_view word = PeekWord();
  if (word.empty()) FailExpected(what);
  position_ += word.size();
  return word;
}

std::string Scanner::Keyword(std::string_view what) { return Lower(Word(what)); }

std::string_view Scanner::Name(std::string_view what) {
  if (!Accept('%')) return Word(what);
  const size_t start = position_;
  position_ += WordLength(text_.substr(start));
  if (position_ == start) FailExpected(what);
  return TextFrom(start);
}

bool Scanner::AtInteger() { return IsDigit(Peek()) || Peek() == '-'; }

int64_t Scanner::Integer() {
  const std::string_view rest = Rest();
  int64_t value = 0;
  const auto [end, status] = std::from_chars(rest.begin(), rest.end(), value);
  if (status == std::errc::result_out_of_range) FailAt(position_, "this number is too large");
  if (status != std::errc()) FailExpected("an integer");
  position_ += end - rest.begin();
  return value;
}

bool Scanner::AtString() { return Peek() == '"' || Peek() == '\''; }

std::string Scanner::String() {
  if (!AtString()) FailExpected("a string in quotes");
  const size_t end = ClosingQuote(text_, position_);
  if (end == std::string_view::npos) FailAt(position_, "this string is not closed");
  std::string out;
  for (++position_; position_ < end;) {
    const char c = text_[position_++];
    if (c != '\r') out += c == '\\' ? Escape() : c;
  }
  position_ = end + 1;
  return out;
}

// What follows a backslash, as in C.
char Scanner::Escape() {
  const char letter = text_[position_];
  const bool hex = letter == 'x';
  const std::string_view digits = text_.substr(position_ + (hex ? 1 : 0), hex ? 2 : 3);
  int code = 0;
  const auto [end, status] = std::from_chars(digits.begin(), digits.end(), code, hex ? 16 : 8);
  if (status == std::errc()) {
    position_ = end - text_.begin();
    return static_cast<char>(code);
  }
  ++position_;
  const size_t escape = kEscapeLetters.find(letter);
  return escape == std::string_view::npos ? letter : kEscapedChars[escape];
}

std::string Scanner::RawValue() {
  const size_t length = RawValueLength(Rest());
  if (length == 0) FailExpected("a value whose brackets and quotes are closed");
  std::string value(text_.substr(position_, length));
  position_ += length;
  std::erase(value, '\r');
  return value;
}

void Scanner::List(char open, char close, const std::function<void()>& item) {
  const Nested nested(*this);
  Expect(open);
  while (!Accept(close)) {
    item();
    if (Peek() != close && !Accept(',')) FailExpected(Cat("',' or '", close, "'"));
  }
}

Dims Scanner::Integers(char open, char close) {
  Dims values;
  List(open, close, [&] { values.push_back(Integer()); });
  return values;
}

}  // namespace graphc::hlo
