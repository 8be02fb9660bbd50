#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ir/builder.h"
#include "ir/text.h"
#include "passes/fuse/huge.h"
#include "passes/passes.h"
#include "tests/support/modules.h"
#include "tests/support/rewrites.h"

namespace graphc {
namespace {

// Each kernel's ops, in alphabetical order, with " | " between kernels in the order in which they
// run. Checks that the results stay the same.
std::string Kernels(const std::string& instructions) {
  const std::unique_ptr<Module> module = ParseEntry(instructions);
  CheckPass(Fuse, *module);
  std::vector<std::string> kernels;
  for (const Instruction* fusion : module->entry()->PostOrder()) {
    if (!fusion->is(Opcode::kFusion)) continue;
    std::vector<std::string> ops;
    for (const Instruction* op : fusion->callee()->PostOrder()) {
      if (!op->operands().empty() && !op->is(Opcode::kTuple)) ops.push_back(Cat(op->opcode()));
    }
    std::ranges::sort(ops);
    kernels.push_back(Join(ops, " "));
  }
  return Join(kernels, " | ");
}

const std::string kInputs = R"(
  x = f32[8,8] parameter(0)
  y = f32[8,8] parameter(1)
  zero = f32[] constant(0)
)";

std::string Dot(const std::string& operands, int rhs_axis = 0) {
  return Cat("f32[8,8] dot(", operands, "), lhs_contracting_dims={1}, rhs_contracting_dims={",
             rhs_axis, "}\n");
}

std::string Sum(const std::string& operand, int axis = 1) {
  return Cat("f32[8] reduce(", operand, ", zero), dimensions={", axis, "}, to_apply=sum\n");
}

TEST(FuseTest, ComputesAValueWhereEachElementIsReadOnce) {
  EXPECT_EQ(Kernels(kInputs + "e = f32[8,8] tanh(x)\n r = f32[8,8] add(e, e)"), "add tanh");
  EXPECT_EQ(Kernels(kInputs + "e = f32[8,8] tanh(x)\n r = " + Sum("e")), "reduce tanh");
}

TEST(FuseTest, StoresAValueWhoseElementsAreReadOften) {
  EXPECT_EQ(Kernels(kInputs + "e = f32[8,8] tanh(x)\n r = " + Dot("e, y")), "tanh | dot");
  EXPECT_EQ(Kernels(kInputs + R"(
    e = f32[8,8] tanh(x)
    r = f32[3,8,8] broadcast(e), dimensions={1,2})"),
            "tanh | broadcast");
}

TEST(FuseTest, StoresAValueThatIsReadAtTwoPlaces) {
  EXPECT_EQ(Kernels(kInputs + R"(
    e = f32[8,8] tanh(x)
    m = f32[8,8] reverse(e), dimensions={0}
    r = f32[8,8] add(e, m))"),
            "tanh | add reverse");
}

TEST(FuseTest, AxesOfExtentOneAndElementGathersKeepThePlace) {
  const auto gather = [](int count) {
    return Cat(R"(
      x = f32[50] parameter(0)
      i = s32[6] parameter(1)
      j = s32[6] multiply(i, i)
      column = s32[6,1] reshape(j)
      g = f32[6,)",
               count, "] gather(x, column), offset_dims={1}, collapsed_slice_dims={}, ",
               "start_index_map={0}, index_vector_dim=1, slice_sizes={", count, "}\n");
  };
  const std::string mix = "f = f32[6] convert(j)\n r = f32[6] add(f, v)";
  EXPECT_EQ(Kernels(gather(1) + "v = f32[6] reshape(g)\n" + mix),
            "add convert gather multiply reshape reshape");
  EXPECT_EQ(Kernels(gather(4)), "multiply | gather reshape");
}

TEST(FuseTest, KeepsAnEpilogueWithItsContraction) {
  const std::string layer = kInputs + "d = " + Dot("x, y") + "e = f32[8,8] tanh(d)\n";
  EXPECT_EQ(Kernels(layer), "dot tanh");
  EXPECT_EQ(Kernels(layer + "r = " + Sum("e")), "dot tanh | reduce");
}

TEST(FuseTest, HoldsAtMostTwoContractions) {
  const std::string two = kInputs + "a = " + Dot("x, x") + "b = " + Dot("x, y") +
                          "c = " + Dot("y, y") + "s = f32[8,8] add(b, c)\n";
  EXPECT_EQ(Kernels(two + "r = f32[8,8] add(a, s)"), "dot | add add dot dot");
}

TEST(FuseTest, RepeatsACheapOpButNotACostlyOne) {
  const auto read_twice = [](const std::string& op) {
    return Kernels(kInputs + "e = f32[8,8] " + op + "(x)\n a = " + Sum("e") + R"(
      b = f32[8,8] broadcast(a), dimensions={0}
      r = f32[8,8] add(e, b))");
  };
  EXPECT_EQ(read_twice("negate"), "negate reduce | add broadcast negate");
  EXPECT_EQ(read_twice("tanh"), "tanh | reduce | add broadcast");
}

TEST(FuseTest, WidensConstantsInsideADot) {
  const auto widened = [](const std::string& name) {
    return Kernels(Cat(kInputs, name, " = s8[8,8] parameter(2)\n f = f32[8,8] convert(", name,
                       ")\n r = ", Dot("x, f")));
  };
  EXPECT_EQ(widened("w"), "convert dot");
  EXPECT_EQ(widened("z"), "convert | dot");
}

TEST(FuseTest, TransposesADotsRightOperandUnlessItIsWeights) {
  EXPECT_EQ(Kernels(kInputs + "r = " + Dot("x, y", 1)), "transpose | dot");
  EXPECT_EQ(Kernels(kInputs + "w = f32[8,8] parameter(2)\n r = " + Dot("x, w", 1)), "dot");
}

TEST(FuseTest, StoresTheTransposeOfADotsIntegerData) {
  const auto kernels = [](const std::string& type) {
    return Kernels(Cat("x = ", type, "[8,8] parameter(0)\n w = ", type,
                       "[8,8] parameter(1)\n t = transpose(x), dimensions={1,0}\n",
                       "r = dot(t, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}"));
  };
  EXPECT_EQ(kernels("s8"), "transpose | dot");
  EXPECT_EQ(kernels("f32"), "dot transpose");
}

TEST(FuseTest, StoresATransposeThatManySlicesRead) {
  const auto sliced = [](int count) {
    std::string hlo = kInputs + "t = f32[8,8] transpose(x), dimensions={1,0}\n";
    for (int i = 0; i < count; ++i) {
      hlo += Cat("s", i, " = f32[1,8] slice(t), slice={[", i, ":", i + 1, "], [0:8]}\n");
      hlo += Cat("a", i, " = f32[1,8] add(s", i, i == 0 ? ", s0" : Cat(", a", i - 1), ")\n");
    }
    return Kernels(hlo);
  };
  EXPECT_EQ(sliced(2), "add add slice slice transpose");
  EXPECT_EQ(sliced(4), "transpose | add add add add slice slice slice slice");
}

TEST(FuseTest, StoresSeveralResultsOfOneShapeAtOnce) {
  EXPECT_EQ(Kernels(kInputs + R"(
    a = f32[8,8] tanh(x)
    b = f32[8,8] add(a, y)
    c = f32[8,8] abs(y)
    r = (f32[8,8], f32[8,8], f32[8,8]) tuple(a, b, c))"),
            "abs add tanh");
  EXPECT_EQ(Kernels(kInputs + R"(
    z = f32[5] parameter(2)
    a = f32[8,8] tanh(x)
    b = f32[5] abs(z)
    r = (f32[8,8], f32[5]) tuple(a, b))")
                .size(),
            std::string("abs | tanh").size());
}

TEST(FuseTest, CopiesOutAPartOfAnArrayBeforeUpdatingIt) {
  const auto update_from = [](const std::string& source) {
    return Kernels(kInputs + "i = s32[] parameter(2)\n row = f32[1,8] slice(" + source + R"(), 
        slice={[0:1], [0:8]}
      e = f32[1,8] tanh(row)
      r = f32[8,8] dynamic-update-slice(x, e, i, i))");
  };
  EXPECT_EQ(update_from("y"), "dynamic-update-slice slice tanh");
  EXPECT_EQ(update_from("x"), "slice | dynamic-update-slice tanh");
}

TEST(FuseTest, ReadsAPartInPlaceBeforeTheUpdate) {
  EXPECT_EQ(Kernels(kInputs + R"(
    i = s32[] parameter(2)
    rows = f32[4,8] slice(x), slice={[0:4], [0:8]}
    first = f32[8,8] dynamic-update-slice(y, rows, i, i)
    back = f32[4,8] slice(first), slice={[2:6], [0:8]}
    r = f32[8,8] dynamic-update-slice(x, back, i, i))"),
            "dynamic-update-slice slice | dynamic-update-slice slice");
}

TEST(FuseTest, JoinsLargeArraysBeforeTransposingThem) {
  const auto transposed_sum = [](int side) {
    const std::string shape = Cat("f32[", side, ",", side, "]");
    return Kernels(Cat("x = ", shape, " parameter(0)\n y = ", shape, " parameter(1)\n s = ", shape,
                       " add(x, y)\n t = ", shape, " transpose(s), dimensions={1,0}"));
  };
  EXPECT_EQ(transposed_sum(8), "add transpose");
  EXPECT_EQ(transposed_sum(32), "add | transpose");
}

TEST(FuseTest, TurnsALongMaximumIntoAMinimumOnOlderX86) {
  for (const bool has_avx512 : {false, true}) {
    const std::unique_ptr<Module> module = Parse(R"(
      max { a = f32[] parameter(0)
            b = f32[] parameter(1)
            ROOT c = f32[] maximum(a, b) }
      ENTRY e { x = f32[3,64] parameter(0)
                least = f32[] constant(-inf)
                ROOT r = f32[3] reduce(x, least), dimensions={1}, to_apply=max })");
    Literal x({Type::kF32, {3, 64}});
    for (int i = 0; i < 128; ++i) x.SetFloat(i, i == 70 ? 0.0 : -0.0);
    x.SetFloat(130, 5);
    const Leaves want = Evaluate(*module, {x});
    Options options{.target = {.vector_bytes = 32}};
    if (has_avx512) options.target.enabled_features.insert("avx512f");
    Fuse(*module, options);
    EXPECT_EQ(Evaluate(*module, {x}), want);
    ASSERT_EQ(CountOf(*module, Opcode::kFusion), 1);
    EXPECT_EQ(module->entry()->root()->callee()->root()->is(Opcode::kNegate), !has_avx512);
  }
}

TEST(FuseTest, LeavesAReshapeOfAStoredArrayOutside) {
  EXPECT_EQ(Kernels(kInputs + "e = f32[8,8] tanh(x)\n r = f32[64] reshape(e)"), "tanh");
}

// Layers of a dot and then elementwise ops, drawn at random or all alike.
std::unique_ptr<Module> Layers(int count, bool alike) {
  constexpr Opcode kOps[] = {Opcode::kTanh, Opcode::kAbs, Opcode::kSin, Opcode::kNegate,
                             Opcode::kExp,  Opcode::kCos, Opcode::kLog, Opcode::kFloor};
  auto module = std::make_unique<Module>("m");
  Builder b(module->AddComputation("main"));
  module->set_entry(b.computation());
  const Value weights = b.Parameter({Type::kF32, {8, 8}});
  Value x = weights;
  std::mt19937 random(1);
  for (int layer = 0; layer < count; ++layer) {
    if (alike) random.seed(1);
    x = MatMul(x, weights);
    for (int i = 0; i < 20; ++i) x = Elementwise(kOps[random() % std::size(kOps)], {x});
  }
  b.SetRoot(x);
  return module;
}

TEST(FuseTest, GivesDotsKernelsOfTheirOwnOnlyInAHugeModule) {
  for (const bool alike : {true, false}) {
    const std::unique_ptr<Module> module = Layers(500, alike);
    EXPECT_EQ(IsHuge(*module), !alike);
    Fuse(*module, {});
    EXPECT_EQ(CountOf(*module, Opcode::kFusion), alike ? 500 : 1000);
  }
}

TEST(FuseTest, SplitsALongChain) {
  std::string hlo = "v0 = f32[8] parameter(0)\n";
  for (int i = 0; i < 400; ++i) hlo += Cat("v", i + 1, " = f32[8] negate(v", i, ")\n");
  EXPECT_EQ(std::ranges::count(Kernels(hlo), '|'), 2);
}

}  // namespace
}  // namespace graphc
