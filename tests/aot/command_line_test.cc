#include <gmock/gmock.h>
#include <llvm/Support/JSON.h>

#include "aot/depfile.h"
#include "aot/target_file.h"
#include "ir/formats/npy.h"
#include "ir/text.h"
#include "tests/support/modules.h"
#include "tests/support/workspace.h"

namespace graphc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr char kDigits[] = GRAPHC_SOURCE_DIR "/examples/digits/digits.hlo";
constexpr char kLayer[] = R"(HloModule layer
ENTRY main {
  x = f32[2,2] parameter(0)
  w = f32[2,3] constant({{1, 2, 3}, {4, 5, 6}})
  product = f32[2,3] dot(x, w), lhs_contracting_dims={1}, rhs_contracting_dims={0}
  y = f32[2,3] negate(product)
  signs = pred[2,2] compare(x, x), direction=EQ
  ROOT t = (f32[2,3], pred[2,2]) tuple(y, signs)
})";

class CommandLineTest : public testing::Test, protected Workspace {
 protected:
  CommandLineTest() {
    Write("layer.hlo", kLayer);
    Write("x.npy", PrintNpy(Literal::FromFloats({Type::kF32, {2, 2}}, {1, 0, 1, 1})));
  }

  // What the tool prints. It must succeed, and be silent otherwise.
  static std::string Succeed(const Words& arguments) {
    const Outcome outcome = Graphc(arguments);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.err, "");
    return outcome.out;
  }
};

TEST_F(CommandLineTest, RunWritesEachOutput) {
  for (const char* mode : {"--reference", "--offload=always", "--offload=never", "--threads=2"}) {
    Succeed({"run", "--input", "x.npy", "layer.hlo", "--output-dir", "a/b", mode});
    EXPECT_THAT(List("a/b"), ElementsAre("output0.npy", "output1.npy"));
    EXPECT_EQ(ParseNpy(ReadFile("a/b/output0.npy")).value,
              Literal::FromFloats({Type::kF32, {2, 3}}, {-1, -2, -3, -5, -7, -9}));
  }
}

TEST_F(CommandLineTest, VerifyAndBenchDrawTheirInputs) {
  EXPECT_EQ(Succeed({"verify", "layer.hlo"}),
            "output 0 ('y') f32[2,3]: agrees\noutput 1 ('signs') pred[2,2]: agrees\n");
  EXPECT_THAT(Succeed({"bench", "layer.hlo", "--seconds", "0"}),
              testing::MatchesRegex("[0-9.]+ us per call\n"));
}

TEST_F(CommandLineTest, BenchProfilesEachKernel) {
  const std::string report = Succeed({"bench", kDigits, "--profile", "--seconds", "0"});
  EXPECT_THAT(report, testing::ContainsRegex("% +1 +[0-9.]+ +[0-9.]+ .* convolution f32"));
  EXPECT_THAT(report, testing::ContainsRegex("f32 multiply-adds +[0-9.]+ GFLOP/s"));
  EXPECT_THAT(report, testing::ContainsRegex("\\(L2\\) +[0-9.]+ GB/s"));
}

