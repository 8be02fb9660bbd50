// Libraries that hold more than one module.
#include <gmock/gmock.h>
#include <llvm/ADT/StringRef.h>

#include "aot/library.h"
#include "ir/text.h"
#include "tests/support/compiled.h"
#include "tests/support/modules.h"
#include "tests/support/workspace.h"

namespace graphc {
namespace {

using testing::HasSubstr;

constexpr char kEncode[] = R"(HloModule encode
ENTRY main {
  x = f32[4] parameter(0)
  gain = f32[4] parameter(1)
  ROOT y = f32[4] multiply(x, gain)
})";

constexpr char kDecode[] = R"(HloModule decode
ENTRY main {
  x = f32[4] parameter(0)
  gain = f32[4] parameter(1)
  bias = f32[4] parameter(2)
  scaled = f32[4] divide(x, gain)
  ROOT y = f32[4] add(scaled, bias)
})";

class SeveralModulesTest : public testing::Test, protected Workspace {
 protected:
  SeveralModulesTest() {
    Write("encode.hlo", kEncode);
    Write("decode.hlo", kDecode);
  }
};

TEST_F(SeveralModulesTest, GiveAFunctionEachAndBindWeightsWhereTheyFit) {
  const std::string index = R"({"gain":{"dtype":"F32","shape":[4],"data_offsets":[0,16]},)"
                            R"("bias":{"dtype":"F32","shape":[4],"data_offsets":[16,32]}})";
  const uint64_t length = index.size();
  const float values[] = {2, 4, 8, 16, 1, 1, 1, 100};
  Write("w.safetensors",
        Cat(std::string(reinterpret_cast<const char*>(&length), sizeof length), index,
            std::string(reinterpret_cast<const char*>(values), sizeof values)));
  const Outcome compiled = Graphc({"compile", "encode.hlo", "decode.hlo", "--name", "codec",
                                   "--weights", "w.safetensors", "--alias", "x=y"});
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  EXPECT_EQ(compiled.err, "");

  const std::string start = R"(#include <stdio.h>
#include "codec.h"
static float x[CODEC_ENCODE_X_COUNT] = {1, 2, 3, 4}, y[CODEC_DECODE_Y_COUNT];
int main(void) {
)";
  const std::string end = R"(  return printf("%g %g", x[3], y[3]) < 0;
}
)";
  Write("app.c", start + R"(static codec_arena arena;
  if (codec_encode_run(&arena, x, x) || codec_decode_run_with(NULL, &arena, x, y)) return 1;
)" + end);
  Write("app.cc", start + R"(static codec_graph codec;
  if (codec.run_encode(x, x) || codec.run_decode(x, y)) return 1;
)" + end);
  ASSERT_EQ(Cc({"app.c", "libcodec.a", "-o", "c"}).err, "");
  ASSERT_EQ(Cxx({"app.cc", "libcodec.a", "-o", "cxx"}).err, "");
  EXPECT_EQ(Execute("./c").out, "64 104");
  EXPECT_EQ(Execute("./cxx").out, "64 104");
}

TEST_F(SeveralModulesTest, ShareWeightsKernelsAndOneArena) {
  const auto layers = [](int rows) {
    return Parse(Cat("ENTRY main { x = f32[", rows, R"(,4] parameter(0)
      w = f32[4,4] constant({{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 8, 7, 6}, {5, 4, 3, 1}})
      h = f32[)",
                     rows, R"(,4] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
      t = f32[)",
                     rows, R"(,4] tanh(h)
      ROOT y = f32[)",
                     rows, ",4] dot(t, w), lhs_contracting_dims={1}, rhs_contracting_dims={0} }"));
  };
  const auto compile = [&](const std::vector<int>& rows) {
    std::vector<NamedModule> modules;
    for (int count : rows) modules.push_back({Cat("m", modules.size()), layers(count)});
    return CompileLibrary(std::move(modules), HostOptions(Offload::kNever),
                          {.name = "lib", .llvm_ir = true});
  };
  const auto kernels = [](const Library& library) {
    return llvm::StringRef(library.code.llvm_ir).count("define internal void @kernel");
  };
  const Library one = compile({64}), twice = compile({64, 64}), larger = compile({64, 256});
  ASSERT_GT(one.code.weight_bytes, 0);
  ASSERT_GT(kernels(one), 0);
  EXPECT_EQ(twice.code.weight_bytes, one.code.weight_bytes);
  EXPECT_EQ(kernels(twice), kernels(one));
  EXPECT_GT(ArenaBytes(larger.functions), ArenaBytes(one.functions));
  EXPECT_EQ(ArenaBytes(larger.functions), larger.functions[1].plan.arena_bytes);
}

