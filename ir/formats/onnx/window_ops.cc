// Convolution and pooling, and their inverses.

#include "ir/formats/onnx/rules.h"
#include "ir/layers/elementwise.h"
#include "ir/layers/indexing.h"
#include "ir/layers/movement.h"
#include "ir/layers/normalization.h"
#include "ir/layers/windows.h"
#include "ir/limits.h"

namespace graphc::onnx {
namespace {

using layers::ChannelsFirst;
using layers::Padding;
using layers::Sliding;

ConvAxes AxesOf(Value x) { return ChannelsFirst(x.rank()); }
Dims SpatialExtents(Value x) { return Pick(x.dims(), AxesOf(x).spatial); }

Value AddBias(Value x, Value bias) { return bias ? x + layers::AlongAxis(bias, x, 1) : x; }

// The extents that `sliding`, with its explicit pads, would reduce to `extents`.
Dims UnpooledExtents(const Dims& extents, const Dims& sizes, const Sliding& sliding) {
  Sliding stated = sliding;
  stated.padding = Padding::kExplicit;
  Dims unpooled;
  for (const WindowAxis& axis : layers::SlidingWindow(extents, sizes, stated)) {
    unpooled.push_back((extents[unpooled.size()] - 1) * axis.stride +
                       (axis.size - 1) * axis.window_dilation + 1 - axis.pad_low - axis.pad_high);
  }
  return unpooled;
}

// [in, out / groups, ...] -> [out, in / groups, ...].
Value SwapFeatures(Value kernel, int64_t groups) {
  const Dims sizes = SpatialExtents(kernel);
  const int64_t in = kernel.dim(0) / groups, out = kernel.dim(1);
  const Value swapped = layers::MoveAxis(Reshape(kernel, Concat({groups, in, out}, sizes)), 1, 2);
  return Reshape(swapped, Concat({groups * out, in}, sizes));
}

ConvAttrs TransposedAttrs(Value x, Value kernel, const Sliding& sliding, const Dims& extents) {
  return layers::TransposedConvolutionAttrs(x, AxesOf(x), kernel, AxesOf(x), sliding, extents);
}

Value ConvTranspose(const Site& s) {
  const Value x = s[0], kernel = SwapFeatures(s.OfRank(1, x.rank()), s.Count("group", 1));
  return AddBias(Convolution(x, kernel, ConvTransposeAttrsOf(s, kernel)), s.Optional(2));
}

// A transposed convolution whose kernel sends each row of a column to its place in the block.
Value Col2Im(const Site& s) {
  const Value columns = s.OfRank(0, 3);
  const Dims image = s.KnownInts(1), block = s.KnownInts(2);
  const int64_t taps = std::max<int64_t>(Shape(Type::kPred, block).element_count(), 1);
  const int64_t channels = columns.dim(1) / taps, planes = columns.dim(0) * channels;
  Builder& b = s.builder();
  const Value identity = layers::OneHot(b.Iota(Type::kS32, {taps}, 0), taps, 1);
  const Value kernel = Reshape(Convert(identity, columns.type()), Concat({1, taps}, block));
  const Value plane = b.Full(Type::kF32, Concat({1, 1}, image), 0);
  const Dims blocks = SpatialExtents(layers::SumPool(plane, AxesOf(plane), block, SlidingOf(s)));
  const Value x = Reshape(columns, Concat({planes, taps}, blocks));
  return Reshape(Convolution(x, kernel, TransposedAttrs(x, kernel, SlidingOf(s), image)),
                 Concat({columns.dim(0), channels}, image));
}

Values CausalConv(const Site& s) {
  const Value x = s.OfRank(0, 3), kernel = s.OfRank(1, 3);
  const int64_t dilation = s.Count("dilation", 1), length = x.dim(2);
  const int64_t history = Product({kernel.dim(2) - 1, dilation});
  const Value all = s.Has(3) ? Concatenate({s[3], x}, 2) : PadAxis(x, 0, 2, history, 0);
  const ConvAttrs attrs =
      layers::ConvolutionAttrs(all, AxesOf(x), kernel, AxesOf(x), {.dilations = {dilation}});
  Value y = layers::Widen(AddBias(Convolution(all, kernel, attrs), s.Optional(2)));
  if (s.Choice("activation", {"none", "silu", "swish"}) != "none") y = y * Logistic(y);
  return {Convert(y, x.type()), SliceAxis(all, 2, length, length + history)};
}

// The flat position in `x` of each window's first maximum.
Value MaximumPositions(const Site& s, const Window& window) {
  Builder& b = s.builder();
  const Value x = s[0], flat = b.Iota(Type::kS64, {Product(x.dims())}, 0);
  const Shape value(x.type(), {}), position(Type::kS64, {});
  Computation* pick = b.Function(
      "first_maximum", {value, position, value, position}, [](Builder&, const Values& p) {
        const Value first = Gt(p[0], p[2]) | (Eq(p[0], p[2]) & Lt(p[1], p[3]));
        return Values{Select(first, p[0], p[2]), Select(first, p[1], p[3])};
      });
  const Values inits = {b.Constant(Literal::Lowest(x.type())), b.IntScalar(Type::kS64, INT64_MAX)};
  const Value found = ReduceWindow({x, Reshape(flat, x.dims())}, inits, window, pick)[1];
  if (!s.Flag("storage_order")) return found;
  const Dims spatial = AxesOf(x).spatial;
  const Dims order = Concat({0, 1}, {spatial.rbegin(), spatial.rend()});
  const Value column_major = Transpose(Reshape(flat, Pick(x.dims(), order)), order);
  return Take(Reshape(column_major, flat.dims()), found, 0);
}

Values MaxPool(const Site& s) {
  const Window window =
      layers::PoolWindow(s[0], AxesOf(s[0]), s.Get("kernel_shape").ints, SlidingOf(s));
  return {ReduceWindow(s[0], Opcode::kMaximum, window),
          s.Wants(1) ? MaximumPositions(s, window) : Value()};
}

Value MaxUnpool(const Site& s) {
  const Value x = s[0];
  const Dims dims =
      s.Has(2)
          ? s.KnownInts(2)
          : Concat({x.dim(0), x.dim(1)},
                   UnpooledExtents(SpatialExtents(x), s.Get("kernel_shape").ints, SlidingOf(s)));
  const Value zeros = s.builder().Full(x.type(), {Product(dims)}, 0);
  return Reshape(layers::ScatterNd(zeros, layers::Unsqueeze(s[1], {-1}), x, std::nullopt), dims);
}

Value AveragePool(const Site& s) {
  return layers::AveragePool(s[0], AxesOf(s[0]), s.Get("kernel_shape").ints, SlidingOf(s),
                             s.Flag("count_include_pad"));
}

template <typename Sum>
Value Norm(const Site& s, Sum sum) {
  const auto p = static_cast<double>(s.Count("p", 2));
  return Convert(Pow(sum(Pow(Abs(layers::Widen(s[0])), p)), 1 / p), s[0].type());
}

Value LpPool(const Site& s) {
  return Norm(s, [&](Value x) {
    return layers::SumPool(x, AxesOf(x), s.Get("kernel_shape").ints, SlidingOf(s));
  });
}

Value Globally(Value x, Value (*reduce)(Value, const Dims&)) {
  return layers::KeepDims(reduce(x, AxesOf(x).spatial), x, AxesOf(x).spatial);
}

constexpr Rule kRules[] = {
    {"AveragePool", AveragePool},
    {"CausalConvWithState", CausalConv},
    {"Col2Im", Col2Im},
    {"Conv",
     [](const Site& s) { return AddBias(Convolution(s[0], s[1], ConvAttrsOf(s)), s.Optional(2)); }},
    {"ConvTranspose", ConvTranspose},
    {"GlobalAveragePool", [](const Site& s) { return Globally(s[0], layers::Mean); }},
    {"GlobalLpPool",
     [](const Site& s) { return Norm(s, [](Value x) { return Globally(x, ReduceSum); }); }},
    {"GlobalMaxPool", [](const Site& s) { return Globally(s[0], ReduceMax); }},
    {"LpPool", LpPool},
    {"MaxPool", MaxPool},
    {"MaxUnpool", MaxUnpool},
};

}  // namespace

Rules WindowRules() { return kRules; }

Sliding SlidingOf(const Site& site) {
  Sliding sliding{.strides = site.Ints("strides"), .dilations = site.Ints("dilations")};
  const std::string_view padding =
      site.Choice("auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"});
  if (padding == "SAME_UPPER") sliding.padding = Padding::kSameUpper;
  if (padding == "SAME_LOWER") sliding.padding = Padding::kSameLower;
  sliding.ceil_mode = site.Flag("ceil_mode");
  if (padding != "NOTSET") return sliding;
  const Dims pads = site.Ints("pads");
  sliding.pads_low.assign(pads.begin(), pads.begin() + std::ssize(pads) / 2);
  sliding.pads_high.assign(pads.begin() + std::ssize(pads) / 2, pads.end());
  return sliding;
}

