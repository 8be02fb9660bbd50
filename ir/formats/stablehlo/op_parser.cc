// Ops and regions, in the generic form and in each op's pretty form.
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <utility>

#include "ir/byte_order_mark.h"
#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/attribute_parser.h"
#include "ir/formats/stablehlo/pretty_attributes.h"
#include "ir/formats/stablehlo/scanner.h"
#include "ir/formats/stablehlo/syntax.h"
#include "ir/limits.h"
#include "ir/text.h"

namespace graphc::stablehlo {
namespace {

using Kind = Attribute::Kind;

// More than any op has. Stray words are then not gathered to the end of the file.
constexpr size_t kMaxAttributes = 64;

// "%name" or "%name:count".
struct ValueName {
  std::string_view name;
  size_t offset = 0;
  Slot count = 1;
};

struct NamedArgument {
  ValueName name;
  Argument argument;
  Attribute attributes;
};
using NamedArguments = std::vector<NamedArgument>;

bool IsTerminator(const Op& op) { return op.name == "return" || op.name.ends_with(".return"); }

class Parser {
 public:
  Parser(const std::shared_ptr<const SourceFile>& file, std::string_view text) : in_(file, text) {
    program_.file = file;
  }

  Program Parse() && {
    std::vector<Op> ops;
    while (!in_.AtEnd()) {
      if (in_.Accept("{-#")) {
        ParseResources("#-}");
      } else if (in_.Accept("#")) {
        ParseAlias();
      } else {
        ops.push_back(ParseOp());
      }
    }
    if (ops.size() == 1 && ops[0].name == "builtin.module" && ops[0].regions.size() == 1) {
      program_.module = std::move(ops[0]);
    } else {
      program_.module.regions.push_back({.ops = std::move(ops)});
    }
    return std::move(program_);
  }

 private:
  struct Definition {
    Slot first, count;
  };

  std::string_view InLowerCase(std::string_view word) {
    return std::ranges::none_of(word, llvm::isUpper) ? word
                                                     : *program_.lowered.insert(Lower(word)).first;
  }

  void ParseAlias() {
    const std::string_view name = in_.Word();
    in_.Expect("=");
    if (!in_.AtWord("loc")) in_.FailExpecting("a location, the only alias that is supported");
    program_.locations[name] = ParseLocation();
  }

  // "dialect_resources: { builtin: { name: "0x..." } }".
  void ParseResources(std::string_view close) {
    const Scanner::Nesting nesting(in_);
    in_.ListUntil(close, [&] {
      const std::string_view key = in_.WordOrString();
      in_.Expect(":");
      if (in_.Accept("{")) {
        ParseResources("}");
      } else {
        program_.resources[key] = in_.WordOrString();
      }
    });
  }

  std::string_view ParseLocation() { return in_.AcceptWord("loc") ? in_.Bracketed() : ""; }

  Slot ParseCount() {
    const size_t start = in_.offset();
    Slot count = 0;
    if (llvm::StringRef(in_.Digits()).getAsInteger(10, count)) {
      in_.FailAt(start, "this number is too large");
    }
    return count;
  }

  ValueName ParseValueName() {
    const size_t start = in_.offset();
    in_.Expect("%");
    return {in_.Word(), start};
  }

  void Define(const ValueName& value) {
    if (!values_.try_emplace(value.name, Definition{next_slot_, value.count}).second) {
      in_.FailAt(value.offset, Cat("%", value.name, " is defined twice"));
    }
    scope_.push_back(value.name);
    next_slot_ += value.count;
  }

  void ParseOperand(Op& op) {
    const ValueName value = ParseValueName();
    const Slot index = in_.Accept("#") ? ParseCount() : 0;
    const auto found = values_.find(value.name);
    if (found == values_.end() || index >= found->second.count) {
      in_.FailAt(value.offset, Cat(in_.Since(value.offset), " is not defined"));
    }
    op.operands.push_back(found->second.first + index);
  }

  void ParseOperands(Op& op) {
    in_.Expect("(");
    in_.ListUntil(")", [&] { ParseOperand(op); });
  }

  void ParseAttributes(Op& op) {
    if (in_.Peek() != '{') return;
    for (Attribute& member : ParseDictionary(in_).items) {
      const std::string_view name = member.name;
      AddAttribute(op, name, std::move(member));
    }
  }

  void ParseAttributesAfterKeyword(Op& op) {
    if (in_.AcceptWord("attributes")) ParseAttributes(op);
  }