TEST_F(SeveralModulesTest, KeepMacrosApartThatWouldSpellTheSame) {
  Write("a.hlo", "HloModule a\nENTRY e { ROOT b_c = f32[1] parameter(0) }");
  Write("a_b.hlo", "HloModule b\nENTRY e { ROOT c = f32[2] parameter(0) }");
  ASSERT_EQ(Graphc({"compile", "a.hlo", "a_b.hlo", "--name", "lib"}).err, "");
  Write("app.c", "#include \"lib.h\"\n");
  EXPECT_EQ(Cc({"-c", "app.c"}).err, "");
}

TEST_F(SeveralModulesTest, TakeOnlyTheSizesThatTheirInputsHave) {
  Write("rows.hlo",
        "HloModule m\nENTRY e { x = f32[<=8] parameter(0) ROOT y = f32[<=8] add(x, x) }");
  ASSERT_EQ(Graphc({"compile", "encode.hlo", "rows.hlo", "--name", "lib", "--dim", "n=1..8"}).err,
            "");
  Write("app.c", R"(#include "lib.h"
int main(void) {
  static lib_arena arena;
  float x[4] = {1, 2, 3, 4}, y[4], z[4] = {0};
  return lib_encode_run(&arena, x, x, y) || lib_rows_run(&arena, 3, y, z) || z[2] != 18 || z[3] != 0;
}
)");
  ASSERT_EQ(Cc({"app.c", "liblib.a", "-o", "app"}).err, "");
  EXPECT_EQ(Execute("./app").status, 0);
  EXPECT_THAT(
      Graphc({"compile", "encode.hlo", "decode.hlo", "--name", "lib", "--dim", "n=1..8"}).err,
      HasSubstr("--dim names 'n', but the module has no such dimension"));
}

TEST_F(SeveralModulesTest, OfAnyFormatMayLackADimensionThatAnotherHas) {
  Words command = {"compile", "--name=lib", "--dim=batch=1..2"};
  for (const std::string format : {"mlir", "onnx", "tflite"}) {
    Write(format + "." + format, Read(GRAPHC_SOURCE_DIR "/tests/docs/files/model." + format));
    command.push_back(format + "." + format);
  }
  EXPECT_THAT(Graphc(command).err, HasSubstr("has no such dimension"));
  command.emplace_back(GRAPHC_SOURCE_DIR "/tests/docs/files/batched.mlir");
  ASSERT_EQ(Graphc(command).err, "");
  EXPECT_THAT(Read("lib.h"), HasSubstr("lib_onnx_run(void* arena, const float* x"));
  EXPECT_THAT(Read("lib.h"), HasSubstr("size_t batch"));
}

TEST_F(SeveralModulesTest, NeedALibraryName) {
  EXPECT_EQ(Graphc({"compile", "encode.hlo", "decode.hlo"}).status, 2);
  EXPECT_EQ(Graphc({"explain", "encode.hlo", "decode.hlo"}).status, 2);
}

TEST_F(SeveralModulesTest, AreNumberedWhereFileNamesCollide) {
  Write("a-b.hlo", kEncode);
  Write("A\u00E9b.hlo", kDecode);
  EXPECT_THAT(Graphc({"compile", "a-b.hlo", "A\u00E9b.hlo", "--name", "lib"}).err,
              HasSubstr("gets 'A_b_2'"));
  Write("app.c", R"(#include "lib.h"
int f(float* x) { return lib_a_b_run(0, x, x, x) | lib_A_b_2_run(0, x, x, x, x); }
)");
  EXPECT_EQ(Cc({"-c", "app.c"}).err, "");
}

}  // namespace
}  // namespace graphc
