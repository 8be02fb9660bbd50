#include "ir/formats/hlo_values.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>

#include "ir/formats/spelling.h"
#include "ir/limits.h"
#include "ir/text.h"

namespace graphc::hlo {
namespace {

// A computation's body may follow a shape too.
bool AtLayout(Scanner& in) {
  const size_t start = in.Offset();
  if (!in.Accept('{')) return false;
  const bool is_layout = in.AtInteger() || in.Peek() == ':' || in.Peek() == '}';
  in.Seek(start);
  return is_layout;
}

Layout ReadLayout(Scanner& in, const Shape& shape) {
  const size_t start = in.Offset();
  Layout layout;
  in.Expect('{');
  while (in.AtInteger()) {
    layout.minor_to_major.push_back(in.Integer());
    if (!in.Accept(',')) break;
  }
  if (in.Accept(':') && in.Peek() != '}') layout.suffix = in.RawValue();
  in.Expect('}');
  if (!std::ranges::is_permutation(layout.minor_to_major, Axes(shape.rank()))) {
    in.FailAt(start, Cat("a layout of ", shape, " must list each of its axes once"));
  }
  return layout;
}

Shape ReadArrayShape(Scanner& in) {
  const size_t start = in.Offset();
  const std::string name = in.Keyword("a shape such as f32[2,3]");
  const std::optional<Type> type = TypeNamed(name);
  if (!type || type == Type::kTuple) in.FailAt(start, Cat("unknown element type '", name, "'"));
  Dims dims, bounded;
  in.List('[', ']', [&] {
    if (in.Peek() == '?') {
      in.FailAt(in.Offset(), "this dimension has no fixed extent",
                "export the model with fixed input shapes, or export StableHLO with jax.export "
                "and pass --dim NAME=N");
    }
    if (in.Accept("<=")) bounded.push_back(std::ssize(dims));
    dims.push_back(in.Integer());
  });
  Shape shape;
  try {
    shape = Shape(*type, std::move(dims));
  } catch (const Error& error) {
    in.FailAt(start, error.message(), error.remedy());
  }
  for (const int64_t axis : bounded) shape.set_bounded(axis, true);
  if (AtLayout(in)) shape.set_layout(ReadLayout(in, shape));
  return shape;
}

constexpr uint64_t LowBits(int count) { return count == 64 ? ~0ULL : (1ULL << count) - 1; }
uint64_t SignBit(Type type) { return 1ULL << (BitWidth(type) - 1); }
uint64_t QuietPayload(const FloatFormat& format) { return 1ULL << (format.mantissa_bits - 1); }

// Complex elements are handled as pairs of real ones.
Shape PartsOf(const Shape& shape) {
  return {RealType(shape.type()), {shape.element_count() * (IsComplex(shape.type()) ? 2 : 1)}};
}

class LiteralReader {
 public:
  LiteralReader(Scanner& in, const Shape& shape) : in_(in), shape_(shape) {}

  Literal Read() {
    const size_t start = in_.Offset();
    if (in_.Accept('{')) {
      RefuseElided();
      if (shape_.element_count() == 0 && in_.Accept('}')) return Literal(shape_);
      in_.Seek(start);
    }
    // Before allocating: each element takes at least a character.
    if (shape_.element_count() > std::ssize(in_.Rest())) {
      in_.FailAt(start, Cat("this constant has too few elements for ", shape_));
    }
    Literal literal(shape_);
    next_ = literal.mutable_bytes().data();
    ReadAxis(0);
    return literal;
  }

 private:
  void RefuseElided() {
    if (in_.Peek() != '.' || !in_.Rest().starts_with("...")) return;
    in_.FailAt(in_.Offset(), "this constant's data was left out when the module was printed",
               "export with jax.jit(f).lower(...).as_text(debug_info=True), which keeps all "
               "constants, or make the weights arguments and pass --weights");
  }

