#include "ir/formats/stablehlo/attribute_parser.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>

#include <optional>
#include <utility>

#include "ir/formats/spelling.h"
#include "ir/text.h"

namespace graphc::stablehlo {
namespace {

using Kind = Attribute::Kind;

Type ParseScalarType(Scanner& scanner) {
  const size_t start = scanner.offset();
  if (scanner.LooksAt("!quant")) {
    scanner.FailAt(
        start, "quantised tensor types are not supported",
        "lower them to integers first: stablehlo-opt --stablehlo-legalize-quant-to-math");
  }
  const std::string_view name = scanner.Word();
  const std::optional<Type> type = ScalarTypeNamed(name);
  if (!type) scanner.FailAt(start, Cat("unknown type '", name.substr(0, 40), "'"));
  return *type;
}

Type ParseElementType(Scanner& scanner) {
  if (!scanner.Accept("complex<")) return ParseScalarType(scanner);
  const size_t start = scanner.offset();
  const Type part = ParseScalarType(scanner);
  if (part != Type::kF32 && part != Type::kF64) {
    scanner.FailAt(start, "the parts of a complex number must be f32 or f64");
  }
  scanner.Expect(">");
  return ComplexType(part);
}

ValueType ParseTensorType(Scanner& scanner) {
  if (scanner.Peek() == '*') {
    scanner.FailAt(scanner.offset(), "tensors of unknown rank are not supported",
                   "export the function with fixed input shapes");
  }
  ValueType tensor;
  while (scanner.Peek() == '?' || llvm::isDigit(scanner.Peek())) {
    const size_t start = scanner.offset();
    int64_t extent = ValueType::kDynamic;
    if (!scanner.Accept("?") && llvm::StringRef(scanner.Digits()).getAsInteger(10, extent)) {
      scanner.FailAt(start, "this extent is too large");
    }
    tensor.dims.push_back(extent);
    scanner.Expect("x");
  }
  tensor.type = ParseElementType(scanner);
  if (scanner.Accept(",")) ParseBareAttribute(scanner);  // An encoding, such as bounds.
  scanner.Expect(">");
  return tensor;
}

Attribute ParseAttribute(Scanner& scanner) {
  const size_t start = scanner.offset();
  Attribute attribute = ParseBareAttribute(scanner);
  if (attribute.kind == Kind::kWord && scanner.Accept(":")) scanner.Word();
  attribute.text = scanner.Since(start);
  return attribute;
}

Attribute ParseItems(Scanner& scanner, std::string_view close) {
  Attribute list{.kind = Kind::kList};
  scanner.ListUntil(close, [&] { list.items.push_back(ParseAttribute(scanner)); });
  return list;
}

Attribute ParseMembers(Scanner& scanner, std::string_view close) {
  Attribute dictionary{.kind = Kind::kDictionary};
  scanner.ListUntil(close, [&] {
    const std::string_view name = scanner.WordOrString();
    dictionary.items.push_back(scanner.Accept("=") ? ParseAttribute(scanner) : Attribute{});
    dictionary.items.back().name = name;
  });
  return dictionary;
}

// "[...]", or a list of the lists in "[...] x [...]" or "[...]x[...]->[...]".
Attribute ParseLists(Scanner& scanner) {
  Attribute lists{.kind = Kind::kList};
  do {
    scanner.Expect("[");
    lists.items.push_back(ParseItems(scanner, "]"));
  } while (scanner.AcceptWord("x") || scanner.Accept("->"));
  if (lists.items.size() == 1) return std::move(lists.items.front());
  return lists;
}

// What follows a '#': an enumerator, a struct, or something that only its dialect understands.
Attribute ParseDialectAttribute(Scanner& scanner) {
  const std::string name = Lower(scanner.Word());
  const std::string dialect = name.substr(0, name.find('.'));
  if ((dialect != "stablehlo" && dialect != "chlo") || name == "stablehlo.bounds") {
    if (scanner.Peek() == '<') scanner.Bracketed();
    return {.kind = Kind::kOpaque};
  }
  scanner.Expect("<");
  if (name != dialect && name != "stablehlo.conv" && !name.ends_with("_mode")) {
    return ParseMembers(scanner, ">");
  }
  if (name == dialect) scanner.Word();  // The enumeration.
  Attribute attribute = ParseBareAttribute(scanner);
  scanner.Expect(">");
  return attribute;
}

Attribute ParseDense(Scanner& scanner, Kind kind) {
  Attribute dense{.kind = kind, .value = scanner.Bracketed()};
  scanner.Expect(":");
  dense.type = ParseType(scanner);
  return dense;
}

// The types of the results become the items.
Attribute ParseFunctionType(Scanner& scanner) {
  Attribute function{.kind = Kind::kOpaque};
  scanner.Bracketed();
  scanner.Expect("->");
  const std::vector<ValueType> results =
      scanner.Peek() == '(' ? ParseTypes(scanner) : std::vector{ParseType(scanner)};
  for (const ValueType& type : results) function.items.push_back({.type = type});
  return function;
}

Attribute ParseValue(Scanner& scanner) {
  if (scanner.Peek() == '[') return ParseLists(scanner);
  if (scanner.Peek() == '(') return ParseFunctionType(scanner);
  if (scanner.Accept("{")) return ParseMembers(scanner, "}");
  if (scanner.Accept("<")) return ParseMembers(scanner, ">");
  if (scanner.Accept("#") || scanner.Accept("!")) return ParseDialectAttribute(scanner);
  if (scanner.Accept("@") || scanner.Peek() == '"') {
    return {.kind = Kind::kString, .value = scanner.WordOrString()};
  }
  if (scanner.Accept("array<")) {
    scanner.Word();
    scanner.Accept(":");
    return ParseItems(scanner, ">");
  }
  const std::string_view word = scanner.Word();
  if (SameWord(word, "dense")) return ParseDense(scanner, Kind::kDense);
  if (SameWord(word, "dense_resource")) return ParseDense(scanner, Kind::kResource);
  if (SameWord(word, "unit")) return {};
  if (scanner.Peek() != '<') return MakeWord(word);
  scanner.Bracketed();
  return {.kind = Kind::kOpaque};
}

}  // namespace

ValueType ParseType(Scanner& scanner) {
  const Scanner::Nesting nesting(scanner);
  if (scanner.Accept("tensor<")) return ParseTensorType(scanner);
  if (scanner.Accept("!stablehlo.token")) return {.type = Type::kToken};
  // Asynchronous work is done at once, so a future is its value.
  const bool is_future = scanner.Accept("!stablehlo.future<");
  if (!is_future && !scanner.Accept("tuple<"))
    scanner.FailExpecting("a tensor, tuple or token type");
  ValueType tuple;
  scanner.ListUntil(">", [&] { tuple.elements.push_back(ParseType(scanner)); });
  return is_future && tuple.elements.size() == 1 ? tuple.elements.front() : tuple;
}

std::vector<ValueType> ParseTypes(Scanner& scanner) {
  std::vector<ValueType> types;
  if (scanner.Accept("(")) {
    scanner.ListUntil(")", [&] { types.push_back(ParseType(scanner)); });
    return types;
  }
  do {
    types.push_back(ParseType(scanner));
  } while (scanner.Accept(","));
  return types;
}

Attribute ParseBareAttribute(Scanner& scanner) {
  const Scanner::Nesting nesting(scanner);
  const size_t start = scanner.offset();
  Attribute attribute = ParseValue(scanner);
  attribute.text = scanner.Since(start);
  return attribute;
}

Attribute ParseDictionary(Scanner& scanner) {
  scanner.Expect("{");
  return ParseMembers(scanner, "}");
}

Attribute MakeWord(std::string_view word) {
  return {.kind = Kind::kWord, .value = word, .text = word};
}

}  // namespace graphc::stablehlo
