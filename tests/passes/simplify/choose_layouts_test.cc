#include <gtest/gtest.h>

#include "passes/passes.h"
#include "tests/support/rewrites.h"

namespace graphc {
namespace {

// Channels-first layers: x is f32[2,3,6,6], and y its convolution, f32[2,4,6,6].
std::unique_ptr<Module> AfterConvolution(const std::string& layers) {
  std::unique_ptr<Module> module = ParseEntry(R"(
    x = f32[2,3,6,6] parameter(0)
    w = f32[4,3,3,3] parameter(1)
    w_next = f32[5,4,3,3] parameter(2)
    zero = f32[] constant(0)
    y = convolution(x, w), window={size=3x3 pad=1_1x1_1}, dim_labels=bf01_oi01->bf01
  )" + layers);
  CheckPass(Simplify, *module);
  CheckPass(ChooseLayouts, *module);
  for (const Instruction* x : module->entry()->PostOrder()) {
    if (x->is(Opcode::kConvolution)) EXPECT_EQ(x->attrs<ConvAttrs>().output.feature, 3);
  }
  return module;
}

// The transposes that are left when `layers` make z from y, and a convolution of z follows.
int TransposesAround(const std::string& layers) {
  return CountOf(*AfterConvolution(layers + R"(
    r = convolution(z, w_next), window={size=3x3}, dim_labels=bf01_oi01->bf01)"),
                 Opcode::kTranspose);
}

TEST(ChooseLayoutsTest, ResidualsAndPooling) {
  EXPECT_EQ(TransposesAround(R"(
    w_bias = f32[4] parameter(3)
    bias = f32[2,4,6,6] broadcast(w_bias), dimensions={1}
    a = add(y, bias)
    t = tanh(a)
    s = add(t, y)
    v = reverse(s), dimensions={1,2}
    p = pad(v, zero), padding=0_0x0_0x1_2x0_1
    z = reduce-window(p, zero), window={size=1x1x2x3 stride=1x1x2x1}, to_apply=largest)"),
            2);
}

TEST(ChooseLayoutsTest, SqueezeAndExcite) {
  EXPECT_EQ(TransposesAround(R"(
    w_gate = f32[4,4,1,1] parameter(3)
    s = reduce(y, zero), dimensions={2,3}, to_apply=sum
    k = f32[2,4,1,1] reshape(s)
    g = convolution(k, w_gate), window={size=1x1}, dim_labels=bf01_oi01->bf01
    l = logistic(g)
    f = f32[2,4] reshape(l)
    b = f32[2,4,6,6] broadcast(f), dimensions={0,1}
    z = multiply(y, b))"),
            2);
}

TEST(ChooseLayoutsTest, ConcatenatesWithTheInput) {
  EXPECT_EQ(TransposesAround(R"(
    s = slice(y), slice={[0:2],[0:2],[0:6],[0:6]}
    j = concatenate(s, x), dimensions={1}
    z = reduce-window(j, zero), window={size=1x2x1x1}, to_apply=sum)"),
            2);
}

TEST(ChooseLayoutsTest, LooksUpTables) {
  EXPECT_EQ(TransposesAround(R"(
    table = f32[4] constant({1, 2, 3, 5})
    i = s32[2,4,6,6] convert(y)
    z = gather(table, i), offset_dims={}, collapsed_slice_dims={0}, start_index_map={0},
      index_vector_dim=4, slice_sizes={1})"),
            2);
}

TEST(ChooseLayoutsTest, Resizes) {
  EXPECT_EQ(TransposesAround(R"(
    b = f32[2,4,6,2,6] broadcast(y), dimensions={0,1,2,4}
    u = f32[2,4,12,6] reshape(b)
    i = s32[5] constant({0, 0, 2, 3, 5})
    z = gather(u, i), offset_dims={0,1,2}, collapsed_slice_dims={3}, start_index_map={3},
      index_vector_dim=1, slice_sizes={2,4,12,1})"),
            2);
}

TEST(ChooseLayoutsTest, AShuffleOfChannelsKeepsOnlyItsOwnTranspose) {
  EXPECT_EQ(TransposesAround(R"(
    g = f32[2,2,2,6,6] reshape(y)
    t = transpose(g), dimensions={0,2,1,3,4}
    z = f32[2,4,6,6] reshape(t))"),
            3);
}

TEST(ChooseLayoutsTest, FlattensIntoADenseLayer) {
  EXPECT_EQ(Formula(*AfterConvolution(R"(
    w_dense = f32[144,7] parameter(3)
    t = tanh(y)
    f = f32[2,144] reshape(t)
    r = dot(f, w_dense), lhs_contracting_dims={1}, rhs_contracting_dims={0})")
                         ->entry()),
            "dot(reshape(tanh(convolution(transpose(x), c))), c)");
}

TEST(ChooseLayoutsTest, DoesNotTransposeOtherInputsForNothing) {
  EXPECT_EQ(CountOf(*AfterConvolution(R"(
    other = f32[2,4,6,6] parameter(3)
    r = add(y, other))"),
                    Opcode::kTranspose),
            2);
}

TEST(ChooseLayoutsTest, CancelsTheModulesOwnTransposes) {
  const std::unique_ptr<Module> module = ParseEntry(R"(
    x = f32[2,6,3] parameter(0)
    w = f32[4,3,3] parameter(1)
    one = f32[] constant(1)
    t = transpose(x), dimensions={0,2,1}
    p = pad(t, one), padding=0_0x0_0x1_1
    y = convolution(p, w), window={size=3}, dim_labels=bf0_oi0->bf0
    r = transpose(y), dimensions={0,2,1})");
  EXPECT_EQ(CheckPass(ChooseLayouts, *module), "convolution(pad(x, c), c)");
}

}  // namespace
}  // namespace graphc