TEST_F(CommandLineTest, VerifyFailsOnADifference) {
  // Sums of 288 terms, in another order, cannot all round alike.
  const Outcome outcome = Graphc({"verify", kDigits, "--tolerance", "0"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("1 of 1 outputs differ"));
  EXPECT_THAT(outcome.out, HasSubstr("the first instruction that differs is 'conv_general"));
}

TEST_F(CommandLineTest, CompileEmitsEachForm) {
  Write("my $target.yaml", Succeed({"target"}));
  Succeed({"compile", "layer.hlo", "-o", "out", "--name", "m", "--emit", "lib,obj,asm,llvm,hlo",
           "--depfile", "out/m.d", "--target", "my $target.yaml"});
  EXPECT_THAT(List("out"),
              ElementsAre("libm.a", "m.d", "m.h", "m.ll", "m.o", "m.optimized.hlo", "m.s"));
  EXPECT_THAT(Read("out/libm.a"), HasSubstr(Read("out/m.o")));
  EXPECT_THAT(Read("out/m.s"), HasSubstr("m_run:"));
  EXPECT_THAT(Read("out/m.ll"), HasSubstr("@m_run("));
  EXPECT_EQ(Read("out/m.optimized.hlo"), Succeed({"opt", "layer.hlo"}));
  EXPECT_THAT(Read("out/m.d"), testing::MatchesRegex(
                                   R"(out/m.h .*out/libm.a: /.*/layer.hlo /.*/my\\ \$\$target.yaml)"
                                   "\n"));
}

TEST(DepfileTest, EscapesWhatMakeWouldMisread) {
  EXPECT_EQ(PrintDepfile({"a b"}, {"#c", "d:e", R"(f\ g\h)"}), R"(a\ b: \#c d\:e f\\\ g\h)"
                                                               "\n");
  EXPECT_THROW(PrintDepfile({"a"}, {"b\nc"}), Error);
}

TEST_F(CommandLineTest, MakeReadsAnyPathInTheDepfile) {
  Write("Makefile", "m.h:\n\t$(info read <$(lastword $^)>)\ninclude m.d\n");
  for (const std::string path : {"lr=0.1/m.hlo", "a;b.hlo", "a|b.hlo", "$#:.hlo"}) {
    Write(path, kLayer);
    Succeed({"compile", path, "--name", "m", "--depfile", "m.d"});
    const Outcome made = Execute("make", {"--always-make", "m.h"});
    EXPECT_THAT(made.out, HasSubstr(path + ">"));
    EXPECT_EQ(made.status, 0) << made.err;
  }
}

TEST_F(CommandLineTest, AnOutputReplacesNoInputPipeOrLink) {
  EXPECT_THAT(Graphc({"explain", "layer.hlo", "--html", "./layer.hlo"}).err,
              HasSubstr("--html would overwrite the input 'layer.hlo'"));
  EXPECT_EQ(Graphc({"compile", "layer.hlo", "--depfile", "layer.hlo"}).status, 1);
  EXPECT_EQ(Read("layer.hlo"), kLayer);

  Write("real.h", "");
  const Outcome outcome = Execute("sh", {"-ec", R"(mkfifo pipe; exec 3<>pipe; ln -s real.h layer.h
      "$0" compile layer.hlo --depfile pipe; test -p pipe; test -L layer.h; head -n 1 <&3)",
                                         ToolPath()});
  EXPECT_THAT(outcome.out, HasSubstr("layer.hlo")) << outcome.err;
  EXPECT_THAT(Read("real.h"), HasSubstr("layer_run"));
}

TEST_F(CommandLineTest, WarnsOfAHeaderThatWouldHideTheSystems) {
  Write("features.hlo", kLayer);
  EXPECT_THAT(Graphc({"compile", "features.hlo"}).err, HasSubstr("warning: features.h hides"));
  Succeed({"compile", "features.hlo", "--name", "feature"});
}

TEST_F(CommandLineTest, CompilesForEveryPreset) {
  for (const std::string& preset : PresetNames()) {
    SCOPED_TRACE(preset);
    Succeed({"compile", "layer.hlo", "--target", preset, "-o", preset});
    EXPECT_THAT(Read(preset + "/liblayer.a"), testing::StartsWith("!<arch>\n"));
  }
}

TEST_F(CommandLineTest, TheSameModuleAnywhereGivesTheSameBytes) {
  Write("elsewhere/layer.hlo", kLayer);
  Succeed({"compile", "layer.hlo", "-o", "a"});
  Succeed({"compile", "elsewhere/layer.hlo", "-o", "b"});
  EXPECT_EQ(Read("a/liblayer.a"), Read("b/liblayer.a"));
  EXPECT_EQ(Read("a/layer.h"), Read("b/layer.h"));
}

TEST_F(CommandLineTest, AModuleAsWindowsSavesItGivesTheSameBytes) {
  for (const std::string path : {"m.hlo", "m.mlir"}) {
    const std::string clean =
        path == "m.hlo" ? kLayer : Read(GRAPHC_SOURCE_DIR "/tests/docs/files/model.mlir");
    std::string utf8 = "\xEF\xBB\xBF// caf\xC3\xA9\r\n", utf16 = "\xFF\xFE";
    for (const char c : llvm::StringRef(clean).trim()) {
      utf8 += c == '\n' ? "\r\n\t" : Cat(c);
      utf16 += Cat(c, '\0');
    }
    Write(path, clean);
    Succeed({"compile", path, "-o", "clean"});
    for (const std::string& text : {utf8, utf16}) {
      Write(path, text);
      Succeed({"compile", path, "-o", "saved"});
      EXPECT_EQ(Read("saved/libm.a"), Read("clean/libm.a"));
      EXPECT_EQ(Read("saved/m.h"), Read("clean/m.h"));
    }
  }
}

