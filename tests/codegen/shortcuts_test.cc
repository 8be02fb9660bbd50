// Each way of multiplying less is taken where it should be, and keeps the result.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "aot/driver.h"
#include "ir/builder.h"
#include "ir/formats/hlo.h"
#include "ir/text.h"
#include "tests/support/compiled.h"
#include "tests/support/modules.h"
#include "tests/support/rewrites.h"

namespace graphc {
namespace {

using testing::HasSubstr;
using testing::Not;

Options Native() { return CommonOptions(Offload::kNever); }

// The compiled module and its plan, as text. Checks the results.
std::string Compiled(const std::unique_ptr<Module>& module) {
  ExpectMatchesEvaluator(*module, Native());
  const Compilation compiled = Compile(module->Clone(), Native(), {.name = "m"});
  return PrintHlo(*compiled.module) + PrintPlan(compiled.plan);
}

std::string Convolved(const std::string& x, const std::string& w, const std::string& rest) {
  return Compiled(ParseEntry(Cat("x = ", x, " parameter(0)\nw = ", w, " parameter(1)\n", rest)));
}

TEST(WinogradTest, TakesRaggedImages) {
  const std::string layer =
      "y = f32[2,13,10,20] convolution(x, w), window={size=3x3 pad=1_1x0_1}, "
      "dim_labels=b01f_01io->b01f";
  EXPECT_THAT(Convolved("f32[2,13,11,24]", "f32[3,3,24,20]", layer), HasSubstr("winograd"));
  EXPECT_THAT(Convolved("f32[2,13,11,24]", "f32[3,3,24,20]",
                        layer + ", operand_precision={highest,highest}"),
              Not(HasSubstr("winograd")));
}

TEST(WinogradTest, TransformsItsOutputOnceUnderACrop) {
  const std::string text = Convolved("f32[1,24,24,24]", "f32[3,3,24,24]", R"(
    y = f32[1,24,24,24] convolution(x, w), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f
    z = slice(y), slice={[0:1],[1:22],[1:22],[0:24]})");
  EXPECT_THAT(text, HasSubstr("winograd"));
  EXPECT_THAT(text, testing::ContainsRegex("ROOT [^\n]* convolution\\("));  // Stored whole.
}

TEST(WinogradTest, TakesDilatedSignals) {
  for (const int dilation : {1, 3, 4}) {
    EXPECT_THAT(
        Convolved("f32[1,100,32]", "f32[3,32,32]",
                  Cat("y = f32[1,100,32] convolution(x, w), window={size=3 pad=", 2 * dilation,
                      "_0 rhs_dilate=", dilation, "}, dim_labels=b0f_0io->b0f")),
        HasSubstr("winograd"));
  }
}

TEST(WinogradTest, IsExactForTheLargestIntegers) {
  const auto module = ParseEntry(R"(
    x = s8[1,9,7,33] parameter(0)
    w = s8[3,3,33,24] parameter(1)
    zero_point = s8[] constant(-101)
    padded = s8[1,11,9,33] pad(x, zero_point), padding=0_0x1_1x2_0x0_0
    y = s32[1,9,7,24] convolution(padded, w), window={size=3x3}, dim_labels=b01f_01io->b01f)");
  EXPECT_THAT(Compiled(module), HasSubstr("winograd_2x2"));

  Instruction* convolution = module->entry()->root();
  const auto lowest = [](const Shape& shape) {
    return Literal::FromInts(shape, Dims(shape.element_count(), INT8_MIN));
  };
  Builder b(module->entry());
  Literal weights = lowest(convolution->operand(1)->shape());
  weights.SetInt(5, INT8_MAX);
  convolution->SetOperand(1, b.Constant(weights).get());
  EXPECT_EQ(FindMismatch(*module, {lowest(module->entry()->parameters()[0]->shape())}, Native()),
            std::nullopt);
}

TEST(ZerosTest, RowsAfterARectifierAreSkippedButNanIsNot) {
  const auto module = ParseEntry(R"(
    x = f32[1,100] parameter(0)
    w = f32[100,70] parameter(1)
    zeros = f32[1,100] broadcast(f32[] constant(0)), dimensions={}
    rectified = f32[1,100] maximum(x, zeros)
    y = f32[1,70] dot(rectified, w), lhs_contracting_dims={1}, rhs_contracting_dims={0})");
  EXPECT_THAT(Compiled(module), HasSubstr("skipping zeros"));
  Leaves inputs = RandomInputs(*module, 1);
  inputs[0].SetFloat(99, NAN);
  EXPECT_TRUE(std::isnan(RunCompiled(*module, inputs, Native())[0].GetFloat(69)));
}

TEST(ZerosTest, ABandedMatrixKeepsOnlyItsBand) {
  const auto module = ParseEntry(R"(
    x = f32[20,200] parameter(0)
    w = f32[200,40] parameter(1)
    y = f32[20,40] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0})");
  Instruction* dot = module->entry()->root();
  Literal band(dot->operand(1)->shape());
  for (int64_t row = 0; row < 200; ++row) band.SetFloat(row * 40 + row / 5, 1.0 + row % 7);
  dot->SetOperand(1, Builder(module->entry()).Constant(band).get());
  ExpectMatchesEvaluator(*module, Native());
  EXPECT_LT(Compile(module->Clone(), Native(), {.name = "m"}).plan.WeightBytes(), 200 * 40 * 4 / 3);
}

}  // namespace
}  // namespace graphc
