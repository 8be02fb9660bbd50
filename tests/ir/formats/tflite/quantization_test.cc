#include "ir/layers/quantization.h"

#include <gtest/gtest.h>

#include <cmath>

#include "ir/evaluator.h"
#include "ir/layers/windows.h"
#include "ir/random.h"
#include "tests/support/dice.h"

namespace graphc {
namespace {

Literal Evaluated(const std::function<Value(Builder&)>& build) {
  Module module("m");
  module.set_entry(module.AddComputation("main"));
  Builder b(module.entry());
  b.SetRoot(build(b));
  return Evaluate(module, {})[0];
}

TEST(QuantizationTest, RoundsOnceOrInSteps) {
  // 5 / 4 is 2.5 / 2, and rounding twice makes that 2.
  const auto rescale = [](Rounding rounding) {
    return Evaluated([&](Builder& b) {
             return Rescale(b.IntScalar(Type::kS32, 5), {0.25}, -1, rounding);
           })
        .GetInt(0);
  };
  EXPECT_EQ(rescale(Rounding::kStepwise), 2);
  EXPECT_EQ(rescale(Rounding::kNearest), 1);
}

TEST(QuantizationTest, RescalesEachChannelToTheNearestInteger) {
  const std::vector<double> scales = {1e-12, 3.3e-5, 0.124, 0.3, 0.77, 1, 19.4};
  const Dims sums = {1 << 30, -1234567, 77, -1001, 999, -5, 12346};
  const Literal result = Evaluated([&](Builder& b) {
    return Rescale(b.Constant(Literal::FromInts({Type::kS32, {7}}, sums)), scales, 0,
                   Rounding::kNearest);
  });
  for (int i = 0; i < 7; ++i) {
    EXPECT_EQ(result.GetInt(i), std::llround(static_cast<double>(sums[i]) * scales[i])) << i;
  }
}

TEST(QuantizationTest, TransposedConvolutionsEqualThoseOfTheCentredOperand) {
  Dice dice(1);
  for (int round = 0; round < 100; ++round) {
    const ConvAxes axes = layers::ChannelsLast(4);
    ConvAttrs attrs{.input = axes, .kernel = axes, .output = axes};
    Dims sizes;
    for (int i = 0; i < 2; ++i) {
      attrs.window.push_back({sizes.emplace_back(dice.Between(1, 4)), dice.Between(1, 2),
                              dice.Between(-1, 5), dice.Between(-1, 5), dice.Between(1, 3),
                              dice.Between(1, 2), dice.OneIn(2)});
    }
    const auto compute = [&](bool is_plain) {
      return Evaluated([&](Builder& b) {
        const Value x = b.Constant(RandomLiteral({Type::kU8, {2, 4, 3, 2}}, round));
        const Value w = b.Constant(RandomLiteral({Type::kS8, {3, sizes[0], sizes[1], 2}}, round));
        return is_plain ? Convolution(Convert(x, Type::kS32) - 7, Convert(w, Type::kS32), attrs)
                        : IntegerConvolution({x, {7}}, {w}, attrs);
      });
    };
    EXPECT_EQ(compute(false), compute(true)) << round;
  }
}

TEST(QuantizationTest, ContractionsEqualThoseOfTheCentredOperands) {
  for (const Type type : {Type::kS8, Type::kU8, Type::kS16}) {
    for (const int64_t group_features : {4, 2, 0}) {  // 0 stands for a dot.
      const auto compute = [&](bool is_plain) {
        return Evaluated([&](Builder& b) {
          const bool is_dot = group_features == 0;
          const Value x = b.Constant(RandomLiteral({type, {2, 5, 4}}, 1));
          const Value w =
              b.Constant(RandomLiteral({Type::kU8, {2, 3, is_dot ? 4 : group_features}}, 2));
          const Value wide_x = Convert(x, Type::kS32) - 7, wide_w = Convert(w, Type::kS32) - 130;
          if (is_dot) {
            const DotAttrs attrs{{0}, {0}, {2}, {2}};
            return is_plain ? Dot(wide_x, wide_w, attrs) : IntegerDot({x, {7}}, {w, {130}}, attrs);
          }
          const ConvAxes axes = layers::ChannelsLast(3);
          const ConvAttrs attrs =
              layers::ConvolutionAttrs(x, axes, w, axes, {.padding = layers::Padding::kSameUpper});
          return is_plain ? Convolution(wide_x, wide_w, attrs)
                          : IntegerConvolution({x, {7}}, {w, {130}}, attrs);
        });
      };
      EXPECT_EQ(compute(false), compute(true)) << TypeName(type) << " " << group_features;
    }
  }
}

}  // namespace
}  // namespace graphc
