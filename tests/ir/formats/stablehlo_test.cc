#include "ir/formats/stablehlo.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <limits>
#include <string>

#include "ir/formats/hlo.h"
#include "ir/formats/spelling.h"
#include "ir/text.h"
#include "tests/support/modules.h"

namespace graphc {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;

std::unique_ptr<Module> Read(const std::string& text, const ReadOptions& options = {}) {
  return ParseStableHlo(MakeSource("m.mlir", text), options);
}

std::string ErrorOf(const std::string& text, const ReadOptions& options = {}) {
  try {
    Read(text, options);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string Returning(const std::string& value, const std::string& type) {
  return Cat("func.func @main() -> ", type, " {\n%c = stablehlo.constant ", value, " : ", type,
             "\nreturn %c : ", type, "\n}\n");
}

Literal ConstantOf(const std::string& text) { return Evaluate(*Read(text), {}).front(); }

TEST(StableHloTest, ReadsNumbers) {
  EXPECT_EQ(ConstantOf(Returning("dense<[[1, -2], [3, 4]]>", "tensor<2x2xi4>")),
            Literal::FromInts({Type::kS4, {2, 2}}, {1, -2, 3, 4}));
  EXPECT_EQ(
      ConstantOf(Returning("dense<[0xFF80, -1.5e+00]>", "tensor<2xbf16>")),
      Literal::FromFloats({Type::kBF16, {2}}, {-std::numeric_limits<double>::infinity(), -1.5}));
  EXPECT_EQ(ConstantOf(Returning("dense<18446744073709551615>", "tensor<2xui64>")),
            Literal::FromInts({Type::kU64, {2}}, {-1, -1}));
  EXPECT_THAT(ConstantOf(Returning("dense<(1.0,2.0)>", "tensor<2xcomplex<f32>>")).data<float>(),
              ElementsAre(1, 2, 1, 2));
  EXPECT_EQ(ConstantOf(Returning("dense<>", "tensor<0x3xf32>")).shape(), Shape(Type::kF32, {0, 3}));
}

TEST(StableHloTest, ReadsHex) {
  const Literal floats = Literal::FromFloats({Type::kF32, {2}}, {1, -2});
  EXPECT_EQ(ConstantOf(Returning(R"(dense<"0x0000803F000000C0">)", "tensor<2xf32>")), floats);
  EXPECT_EQ(
      ConstantOf(Returning("dense_resource<w>", "tensor<2xf32>") +
                 R"({-# dialect_resources: {builtin: {w: "0x040000000000803F000000C0"}} #-})"),
      floats);
  const Literal flags = Literal::FromInts({Type::kPred, {3}}, {1, 1, 0});
  EXPECT_EQ(ConstantOf(Returning(R"(dense<"0x010100">)", "tensor<3xi1>")), flags);
  EXPECT_EQ(ConstantOf(Returning(R"(dense<"0x03">)", "tensor<3xi1>")), flags);
}

TEST(StableHloTest, KeepsAHugeSplatSmall) {
  EXPECT_TRUE(Read(Returning("dense<1.0>", "tensor<100000x100000xf32>"))
                  ->entry()
                  ->root()
                  ->is(Opcode::kBroadcast));
}

TEST(StableHloTest, RefusesBadConstants) {
  EXPECT_THAT(ErrorOf(Returning("dense_resource<__elided__>", "tensor<9xf32>")),
              AllOf(HasSubstr("m.mlir:2:1"), HasSubstr("left out"), HasSubstr("as_text()")));
  EXPECT_THAT(ErrorOf(Returning("dense<[1, 2]>", "tensor<99999999999xi32>")),
              HasSubstr("has 2 numbers"));
  EXPECT_THAT(ErrorOf(Returning("dense<300>", "tensor<ui8>")), HasSubstr("'300' is not a value"));
  EXPECT_THAT(ErrorOf(Returning(R"(dense<"0x0G">)", "tensor<i8>")), HasSubstr("not a hex digit"));
}

constexpr char kAnnotated[] = R"mlir(
#loc1 = loc("state['mean']")
module @jit_f attributes {mhlo.num_partitions = 1 : i32} {
  sdy.mesh @mesh = <["x"=1]>
  func.func public @main(%a: tensor<2x2xf32> loc("x"),
                         %b: tensor<2x2xf32> {tf.aliasing_output = 1 : i32} loc(#loc1))
      -> (tensor<2x2xf32> {jax.result_info = "result[0]"}, tensor<2x2xf32>) {
    %0 = stablehlo.dot_general %a, %b, contracting_dims = [1] x [0], precision = [HIGHEST, DEFAULT],
        algorithm = <lhs_precision_type = bf16, rhs_precision_type = bf16, accumulation_type = f32,
                     num_primitive_operations = 3, allow_imprecise_accumulation = false>
        : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc(#loc3)
    %1 = call @"<lambda>"(%0) {mhlo.frontend_attributes = {_xla_compute_type = "host"}}
        : (tensor<2x2xf32>) -> tensor<2x2xf32>
    %2 = stablehlo.custom_call @mine(%1) {mhlo.backend_config = {gain = 1.5 : f32, mode = "a"}}
        : (tensor<2x2xf32>) -> tensor<2x2xf32>
    return %1, %2 : tensor<2x2xf32>, tensor<2x2xf32> loc(unknown)
  }
  func.func private @"<lambda>"(%a: tensor<2x2xf32>) -> tensor<2x2xf32> {
    %0 = stablehlo.exponential %a {result_accuracy = #stablehlo.result_accuracy<
        mode = #stablehlo.result_accuracy_mode<HIGHEST>>} : tensor<2x2xf32>
    return %0 : tensor<2x2xf32>
  }
}
#loc2 = loc("f.py":7:2 to :9)
#loc3 = loc("jit(f)/dot"(callsite(#loc2 at #loc1))))mlir";

TEST(StableHloTest, KeepsNamesAndAliases) {
  const auto module = Read(kAnnotated);
  EXPECT_THAT(module->inputs,
              ElementsAre(Field(&PortInfo::name, "x"), Field(&PortInfo::name, "state['mean']")));
  EXPECT_THAT(module->outputs,
              ElementsAre(Field(&PortInfo::name, "result[0]"), Field(&PortInfo::name, "")));
  EXPECT_THAT(module->aliases, ElementsAre(Alias{1, 1}));
}

TEST(StableHloTest, KeepsAnnotations) {
  const auto module = Read(kAnnotated);
  const Instruction& custom = *module->entry()->root()->operand(1);
  EXPECT_EQ(custom.annotations().backend_config, R"({gain = 1.5 : f32, mode = "a"})");
  const Instruction& call = *custom.operand(0);
  EXPECT_EQ(call.annotations().frontend_attributes, (TextMap{{"_xla_compute_type", "host"}}));
  EXPECT_EQ(call.callee()->root()->annotations().result_accuracy, "{mode=highest}");
  const Instruction& dot = *call.operand(0);
  EXPECT_EQ(dot.attrs<DotAttrs>().precision,
            (PrecisionConfig{Precision::kHighest, Precision::kDefault, "dot_bf16_bf16_f32_x3"}));
  EXPECT_EQ(dot.annotations().metadata,
            (TextMap{{"op_name", "jit(f)/dot"}, {"source_file", "f.py"}, {"source_line", "7"}}));
}

TEST(StableHloTest, IgnoresLineEndsAndByteOrderMark) {
  std::string windows = "\xEF\xBB\xBF";
  for (const char c : std::string(kAnnotated)) windows += c == '\n' ? "\r\n\t" : std::string(1, c);
  EXPECT_EQ(PrintHlo(*Read(windows)), PrintHlo(*Read(kAnnotated)));
}

TEST(StableHloTest, TakesAnyBlanksAndLetterCase) {
  const std::string clean = R"(module @m {  // A comment.
    func.func public @main(%x: tensor<1x6x2xf32>) -> tensor<1x6x2xi1> {
      %w = stablehlo.constant dense<0x7FC00000> : tensor<3x1x2xf32>
      %y = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f],
        window = {pad = [[1, 1]], reverse = [true]}
        {batch_group_count = 1 : i64, feature_group_count = 2 : i64}
        : (tensor<1x6x2xf32>, tensor<3x1x2xf32>) -> tensor<1x6x2xf32>
      %r = stablehlo.reduce_precision %y, format = e5m10 : tensor<1x6x2xf32>
      %z = stablehlo.compare LT, %r, %x, TOTALORDER
        : (tensor<1x6x2xf32>, tensor<1x6x2xf32>) -> tensor<1x6x2xi1>
      return %z : tensor<1x6x2xi1>
    }
  })";
  const std::string expected = Lower(PrintHlo(*Read(clean)));
  EXPECT_EQ(Lower(PrintHlo(*Read(Lower(clean)))), expected);
  EXPECT_EQ(Lower(PrintHlo(*Read(llvm::StringRef(clean).upper()))), expected);
  std::string pasted;
  for (const char c : clean)
    pasted += c == ' ' ? kNoBreakSpace : c == '\n' ? "\r" : std::string(1, c);
  EXPECT_EQ(PrintHlo(*Read(pasted)), PrintHlo(*Read(clean)));
}

TEST(StableHloTest, DamagedTextIsReadOrRefused) {
  const std::string text = kAnnotated;
  for (size_t i = 0; i < text.size(); ++i) {
    for (const std::string& damaged : {text.substr(0, i), text.substr(0, i) + text.substr(i + 1)}) {
      EXPECT_THAT(ErrorOf(damaged), testing::AnyOf("no error", testing::StartsWith("m.mlir")));
    }
  }
}

TEST(StableHloTest, ReadsTheGenericForm) {
  const auto module = Read(R"("builtin.module"() <{sym_name = "m"}> ({
    "func.func"() <{function_type = (tensor<i32>) -> tensor<i32>, sym_name = "main",
                    res_attrs = [{jax.result_info = "y"}]}> ({
    ^bb0(%x: tensor<i32>):
      %0 = "stablehlo.negate"(%x) : (tensor<i32>) -> tensor<i32>
      "func.return"(%0) : (tensor<i32>) -> ()
    }) : () -> ()
  }) : () -> ())");
  EXPECT_EQ(Evaluate(*module, {Literal::Scalar(Type::kS32, 3)}).front().GetInt(0), -3);
  EXPECT_EQ(module->outputs.front().name, "y");
}

TEST(StableHloTest, TransfersGoThroughTokens) {
  const auto module = Read(R"(func.func @main() -> tensor<2xf32> {
    %t = stablehlo.create_token : !stablehlo.token
    %a:2 = "stablehlo.infeed"(%t) : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
    %u = "stablehlo.outfeed"(%a#0, %a#1) : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
    %v = "stablehlo.send"(%a#0, %u) {channel_handle = #stablehlo.channel_handle<handle = 5, type = 2>}
        : (tensor<2xf32>, !stablehlo.token) -> !stablehlo.token
    %b:2 = "stablehlo.recv"(%v) {channel_handle = #stablehlo.channel_handle<handle = 6, type = 3>}
        : (!stablehlo.token) -> (tensor<2xf32>, !stablehlo.token)
    return %b#0 : tensor<2xf32>
  })");
  std::vector<std::string_view> effects;
  for (const Instruction* instruction : module->entry()->PostOrder()) {
    if (instruction->HasSideEffect()) effects.push_back(InfoOf(instruction->opcode()).name);
  }
  EXPECT_THAT(effects, ElementsAre("infeed", "outfeed", "send", "send-done", "recv", "recv-done"));
}

// As jax.export writes it, for a function that flattens x and requires b >= 2.
std::string Exported(const std::string& shape = "(b, 4*h + 1)") {
  return R"(module {
  func.func public @main(%x: tensor<?x?xf32> loc(unknown)) -> tensor<?xf32> {
    %two = stablehlo.constant dense<2> : tensor<i32>
    %b = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?x?xf32>) -> tensor<i32>
    %w = stablehlo.get_dimension_size %x, dim = 1 : (tensor<?x?xf32>) -> tensor<i32>
    %ok = stablehlo.compare GE, %b, %two, SIGNED : (tensor<i32>, tensor<i32>) -> tensor<i1>
    stablehlo.custom_call @shape_assertion(%ok, %b) {error_message = "'b' = {0} is small. )"
         "Using the following polymorphic shapes specifications: args[0].shape = " +
         shape + R"(."} : (tensor<i1>, tensor<i32>) -> ()
    %n = stablehlo.multiply %b, %w : tensor<i32>
    %r = call @_wrapped_jax_export_main(%n, %x) : (tensor<i32>, tensor<?x?xf32>) -> tensor<?xf32>
    return %r : tensor<?xf32>
  }
  func.func private @_wrapped_jax_export_main(%n: tensor<i32>, %x: tensor<?x?xf32> loc("image"))
      -> tensor<?xf32> {
    %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
    %r = stablehlo.dynamic_reshape %x, %shape : (tensor<?x?xf32>, tensor<1xi32>) -> tensor<?xf32>
    return %r : tensor<?xf32>
  }
})";
}

TEST(StableHloTest, FixesSymbolicDimensions) {
  const ReadOptions options{{{"b", 3}, {"h", 2}}};
  const auto module = Read(Exported(), options);
  EXPECT_EQ(module->entry()->parameter(0)->dims(), (Dims{3, 9}));
  EXPECT_EQ(module->entry()->root()->dims(), Dims{27});
  EXPECT_EQ(module->inputs.front().name, "image");
  EXPECT_EQ(Read(Exported("(b^2 - h, max(floordiv(- b, h), 0) + mod(b, h))"), options)
                ->entry()
                ->parameter(0)
                ->dims(),
            (Dims{7, 1}));
}

TEST(StableHloTest, NamesWhatIsWrongWithDimensions) {
  EXPECT_THAT(ErrorOf(Exported()), HasSubstr("--dim b=N --dim h=N"));
  EXPECT_THAT(ErrorOf(Exported(), {{{"b", 3}, {"w", 2}}}),
              AllOf(HasSubstr("'w'"), HasSubstr("b, h")));
  EXPECT_THAT(ErrorOf(Exported(), {{{"b", 1}, {"h", 2}}}), HasSubstr("'b' = 1 is small"));
  EXPECT_THAT(ErrorOf(Exported(), {{{"b", 2}, {"h", 1 << 30}}}), HasSubstr("32 bits"));
}

TEST(StableHloTest, MatchesDimensionArgumentsWithAxes) {
  const std::string lowered = R"(func.func @main(%b: tensor<i32> {jax.global_constant = "b"},
      %h: tensor<i32> {jax.global_constant = "h"}, %x: tensor<?xf32>) -> tensor<?xf32> {
    %twice = stablehlo.add %h, %h : tensor<i32>
    %shape = stablehlo.reshape %twice : (tensor<i32>) -> tensor<1xi32>
    %ramp = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
    %r = stablehlo.add %x, %ramp : tensor<?xf32>
    return %r : tensor<?xf32>
  })";
  const auto module = Read(lowered, {{{"b", 2}, {"h", 5}}});
  ASSERT_EQ(module->entry()->parameters().size(), 1U);
  EXPECT_EQ(module->entry()->parameter(0)->dims(), Dims{10});
}

