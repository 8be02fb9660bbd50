#include "ir/formats/stablehlo/dense.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/Support/MathExtras.h>

#include <charconv>

#include "ir/formats/spelling.h"
#include "ir/text.h"

namespace graphc::stablehlo {
namespace {

void DecodeHexBytes(std::string_view digits, std::span<std::byte> bytes) {
  // A bad digit has all bits set. Checking once at the end keeps the loop free of branches.
  unsigned seen = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    const unsigned high = llvm::hexDigitValue(digits[2 * i]);
    const unsigned low = llvm::hexDigitValue(digits[2 * i + 1]);
    seen |= high | low;
    bytes[i] = static_cast<std::byte>((high << 4) | low);
  }
  if (seen > 0xF) throw Error("the constant's data holds a character that is not a hex digit");
}

// Older releases of MLIR store eight booleans in a byte.
Literal DecodePackedBooleans(std::string_view digits, const Shape& shape) {
  std::vector<std::byte> packed(digits.size() / 2);
  DecodeHexBytes(digits, packed);
  Literal literal(shape);
  for (int64_t i = 0; i < shape.element_count(); ++i) {
    literal.SetBits(i, std::to_integer<uint64_t>(packed[i / 8] >> (i % 8)) & 1);
  }
  return literal;
}

// `text` is "0x", then `header_bytes` to skip, then the elements.
Literal DecodeHex(std::string_view text, size_t header_bytes, const Shape& shape) {
  const size_t start = 2 + 2 * header_bytes;
  if (!StartsWithWord(text, "0x") || text.size() < start || text.size() % 2 != 0) {
    throw Error("expected the constant's data as \"0x\" and two hex digits for each byte");
  }
  const std::string_view digits = text.substr(start);
  const auto size = static_cast<int64_t>(digits.size() / 2);
  const Type type = shape.type();
  if (size != shape.bytes()) {
    if (type == Type::kPred && size == CeilDiv(shape.element_count(), 8)) {
      return DecodePackedBooleans(digits, shape);
    }
    if (size != ByteWidth(type)) {
      throw Error(Cat("the constant has ", size, " bytes, but ", shape, " needs ", shape.bytes()));
    }
  }
  Literal literal(size == shape.bytes() ? shape : Shape(type, {}));
  DecodeHexBytes(digits, literal.mutable_bytes());
  if (BitWidth(type) < 8) {
    const auto mask = static_cast<std::byte>((1 << BitWidth(type)) - 1);
    for (std::byte& byte : literal.mutable_bytes()) byte &= mask;
  }
  return literal;
}

// Takes the next number off `text`; empty at the end.
llvm::StringRef NextNumber(llvm::StringRef& text) {
  const auto separates = [](char c) {
    return c == ',' || c == '[' || c == ']' || c == '(' || c == ')' || llvm::isSpace(c);
  };
  const llvm::StringRef rest = text.drop_while(separates);
  const llvm::StringRef number = rest.take_until(separates);
  text = rest.drop_front(number.size());
  return number;
}

bool StoreNumber(llvm::StringRef word, Literal& literal, int64_t i) {
  const Type type = literal.type();
  if (type == Type::kPred && (SameWord(word, "true") || SameWord(word, "false"))) {
    literal.SetBits(i, SameWord(word, "true") ? 1 : 0);
    return true;
  }
  const bool is_hex = word.consume_front_insensitive("0x");
  if (IsFloat(type) && !is_hex) {
    double number = 0;
    const auto [end, error] = std::from_chars(word.begin(), word.end(), number);
    literal.SetFloat(i, number);
    return error == std::errc() && end == word.end();
  }
  if (word.starts_with("-")) {
    int64_t number = 0;
    if (is_hex || IsUnsigned(type) || word.getAsInteger(10, number)) return false;
    literal.SetInt(i, number);
    return llvm::isIntN(BitWidth(type), number);
  }
  uint64_t bits = 0;
  if (word.getAsInteger(is_hex ? 16 : 10, bits)) return false;
  literal.SetBits(i, bits);
  return llvm::isUIntN(BitWidth(type), bits);
}

Literal DecodeNumbers(llvm::StringRef text, const Shape& declared) {
  const bool is_splat = !text.empty() && !text.starts_with('[');
  const Shape shape = is_splat ? Shape(declared.type(), {}) : declared;
  const int64_t parts = IsComplex(shape.type()) ? 2 : 1;
  // Counting first keeps a short text from asking for a huge array.
  int64_t count = 0;
  for (llvm::StringRef rest = text; !NextNumber(rest).empty();) ++count;
  if (count != shape.element_count() * parts) {
    throw Error(Cat("the constant has ", count, " numbers, but ", declared, " needs ",
                    declared.element_count() * parts));
  }
  Literal literal(Shape(RealType(shape.type()), {count}));
  for (int64_t i = 0; i < count; ++i) {
    const llvm::StringRef word = NextNumber(text);
    if (!StoreNumber(word, literal, i)) {
      throw Error(Cat("'", word.take_front(40).str(), "' is not a value of type ", literal.type()));
    }
  }
  return literal.Reinterpret(shape);
}

}  // namespace

Literal DecodeDense(const Attribute& attribute, const Definitions& resources) {
  using Kind = Attribute::Kind;
  if (attribute.kind != Kind::kDense && attribute.kind != Kind::kResource) {
    throw Error("expected a dense<...> constant");
  }
  const Shape shape = attribute.type.ToShape();
  if (!shape.is_array()) throw Error(Cat("a constant cannot be of type ", shape));
  const std::string_view value = llvm::StringRef(attribute.value).trim();
  const std::string_view unquoted = llvm::StringRef(value).trim('"');
  if (attribute.kind == Kind::kDense && value.find("...") == std::string_view::npos) {
    return value.starts_with('"') ? DecodeHex(unquoted, 0, shape) : DecodeNumbers(value, shape);
  }
  const auto resource = resources.find(unquoted);
  if (resource == resources.end()) {
    throw Error("the data of this constant was left out when the module was printed",
                "print it with jax.jit(f).lower(...).as_text(), and without a limit on the size "
                "of constants");
  }
  constexpr size_t kAlignmentBytes = 4;
  return DecodeHex(resource->second, kAlignmentBytes, shape);
}

}  // namespace graphc::stablehlo