  // Without an arrow, the results have the last types of the list.
  void ParseSignature(Op& op, size_t result_count) {
    in_.Expect(":");
    op.result_types = ParseTypes(in_);
    if (in_.Accept("->")) {
      op.result_types = ParseTypes(in_);
    } else if (op.result_types.size() > result_count) {
      op.result_types.erase(op.result_types.begin(), op.result_types.end() - result_count);
    }
  }

  NamedArguments ParseArguments() {
    NamedArguments arguments;
    in_.Expect("(");
    in_.ListUntil(")", [&] {
      NamedArgument& named = arguments.emplace_back(ParseValueName());
      in_.Expect(":");
      named.argument.type = ParseType(in_);
      if (in_.Peek() == '{') named.attributes = ParseDictionary(in_);
      named.argument.location = ParseLocation();
    });
    return arguments;
  }

  void ParseRegion(Op& op, NamedArguments arguments = {}) {
    const Scanner::Nesting nesting(in_);
    const size_t outer_scope = scope_.size();
    Region& region = op.regions.emplace_back(Region{.first_slot = next_slot_});
    in_.Expect("{");
    if (in_.Accept("^")) {
      in_.Word();
      if (in_.Peek() == '(') arguments = ParseArguments();
      in_.Expect(":");
    }
    for (NamedArgument& named : arguments) {
      Define(named.name);
      region.arguments.push_back(std::move(named.argument));
    }
    ParseBlock(region, /*needs_terminator=*/op.name != "builtin.module");
    in_.Expect("}");
    region.end_slot = next_slot_;
    FindCaptures(region);
    for (; scope_.size() > outer_scope; scope_.pop_back()) values_.erase(scope_.back());
  }

  void ParseBlock(Region& region, bool needs_terminator) {
    while (in_.Peek() != '}') {
      Op op = ParseOp();
      if (IsTerminator(op)) {
        region.results = std::move(op.operands);
        return;
      }
      region.ops.push_back(std::move(op));
    }
    if (needs_terminator) in_.FailExpecting("a return");
  }

  static void FindCaptures(Region& region) {
    const auto capture = [&](const std::vector<Slot>& slots) {
      std::ranges::copy_if(slots, std::back_inserter(region.captures),
                           [&](Slot slot) { return slot < region.first_slot; });
    };
    capture(region.results);
    for (const Op& op : region.ops) {
      capture(op.operands);
      for (const Region& inner : op.regions) capture(inner.captures);
    }
    std::ranges::sort(region.captures);
    region.captures.erase(std::ranges::unique(region.captures).begin(), region.captures.end());
  }

  Op ParseOp() {
    Op op{.offset = in_.offset()};
    if (++op_count_ > kMaxInstructionsInText) {
      in_.FailAt(op.offset,
                 Cat("the module has more than the limit of ", kMaxInstructionsInText, " ops"),
                 "write repeated work as a loop, with jax.lax.scan or jax.lax.fori_loop");
    }
    std::vector<ValueName> results;
    size_t result_count = 0;
    if (in_.Peek() == '%') {
      in_.ListUntil("=", [&] {
        results.push_back(ParseValueName());
        if (in_.Accept(":")) results.back().count = ParseCount();
        result_count += results.back().count;
      });
    }
    const bool is_generic = in_.Peek() == '"';
    if (!is_generic && in_.PeekWord().empty()) in_.FailExpecting("an op");
    op.name = InLowerCase(in_.WordOrString());
    if (is_generic) {
      ParseGeneric(op, result_count);
    } else {
      ParsePretty(op, result_count);
    }
    op.location = ParseLocation();
    if (!results.empty() && result_count != op.result_types.size()) {
      in_.FailAt(op.offset, Cat("this op names ", result_count, " results, but gives types for ",
                                op.result_types.size()));
    }
    op.first_result = next_slot_;
    for (const ValueName& result : results) Define(result);
    next_slot_ = op.first_result + op.result_types.size();
    return op;
  }

  void ParseGeneric(Op& op, size_t result_count) {
    ParseOperands(op);
    if (in_.Accept("<")) {
      ParseAttributes(op);
      in_.Expect(">");
    }
    if (in_.Accept("(")) in_.ListUntil(")", [&] { ParseRegion(op); });
    ParseAttributes(op);
    ParseSignature(op, result_count);
  }

