#include "ir/formats/stablehlo/syntax.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/dense.h"
#include "ir/text.h"

namespace graphc::stablehlo {
namespace {

// A list of integers in an attribute has an entry or two for each axis or device.
constexpr int64_t kMaxListLength = int64_t{1} << 20;

[[noreturn]] void FailExpecting(const Attribute& attribute, std::string_view what) {
  throw Error(Cat("expected ", what, attribute.name.empty() ? "" : " for ", attribute.name,
                  ", found '", attribute.text.substr(0, 40), "'"));
}

}  // namespace

bool ValueType::Admits(const Shape& shape) const {
  const auto extent_fits = [](int64_t want, int64_t got) {
    return want == kDynamic || want == got;
  };
  return type == shape.type() && std::ranges::equal(dims, shape.dims(), extent_fits) &&
         std::ranges::equal(elements, shape.elements(), &ValueType::Admits);
}

Shape ValueType::ToShape() const {
  if (Contains(dims, kDynamic)) {
    throw Error(Cat("nothing settles the extents of ", *this),
                "export the function with fixed input shapes");
  }
  if (type != Type::kTuple) return {type, dims};
  std::vector<Shape> shapes;
  for (const ValueType& element : elements) shapes.push_back(element.ToShape());
  return Shape::Tuple(std::move(shapes));
}

void AppendText(std::string& out, const ValueType& type) {
  if (type.type == Type::kTuple) {
    out += Cat("(", Join(type.elements, ", "), ")");
    return;
  }
  const auto extent = [](int64_t dim) { return dim == ValueType::kDynamic ? "?" : Cat(dim); };
  out += Cat(type.type, "[", Join(type.dims, ",", extent), "]");
}

int64_t Attribute::AsInt() const {
  if (kind != Kind::kWord) FailExpecting(*this, "an integer");
  if (SameWord(value, "true")) return 1;
  if (SameWord(value, "false")) return 0;
  int64_t number = 0;
  if (llvm::StringRef(value).getAsInteger(10, number)) FailExpecting(*this, "an integer");
  return number;
}

double Attribute::AsFloat() const {
  double number = 0;
  if (kind != Kind::kWord || llvm::StringRef(value).getAsDouble(number)) {
    FailExpecting(*this, "a number");
  }
  return number;
}

Dims Attribute::AsInts() const {
  Dims numbers;
  if (kind == Kind::kList) {
    for (const Attribute& item : items) {
      numbers =
          Concat(std::move(numbers), item.kind == Kind::kWord ? Dims{item.AsInt()} : item.AsInts());
    }
    return numbers;
  }
  if (kind != Kind::kDense || !(IsInteger(type.type) || type.type == Type::kPred)) {
    FailExpecting(*this, "a list of integers");
  }
  const int64_t count = type.ToShape().element_count();
  if (count > kMaxListLength) FailExpecting(*this, "a shorter list");
  const Literal literal = DecodeDense(*this, {});
  for (int64_t i = 0; i < count; ++i)
    numbers.push_back(literal.GetInt(i % literal.element_count()));
  return numbers;
}

std::string Attribute::AsString() const {
  return kind == Kind::kString ? Unescape(value) : std::string(text);
}

const Attribute* Attribute::Find(std::string_view key) const {
  const auto found =
      std::ranges::find_if(items, [&](const Attribute& item) { return SameWord(item.name, key); });
  return found == items.end() ? nullptr : &*found;
}

const Attribute& Attribute::Get(std::string_view key) const {
  const Attribute* member = Find(key);
  if (member == nullptr) throw Error(Cat("the attribute '", key, "' is missing"));
  return *member;
}

const Attribute& Attribute::Optional(std::string_view key) const {
  static const Attribute kAbsent;
  const Attribute* member = Find(key);
  return member != nullptr ? *member : kAbsent;
}

int64_t Attribute::Int(std::string_view key, int64_t otherwise) const {
  const Attribute* member = Find(key);
  return member != nullptr ? member->AsInt() : otherwise;
}

bool Attribute::Flag(std::string_view key) const {
  const Attribute* member = Find(key);
  return member != nullptr && (member->kind == Kind::kUnit || member->AsInt() != 0);
}

Dims Attribute::Ints(std::string_view key) const {
  const Attribute* member = Find(key);
  return member != nullptr ? member->AsInts() : Dims{};
}

std::optional<Type> ScalarTypeNamed(std::string_view spelling) {
  const std::string lower = Lower(spelling);
  llvm::StringRef name = lower;
  if (name == "i1") return Type::kPred;
  if (name == "index") return Type::kS64;
  if (name.consume_front("ui")) return TypeNamed("u" + name.str());
  if (name.consume_front("si") || name.consume_front("i")) return TypeNamed("s" + name.str());
  const std::optional<Type> type = TypeNamed(name);
  return type && IsFloat(*type) ? type : std::nullopt;
}

std::string Unescape(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    if (text[i] != '\\' || i + 1 == text.size()) {
      out += text[i];
    } else if (i + 2 < text.size() && llvm::tryGetHexFromNibbles(text[i + 1], text[i + 2], byte)) {
      out += static_cast<char>(byte);
      i += 2;
    } else {
      const char escaped = text[++i];
      out += escaped == 'n' ? '\n' : escaped == 't' ? '\t' : escaped;
    }
  }
  return out;
}

}  // namespace graphc::stablehlo
