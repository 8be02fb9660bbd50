#include <gtest/gtest.h>

#include "ir/text.h"
#include "passes/passes.h"
#include "tests/support/rewrites.h"

namespace graphc {
namespace {

std::string Split(const std::string& window, const std::string& start = "-inf",
                  const std::string& combiner = "largest") {
  return CheckPass(
      SplitPooling,
      *ParseEntry(Cat("x = f32[12,11,13] parameter(0)\nk = f32[] constant(", start,
                      ")\nr = reduce-window(x, k), window={", window, "}, to_apply=", combiner)));
}

constexpr char kWhole[] = "reduce-window(x, c)";
constexpr char kTwoPasses[] = "reduce-window(reduce-window(x, c), c)";

TEST(SplitPoolingTest, SplitsLargeWindowsThatOverlap) {
  EXPECT_EQ(Split("size=5x5x1 pad=2_2x1_3x0_0"), kTwoPasses);
  EXPECT_EQ(Split("size=1x7x6 stride=1x2x1 pad=0_0x3_-1x4_4 rhs_dilate=1x1x2"), kTwoPasses);
  EXPECT_EQ(Split("size=5x5x1 pad=2_2x2_2x0_0", "0", "sum"), kTwoPasses);
  EXPECT_EQ(Split("size=5x5x5 pad=2_2x2_2x2_2"), Cat("reduce-window(", kTwoPasses, ", c)"));
}

TEST(SplitPoolingTest, LeavesSmallOrSeparateWindowsAndOtherStarts) {
  EXPECT_EQ(Split("size=3x3x1"), kWhole);
  EXPECT_EQ(Split("size=5x5x1 stride=5x5x1"), kWhole);
  EXPECT_EQ(Split("size=9x1x1 pad=0_0x40_40x0_0"), kWhole);
  EXPECT_EQ(Split("size=5x5x1 pad=2_2x2_2x0_0", "1", "sum"), kWhole);
}

}  // namespace
}  // namespace graphc