TEST_F(CommandLineTest, AHeaderAlwaysMatchesTheArchiveBesideIt) {
  Write("a/liblayer.a", "old");
  Succeed({"compile", "layer.hlo", "-o", "a", "--emit", "asm"});
  EXPECT_NE(Read("a/liblayer.a"), "old");

  Write("b/liblayer.a", "old");
  Write("b/layer.h/is_a_folder", "");
  const Outcome outcome = Graphc({"compile", "layer.hlo", "-o", "b"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write 'b/layer.h'"));
  EXPECT_THAT(List("b"), ElementsAre("layer.h", "liblayer.a"));
  EXPECT_EQ(Read("b/liblayer.a"), "old");
}

TEST_F(CommandLineTest, AFailedWriteLeavesTheEarlierFiles) {
  Write("out/liblayer.a", "old");
  const Outcome outcome =
      Execute("sh", {"-c", R"(ulimit -f 1 && exec "$0" compile layer.hlo -o out)", ToolPath()});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, HasSubstr("cannot write 'out/liblayer.a'"));
  EXPECT_THAT(List("out"), ElementsAre("liblayer.a"));
  EXPECT_EQ(Read("out/liblayer.a"), "old");
}

TEST_F(CommandLineTest, ASignalNeverLeavesANewHeaderBesideAnOldArchive) {
  Write("signal.c", R"(#define _POSIX_C_SOURCE 200809L
    #include <fcntl.h>
    #include <signal.h>
    #include <stdio.h>
    int rename(const char* from, const char* to) {
      static int calls;
      if (++calls == CALL) raise(SIGNAL);
      return renameat(AT_FDCWD, from, AT_FDCWD, to);
    })");
  struct Case {
    const char *signal, *call;
    bool is_archive_new, is_header_new;
  };
  for (const Case& c : {Case{"SIGKILL", "1", false, false}, Case{"SIGKILL", "2", true, false},
                        Case{"SIGTERM", "2", true, true}}) {
    ASSERT_EQ(Cc({"-shared", "-fPIC", Cat("-DSIGNAL=", c.signal), Cat("-DCALL=", c.call),
                  "signal.c", "-o", "signal.so"})
                  .err,
              "");
    Write("liblayer.a", "old");
    Write("layer.h", "old");
    EXPECT_NE(Execute("env", {"LD_PRELOAD=./signal.so", ToolPath(), "compile", "layer.hlo"}).status,
              0);
    EXPECT_EQ(Read("liblayer.a") != "old", c.is_archive_new);
    EXPECT_EQ(Read("layer.h") != "old", c.is_header_new);
  }
}

TEST_F(CommandLineTest, OnlyATerminalGetsProgressAndASummary) {
  // script(1) lends the command a terminal.
  const auto on_terminal = [](const std::string& arguments) {
    return Execute("script", {"-qec", "TERM=xterm '" + ToolPath() + "' " + arguments, "/dev/null"})
        .out;
  };
  EXPECT_THAT(on_terminal("bench layer.hlo --seconds 1.2"),
              testing::ContainsRegex(" s. timing\r\x1b.K[0-9.]+ us per call"));
  EXPECT_THAT(on_terminal("compile layer.hlo"),
              testing::ContainsRegex("code .*weights .*arena .*stack "));
  Succeed({"bench", "layer.hlo", "--seconds", "0.7"});
}

TEST_F(CommandLineTest, ExplainListsHostIslands) {
  Write("host.hlo", R"(HloModule host
ENTRY main {
  x = f32[4] parameter(0)
  marked = f32[4] exponential(x), frontend_attributes={_xla_compute_type="host"}
  ROOT y = f32[4] negate(marked)
})");
  EXPECT_THAT(Succeed({"explain", "host.hlo"}), testing::ContainsRegex("0 +host +marked\n"));
}

TEST_F(CommandLineTest, ExplainNamesTheLayerOfEachFormat) {
  for (const auto& [format, layer] :
       {std::pair{"mlir", "/dot_general"}, {"onnx", "linear"}, {"tflite", "/MatMul"}}) {
    EXPECT_THAT(Succeed({"explain", Cat(GRAPHC_SOURCE_DIR "/tests/docs/files/model.", format)}),
                testing::ContainsRegex(Cat("\ndot\\.[0-9]+ .*", layer)));
  }
}

TEST_F(CommandLineTest, ExplainFindsDotsInsideFusions) {
  for (const std::string engine : {"xnnpack", "native"}) {
    const bool offload = engine == "xnnpack";
    Words arguments = {"explain", "layer.hlo", "--target=x86-64-v3",
                       offload ? "--offload=always" : "--offload=never"};
    EXPECT_THAT(Succeed(arguments), testing::ContainsRegex("f32.2,3. +24 +" + engine));
    arguments.emplace_back("--json");
    const llvm::json::Value report = llvm::cantFail(llvm::json::parse(Succeed(arguments)));
    const llvm::json::Object& totals = *report.getAsObject();
    EXPECT_EQ(totals.getInteger("flops"), 24);
    EXPECT_GE(totals.getInteger("weight_bytes"), 24);
    EXPECT_GE(totals.getInteger("arena_bytes"), 0);
    EXPECT_EQ(totals.getArray("islands")->size(), offload ? 1U : 0U);
    ASSERT_EQ(totals.getArray("dots")->size(), 1U);
    const llvm::json::Object& dot = *totals.getArray("dots")->front().getAsObject();
    EXPECT_EQ(dot.getString("name")->str(), "product");
    EXPECT_EQ(dot.getString("engine")->str(), engine);
    EXPECT_EQ(dot.getString("compute_type")->str(), "f32");
  }
}

TEST_F(CommandLineTest, OptRunsOnlyThePassesNamed) {
  EXPECT_THAT(Succeed({"opt", "layer.hlo", "--passes", "inline,simplify"}),
              Not(HasSubstr("fusion")));
  const std::string all = Succeed({"opt", "layer.hlo", "--passes", "all"});
  EXPECT_THAT(all, HasSubstr("fusion"));
  EXPECT_EQ(Parse(all)->name(), "layer");
}

TEST_F(CommandLineTest, BadInputGivesOneMessageStatusOneAndNoFiles) {
  Write("syntax.hlo", "HloModule m\nENTRY e {\n  x = f32[2 parameter(0)\n}");
  Write("shapes.hlo",
        "HloModule m\nENTRY e {\n  x = f32[2] parameter(0)\n  y = f32[3] add(x, x)\n}");
  Write("key.yaml", "triple: x86_64-linux-gnu\ncpus: haswell\n");
  Write("wide.npy", PrintNpy(Literal({Type::kF64, {2, 2}})));
  const std::pair<Words, const char*> cases[] = {
      {{"compile", "missing.hlo"}, "missing.hlo"},
      {{"compile", "x.npy"}, "as_text"},
      {{"compile", "syntax.hlo"}, "syntax.hlo:3:"},
      {{"compile", "shapes.hlo"}, "shapes.hlo:4:"},
      {{"compile", "layer.hlo", "--target", "key.yaml"}, "did you mean 'cpu'?"},
      {{"compile", "layer.hlo", "--weights", "x.npy"}, ".safetensors"},
      {{"compile", kDigits, "--arena-limit=8"}, "limit is 8"},
      {{"run", "layer.hlo"}, "the module takes 1, but got 0"},
      {{"run", "layer.hlo", "--input", "wide.npy"}, "f64[2,2], but input 0 ('x') is f32[2,2]"},
      {{"run", "layer.hlo", "--input", "x.npy", "--target", "apple-m1"}, "toolchain"},
  };
  for (auto [arguments, message] : cases) {
    arguments.insert(arguments.end(), {"-o", "out"});
    const Outcome outcome = Graphc(arguments);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, HasSubstr(message));
    EXPECT_EQ(llvm::StringRef(outcome.err).count("error:"), 1U) << outcome.err;
    EXPECT_THAT(List("out"), IsEmpty());
  }
}