  void ParsePretty(Op& op, size_t result_count) {
    if (op.name == "module" || op.name == "builtin.module") return ParseModule(op);
    if (op.name == "func.func") return ParseFunction(op);
    if (op.name == "stablehlo.while") return ParseWhile(op);
    if (op.name == "stablehlo.reduce") return ParseReduce(op, result_count);
    if (op.name == "chlo.scan") return ParseScan(op, result_count);
    if (op.name == "sdy.mesh") return ParseMesh(op);
    if (op.name == "call") op.name = "func.call";
    if (op.name != "return" && op.name.find('.') == std::string_view::npos) {
      in_.FailAt(op.offset, Cat("expected an op, found '", op.name.substr(0, 40), "'"));
    }
    const bool is_shardy = op.name.starts_with("sdy.") && op.name != "sdy.constant";
    while (in_.Peek() != ':') {
      if (in_.Peek() == '}' || in_.AtWord("loc")) return;  // There is nothing to give a type.
      is_shardy ? ParseShardyPiece(op) : ParsePiece(op);
      if (op.name.ends_with(".constant") && op.attributes.Find("value") != nullptr) {
        op.result_types = {op.attributes.Get("value").type};
        return;
      }
      if (op.name.ends_with("_barrier") && in_.Since(op.offset).ends_with(')')) return;
    }
    ParseSignature(op, result_count);
  }

  // Most pretty forms are a loose sequence of operands and attributes.
  void ParsePiece(Op& op) {
    if (op.attributes.items.size() > kMaxAttributes) in_.FailExpecting("':' and the op's type");
    if (in_.Accept(",") || in_.Accept("(") || in_.Accept(")")) return;
    if (in_.Peek() == '%') return ParseOperand(op);
    if (in_.Peek() == '{') return ParseAttributes(op);
    if (in_.Accept("[")) return ParseSubscripts(op);
    Attribute first = ParseBareAttribute(in_);
    if (in_.Accept("="))
      return AddPrettyAttribute(op, InLowerCase(first.value), ParseBareAttribute(in_));
    AddPrettyAttribute(op, "", std::move(first));
  }

  // A tuple's "[1]", or a slice's "[0:4, 1:9:2]".
  void ParseSubscripts(Op& op) {
    if (op.name != "stablehlo.slice") {
      AddAttribute(op, "index", MakeWord(in_.Word()));
      return in_.Expect("]");
    }
    Attribute starts{.kind = Kind::kList};
    Attribute limits = starts;
    Attribute strides = starts;
    in_.ListUntil("]", [&] {
      starts.items.push_back(MakeWord(in_.Word()));
      in_.Expect(":");
      limits.items.push_back(MakeWord(in_.Word()));
      strides.items.push_back(MakeWord(in_.Accept(":") ? in_.Word() : "1"));
    });
    AddAttribute(op, "start_indices", std::move(starts));
    AddAttribute(op, "limit_indices", std::move(limits));
    AddAttribute(op, "strides", std::move(strides));
  }

  // Of Shardy's ops, only the operands, the region and the text of named attributes matter.
  void ParseShardyPiece(Op& op) {
    if (in_.Accept(",") || in_.Accept("=")) return;
    if (in_.Peek() == '%') return ParseOperand(op);
    if (in_.Peek() != '(') {
      const std::string_view name = in_.PeekWord().empty() ? in_.Bracketed() : in_.Word();
      if (in_.Accept("=") && in_.PeekWord().empty()) {
        const size_t start = in_.offset();
        in_.Bracketed();
        AddAttribute(op, name, {.kind = Kind::kOpaque, .text = in_.Since(start)});
      }
      return;
    }
    ParseOperands(op);
    while (in_.Peek() != '(') ParseShardyPiece(op);
    ParseRegion(op, ParseArguments());
  }

  void ParseMesh(Op& op) {
    AddAttribute(op, "sym_name", ParseBareAttribute(in_));
    in_.Expect("=");
    AddAttribute(op, "mesh", {.kind = Kind::kOpaque, .text = in_.Bracketed()});
    ParseAttributes(op);
  }

  void ParseModule(Op& op) {
    op.name = "builtin.module";
    if (in_.Peek() == '@') AddAttribute(op, "sym_name", ParseBareAttribute(in_));
    ParseAttributesAfterKeyword(op);
    ParseRegion(op);
  }

  void ParseFunction(Op& op) {
    if (in_.Peek() != '@') AddAttribute(op, "sym_visibility", MakeWord(in_.Word()));
    AddAttribute(op, "sym_name", ParseBareAttribute(in_));
    NamedArguments arguments = ParseArguments();
    Attribute argument_attributes{.kind = Kind::kList};
    for (NamedArgument& named : arguments) {
      argument_attributes.items.push_back(std::move(named.attributes));
    }
    AddAttribute(op, "arg_attrs", std::move(argument_attributes));
    if (in_.Accept("->")) ParseFunctionResults(op);
    ParseAttributesAfterKeyword(op);
    ParseRegion(op, std::move(arguments));
  }

