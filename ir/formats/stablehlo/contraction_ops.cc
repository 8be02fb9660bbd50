// Dots, convolutions, transforms, linear algebra and batch norm.
#include <llvm/ADT/StringRef.h>

#include <algorithm>

#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/translator.h"
#include "ir/formats/stablehlo/window.h"

namespace graphc::stablehlo {
namespace {

Precision PrecisionOf(const Attribute& word) {
  if (SameWord(word.value, "DEFAULT")) return Precision::kDefault;
  if (SameWord(word.value, "HIGH")) return Precision::kHigh;
  if (SameWord(word.value, "HIGHEST")) return Precision::kHighest;
  throw Error(Cat("unknown precision '", word.value, "'"));
}

std::string AlgorithmName(const Attribute& algorithm) {
  const auto type = [&](std::string_view key) {
    const std::string name = Lower(algorithm.Get(key).value);
    return name.starts_with("f8") ? std::string("any_f8") : name;
  };
  std::string name = Cat("dot_", type("lhs_precision_type"), "_", type("rhs_precision_type"), "_",
                         type("accumulation_type"));
  const int64_t products = algorithm.Int("num_primitive_operations", 1);
  if (products > 1) name += Cat("_x", products);
  if (algorithm.Flag("allow_imprecise_accumulation")) name += "_fast_accum";
  return name;
}

PrecisionConfig PrecisionConfigOf(const Attribute& attributes) {
  PrecisionConfig config;
  const std::vector<Attribute>& precisions = attributes.Optional("precision_config").items;
  if (!precisions.empty()) {
    config.lhs = PrecisionOf(precisions.front());
    config.rhs = PrecisionOf(precisions.back());
  }
  if (const Attribute* algorithm = attributes.Find("algorithm")) {
    config.algorithm = AlgorithmName(*algorithm);
  }
  return config;
}

DotAttrs DotAttrsOf(const Attribute& attributes) {
  return {attributes.Ints("lhs_batching_dimensions"),
          attributes.Ints("rhs_batching_dimensions"),
          attributes.Ints("lhs_contracting_dimensions"),
          attributes.Ints("rhs_contracting_dimensions"),
          PrecisionConfigOf(attributes),
          attributes.Ints("lhs_ragged_dimensions"),
          attributes.Ints("rhs_group_dimensions")};
}

Values DotGeneral(const Site& site) {
  return {Dot(site.operand(0), site.operand(1), DotAttrsOf(site.attributes), site.result().type)};
}

Values PlainDot(const Site& site) {
  DotAttrs attrs{{}, {}, {site.operand(0).rank() - 1}, {0}, PrecisionConfigOf(site.attributes)};
  return {Dot(site.operand(0), site.operand(1), std::move(attrs), site.result().type)};
}

Values RaggedDot(const Site& site) {
  OpSpec spec{Opcode::kRaggedDot, Instructions(site.operands), DotAttrsOf(site.attributes)};
  if (Contains(site.result().dims, ValueType::kDynamic)) return {site.b.Add(std::move(spec))};
  return {site.b.Add(std::move(spec), site.result().ToShape())};
}

// A value, with a letter for each axis.
struct Labelled {
  Value value;
  std::string labels;