ConvAttrs ConvAttrsOf(const Site& site) {
  const ConvAxes axes = AxesOf(site[0]);
  ConvAttrs attrs = layers::ConvolutionAttrs(site[0], axes, site[1], axes, SlidingOf(site));
  attrs.feature_group_count = site.Count("group", 1);
  return attrs;
}

ConvAttrs ConvTransposeAttrsOf(const Site& site, Value kernel) {
  const Value x = site[0];
  const Dims in = SpatialExtents(x), extra = site.Ints("output_padding", Dims(in.size(), 0));
  Dims wanted = site.Ints("output_shape");
  if (wanted.size() == in.size() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  const auto is_extent = [](int64_t extent) { return extent >= 0 && extent <= kMaxElements; };
  if (extra.size() != in.size() || (!wanted.empty() && wanted.size() != in.size()) ||
      !std::ranges::all_of(Concat(extra, wanted), is_extent)) {
    throw Error(Cat("'output_padding' or 'output_shape' does not suit ", x.shape()));
  }
  Sliding sliding = SlidingOf(site);
  const Padding padding = std::exchange(sliding.padding, Padding::kExplicit);
  const bool pads_follow = !wanted.empty() || padding != Padding::kExplicit;
  if (pads_follow) sliding.pads_low = sliding.pads_high = Dims(in.size(), 0);
  Dims extents = UnpooledExtents(in, SpatialExtents(kernel), sliding);
  for (size_t i = 0; i < in.size(); ++i) {
    extents[i] += extra[i];
    if (!pads_follow) continue;
    const int64_t same = in[i] * (sliding.strides.empty() ? 1 : sliding.strides[i]);
    const int64_t full = std::exchange(extents[i], wanted.empty() ? same : wanted[i]);
    const int64_t total = std::max<int64_t>(full - extents[i], 0);
    sliding.pads_low[i] = padding == Padding::kSameUpper ? total / 2 : total - total / 2;
  }
  return TransposedAttrs(x, kernel, sliding, extents);
}

}  // namespace graphc::onnx
