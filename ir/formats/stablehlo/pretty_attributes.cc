#include "ir/formats/stablehlo/pretty_attributes.h"

#include <llvm/ADT/StringRef.h>

#include <utility>

#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/attribute_parser.h"

namespace graphc::stablehlo {
namespace {

struct Spelling {
  std::string_view op_ending, keyword, name;
};

// The first match that the op does not have yet counts.
constexpr Spelling kSpellings[] = {
    {"constant", "", "value"},
    {"custom_call", "", "call_target_name"},
    {"call", "", "callee"},
    {"composite", "", "name"},
    {"compare", "", "comparison_direction"},
    {"compare", "", "compare_type"},
    {"broadcast_in_dim", "dims", "broadcast_dimensions"},
    {"broadcast", "sizes", "broadcast_sizes"},
    {"transpose", "dims", "permutation"},
    {"iota", "dim", "iota_dimension"},
    {"dynamic_slice", "sizes", "slice_sizes"},
    {"pad", "low", "edge_padding_low"},
    {"pad", "high", "edge_padding_high"},
    {"pad", "interior", "interior_padding"},
    {"fft", "type", "fft_type"},
    {"fft", "length", "fft_length"},
    {"rng", "distribution", "rng_distribution"},
    {"rng_bit_generator", "algorithm", "rng_algorithm"},
    {"einsum", "config", "einsum_config"},
    {"", "dim_numbers", "dimension_numbers"},
    {"", "stride", "window_strides"},
    {"", "pad", "padding"},
    {"", "lhs_dilate", "lhs_dilation"},
    {"", "rhs_dilate", "rhs_dilation"},
    {"", "reverse", "window_reversal"},
    {"", "precision", "precision_config"},
    {"", "dims", "dimensions"},
    {"", "dim", "dimension"},
};

struct Pair {
  std::string_view keyword, first, second;
};

constexpr Pair kPairs[] = {
    {"batching_dims", "lhs_batching_dimensions", "rhs_batching_dimensions"},
    {"contracting_dims", "lhs_contracting_dimensions", "rhs_contracting_dimensions"},
};

}  // namespace

void AddAttribute(Op& op, std::string_view name, Attribute attribute) {
  if (Lower(name).ends_with("dimension_numbers") &&
      attribute.kind == Attribute::Kind::kDictionary) {
    for (Attribute& member : attribute.items) op.attributes.items.push_back(std::move(member));
    return;
  }
  attribute.name = name;
  op.attributes.items.push_back(std::move(attribute));
}

void AddPrettyAttribute(Op& op, std::string_view keyword, Attribute attribute) {
  if (keyword == "window") {
    for (const Attribute& member : attribute.items) AddPrettyAttribute(op, member.name, member);
    return;
  }
  if (keyword == "format" && StartsWithWord(attribute.value, "e")) {  // "e5m10"
    const auto [exponent, mantissa] = llvm::getToken(attribute.value.substr(1), "mM");
    AddAttribute(op, "exponent_bits", MakeWord(exponent));
    AddAttribute(op, "mantissa_bits", MakeWord(mantissa.substr(1)));
    return;
  }
  for (const Pair& pair : kPairs) {
    if (keyword != pair.keyword || attribute.items.size() != 2) continue;
    AddAttribute(op, pair.first, std::move(attribute.items[0]));
    AddAttribute(op, pair.second, std::move(attribute.items[1]));
    return;
  }
  for (const Spelling& spelling : kSpellings) {
    if (SameWord(keyword, spelling.keyword) && op.name.ends_with(spelling.op_ending) &&
        op.attributes.Find(spelling.name) == nullptr) {
      keyword = spelling.name;
      break;
    }
  }
  AddAttribute(op, keyword, std::move(attribute));
}

}  // namespace graphc::stablehlo