  void ReadAxis(int64_t axis) {
    if (axis == shape_.rank()) return ReadElement();
    const size_t start = in_.Offset();
    const int64_t extent = shape_.dim(axis);
    in_.Expect('{');
    RefuseElided();
    int64_t count = 0;
    for (; count < extent && in_.Peek() != '}'; ++count) {
      if (count > 0) in_.Expect(',');
      ReadAxis(axis + 1);
    }
    if (count < extent || (in_.Accept(',') && in_.Peek() != '}')) {
      in_.FailAt(start, Cat("axis ", axis, " of ", shape_, " has ", extent,
                            " elements, but this list has ", count < extent ? Cat(count) : "more"));
    }
    in_.Expect('}');
  }

  void ReadElement() {
    if (type_ == shape_.type()) return ReadPart();
    in_.Expect('(');
    ReadPart();
    in_.Expect(',');
    ReadPart();
    in_.Expect(')');
  }

  void ReadPart() {
    start_ = in_.Offset();
    in_.Accept('+');
    const uint64_t bits = is_float_ ? FloatBits() : IntegerBits();
    std::memcpy(next_, &bits, width_);
    next_ += width_;
  }

  [[noreturn]] void FailRange() const {
    in_.FailAt(start_, Cat("this value is out of the range of ", type_));
  }

  // Null, having read nothing, if the number is out of the range of T.
  template <typename T, typename... Base>
  std::optional<T> Number(Base... base) {
    const std::string_view rest = in_.Rest();
    T value{};
    const auto [end, status] = std::from_chars(rest.begin(), rest.end(), value, base...);
    if (status == std::errc::result_out_of_range) return std::nullopt;
    if (status != std::errc()) in_.FailExpected(Cat("a value of type ", type_));
    in_.Seek(in_.Offset() + (end - rest.begin()));
    return value;
  }

  uint64_t IntegerBits() {
    if (in_.AcceptWord("true")) return 1;
    if (in_.AcceptWord("false")) return 0;
    const bool negative = in_.Accept('-');
    const std::optional<uint64_t> magnitude = Number<uint64_t>();
    const uint64_t mask = LowBits(BitWidth(type_));
    const uint64_t largest =
        IsSigned(type_) ? mask / 2 + (negative ? 1 : 0) : (negative ? 0 : mask);
    if (!magnitude || *magnitude > largest) FailRange();
    return (negative ? -*magnitude : *magnitude) & mask;
  }

  uint64_t FloatBits() {
    const bool negative = in_.Accept('-');
    if (llvm::isAlpha(in_.Peek()) && in_.Accept("nan")) return NanBits(negative);
    if (type_ == Type::kF32) {
      // Directly, since going through a double would round twice.
      if (const auto value = Number<float>()) {
        return std::bit_cast<uint32_t>(negative ? -*value : *value);
      }
    }
    const std::optional<double> value = Number<double>();
    if (!value) FailRange();
    const uint64_t bits = EncodeFloat(type_, negative ? -*value : *value);
    if (std::isfinite(*value) && !std::isfinite(DecodeFloat(type_, bits))) FailRange();
    return bits;
  }

  uint64_t NanBits(bool negative) {
    const FloatFormat& format = FormatOf(type_);
    const uint64_t sign = negative && format.has_sign ? SignBit(type_) : 0;
    if (format.special == FloatFormat::Special::kFinite) FailRange();
    if (format.special != FloatFormat::Special::kIeee) return EncodeFloat(type_, NAN) | sign;
    uint64_t payload = QuietPayload(format);
    if (in_.Accept("(0x")) {
      payload = Number<uint64_t>(16).value_or(0);
      if (payload == 0 || payload > LowBits(format.mantissa_bits)) FailRange();
      in_.Expect(')');
    }
    return sign | LowBits(format.exponent_bits) << format.mantissa_bits | payload;
  }

