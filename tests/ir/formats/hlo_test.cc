#include "ir/formats/hlo.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "ir/builder.h"
#include "ir/formats/spelling.h"

namespace graphc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::unique_ptr<Module> Read(const std::string& text) {
  return ParseHlo(MakeSource("m.hlo", text));
}

std::string ErrorOf(const std::string& text) {
  try {
    Read(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

std::string Entry(const std::string& body) { return "ENTRY main {\n" + body + "\n}"; }

std::vector<std::string> Names(const std::vector<PortInfo>& ports) {
  std::vector<std::string> names;
  names.reserve(ports.size());
  for (const PortInfo& port : ports) names.push_back(port.name);
  return names;
}

constexpr char kPrinted[] =
    R"hlo(HloModule m, input_output_alias={ {1}: (0, {}, may-alias) }, is_scheduled=true

sum {
  a = f32[] parameter(0)
  b = f32[] parameter(1)
  ROOT c = f32[] add(a, b)
}

ENTRY main {
  x = f32[2,6,6,4]{3,2,1,0:T(8,128)S(1)} parameter(0), sharding={devices=[2,1,1,1]<=[2]}
  k = f32[3,3,2,8] parameter(1), parameter_replication={false}
  i = s32[<=5,1] parameter(2), metadata={op_name="a\"b\n" source_line=3}
  zero = f32[] constant(-0)
  z = c64[2] constant({(1, -inf), (nan, 0.1)})
  conv = f32[2,3,4,8] convolution(x, k), window={size=3x3 stride=2x1 pad=0_1x1_1 rhs_dilate=1x2 rhs_reversal=0x1}, dim_labels=b01f_01io->b01f, feature_group_count=2, operand_precision={highest,high}
  s = f32[1,3,2,8] slice(conv), slice={[0:1], [0:3], [0:4:2], [0:8]}
  p = f32[2,3,4,8] pad(s, zero), padding=0_1x-1_1x0_1_1x0_0
  lt = pred[2,3,4,8] compare(p, conv), direction=LT, type=TOTALORDER
  r = f32[2,8] reduce(p, zero), dimensions={1,2}, to_apply=sum, control-predecessors={lt}
  d = f32[2,2] dot(r, r), lhs_contracting_dims={1}, rhs_contracting_dims={1}, algorithm=dot_f32_f32_f32
  g = f32[5,8] gather(r, i), offset_dims={1}, collapsed_slice_dims={0}, start_index_map={0}, index_vector_dim=1, slice_sizes={1,8}
  all = f32[2,2] all-reduce(d), channel_id=1, replica_groups={{0,1},{2,3}}, to_apply=sum
  e = f32[2,2] exponential(all), result_accuracy={mode=highest}, frontend_attributes={k="v"}
  u = f32[] custom-call(e), custom_call_target="f", backend_config={uplo = 76 : ui8}
  ROOT t = (f32[], f32[2,6,6,4]) tuple(u, x)
}
)hlo";

TEST(HloTest, PrintsWhatItRead) { EXPECT_EQ(PrintHlo(*Read(kPrinted)), kPrinted); }

TEST(HloTest, IgnoresLineEndingsAndByteOrderMark) {
  std::string text = "\xEF\xBB\xBF";
  for (const char c : std::string(kPrinted)) text += c == '\n' ? "\t\r\n" : std::string(1, c);
  text.resize(text.size() - 3);
  EXPECT_EQ(PrintHlo(*Read(text)), kPrinted);
}

TEST(HloTest, TakesAnyBlanksAndLetterCase) {
  const std::string clean = R"(HloModule m
    ENTRY e {  // A comment.
      x = f32[1,6,2] parameter(0)
      w = f32[3,1,2] constant({{{1, nan}}, {{-inf, 2e1}}, {{0, 3}}})
      y = convolution(x, w), window={size=3 pad=1_1}, dim_labels=b0f_0io->b0f, feature_group_count=2
      ROOT z = compare(y, x), direction=LT, type=TOTALORDER
    })";
  const std::string expected = Lower(PrintHlo(*Read(clean)));
  EXPECT_EQ(Lower(PrintHlo(*Read(Lower(clean)))), expected);
  EXPECT_EQ(Lower(PrintHlo(*Read(llvm::StringRef(clean).upper()))), expected);
  EXPECT_EQ(Read("entry { root = f32[] parameter(0) }")->entry()->root()->name(), "root");
  std::string pasted;
  for (const char c : clean)
    pasted += c == ' ' ? kNoBreakSpace : c == '\n' ? "\r" : std::string(1, c);
  EXPECT_EQ(PrintHlo(*Read(pasted)), PrintHlo(*Read(clean)));
}

TEST(HloTest, AControlByteAfterTheHeaderDoesNotMakeItAProto) {
  EXPECT_EQ(ErrorOf("HloModule m\n" + Entry("x = f32[] parameter(0), other={\x01}")), "no error");
}

TEST(HloTest, RefusesADimensionForFixedShapes) {
  const auto file = MakeSource("m.hlo", Entry("x = f32[2] parameter(0)"));
  EXPECT_THROW(ParseHlo(file, {.dims = {{"batch", 8}}}), Error);
}

TEST(HloTest, RefusesAFileThatIsCutShort) {
  const std::string text = kPrinted;
  for (size_t size = text.find("ENTRY") + 1; size + 1 < text.size(); ++size) {
    EXPECT_THAT(ErrorOf(text.substr(0, size)), HasSubstr("m.hlo:")) << size;
  }
}

TEST(HloTest, ReadsShorthands) {
  const auto module = Read(R"(
    %main (p: f32[2]) -> f32[] {  // No ENTRY and no ROOT.
      %p.1 = f32[2]{0} parameter(0)
      pair = (s32[], (pred[2])) constant((7, /*index=1*/({true, false})))
      reduce-it = reduce(negate(f32[2]{0} %p.1), f32[] constant(0)), dimensions={0}, to_apply={
        a = f32[] parameter(0)
        b = f32[] parameter(1)
        c = add(a, b)
      }
    }, execution_thread="main")");
  const std::string text = PrintHlo(*module);
  EXPECT_THAT(text, HasSubstr("pair = (s32[], (pred[2])) tuple(constant, tuple)"));
  EXPECT_THAT(text, HasSubstr("ROOT reduce-it = f32[] reduce(negate, constant.2)"));
}

TEST(HloTest, ExpandsReplicaGroups) {
  const auto groups = [](const std::string& text) {
    const auto module =
        Read(Entry("y = collective-broadcast(f32[] parameter(0)), replica_groups=" + text));
    return module->entry()->root()->attrs<ChannelAttrs>().groups;
  };
  EXPECT_THAT(groups("[2,4]<=[4,2]T(1,0)"), ElementsAre(Dims{0, 2, 4, 6}, Dims{1, 3, 5, 7}));
  EXPECT_THAT(groups("mesh['x'=2,'y'=2] {'x'}"), ElementsAre(Dims{0, 2}, Dims{1, 3}));
}

TEST(HloTest, WrapsAsyncSugar) {
  const auto module = Read(Entry(R"(
    x = f32[2] parameter(0)
    start = ((f32[2]), f32[2], s32[]) reverse-start(x), dimensions={0}
    done = f32[2] reverse-done(start))"));
  const Instruction& done = *module->entry()->root();
  ASSERT_TRUE(done.is(Opcode::kAsyncDone));
  EXPECT_TRUE(done.operand(0)->callee()->root()->is(Opcode::kReverse));
}

TEST(HloTest, ConstantsRoundTripBitForBit) {
#define GRAPHC_TYPE(id, ...) Type::id,
  const Type types[] = {GRAPHC_TYPES(GRAPHC_TYPE)};
#undef GRAPHC_TYPE
  std::seed_seq seed = {1};
  std::mt19937 random(seed);
  for (const Type type : types) {
    if (KindOf(type) == TypeKind::kOpaque) continue;
    Literal literal({type, {50, 100}});
    const unsigned mask = (1U << std::min(BitWidth(type), 8)) - 1;
    for (std::byte& byte : literal.mutable_bytes()) byte = static_cast<std::byte>(random() & mask);
    Module module("m");
    Builder b(module.AddComputation("main"));
    b.SetRoot(b.Constant(literal));
    module.set_entry(b.computation());
    EXPECT_TRUE(Read(PrintHlo(module))->entry()->root()->literal() == literal) << TypeName(type);
  }
}

TEST(HloTest, NamesPorts) {
  const std::string entry = Entry(R"(
    Arg_0.1 = f32[] parameter(0)
    state__x__.1 = f32[] parameter(1)
    w.2 = f32[] parameter(2), metadata={op_name="p[\'w\']"}
    add.3 = f32[] add(Arg_0.1, w.2)
    logits.4 = f32[] negate(add.3)
    ROOT t = (f32[], f32[]) tuple(add.3, logits.4))");
  EXPECT_THAT(Names(Read(entry)->inputs), ElementsAre("", "state__x__", "p['w']"));
  EXPECT_THAT(Names(Read(entry)->outputs), ElementsAre("", "logits"));
  EXPECT_THAT(Names(Read("HloModule jit_f\n" + entry)->outputs), ElementsAre("", ""));
}

TEST(HloTest, AnyNameSurvivesPrinting) {
  Module module("a b");
  Builder b(module.AddComputation("ENTRY"));
  Value x = b.Parameter({Type::kF32, {}}, "x['0']");
  for (const char* name : {"ROOT", "x", "x", "x.1", "", "1", "f32", "b", "é"}) {
    x = -x;
    x->set_name(name);
    x->mutable_annotations().other["note"] = "two words {";
    x->mutable_annotations().backend_config = "}\n";
  }
  b.SetRoot(x);
  module.set_entry(b.computation());
  module.inputs = {{"x['0']", {0.1}, {-3}}};
  module.outputs = {{"result \"y\""}};
  const std::string text = PrintHlo(module);
  const auto again = Read(text);
  EXPECT_EQ(PrintHlo(*again), text);
  EXPECT_EQ(again->inputs[0].name, "x['0']");
  EXPECT_THAT(again->inputs[0].scales, ElementsAre(0.1));
  EXPECT_EQ(again->outputs[0].name, "result \"y\"");
}

TEST(HloTest, PointsAtTheMistake) {
  EXPECT_EQ(ErrorOf(Entry("x = f32[] parameter(0)\ny = f32[] mulitply(x, x)")),
            "m.hlo:3:11: error: unknown op 'mulitply'\n"
            "y = f32[] mulitply(x, x)\n"
            "          ^\n"
            "note: did you mean 'multiply'?");
}

TEST(HloTest, ExplainsBadInput) {
  const std::pair<std::string, std::string> cases[] = {
      {"x = f32[2] parameter(0)\ny = f32[3] negate(x)", "m.hlo:3:1: error"},
      {"x = f32[99] constant({...})", "as_text("},
      {"x = f32[?] parameter(0)", "fixed input shapes"},
      {"x = f32[3] constant({1, 2})", "has 3 elements, but this list has 2"},
      {"x = f32[1] constant({1, 2})", "this list has more"},
      {"x = f32[99999999] constant({1})", "too few elements"},
      {"x = s4[] constant(8)", "out of the range of s4"},
      {"x = f16[] constant(1e6)", "out of the range of f16"},
      {"x = f33[] parameter(0)", "unknown element type 'f33'"},
      {"x = f32[2,2]{0,0} parameter(0)", "each of its axes once"},
      {"x = f32[] parameter(1)", "has no parameter 0"},
      {"x = f32[] parameter(99999999999)", "there can be no parameter"},
      {"x = f32[] negate(x)", "no instruction named 'x'"},
      {"x = f32[] call(), to_apply=main", "no computation named 'main'"},
      {"x = f32[2] iota()", "needs the attribute 'iota_dimension'"},
      {"x = " + std::string(100000, '('), "nested more than"},
  };
  for (const auto& [body, message] : cases) EXPECT_THAT(ErrorOf(Entry(body)), HasSubstr(message));
  EXPECT_THAT(ErrorOf("\n\x05jit_f\x12\x04main"), HasSubstr("serialised proto"));
  EXPECT_THAT(ErrorOf("module @jit_f {}"), HasSubstr(".mlir"));
  EXPECT_THAT(ErrorOf(""), HasSubstr("the file ends"));
}

}  // namespace
}  // namespace graphc