TEST(StableHloTest, AnUnnamedExtentIsSetByItsPlace) {
  const std::string text =
      "func.func @main(%x: tensor<2x?xf32>) -> tensor<2x?xf32> { return %x : tensor<2x?xf32> }";
  EXPECT_THAT(ErrorOf(text), HasSubstr("--dim arg0_axis1=N"));
  EXPECT_EQ(Read(text, {{{"arg0_axis1", 7}}})->entry()->root()->dims(), (Dims{2, 7}));
}

TEST(StableHloTest, ChoosesThePlatformWithoutForeignCalls) {
  const std::string text =
      R"(func.func @main(%p: tensor<i32> {jax.global_constant = "_platform_index"},
                                              %x: tensor<f32>) -> tensor<f32> {
    %r = "stablehlo.case"(%p) ({
      %0 = stablehlo.custom_call @cu_negate(%x) : (tensor<f32>) -> tensor<f32>
      stablehlo.return %0 : tensor<f32>
    }, {
      %0 = stablehlo.negate %x : tensor<f32>
      stablehlo.return %0 : tensor<f32>
    }) : (tensor<i32>) -> tensor<f32>
    return %r : tensor<f32>
  })";
  EXPECT_TRUE(Read(text)->entry()->root()->is(Opcode::kNegate));
  EXPECT_TRUE(Read(text, {{{"_platform_index", 0}}})->entry()->root()->is(Opcode::kCustomCall));
}