  Scanner& in_;
  const Shape& shape_;
  const Type type_ = RealType(shape_.type());
  const bool is_float_ = IsFloat(type_);
  const int width_ = ByteWidth(type_);
  std::byte* next_ = nullptr;
  size_t start_ = 0;  // Of the number being read.
};

template <typename... Arguments>
void AppendNumber(std::string& out, Arguments... arguments) {
  std::array<char, 32> buffer;
  out.append(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), arguments...).ptr);
}

void AppendNan(std::string& out, Type type, uint64_t bits) {
  const FloatFormat& format = FormatOf(type);
  const bool is_signed =
      format.has_sign && format.special != FloatFormat::Special::kNanIsNegativeZero;
  out += is_signed && (bits & SignBit(type)) != 0 ? "-nan" : "nan";
  const uint64_t payload = bits & LowBits(format.mantissa_bits);
  if (format.special != FloatFormat::Special::kIeee || payload == QuietPayload(format)) return;
  out += "(0x";
  AppendNumber(out, payload, 16);
  out += ')';
}

void AppendPart(std::string& out, const Literal& parts, int64_t i) {
  constexpr int kNarrowFloatDigits = 5;  // Enough to tell all values of f16 apart.
  const Type type = parts.type();
  if (type == Type::kPred) {
    out += parts.GetInt(i) != 0 ? "true" : "false";
  } else if (type == Type::kU64) {
    AppendNumber(out, parts.GetBits(i));
  } else if (IsInteger(type)) {
    AppendNumber(out, parts.GetInt(i));
  } else if (const double value = parts.GetFloat(i); std::isnan(value)) {
    AppendNan(out, type, parts.GetBits(i));
  } else if (type == Type::kF64) {
    AppendNumber(out, value);
  } else if (type == Type::kF32) {
    AppendNumber(out, static_cast<float>(value));
  } else {
    AppendNumber(out, value, std::chars_format::general, kNarrowFloatDigits);
  }
}

void AppendAxis(std::string& out, const Shape& shape, int64_t axis, const Literal& parts,
                int64_t& next) {
  if (axis < shape.rank()) {
    out += '{';
    for (int64_t i = 0; i < shape.dim(axis); ++i) {
      if (i > 0) out += ", ";
      AppendAxis(out, shape, axis + 1, parts, next);
    }
    out += '}';
  } else if (parts.type() == shape.type()) {
    AppendPart(out, parts, next++);
  } else {
    out += '(';
    AppendPart(out, parts, next++);
    out += ", ";
    AppendPart(out, parts, next++);
    out += ')';
  }
}

// `count` is of the elements so far, at any depth.
Shape ReadNestedShape(Scanner& in, int64_t& count) {
  // A buffer, `b(f32[2])`, is a value like any other here.
  if (in.AcceptWord("b")) {
    in.Expect('(');
    Shape shape = ReadArrayShape(in);
    in.Expect(')');
    return shape;
  }
  if (in.Peek() != '(') return ReadArrayShape(in);
  std::vector<Shape> elements;
  in.List('(', ')', [&] {
    if (++count > kMaxTupleElements) {
      in.FailAt(in.Offset(),
                Cat("a tuple has more elements than the limit of ", kMaxTupleElements));
    }
    elements.push_back(ReadNestedShape(in, count));
  });
  return Shape::Tuple(std::move(elements));
}

}  // namespace

bool AtShape(Scanner& in) {
  if (in.Peek() == '(') return true;
  const std::string_view word = in.PeekWord();
  return !word.empty() && in.PeekAfterWord() == (SameWord(word, "b") ? '(' : '[');
}

Shape ReadShape(Scanner& in) {
  int64_t count = 0;
  return ReadNestedShape(in, count);
}

Literal ReadLiteral(Scanner& in, const Shape& shape) { return LiteralReader(in, shape).Read(); }

void AppendLiteral(std::string& out, const Literal& literal) {
  if (literal.element_count() == 0) {
    out += "{}";
    return;
  }
  int64_t next = 0;
  AppendAxis(out, literal.shape(), 0, literal.Reinterpret(PartsOf(literal.shape())), next);
}

}  // namespace graphc::hlo
