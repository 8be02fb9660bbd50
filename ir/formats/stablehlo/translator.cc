#include "ir/formats/stablehlo/translator.h"

#include <llvm/Support/SaveAndRestore.h>

#include <algorithm>

#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/annotations.h"
#include "ir/formats/stablehlo/dense.h"
#include "ir/known_value.h"
#include "ir/limits.h"

namespace graphc::stablehlo {
namespace {

Value Folded(Value value, const ValueType& type) {
  // The graph is to be the same whatever a symbolic extent is.
  if (Contains(type.dims, ValueType::kDynamic)) return value;
  // Each op's results are folded at once, so only the few instructions of one op lie in between.
  constexpr size_t kMaxDepth = 5;
  const bool may_be_shape = IsInteger(value.type()) || value.type() == Type::kPred;
  return may_be_shape ? Folder(kMaxDepth).Folded(value) : value;
}

void CheckTypes(std::string_view what, const Values& values, const std::vector<ValueType>& types) {
  if (!std::ranges::equal(types, values, &ValueType::Admits, {}, &Value::shape)) {
    throw Error(Cat(what, " should be (", Join(types, ", "), "), but are (",
                    Join(ShapesOf(values), ", "), ")"));
  }
}

template <typename Typed>
std::vector<ValueType> TypesOf(const std::vector<Typed>& items) {
  std::vector<ValueType> types;
  for (const Typed& item : items) types.push_back(item.type);
  return types;
}

const Rule* FindRule(std::string_view name) {
  static const auto kRules = [] {
    std::unordered_map<std::string_view, const Rule*> rules;
    for (const auto table : {ArrayRules, ChloRules, ContractionRules, ControlRules, CustomCallRules,
                             EffectRules, ReductionRules}) {
      for (const Rule& rule : table()) rules[rule.op] = &rule;
    }
    return rules;
  }();
  const auto found = kRules.find(name);
  return found == kRules.end() ? nullptr : found->second;
}

std::optional<Opcode> ElementwiseOpcode(std::string_view name) {
  if (!name.starts_with("stablehlo.") && !name.starts_with("chlo.")) return std::nullopt;
  std::string spelling(name.substr(name.find('.') + 1));
  std::ranges::replace(spelling, '_', '-');
  const std::optional<Opcode> opcode = OpcodeNamed(spelling);
  return opcode && HasTrait(*opcode, kElementwise) ? opcode : std::nullopt;
}

[[noreturn]] void FailTooDeep(const Location& location) {
  throw Error(location, Cat("calls and regions are nested more than ", kMaxNesting, " deep"),
              "a function must not call itself");
}

}  // namespace

Translator::Translator(const Program& program) : program_(program) {
  for (const Op& op : program.module.regions.front().ops) {
    if (op.name == "sdy.mesh") continue;
    const Location location{program.file, op.offset};
    if (op.name != "func.func" || op.regions.size() != 1 || !op.regions[0].captures.empty()) {
      throw Error(location, Cat("expected a function, found ", op.name));
    }
    const std::string_view name = op.attributes.Optional("sym_name").value;
    if (!functions_.try_emplace(name, &op).second) {
      throw Error(location, Cat("@", name, " is defined twice"));
    }
  }
  const auto main = functions_.size() == 1
                        ? functions_.begin()
                        : functions_.find(functions_.contains("main") ? "main" : "MAIN");
  if (main == functions_.end()) throw Error({program.file}, "the module has no function @main");
  entry_ = main->second;
  ExpandedSize(entry_->regions.front(), 0);
}

int64_t Translator::ExpandedSize(const Region& region, int depth) {
  int64_t size = 0;
  for (const Op& op : region.ops) {
    if (depth > kMaxNesting) FailTooDeep({program_.file, op.offset});
    ++size;
    for (const Region& inner : op.regions) size += ExpandedSize(inner, depth + 1);
    std::vector<const Attribute*> symbols = {op.attributes.Find("callee"),
                                             op.attributes.Find("decomposition")};
    for (const Attribute& symbol : op.attributes.Optional("called_computations").items) {
      symbols.push_back(&symbol);
    }
    for (const Attribute* symbol : symbols) {
      if (symbol == nullptr || !functions_.contains(symbol->value)) continue;
      const Op* callee = &FunctionNamed(*symbol);
      if (!expanded_sizes_.contains(callee)) {
        expanded_sizes_[callee] = ExpandedSize(callee->regions.front(), depth + 1);
      }
      size += expanded_sizes_[callee];
    }
    if (size > kMaxInstructions) {
      throw Error(
          {program_.file, op.offset},
          Cat("with its calls inlined, the module has more than ", kMaxInstructions, " ops"),
          "write repeated work as a loop, with jax.lax.scan or jax.lax.fori_loop");
    }
  }
  return size;
}

const Op& Translator::FunctionNamed(const Attribute& symbol) const {
  const auto found = functions_.find(symbol.value);
  if (found == functions_.end()) throw Error(Cat("there is no function @", symbol.value));
  return *found->second;
}

Values Translator::InlineFunction(Builder& b, const Op& function, const Values& arguments) {
  Values results = InlineRegion(b, function.regions.front(), arguments, {});
  CheckTypes(Cat("the results of ", function.attributes.Optional("sym_name").text), results,
             TypesOf(function.attributes.Optional("function_type").items));
  return results;
}

Values Translator::InlineRegion(Builder& b, const Region& region, const Values& arguments,
                                const Values& captured) {
  CheckTypes("the arguments", arguments, TypesOf(region.arguments));
  Frame frame{&region, &captured, arguments};
  frame.defined.resize(region.end_slot - region.first_slot);
  const llvm::SaveAndRestore enter(frame_, &frame);
  const llvm::SaveAndRestore deeper(depth_, depth_ + 1);
  if (depth_ > kMaxNesting) FailTooDeep(b.location());
  for (const Op& op : region.ops) Translate(b, op);
  return Lookup(region.results);
}

Values Translator::Lookup(const std::vector<Slot>& slots) const {
  const Region& region = *frame_->region;
  Values values;
  for (const Slot slot : slots) {
    if (slot >= region.first_slot) {
      values.push_back(frame_->defined[slot - region.first_slot]);
    } else {
      const auto position = std::ranges::lower_bound(region.captures, slot);
      values.push_back((*frame_->captured)[position - region.captures.begin()]);
    }
  }
  return values;
}

void Translator::Translate(Builder& b, const Op& op) {
  const Location location{program_.file, op.offset};
  try {
    b.set_location(location);
    b.set_annotations(AnnotationsOf(program_, op));
    const Values results = Apply(op.name, {*this, b, op, op.attributes, Lookup(op.operands)});
    CheckTypes("the results", results, op.result_types);
    std::ranges::transform(results, op.result_types,
                           frame_->defined.begin() + (op.first_result - frame_->region->first_slot),
                           Folded);
  } catch (const Error& error) {
    if (error.location().file != nullptr) throw;
    throw Error(location, error.message(), error.remedy());
  }
}

const Literal& Translator::Decode(const Attribute& dense) {
  if (!literals_.contains(&dense)) literals_[&dense] = DecodeDense(dense, program_.resources);
  return literals_[&dense];
}

Value Site::operand(size_t i) const { return OperandRange(i, i + 1).front(); }

Values Site::OperandRange(size_t begin, size_t end) const {
  if (begin > end || end > operands.size()) throw Error(Cat(op.name, " has too few operands"));
  return {operands.begin() + begin, operands.begin() + end};
}

Dims Site::KnownInts(size_t i) const {
  const std::optional<Literal> literal = KnownValue(*operand(i).get());
  if (!literal) {
    throw Error(Cat("operand ", i, " of ", op.name, " must be known when compiling"),
                "a shape may depend on the extents of the inputs, but not on their values");
  }
  Dims numbers;
  for (int64_t j = 0; j < literal->element_count(); ++j) numbers.push_back(literal->GetInt(j));
  translator.extents_seen.insert(numbers.begin(), numbers.end());
  return numbers;
}

int64_t Site::KnownInt(size_t i) const {
  const Dims numbers = KnownInts(i);
  if (numbers.size() != 1) throw Error(Cat("operand ", i, " of ", op.name, " must be a scalar"));
  return numbers.front();
}

int64_t Site::Axis(std::string_view key, int64_t otherwise) const {
  const int64_t axis = attributes.Int(key, otherwise);
  const int64_t rank = operand(0).rank();
  if (axis < -rank || axis >= rank) throw Error(Cat(operand(0).shape(), " has no axis ", axis));
  return axis < 0 ? axis + rank : axis;
}

const ValueType& Site::result(size_t i) const {
  if (i >= op.result_types.size()) throw Error(Cat(op.name, " has too few results"));
  return op.result_types[i];
}

const Region& Site::region(size_t i) const {
  if (i >= op.regions.size()) throw Error(Cat(op.name, " has too few regions"));
  return op.regions[i];
}

Value Site::Add(Opcode opcode, Attrs attrs, std::vector<Computation*> callees) const {
  return b.Add({opcode, Instructions(operands), std::move(attrs), std::move(callees)});
}

Computation* Site::Outline(const Region& scalar_region) const {
  std::vector<Shape> parameters;
  for (const Argument& argument : scalar_region.arguments) {
    parameters.push_back(argument.type.ToShape());
  }
  return b.Function("region", parameters, [&](Builder& inner, const Values& arguments) {
    Values captured;
    for (const Value outer : translator.Lookup(scalar_region.captures)) {
      if (!outer->is(Opcode::kConstant)) {
        throw Error(
            Cat("of the values outside it, a region of ", op.name, " may use only constants"));
      }
      captured.push_back(inner.Constant(outer->literal()));
    }
    return translator.InlineRegion(inner, scalar_region, arguments, captured);
  });
}

Values Apply(std::string_view name, const Site& site) {
  if (const Rule* rule = FindRule(name)) return rule->translate(site);
  const std::optional<Opcode> opcode = ElementwiseOpcode(name);
  if (!opcode)
    throw Error(Cat("unknown op '", name, "'"),
                "graphc reads the ops of StableHLO, CHLO and Shardy");
  if (std::ssize(site.operands) != InfoOf(*opcode).arity) {
    throw Error(
        Cat(name, " takes ", InfoOf(*opcode).arity, " operands, not ", site.operands.size()));
  }
  return {Elementwise(*opcode, site.operands)};
}

bool HasRule(std::string_view name) { return FindRule(name) != nullptr || ElementwiseOpcode(name); }

std::vector<Shape> ShapesOf(const Values& values) {
  std::vector<Shape> shapes;
  for (const Value value : values) shapes.push_back(value.shape());
  return shapes;
}

}  // namespace graphc::stablehlo
