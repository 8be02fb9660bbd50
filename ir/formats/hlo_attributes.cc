#include "ir/formats/hlo_attributes.h"

#include <algorithm>
#include <span>

#include "ir/formats/hlo_codecs.h"
#include "ir/text.h"

namespace graphc::hlo {
namespace {

// The spellings of each enumeration, in its order.
using Words = std::span<const std::string_view>;
constexpr std::string_view kDirections[] = {"EQ", "NE", "LT", "LE", "GT", "GE"};
constexpr std::string_view kPrecisions[] = {"default", "high", "highest"};
constexpr std::string_view kFftTypes[] = {"FFT", "IFFT", "RFFT", "IRFFT"};
constexpr std::string_view kTranspositions[] = {"NO_TRANSPOSE", "TRANSPOSE", "ADJOINT"};

size_t ReadChoice(Scanner& in, Words words) {
  for (size_t i = 0; i < words.size(); ++i) {
    if (in.AcceptWord(words[i])) return i;
  }
  in.FailExpected(Cat("one of ", Join(words, ", ")));
}

// `always` prints it even when it has its default value.
template <typename T>
Field Optional(std::string_view name, T& value, T absent = {}, bool always = false) {
  return {name, false, [&value](Scanner& in) { Read(in, value); },
          [&value, absent, always] { return value == absent && !always ? "" : Write(value); }};
}

template <typename T>
Field Required(std::string_view name, T& value) {
  return {name, true, [&value](Scanner& in) { Read(in, value); },
          [&value] { return Write(value); }};
}

template <typename Enum>
Field Choice(std::string_view name, Enum& value, Words words, bool required = true) {
  return {name, required,
          [&value, words](Scanner& in) { value = static_cast<Enum>(ReadChoice(in, words)); },
          [&value, words] { return std::string(words[static_cast<size_t>(value)]); }};
}

// Kept as it was written.
Field Raw(std::string_view name, std::string& value, bool required = false) {
  return {name, required, [&value](Scanner& in) { value = in.RawValue(); },
          [&value] { return value; }};
}

Field Keyword(std::string_view name, std::string& value, bool required = false) {
  return {name, required, [&value](Scanner& in) { value = in.Keyword("a name"); },
          [&value] { return value; }};
}

// `dimensions={2}`.
Field OneAxis(int64_t& axis) {
  const auto read = [&axis](Scanner& in) {
    in.Expect('{');
    axis = in.Integer();
    in.Expect('}');
  };
  return {"dimensions", true, read, [&axis] { return Write(Dims{axis}); }};
}

Field OperandPrecision(PrecisionConfig& config) {
  const auto read = [&config](Scanner& in) {
    size_t operand = 0;
    in.List('{', '}', [&] {
      const auto precision = static_cast<Precision>(ReadChoice(in, kPrecisions));
      if (operand < 2) (operand++ == 0 ? config.lhs : config.rhs) = precision;
    });
  };
  const auto write = [&config]() -> std::string {
    if (config.lhs == Precision::kDefault && config.rhs == Precision::kDefault) return "";
    return Cat('{', kPrecisions[static_cast<int>(config.lhs)], ',',
               kPrecisions[static_cast<int>(config.rhs)], '}');
  };
  return {"operand_precision", false, read, write};
}

Fields Describe(Opcode, NoAttrs&) { return {}; }
Fields Describe(Opcode, ConstantAttrs&) { return {}; }

Fields Describe(Opcode opcode, IndexAttrs& a) {
  if (opcode == Opcode::kParameter) return {};
  return {Required(opcode == Opcode::kIota ? "iota_dimension" : "index", a.index)};
}

Fields Describe(Opcode opcode, DimsAttrs& a) {
  if (opcode == Opcode::kBroadcast || opcode == Opcode::kMap) {
    return {Optional("dimensions", a.dimensions, {}, /*always=*/true)};
  }
  return {Required(opcode == Opcode::kDynamicSlice ? "dynamic_slice_sizes" : "dimensions",
                   a.dimensions)};
}

Fields Describe(Opcode, SliceAttrs& a) { return {Required("slice", a)}; }
Fields Describe(Opcode, PadAttrs& a) { return {Optional("padding", a)}; }

Fields Describe(Opcode, CompareAttrs& a) {
  static constexpr std::string_view kTypes[] = {"TOTALORDER", "FLOAT", "SIGNED", "UNSIGNED"};
  static constexpr std::string_view kOrders[] = {"TOTAL", "PARTIAL"};
  return {Choice("direction", a.direction, kDirections),
          {"type", false, [&a](Scanner& in) { a.total_order |= ReadChoice(in, kTypes) == 0; },
           [&a] { return a.total_order ? std::string(kTypes[0]) : ""; }},
          // A newer spelling of the same.
          {"order", false, [&a](Scanner& in) { a.total_order |= ReadChoice(in, kOrders) == 0; },
           [] { return ""; }}};
}

Fields Describe(Opcode, ReducePrecisionAttrs& a) {
  return {Required("exponent_bits", a.exponent_bits), Required("mantissa_bits", a.mantissa_bits)};
}

Fields Describe(Opcode, WindowAttrs& a) { return {Optional("window", a.window)}; }

Fields Describe(Opcode, DotAttrs& a) {
  return {Optional("lhs_batch_dims", a.lhs_batch),
          Optional("lhs_contracting_dims", a.lhs_contracting, {}, /*always=*/true),
          Optional("rhs_batch_dims", a.rhs_batch),
          Optional("rhs_contracting_dims", a.rhs_contracting, {}, /*always=*/true),
          Optional("lhs_ragged_dims", a.lhs_ragged),
          Optional("rhs_group_dims", a.rhs_group),
          Raw("sparsity", a.sparsity),
          OperandPrecision(a.precision),
          Keyword("algorithm", a.precision.algorithm)};
}

Fields Describe(Opcode, ConvAttrs& a) {
  return {Optional("window", a.window),
          {"dim_labels", true, [&a](Scanner& in) { ReadDimLabels(in, a); },
           [&a] { return WriteDimLabels(a); }},
          Optional<int64_t>("feature_group_count", a.feature_group_count, 1),
          Optional<int64_t>("batch_group_count", a.batch_group_count, 1),
          OperandPrecision(a.precision),
          Keyword("algorithm", a.precision.algorithm)};
}

Fields Describe(Opcode, GatherAttrs& a) {
  return {Required("offset_dims", a.dims.window_dims),
          Required("collapsed_slice_dims", a.dims.collapsed_dims),
          Required("start_index_map", a.dims.index_map),
          Optional("operand_batching_dims", a.dims.operand_batching_dims),
          Optional("start_indices_batching_dims", a.dims.indices_batching_dims),
          Required("index_vector_dim", a.dims.index_vector_dim),
          Required("slice_sizes", a.slice_sizes),
          Optional("indices_are_sorted", a.dims.indices_are_sorted)};
}

Fields Describe(Opcode, ScatterAttrs& a) {
  return {Required("update_window_dims", a.dims.window_dims),
          Required("inserted_window_dims", a.dims.collapsed_dims),
          Required("scatter_dims_to_operand_dims", a.dims.index_map),
          Optional("input_batching_dims", a.dims.operand_batching_dims),
          Optional("scatter_indices_batching_dims", a.dims.indices_batching_dims),
          Required("index_vector_dim", a.dims.index_vector_dim),
          Optional("indices_are_sorted", a.dims.indices_are_sorted),
          Optional("unique_indices", a.unique_indices)};
}

Fields Describe(Opcode, SortAttrs& a) {
  return {OneAxis(a.dimension), Optional("is_stable", a.is_stable)};
}

Fields Describe(Opcode, TopKAttrs& a) {
  return {Required("k", a.k), Optional("largest", a.largest, true, /*always=*/true)};
}

Fields Describe(Opcode, ScanAttrs& a) {
  return {OneAxis(a.dimension), Required("num_carries", a.num_carries),
          Optional("is_reverse", a.is_reverse)};
}

Fields Describe(Opcode, FftAttrs& a) {
  return {Choice("fft_type", a.type, kFftTypes), Required("fft_length", a.lengths)};
}

Fields Describe(Opcode opcode, TriangularAttrs& a) {
  if (opcode == Opcode::kCholesky) return {Optional("lower", a.lower)};
  return {Optional("left_side", a.left_side), Optional("lower", a.lower),
          Optional("unit_diagonal", a.unit_diagonal),
          Choice("transpose_a", a.transpose_a, kTranspositions, /*required=*/false)};
}

Fields Describe(Opcode, BatchNormAttrs& a) {
  return {Required("epsilon", a.epsilon), Required("feature_index", a.feature_index)};
}

Fields Describe(Opcode opcode, KindAttrs& a) {
  if (opcode == Opcode::kFusion) return {Raw("kind", a.kind, /*required=*/true)};
  return {
      Keyword(opcode == Opcode::kRng ? "distribution" : "algorithm", a.kind, /*required=*/true)};
}

Fields Describe(Opcode, CustomCallAttrs& a) {
  return {{"custom_call_target", true, [&a](Scanner& in) { a.target = in.String(); },
           [&a] { return Quote(a.target); }},
          Optional("custom_call_has_side_effect", a.has_side_effect)};
}

Fields Describe(Opcode opcode, ChannelAttrs& a) {
  const bool permutes =
      opcode == Opcode::kCollectivePermute || opcode == Opcode::kCollectivePermuteStart;
  return {Optional<int64_t>("channel_id", a.channel_id, -1),
          Optional(permutes ? "source_target_pairs" : "replica_groups", a.groups, {},
                   /*always=*/HasTrait(opcode, kCollective)),
          Optional("dimensions", a.dimensions),
          Optional("use_global_device_ids", a.use_global_device_ids),
          Optional("is_host_transfer", a.is_host_transfer)};
}

bool IsBraced(std::string_view text) {
  return text.starts_with('{') && RawValueLength(text) == text.size() &&
         text.find_first_of("\r\n") == std::string_view::npos;
}

std::string WriteKey(const std::string& key) {
  return IsNameStart(key[0]) && std::ranges::all_of(key, IsNameChar) ? key : Quote(key);
}

// The set of keys grows, so all but the known strings are told by their values.
std::string WriteMetadataEntry(const TextMap::value_type& entry) {
  const auto& [key, value] = entry;
  const bool is_text = key.ends_with("_name") || key == "op_type" || key == "source_file";
  const bool is_number = !value.empty() && value.find_first_not_of("-0123456789") == value.npos;
  const bool is_bare = is_number || value == "true" || value == "false" || IsBraced(value);
  return Cat(WriteKey(key), '=', is_bare && !is_text ? value : Quote(value));
}

constexpr CalleeField kToApply{"to_apply", 0}, kCalls{"calls", 0};
constexpr CalleeField kCondition{"condition", 0}, kBody{"body", 1};
constexpr CalleeField kSelect{"select", 0}, kScatter{"scatter", 1};
constexpr CalleeField kTrue{"true_computation", 0}, kFalse{"false_computation", 1};
constexpr CalleeField kBranches{"branch_computations", CalleeField::kAll};
constexpr CalleeField kCalled{"called_computations", CalleeField::kAll};

}  // namespace

Attrs DefaultAttrs(Opcode opcode) {
  switch (opcode) {
#define GRAPHC_CASE(id, name, arity, Type, ...) \
  case Opcode::id:                              \
    return Type{};
    GRAPHC_OPS(GRAPHC_CASE)
#undef GRAPHC_CASE
  }
  return {};
}

Fields FieldsOf(Opcode opcode, Attrs& attrs) {
  return std::visit([&](auto& a) { return Describe(opcode, a); }, attrs);
}

Fields FieldsOf(Annotations& a) {
  return {
      Raw("result_accuracy", a.result_accuracy),
      Raw("sharding", a.sharding),
      {"frontend_attributes", false, [&a](Scanner& in) { a.frontend_attributes = ReadTextMap(in); },
       [&a] { return WriteFrontendAttributes(a.frontend_attributes); }},
      {"metadata", false, [&a](Scanner& in) { a.metadata = ReadTextMap(in); },
       [&a] {
         return a.metadata.empty() ? "" : Cat('{', Join(a.metadata, " ", WriteMetadataEntry), '}');
       }},
      {"backend_config", false, [&a](Scanner& in) { a.backend_config = in.StringOrRawValue(); },
       [&config = a.backend_config] {
         return config.empty() || IsBraced(config) ? config : Quote(config);
       }}};
}

const CalleeField* FindCalleeField(std::string_view name) {
  for (const CalleeField* field : {&kToApply, &kCalls, &kCondition, &kBody, &kSelect, &kScatter,
                                   &kTrue, &kFalse, &kBranches, &kCalled}) {
    if (field->name == name) return field;
  }
  return nullptr;
}

std::vector<CalleeField> CalleeFieldsOf(const Instruction& instruction) {
  if (instruction.callees().empty()) return {};
  switch (instruction.opcode()) {
    case Opcode::kWhile:
      return {kCondition, kBody};
    case Opcode::kSelectAndScatter:
      return {kSelect, kScatter};
    case Opcode::kConditional:
      if (instruction.operand(0)->type() == Type::kPred) return {kTrue, kFalse};
      return {kBranches};
    case Opcode::kCustomCall:
      return {kCalled};
    case Opcode::kFusion:
    case Opcode::kAsyncStart:
      return {kCalls};
    default:
      return {kToApply};
  }
}

TextMap ReadTextMap(Scanner& in) {
  TextMap map;
  in.Expect('{');
  while (!in.Accept('}')) {
    const std::string key = in.AtString() ? in.String() : std::string(in.Word("a key or '}'"));
    in.Expect('=');
    map[key] = in.StringOrRawValue();
    in.Accept(',');
  }
  return map;
}

std::string WriteFrontendAttributes(const TextMap& attributes) {
  const auto entry = [](const auto& e) { return Cat(WriteKey(e.first), '=', Quote(e.second)); };
  return attributes.empty() ? "" : Cat('{', Join(attributes, ",", entry), '}');
}

}  // namespace graphc::hlo