TEST_F(CommandLineTest, BadUsageGivesStatusTwo) {
  for (const Words& arguments : {Words{},
                                 {"compyle"},
                                 {"compile"},
                                 {"run", "layer.hlo"},
                                 {"opt", "layer.hlo", "--passes=none"}}) {
    EXPECT_EQ(Graphc(arguments).status, 2);
  }
  for (const char* option : {"--fast", "--offload=maybe", "--emit=exe", "--name=a-b", "--threads=0",
                             "--dim=batch", "--dim=batch=-1", "--alias=x", "--arena-limit=big"}) {
    const Outcome outcome = Graphc({"compile", "layer.hlo", option});
    EXPECT_EQ(outcome.status, 2) << option;
    EXPECT_NE(outcome.err, "");
  }
  EXPECT_THAT(Succeed({"--help"}), HasSubstr("Examples:\n  graphc compile"));
  EXPECT_THAT(Succeed({"verify", "--help"}), HasSubstr("Examples:\n  graphc verify"));
}

TEST_F(CommandLineTest, DimFixesASymbolicDimension) {
  Write("copy.mlir", R"(module {
  func.func public @main(%x: tensor<?xf32>) -> tensor<?xf32> {
    return %x : tensor<?xf32>
  }
})");
  EXPECT_THAT(Succeed({"opt", "copy.mlir", "--dim", "arg0_axis0=3", "--passes", "inline"}),
              HasSubstr("f32[3]"));
}

}  // namespace
}  // namespace graphc