  void ParseFunctionResults(Op& op) {
    Attribute types{.kind = Kind::kOpaque};
    Attribute attributes{.kind = Kind::kList};
    if (in_.Accept("(")) {
      in_.ListUntil(")", [&] {
        types.items.push_back({.type = ParseType(in_)});
        attributes.items.push_back(in_.Peek() == '{' ? ParseDictionary(in_) : Attribute{});
      });
    } else {
      types.items.push_back({.type = ParseType(in_)});
    }
    AddAttribute(op, "function_type", std::move(types));
    AddAttribute(op, "res_attrs", std::move(attributes));
  }

  // "(%i = %init, ...) : types cond {...} do {...}".
  void ParseWhile(Op& op) {
    NamedArguments arguments;
    in_.Expect("(");
    in_.ListUntil(")", [&] {
      arguments.emplace_back(ParseValueName());
      in_.Expect("=");
      ParseOperand(op);
    });
    if (in_.Accept(":")) op.result_types = ParseTypes(in_);
    if (op.result_types.size() != arguments.size()) in_.FailExpecting("a type for each loop value");
    for (size_t i = 0; i < arguments.size(); ++i) arguments[i].argument.type = op.result_types[i];
    ParseAttributesAfterKeyword(op);
    for (const std::string_view keyword : {"cond", "do"}) {
      in_.Expect(keyword);
      ParseRegion(op, arguments);
    }
  }

  // "(%x init: %zero), ... [applies op] across dimensions = [...] : type [reducer(...) {...}]".
  void ParseReduce(Op& op, size_t result_count) {
    while (in_.Accept("(")) {
      ParseOperand(op);
      in_.Expect("init:");
      ParseOperand(op);
      in_.Expect(")");
      in_.Accept(",");
    }
    op.operands = Unzip(op.operands);
    const std::string_view applied = in_.AcceptWord("applies") ? InLowerCase(in_.Word()) : "";
    in_.Expect("across");
    while (in_.Peek() != ':') ParsePiece(op);
    ParseSignature(op, result_count);
    if (!applied.empty() && op.result_types.size() == 1) return AddCombiner(op, applied);
    in_.Expect("reducer");
    NamedArguments pairs;
    while (in_.Peek() == '(') std::ranges::move(ParseArguments(), std::back_inserter(pairs));
    ParseRegion(op, Unzip(pairs));
  }

  // {a0, b0, a1, b1} -> {a0, a1, b0, b1}.
  template <typename T>
  static std::vector<T> Unzip(const std::vector<T>& pairs) {
    std::vector<T> items;
    for (const size_t first : {0, 1}) {
      for (size_t i = first; i < pairs.size(); i += 2) items.push_back(pairs[i]);
    }
    return items;
  }

  // The region that "applies" stands for.
  void AddCombiner(Op& op, std::string_view applied) {
    const ValueType scalar{.type = op.result_types[0].type};
    const Slot first = next_slot_;
    next_slot_ += 3;
    const Op combine{applied, op.offset, {first, first + 1}, first + 2, {scalar}};
    op.regions.push_back({first, next_slot_, {{scalar}, {scalar}}, {combine}, {first + 2}});
  }

  // "(%x) inits(%carry) dimension = 0 attributes {...} {...} : type".
  void ParseScan(Op& op, size_t result_count) {
    ParseOperands(op);
    const size_t input_count = op.operands.size();
    in_.Expect("inits");
    ParseOperands(op);
    Attribute carries{.kind = Kind::kList};
    carries.items.resize(op.operands.size() - input_count);
    AddAttribute(op, "inits", std::move(carries));
    while (in_.Peek() != '{' && !in_.AtWord("attributes")) ParsePiece(op);
    ParseAttributesAfterKeyword(op);
    ParseRegion(op);
    ParseSignature(op, result_count);
  }

  Scanner in_;
  Program program_;
  std::unordered_map<std::string_view, Definition> values_;
  std::vector<std::string_view> scope_;  // The keys of values_, in order of definition.
  Slot next_slot_ = 0;
  int64_t op_count_ = 0;
};

}  // namespace

Program ParseProgram(const std::shared_ptr<const SourceFile>& file) {
  return Parser(file, file->contents.substr(TextStart(file->contents))).Parse();
}

}  // namespace graphc::stablehlo
