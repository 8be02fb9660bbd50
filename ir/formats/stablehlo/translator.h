// Turns a program's ops into instructions. A function is translated afresh at each call, with the
// shapes that it gets there, and small integers are computed on the way: that is how every
// symbolic extent becomes a number.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "ir/builder.h"
#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/syntax.h"
#include "ir/text.h"

namespace graphc::stablehlo {

class Translator {
 public:
  // Throws if the calls are recursive, or multiply the program beyond the limit.
  explicit Translator(const Program& program);

  const Program& program() const { return program_; }
  const Op& entry() const { return *entry_; }
  // The func.func op that `symbol` names.
  const Op& FunctionNamed(const Attribute& symbol) const;

  // These add the body to `b`, and return its results. `captured` stands for region.captures.
  Values InlineFunction(Builder& b, const Op& function, const Values& arguments);
  Values InlineRegion(Builder& b, const Region& region, const Values& arguments,
                      const Values& captured);
  // The current values of `slots`.
  Values Lookup(const std::vector<Slot>& slots) const;

  // Decodes each attribute once, however often its function is called.
  const Literal& Decode(const Attribute& dense);

  // Whether any array so far has an extent that is set at run time.
  bool has_run_time_extents = false;
  // The numbers in the shape operands so far.
  std::set<int64_t> extents_seen;

 private:
  // The values of the region being translated.
  struct Frame {
    const Region* region = nullptr;
    const Values* captured = nullptr;
    Values defined;
  };

  int64_t ExpandedSize(const Region& region, int depth);
  void Translate(Builder& b, const Op& op);

  const Program& program_;
  std::unordered_map<std::string_view, const Op*> functions_;
  const Op* entry_ = nullptr;
  std::unordered_map<const Op*, int64_t> expanded_sizes_;
  std::unordered_map<const Attribute*, Literal> literals_;
  Frame* frame_ = nullptr;
  int depth_ = 0;
};

// One op, on its way to instructions. Whatever is missing or malformed throws Error, which the
// translator locates.
struct Site {
  Translator& translator;
  Builder& b;
  const Op& op;
  const Attribute& attributes;
  Values operands;

  // The same op and operands.
  Site With(const Attribute& other) const { return {translator, b, op, other, operands}; }

  Value operand(size_t i) const;
  Values OperandRange(size_t begin, size_t end) const;
  // The elements of an operand that must be known by now, such as a shape.
  Dims KnownInts(size_t i) const;
  int64_t KnownInt(size_t i) const;
  // The axis of operand 0 that the attribute `key` names. A negative one counts from the end.
  int64_t Axis(std::string_view key, int64_t otherwise = 0) const;
  const ValueType& result(size_t i = 0) const;
  const Region& region(size_t i = 0) const;

  Value Add(Opcode opcode, Attrs attrs = {}, std::vector<Computation*> callees = {}) const;
  // A region that takes scalars, as a computation.
  Computation* Outline(const Region& scalar_region) const;

  // The value that `choices` pairs with the enumerator in the attribute `key`.
  template <typename T>
  T Choose(std::string_view key,
           std::initializer_list<std::pair<std::string_view, T>> choices) const {
    const std::string_view word = attributes.Get(key).value;
    for (const auto& [name, choice] : choices) {
      if (SameWord(name, word)) return choice;
    }
    throw Error(Cat("unknown ", key, " '", word, "'"));
  }
};

// The results of the op `name`, at `site`.
Values Apply(std::string_view name, const Site& site);
bool HasRule(std::string_view name);

struct Rule {
  std::string_view op;  // Or '@' and the target of a custom call.
  Values (*translate)(const Site&);
};

// Elementwise ops that are named as in HLO need no rule.
std::span<const Rule> ArrayRules();
std::span<const Rule> ChloRules();
std::span<const Rule> ContractionRules();
std::span<const Rule> ControlRules();
std::span<const Rule> CustomCallRules();
std::span<const Rule> EffectRules();
std::span<const Rule> ReductionRules();

std::vector<Shape> ShapesOf(const Values& values);

}  // namespace graphc::stablehlo
