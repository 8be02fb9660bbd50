// MLIR text as a tree of generic ops. Views point into the source file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "ir/error.h"
#include "ir/shape.h"

namespace graphc::stablehlo {

// A shape whose extents may be unknown.
struct ValueType {
  static constexpr int64_t kDynamic = -1;

  Type type = Type::kTuple;
  Dims dims;
  std::vector<ValueType> elements;

  bool Admits(const Shape& shape) const;
  // Throws if an extent is unknown.
  Shape ToShape() const;
};
void AppendText(std::string& out, const ValueType& type);

// The accessors throw Error, without a location, if the attribute is not what they expect.
struct Attribute {
  enum class Kind : uint8_t {
    kUnit,
    kWord,    // A number, a boolean, an enumerator or a scalar type.
    kString,  // Or a symbol.
    kList,
    kDictionary,  // Or a dialect's struct.
    kDense,
    kResource,
    kOpaque,
  };

  Kind kind = Kind::kUnit;
  std::string_view name;   // Its key in a dictionary.
  std::string_view value;  // A word, or what stands between quotes or in dense<...>.
  std::string_view text;   // All of it, as written.
  std::vector<Attribute> items;
  ValueType type;  // Of a dense attribute.

  int64_t AsInt() const;
  double AsFloat() const;
  // Nested lists and dense tensors are flattened.
  Dims AsInts() const;
  std::string AsString() const;

  // Members of a dictionary. An absent flag is false, and an absent list is empty.
  const Attribute* Find(std::string_view key) const;
  const Attribute& Get(std::string_view key) const;
  // A unit attribute, which has no members and no value, if there is none.
  const Attribute& Optional(std::string_view key) const;
  int64_t Int(std::string_view key) const { return Get(key).AsInt(); }
  int64_t Int(std::string_view key, int64_t otherwise) const;
  bool Flag(std::string_view key) const;
  Dims Ints(std::string_view key) const;
};

// Of MLIR's integer and float types: "i1", "ui8", "f8E4M3FN".
std::optional<Type> ScalarTypeNamed(std::string_view spelling);

// Replaces MLIR's escapes.
std::string Unescape(std::string_view text);

// Values are numbered through the file, in order of definition.
using Slot = uint32_t;

struct Region;

struct Op {
  std::string_view name;
  size_t offset = 0;
  std::vector<Slot> operands;
  Slot first_result = 0;
  std::vector<ValueType> result_types;
  // Named as in the generic form. The members of dimension numbers stand among the others.
  Attribute attributes;
  std::vector<Region> regions;
  std::string_view location;  // The inside of loc(...).
};

struct Argument {
  ValueType type;
  std::string_view location;
};

struct Region {
  // The values defined inside, arguments first.
  Slot first_slot = 0, end_slot = 0;
  std::vector<Argument> arguments;
  std::vector<Op> ops;         // Without the terminator,
  std::vector<Slot> results;   // whose operands these are.
  std::vector<Slot> captures;  // The outer values that it uses, in order.
};

using Definitions = std::unordered_map<std::string_view, std::string_view>;

struct Program {
  std::shared_ptr<const SourceFile> file;
  Op module;
  Definitions locations;  // By alias, without the '#'.
  Definitions resources;  // Hex strings.
  std::set<std::string>
      lowered;  // Keywords that the file has in another case. Views point here too.
};

// Reads the pretty and the generic form. The module has one region.
Program ParseProgram(const std::shared_ptr<const SourceFile>& file);

}  // namespace graphc::stablehlo