  bool Has(char label) const { return labels.find(label) != std::string::npos; }
  Dims AxesOf(std::string_view wanted) const {
    Dims axes;
    for (const char label : wanted) axes.push_back(static_cast<int64_t>(labels.find(label)));
    return axes;
  }
};

// The letters of `labels` that are in `others`, or are not.
std::string Filter(std::string labels, std::string_view others, bool inside) {
  std::erase_if(labels,
                [&](char c) { return (others.find(c) != std::string_view::npos) != inside; });
  return labels;
}

Labelled Contract(const Labelled& lhs, const Labelled& rhs, std::string_view kept) {
  const std::string shared = Filter(lhs.labels, rhs.labels, true);
  const std::string batch = Filter(shared, kept, true);
  const std::string summed = Filter(shared, kept, false);
  return {Dot(lhs.value, rhs.value,
              {lhs.AxesOf(batch), rhs.AxesOf(batch), lhs.AxesOf(summed), rhs.AxesOf(summed)}),
          batch + Filter(lhs.labels + rhs.labels, shared, false)};
}

Values Einsum(const Site& site) {
  const auto [inputs, output] =
      llvm::StringRef(site.attributes.Get("einsum_config").value).split("->");
  const auto [first, second] = inputs.split(',');
  Labelled x{site.operand(0), first.str()};
  if (site.operands.size() > 1) x = Contract(x, {site.operand(1), second.str()}, output);
  x = {ReduceSum(x.value, x.AxesOf(Filter(x.labels, output, false))),
       Filter(x.labels, output, true)};
  return {Convert(Transpose(x.value, x.AxesOf(output)), site.result().type)};
}

// From a list such as [b, 0, 1, f].
ConvAxes ConvAxesOf(const Attribute& labels, std::string_view batch, std::string_view feature) {
  const auto axis = [&](std::string_view label) -> int64_t {
    const auto found = std::ranges::find(labels.items, label,
                                         [](const Attribute& item) { return Lower(item.value); });
    if (found == labels.items.end()) throw Error(Cat("the dimension numbers lack '", label, "'"));
    return found - labels.items.begin();
  };
  ConvAxes axes{axis(batch), axis(feature)};
  for (size_t i = 0; i + 2 < labels.items.size(); ++i) axes.spatial.push_back(axis(Cat(i)));
  return axes;
}

Values Convolve(const Site& site, Dims padding) {
  const Attribute& attributes = site.attributes;
  const std::vector<Attribute>& labels = attributes.Get("dimension_numbers").items;
  if (labels.size() != 3) throw Error("expected dimension numbers like [b,0,f]x[0,i,o]->[b,0,f]");
  ConvAttrs attrs{{},
                  ConvAxesOf(labels[0], "b", "f"),
                  ConvAxesOf(labels[1], "o", "i"),
                  ConvAxesOf(labels[2], "b", "f"),
                  attributes.Int("feature_group_count", 1),
                  attributes.Int("batch_group_count", 1),
                  PrecisionConfigOf(attributes)};
  Dims sizes;
  for (const int64_t axis : attrs.kernel.spatial) sizes.push_back(site.operand(1).dim(axis));
  attrs.window = MakeWindow({sizes, attributes.Ints("window_strides"),
                             attributes.Ints("lhs_dilation"), attributes.Ints("rhs_dilation"),
                             std::move(padding), attributes.Ints("window_reversal")});
  return {Convolution(site.operand(0), site.operand(1), std::move(attrs), site.result().type)};
}

Values Fft(const Site& site) {
  using enum FftType;
  const auto type = site.Choose<FftType>(
      "fft_type", {{"FFT", kFft}, {"IFFT", kIfft}, {"RFFT", kRfft}, {"IRFFT", kIrfft}});
  return {site.Add(Opcode::kFft, FftAttrs{type, site.attributes.Ints("fft_length")})};
}

Values Cholesky(const Site& site) {
  return {site.Add(Opcode::kCholesky, TriangularAttrs{site.attributes.Flag("lower")})};
}

Values TriangularSolve(const Site& site) {
  using enum Transposition;
  const Attribute& attributes = site.attributes;
  const auto transposition = site.Choose<Transposition>(
      "transpose_a", {{"NO_TRANSPOSE", kNone}, {"TRANSPOSE", kTranspose}, {"ADJOINT", kAdjoint}});
  return {site.Add(Opcode::kTriangularSolve,
                   TriangularAttrs{attributes.Flag("lower"), attributes.Flag("left_side"),
                                   attributes.Flag("unit_diagonal"), transposition})};
}

template <Opcode opcode>
Values BatchNorm(const Site& site) {
  return Untuple(site.Add(opcode, BatchNormAttrs{site.attributes.Get("epsilon").AsFloat(),
                                                 site.attributes.Int("feature_index")}));
}

constexpr Rule kRules[] = {
    {"stablehlo.dot", PlainDot},
    {"stablehlo.dot_general", DotGeneral},
    {"chlo.ragged_dot", RaggedDot},
    {"stablehlo.einsum", Einsum},
    {"stablehlo.unary_einsum", Einsum},
    {"stablehlo.convolution",
     [](const Site& s) { return Convolve(s, s.attributes.Ints("padding")); }},
    {"stablehlo.dynamic_conv", [](const Site& s) { return Convolve(s, s.KnownInts(2)); }},
    {"stablehlo.fft", Fft},
    {"stablehlo.cholesky", Cholesky},
    {"stablehlo.triangular_solve", TriangularSolve},
    {"stablehlo.batch_norm_inference", BatchNorm<Opcode::kBatchNormInference>},
    {"stablehlo.batch_norm_training", BatchNorm<Opcode::kBatchNormTraining>},
    {"stablehlo.batch_norm_grad", BatchNorm<Opcode::kBatchNormGrad>},
};

}  // namespace

std::span<const Rule> ContractionRules() { return kRules; }

}  // namespace graphc::stablehlo