TEST(StableHloTest, SaysHowToGetText) {
  EXPECT_THAT(ErrorOf("ML\xEFR\x0D"), AllOf(HasSubstr("bytecode"), HasSubstr("as_text")));
  EXPECT_THAT(ErrorOf(std::string("\x28\0\0\0", 4)), HasSubstr("mlir_module()"));
}

TEST(StableHloTest, RefusesMalformedPrograms) {
  const auto error = [](const std::string& ops) {
    return ErrorOf("func.func @main(%x: tensor<2xf32>) {\n" + ops + "\nreturn }");
  };
  EXPECT_THAT(error("%0 = stablehlo.abs %y : tensor<2xf32>"),
              HasSubstr("m.mlir:2:20: error: %y is not defined"));
  EXPECT_THAT(error("%0 = stablehlo.abs %x : tensor<3xf32>"), HasSubstr("should be (f32[3])"));
  EXPECT_THAT(error("%0 = stablehlo.add %x : tensor<2xf32>"), HasSubstr("takes 2 operands"));
  EXPECT_THAT(error("%0 = stablehlo.sin %x : tensor<2xf32>"),
              HasSubstr("unknown op 'stablehlo.sin'"));
  EXPECT_THAT(error("call @main(%x) : (tensor<2xf32>) -> ()"), HasSubstr("must not call itself"));
  EXPECT_THAT(error("\"a.b\"() {a = " + std::string(100000, '[')), HasSubstr("nested more than"));
}

TEST(StableHloTest, RefusesCallsThatMultiplyWithoutBound) {
  std::string text = "func.func @f0() { return }\n";
  for (int i = 1; i <= 60; ++i) {
    const std::string call = Cat("call @f", i - 1, "() : () -> ()\n");
    text += Cat("func.func @", i == 60 ? "main" : Cat("f", i), "() {", call, call, "return }\n");
  }
  EXPECT_THAT(ErrorOf(text), HasSubstr("with its calls inlined"));
}

}  // namespace
}  // namespace graphc
