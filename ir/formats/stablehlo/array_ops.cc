// Ops that make, convert or move elements. A dynamic op is its static twin, with an operand in
// place of an attribute.
#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/translator.h"

namespace graphc::stablehlo {
namespace {

Values Constant(const Site& site) {
  const Literal& literal = site.translator.Decode(site.attributes.Get("value"));
  return {BroadcastTo(site.b.Constant(literal), site.result().ToShape().dims())};
}

Values Iota(const Site& site, const Dims& dims) {
  return {site.b.Iota(site.result().type, dims, site.attributes.Int("iota_dimension"))};
}

Values Comparison(const Site& site) {
  using enum Direction;
  const auto direction = site.Choose<Direction>(
      "comparison_direction",
      {{"EQ", kEq}, {"NE", kNe}, {"LT", kLt}, {"LE", kLe}, {"GT", kGt}, {"GE", kGe}});
  const bool total_order = SameWord(site.attributes.Optional("compare_type").value, "TOTALORDER");
  return {Compare(site.operand(0), direction, site.operand(1), total_order)};
}

Values Conversion(const Site& site) {
  Value x = site.operand(0);
  const Type type = site.result().type;
  // Unlike HLO, StableHLO may drop the imaginary part.
  if (IsComplex(x.type()) && !IsComplex(type)) x = Real(x);
  return {Convert(x, type)};
}

Values ReducePrecision(const Site& site) {
  return {site.Add(Opcode::kReducePrecision,
                   ReducePrecisionAttrs{site.attributes.Int("exponent_bits"),
                                        site.attributes.Int("mantissa_bits")})};
}

Values Broadcast(const Site& site, const Dims& dims) {
  return {BroadcastInDim(site.operand(0), dims, site.attributes.Ints("broadcast_dimensions"))};
}

Values PrependAxes(const Site& site) {
  const Value x = site.operand(0);
  return {BroadcastTo(x, Concat(site.attributes.Ints("broadcast_sizes"), x.dims()))};
}

Values StaticSlice(const Site& site) {
  const Attribute& attributes = site.attributes;
  return {Slice(site.operand(0), attributes.Ints("start_indices"), attributes.Ints("limit_indices"),
                attributes.Ints("strides"))};
}

// The y of sum = addend + y, or null.
Value OtherAddend(Value sum, Value addend) {
  if (!sum->is(Opcode::kAdd) || sum->operand(0) != addend.get()) return {};
  return sum.builder().Wrap(sum->operand(1));
}

// JAX writes a run-time slice of symbolic size as start, start + size, 1.
Values RealDynamicSlice(const Site& site) {
  const Value x = site.operand(0);
  const Value start = site.operand(1);
  const Value size = OtherAddend(site.operand(2), start);
  if (!size) return {Slice(x, site.KnownInts(1), site.KnownInts(2), site.KnownInts(3))};
  if (site.KnownInts(3) != Dims(x.rank(), 1))
    throw Error("a run-time slice must have strides of 1");
  Values starts;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    starts.push_back(Reshape(SliceAxis(start, 0, axis, axis + 1), {}));
  }
  Site sized = site;
  sized.operands[2] = size;
  return {DynamicSlice(x, starts, sized.KnownInts(2))};
}

Values StaticPad(const Site& site) {
  const Attribute& attributes = site.attributes;
  return {Pad(site.operand(0), site.operand(1), attributes.Ints("edge_padding_low"),
              attributes.Ints("edge_padding_high"), attributes.Ints("interior_padding"))};
}

Values DynamicPad(const Site& site) {
  return {Pad(site.operand(0), site.operand(1), site.KnownInts(2), site.KnownInts(3),
              site.KnownInts(4))};
}

Values GatherSlices(const Site& site, Dims slice_sizes) {
  const Attribute& attributes = site.attributes;
  IndexingDims dims{attributes.Ints("offset_dims"),
                    attributes.Ints("collapsed_slice_dims"),
                    attributes.Ints("start_index_map"),
                    attributes.Ints("operand_batching_dims"),
                    attributes.Ints("start_indices_batching_dims"),
                    attributes.Int("index_vector_dim", 0),
                    attributes.Flag("indices_are_sorted")};
  return {Gather(site.operand(0), site.operand(1), {std::move(dims), std::move(slice_sizes)})};
}

Values TorchIndexSelect(const Site& site) {
  const Value x = site.operand(0);
  const Value indices = site.operand(1);
  const int64_t axis = site.Axis("dim");
  const int64_t batch_rank = site.attributes.Int("batch_dims");
  if (batch_rank < 0 || batch_rank > std::min(axis, indices.rank())) {
    throw Error("batch_dims is out of range");
  }
  GatherAttrs attrs{{{}, {axis}, {axis}, Axes(batch_rank), Axes(batch_rank), indices.rank()},
                    x.dims()};
  for (int64_t i = 0; i < x.rank(); ++i) {
    if (i < batch_rank || i == axis) {
      attrs.slice_sizes[i] = 1;
    } else {
      attrs.dims.window_dims.push_back(i < axis ? i : i + indices.rank() - batch_rank - 1);
    }
  }
  return {Gather(x, indices, std::move(attrs))};
}

Values GetDimensionSize(const Site& site) {
  const int64_t axis = site.attributes.Int("dimension");
  if (site.translator.has_run_time_extents) {
    return {site.Add(Opcode::kGetDimensionSize, DimsAttrs{{axis}})};
  }
  return {site.b.IntScalar(Type::kS32, site.operand(0).dim(axis))};
}

Values SetDimensionSize(const Site& site) {
  site.translator.has_run_time_extents = true;
  return {site.Add(Opcode::kSetDimensionSize, DimsAttrs{{site.attributes.Int("dimension")}})};
}

using S = const Site&;

constexpr Rule kRules[] = {
    {"stablehlo.constant", Constant},
    {"chlo.constant", Constant},
    {"sdy.constant", Constant},
    {"stablehlo.iota", [](S s) { return Iota(s, s.result().ToShape().dims()); }},
    {"stablehlo.dynamic_iota", [](S s) { return Iota(s, s.KnownInts(0)); }},
    {"stablehlo.compare", Comparison},
    {"stablehlo.convert", Conversion},
    {"stablehlo.bitcast_convert",
     [](S s) { return Values{BitcastConvert(s.operand(0), s.result().type)}; }},
    {"stablehlo.reduce_precision", ReducePrecision},
    {"stablehlo.broadcast", PrependAxes},
    {"stablehlo.broadcast_in_dim", [](S s) { return Broadcast(s, s.result().ToShape().dims()); }},
    {"stablehlo.dynamic_broadcast_in_dim", [](S s) { return Broadcast(s, s.KnownInts(1)); }},
    {"stablehlo.reshape",
     [](S s) { return Values{Reshape(s.operand(0), s.result().ToShape().dims())}; }},
    {"stablehlo.dynamic_reshape",
     [](S s) { return Values{Reshape(s.operand(0), s.KnownInts(1))}; }},
    {"stablehlo.transpose",
     [](S s) { return Values{Transpose(s.operand(0), s.attributes.Ints("permutation"))}; }},
    {"stablehlo.reverse",
     [](S s) { return Values{Reverse(s.operand(0), s.attributes.Ints("dimensions"))}; }},
    {"stablehlo.concatenate",
     [](S s) {
       return Values{s.Add(Opcode::kConcatenate, DimsAttrs{{s.attributes.Int("dimension")}})};
     }},
    {"stablehlo.slice", StaticSlice},
    {"stablehlo.real_dynamic_slice", RealDynamicSlice},
    {"stablehlo.dynamic_slice",
     [](S s) {
       return Values{s.Add(Opcode::kDynamicSlice, DimsAttrs{s.attributes.Ints("slice_sizes")})};
     }},
    {"stablehlo.dynamic_update_slice",
     [](S s) { return Values{s.Add(Opcode::kDynamicUpdateSlice)}; }},
    {"stablehlo.pad", StaticPad},
    {"stablehlo.dynamic_pad", DynamicPad},
    {"stablehlo.gather", [](S s) { return GatherSlices(s, s.attributes.Ints("slice_sizes")); }},
    {"stablehlo.dynamic_gather", [](S s) { return GatherSlices(s, s.KnownInts(2)); }},
    {"stablehlo.torch_index_select", TorchIndexSelect},
    {"stablehlo.get_dimension_size", GetDimensionSize},
    {"stablehlo.set_dimension_size", SetDimensionSize},
    {"stablehlo.tuple", [](S s) { return Values{s.b.Tuple(s.operands)}; }},
    {"stablehlo.get_tuple_element",
     [](S s) { return Values{GetElement(s.operand(0), s.attributes.Int("index"))}; }},
};

}  // namespace

std::span<const Rule> ArrayRules() { return kRules; }

}  // namespace graphc::stablehlo
