#include "passes/dot_cost.h"

#include <algorithm>

#include "passes/cache_rates.h"
#include "passes/dot_decision.h"

namespace graphc {
namespace {

constexpr double kMultiplyAddsPerCycle = 2;
constexpr double kLoadsPerCycle = 2;
constexpr double kMultiplyAddLatency = 4;
// What a microkernel spends on finding its rows, on its clamp and on its loop tails.
constexpr double kCyclesPerTile = 15;
constexpr double kCyclesPerPointer = 1;
// A microkernel's results are stored, and loaded again for any epilogue but a clamp.
constexpr double kCyclesPerResult = 1;
// For each vector that a Winograd transform loads, or that the dot between them stores.
constexpr double kTransformCycles = 2.5;
// Winograd's filters are up to four times as large, so it has to gain more than noise.
constexpr double kWinogradMargin = 1.15;

// The time of a product, beside one of f32. pmaddwd does two, but needs an addition after it.
double ProductShare(const Instruction& dot) { return IsFloat(dot.type()) ? 1 : 0.65; }

int64_t Lanes(const Target& target) { return std::max(1, target.vector_bytes / 4); }

// One step along the depth of a tile of `rows` by `vectors` accumulators.
double StepCycles(int64_t rows, int64_t vectors) {
  return std::max({static_cast<double>(rows * vectors) / kMultiplyAddsPerCycle,
                   static_cast<double>(rows + vectors) / kLoadsPerCycle, kMultiplyAddLatency});
}

int64_t Pixels(const Layer& layer) { return layer.rows * layer.width.output; }

// A gemm's rows already count its groups.
int64_t GroupsPerPixel(const Layer& layer) {
  return layer.kind == MicrokernelKind::kGemm ? 1 : layer.groups;
}

// Native code skips the taps that fall on padding.
double ShareInsidePadding(const Instruction& convolution) {
  const auto& attrs = convolution.attrs<ConvAttrs>();
  double share = 1;
  for (size_t i = 0; i < attrs.window.size(); ++i) {
    const WindowAxis& window = attrs.window[i];
    const auto outputs =
        static_cast<double>(std::max<int64_t>(1, convolution.dims()[attrs.output.spatial[i]]));
    for (int64_t padding : {window.pad_low, window.pad_high}) {
      // The outputs near the edge lose a triangle of taps.
      const auto reach = static_cast<double>(std::max<int64_t>(padding, 0));
      const double lost = reach * (reach / window.window_dilation + 1) / 2 / window.stride;
      share *= std::max(0.5, 1 - lost / (outputs * window.size));
    }
  }
  return share;
}

}  // namespace

double MicrokernelCycles(const Layer& layer, const Microkernel& kernel, const Target& target) {
  if (layer.kind == MicrokernelKind::kDwconv) {
    // Each multiply-add loads both of its operands.
    const double vectors = CeilDiv(layer.groups, Lanes(target));
    return Pixels(layer) * kernel.rows * (2 * vectors / kLoadsPerCycle + kCyclesPerPointer);
  }
  const bool is_gemm = layer.kind == MicrokernelKind::kGemm;
  // Tiles end with each batch of a gemm, and with each row of an image.
  const int64_t run = is_gemm ? layer.rows / layer.groups : layer.width.output;
  const int64_t tiles = Pixels(layer) / run * CeilDiv(run, kernel.rows) * GroupsPerPixel(layer) *
                        CeilDiv(layer.columns, kernel.columns);
  const double tap = layer.depth * StepCycles(kernel.rows, CeilDiv(kernel.columns, Lanes(target))) +
                     (is_gemm ? 0 : kernel.rows * kCyclesPerPointer);
  const int64_t results = kernel.rows * CeilDiv(kernel.columns, Lanes(target));
  return tiles * (layer.taps() * tap + kCyclesPerTile + results * kCyclesPerResult);
}

double DirectCycles(const Instruction& dot, const Target& target) {
  const int64_t columns = dot.rank() == 0 ? 1 : std::max<int64_t>(1, dot.dims().back());
  double multiply_adds = static_cast<double>(ContractionFlops(dot)) / 2;
  // A few columns leave lanes idle; a single one runs along the summed axis instead.
  multiply_adds *= columns == 1 ? 1.0 / Lanes(target)
                                : static_cast<double>(CeilDiv(columns, Lanes(target))) / columns;
  if (dot.is(Opcode::kConvolution)) multiply_adds *= ShareInsidePadding(dot);
  return multiply_adds * ProductShare(dot) / kMultiplyAddsPerCycle;
}

double WinogradCycles(const Instruction& convolution, const Winograd& winograd,
                      const Target& target) {
  const int64_t inputs = convolution.operand(0)->dims().back();
  const int64_t outputs = convolution.dims().back();
  const auto points = static_cast<double>(winograd.tiles() * winograd.positions());
  const auto depth = static_cast<double>(winograd.direct_taps() * inputs);
  const double products = points * depth * CeilDiv(outputs, Lanes(target)) *
                          ProductShare(convolution) / kMultiplyAddsPerCycle;
  const double weight_bytes =
      depth * winograd.positions() * outputs * ByteWidth(winograd.transformed_type());
  // Weights come from the last cache, or from memory, while the multiply-adds go on.
  const double streaming =
      weight_bytes /
      (weight_bytes <= kLastCacheShareBytes ? kLastCacheBytesPerCycle : kMemoryBytesPerCycle);
  const double transforms = points * kTransformCycles * ProductShare(convolution) *
                            (CeilDiv(inputs, Lanes(target)) + CeilDiv(outputs, Lanes(target)));
  return kWinogradMargin *
         (std::max(products, streaming) + std::min(products, streaming) / 4 + transforms);
}

}  // namespace graphc
