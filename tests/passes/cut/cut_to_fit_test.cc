// What the cutter chooses, and what it reports.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "aot/driver.h"
#include "aot/explain.h"
#include "aot/target_file.h"
#include "ir/text.h"
#include "passes/plan/arena_too_small.h"
#include "passes/plan/walk.h"
#include "tests/support/compiled.h"
#include "tests/support/errors.h"
#include "tests/support/layers.h"
#include "tests/support/rewrites.h"

namespace graphc {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

// An inverted residual block: its middle is six times as wide as its ends.
std::unique_ptr<Module> Bottleneck(int64_t height) {
  const std::string narrow = Cat("f32[1,", height, ",48,8]"),
                    wide = Cat("f32[1,", height, ",48,48]");
  constexpr char kLabels[] = "dim_labels=b01f_01io->b01f";
  return WithWeights(Cat("ENTRY main {\n x = ", narrow, " parameter(0)", R"(
    a = f32[1,1,8,48] parameter(1)
    b = f32[3,3,1,48] parameter(2)
    c = f32[1,1,48,8] parameter(3)
    expand = )",
                         wide, " convolution(x, a), window={size=1x1}, ", kLabels, R"(
    rectified = )",
                         wide, R"( abs(expand)
    filter = )",
                         wide, " convolution(rectified, b), window={size=3x3 pad=1_1x1_1}, ",
                         kLabels,
                         R"(, feature_group_count=48
    filtered = )",
                         wide, R"( abs(filter)
    ROOT project = )",
                         narrow, " convolution(filtered, c), window={size=1x1}, ", kLabels, "\n}"));
}

// Three residual blocks of 3x3 convolutions, on 64 KiB images.
std::unique_ptr<Module> Residuals() {
  std::string hlo =
      "ENTRY main {\n x0 = f32[1,32,32,16] parameter(0)\n w = f32[3,3,16,16] parameter(1)\n";
  const auto convolve = [&](const std::string& name, const std::string& input) {
    hlo += Cat(name, ".c = f32[1,32,32,16] convolution(", input,
               ", w), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f\n", name,
               " = f32[1,32,32,16] tanh(", name, ".c)\n");
  };
  for (int i = 0; i < 3; ++i) {
    convolve(Cat("y", i), Cat("x", i));
    convolve(Cat("z", i), Cat("y", i));
    hlo += Cat(i == 2 ? "ROOT x" : "x", i + 1, " = f32[1,32,32,16] add(z", i, ", x", i, ")\n");
  }
  return WithWeights(hlo + "}");
}

// Four 8-bit layers that are each 18 KiB. Their precision rules out Winograd.
std::unique_ptr<Module> Quantized() {
  std::string hlo = R"(ENTRY main {
    x0 = s8[1,24,24,32] parameter(0)
    w = s8[3,3,32,32] parameter(1)
    bits = s32[] constant(5)
    shift = s32[1,24,24,32] broadcast(bits), dimensions={}
  )";
  for (int i = 0; i < 4; ++i) {
    hlo += Cat("sum", i, " = s32[1,24,24,32] convolution(x", i,
               ", w), window={size=3x3 pad=1_1x1_1}, dim_labels=b01f_01io->b01f",
               ", operand_precision={highest,highest}\n", "scaled", i,
               " = s32[1,24,24,32] shift-right-arithmetic(sum", i, ", shift)\n",
               i == 3 ? "ROOT x" : "x", i + 1, " = s8[1,24,24,32] convert(scaled", i, ")\n");
  }
  return WithWeights(hlo + "}");
}

Options With(int threads, std::optional<int64_t> limit_bytes = std::nullopt) {
  return {.target = LoadTarget("x86-64-v3"), .threads = threads, .arena_limit_bytes = limit_bytes};
}

int64_t StepCount(const Plan& plan) {
  int64_t count = 0;
  ForEachStep(plan.steps, [&](const Step& /*step*/) { ++count; });
  return count;
}

TEST(CutToFitTest, BandsFitALimitThatDoesNotGrowWithTheHeight) {
  const Plan low = PlanModule(Bottleneck(40), With(1, 48 << 10)).plan;
  const Plan high = PlanModule(Bottleneck(160), With(1, 48 << 10)).plan;
  EXPECT_LE(high.arena_bytes, 48 << 10);
  ASSERT_EQ(high.regions.size(), 1);
  EXPECT_GT(high.regions[0].turns, 2 * low.regions[0].turns);
  EXPECT_EQ(StepCount(high), StepCount(low));
  EXPECT_EQ(high.regions[0].extra_work, 0);
}

TEST(CutToFitTest, NamesTheLeastArenaAndWhatFillsIt) {
  EXPECT_THAT(ErrorFrom([] { PlanModule(Bottleneck(40), With(1, 1000)); }),
              AllOf(HasSubstr("bytes at the least, but the limit is 1000"),
                    HasSubstr("'windows up to project' ("), HasSubstr("raise --arena-limit")));
}

TEST(CutToFitTest, WinogradsBuffersStayWithinTheLayerByLayerPeak) {
  const Compilation planned = PlanModule(Residuals(), With(1));
  ASSERT_THAT(ExplainAsJson(planned), HasSubstr("winograd"));
  EXPECT_LE(planned.plan.arena_bytes, 3 * (64 << 10));
}

// The limit that the error suggests.
template <typename Plans>
int64_t LeastArena(const Plans& plan_within) {
  try {
    plan_within(1);
  } catch (const ArenaTooSmall& error) {
    return error.least_bytes();
  }
  return 0;
}

TEST(CutToFitTest, WinogradGivesWayToALimitThatItMisses) {
  const auto within = [](int64_t limit) { return PlanModule(Residuals(), With(1, limit)); };
  const int64_t least = LeastArena(within);
  const Compilation planned = within(least);
  EXPECT_LE(planned.plan.arena_bytes, least);
  EXPECT_THAT(ExplainAsJson(planned), testing::Not(HasSubstr("winograd")));
  EXPECT_THAT(ExplainAsJson(within(160 << 10)), HasSubstr("winograd"));
}

TEST(CutToFitTest, TheLeastArenaDoesForEveryRunTimeSize) {
  // With a product of all pairs of rows, the arena grows with the size.
  const auto read = [](const Dims& sizes) {
    const std::string rows = Cat("f32[", sizes[0], ",8]"),
                      pairs = Cat("f32[", sizes[0], ",", sizes[0], "]");
    return WithWeights(
        Cat("ENTRY main {\n x = ", rows, " parameter(0)\n s = ", pairs,
            " dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}\n ROOT y = ", pairs,
            " dot(s, s), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n}"));
  };
  // Few enough for a case each, and too many.
  for (const int64_t largest : {24, 160}) {
    const auto within = [&](int64_t limit) {
      return PlanModule(ModuleSpec{read, {{"n", 20, largest}}}, With(1, limit));
    };
    const int64_t least = LeastArena(within);
    EXPECT_LE(within(least).plan.arena_bytes, least);
  }
}

TEST(CutToFitTest, WideCopiesOfBytesStayWithinTheLayerByLayerPeak) {
  EXPECT_LE(PlanModule(Quantized(), With(1)).plan.arena_bytes, 2 * (18 << 10));
  ExpectMatchesEvaluator(*Quantized());
}

TEST(CutToFitTest, AQuantizedModelGivesUpItsTilesToFit) {
  // Three windows of three rows, and no wide copies.
  constexpr int64_t kLimit = 8 << 10;
  Options options = With(1, kLimit);
  options.target = LoadTarget("x86-64-v4");
  EXPECT_LE(PlanModule(Quantized(), options).plan.arena_bytes, kLimit);
  options.target = HostOptions().target;
  ExpectMatchesEvaluator(*Quantized(), options);
}

TEST(CutToFitTest, BandsFollowTheTargetsCaches) {
  Options options = With(1);
  options.target.l2_bytes = 256 << 10;
  const Plan plan = PlanModule(Bottleneck(160), options).plan;
  EXPECT_LT(plan.arena_bytes, options.target.l2_bytes);
  options.target.l1_bytes = options.target.l2_bytes = 16 << 20;
  EXPECT_TRUE(PlanModule(Bottleneck(160), options).plan.regions.empty());
}

TEST(CutToFitTest, AttentionNeverHoldsAllItsScores) {
  const Plan plan = PlanModule(ParseEntry(R"(
    x = f32[1024,128] parameter(0)
    w = f32[128,128] parameter(1)
    zero = f32[] constant(0)
    values = f32[1024,128] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
    scores = f32[1024,1024] dot(x, x), lhs_contracting_dims={1}, rhs_contracting_dims={1}
    e = exponential(scores)
    sums = reduce(e, zero), dimensions={1}, to_apply=sum
    spread = f32[1024,1024] broadcast(sums), dimensions={0}
    p = divide(e, spread)
    y = f32[1024,128] dot(p, values), lhs_contracting_dims={1}, rhs_contracting_dims={0})"),
                               With(1))
                        .plan;
  EXPECT_LT(plan.arena_bytes, 4 * 1024 * 1024);  // The bytes of the scores.
}

TEST(CutToFitTest, ThreadsMeetOnceAndRecomputeTheirHalos) {
  const Compilation planned = PlanModule(Bottleneck(40), With(2));
  ASSERT_EQ(planned.plan.regions.size(), 1);
  const RegionSummary& region = planned.plan.regions[0];
  EXPECT_EQ(region.tasks, 2);
  EXPECT_GT(region.extra_work, 0);
  EXPECT_LT(region.extra_work, 0.1);
  EXPECT_THAT(ExplainAsTable(planned), AllOf(HasSubstr("halos"), HasSubstr("extra work"),
                                             HasSubstr("expand filter project")));
}

TEST(CutToFitTest, AOneRowDotIsCutByChannelsIfItIsLarge) {
  const auto regions = [](int width) {
    const auto module = [&] {
      return WithWeights(Cat("ENTRY main {\n x = f32[1,", width, "] parameter(0)\n w = f32[", width,
                             ",", width, "] parameter(1)\n ROOT y = f32[1,", width,
                             "] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}\n}"));
    };
    return PlanModule(module(), With(4)).plan.regions;
  };
  EXPECT_TRUE(regions(64).empty());
  ASSERT_EQ(regions(1024).size(), 1);
  EXPECT_EQ(regions(1024)[0].tasks, 4);
}

}  // namespace
}  // namespace graphc
