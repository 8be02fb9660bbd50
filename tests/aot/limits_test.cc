// Input past a limit is refused by name, in a process that may take 1 GB and little processor time.
#include <gmock/gmock.h>
#include <llvm/Support/Compiler.h>

#include <functional>

#include "ir/limits.h"
#include "ir/text.h"
#include "tests/support/workspace.h"

namespace graphc {
namespace {

std::string Repeat(int64_t count, const std::function<std::string(int64_t)>& item) {
  std::string text;
  for (int64_t i = 0; i < count; ++i) text += item(i);
  return text;
}

std::string Repeat(int64_t count, const std::string& item) {
  return Repeat(count, [&](int64_t) { return item; });
}

std::string Hlo(const std::string& body, const std::string& before = "") {
  return Cat("HloModule m\n", before, "ENTRY e {\n", body, "\n}\n");
}

std::string Mlir(const std::string& type, const std::string& body = "") {
  return Cat("func.func @main(%x: ", type, ") -> ", type, " {\n", body, "return %x : ", type,
             "\n}\n");
}

// Computations c0 to cN, in which `root` gives the result from x, p and the computation before.
std::string Chain(int64_t count, const std::function<std::string(const std::string&)>& root) {
  const auto link = [&](int64_t i) {
    return Cat("c", i + 1, " { x = f32[] parameter(0)\n p = pred[] is-finite(x)\n ROOT y = f32[] ",
               root(Cat("c", i)), " }\n");
  };
  return Hlo(Cat("x = f32[] parameter(0)\nROOT y = f32[] call(x), to_apply=c", count),
             "c0 { x = f32[] parameter(0)\n ROOT y = f32[] sine(x) }\n" + Repeat(count, link));
}

class LimitsTest : public testing::Test, protected Workspace {
 protected:
  static void ExpectRefused(Words arguments, const std::string& message) {
    // ASan reserves terabytes of addresses.
    const char* caps = LLVM_ADDRESS_SANITIZER_BUILD ? "" : "ulimit -v 1000000 && ulimit -t 10 && ";
    arguments.insert(arguments.begin(), {"-c", Cat(caps, R"(exec "$0" "$@")"), ToolPath()});
    const Outcome outcome = Execute("sh", arguments);
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.err, testing::HasSubstr(message));
  }

  static void ExpectModuleRefused(const std::string& path, const std::string& text,
                                  const std::string& message) {
    Write(path, text);
    ExpectRefused({"compile", path}, message);
  }

  static void ExpectWeightsRefused(const std::string& path, const std::string& bytes,
                                   const std::string& message) {
    Write("m.hlo", Hlo("x = f32[] parameter(0)"));
    Write(path, bytes);
    ExpectRefused({"compile", "m.hlo", "--weights", path}, message);
  }
};

TEST_F(LimitsTest, FileSize) {
  Execute("truncate", {"-s", Cat(kMaxFileBytes + 1), "sparse.hlo"});
  ExpectRefused({"compile", "sparse.hlo"}, "limit of 8 GiB");
  // Its own limit comes first, and so before the file is mapped.
  Execute("truncate", {"-s", Cat(kMaxFileBytes + 1), "sparse.onnx"});
  ExpectRefused({"compile", "sparse.onnx"}, "limit of 2 GiB");
}

TEST_F(LimitsTest, RankAndElements) {
  ExpectModuleRefused("m.hlo", Hlo(Cat("x = f32[", Repeat(kMaxRank, "1,"), "1] parameter(0)")),
                      "33 axes");
  ExpectModuleRefused("m.mlir", Mlir(Cat("tensor<", Repeat(kMaxRank + 1, "1x"), "f32>")),
                      "33 axes");
  ExpectModuleRefused("m.hlo", Hlo("x = f32[4294967296,4294967296] parameter(0)"), "too large");
  ExpectModuleRefused("m.mlir", Mlir("tensor<4294967296x4294967296xf32>"), "too large");
  ExpectModuleRefused(
      "m.hlo", Hlo(Cat("x = (", Repeat(20 * kMaxTupleElements, "s8[],"), "s8[]) parameter(0)")),
      "more elements than the limit");
}

TEST_F(LimitsTest, Nesting) {
  constexpr int64_t kDeep = 100'000;
  ExpectModuleRefused("m.hlo", Hlo("x = " + Repeat(kDeep, "(")), "nested more than 200");
  ExpectModuleRefused("m.mlir", Repeat(kDeep, "module {"), "nested more than 200");
  ExpectModuleRefused(
      "m.hlo", Chain(kMaxNesting, [](const std::string& c) { return "call(x), to_apply=" + c; }),
      "limit of 200");
}

TEST_F(LimitsTest, Instructions) {
  const auto sine = [](int64_t i) { return Cat("x", i + 1, " = f32[] sine(x", i, ")\n"); };
  ExpectModuleRefused("m.hlo",
                      Hlo("x0 = f32[] parameter(0)\n" + Repeat(kMaxInstructionsInText, sine)),
                      "limit of 400000");
  const auto op = [](int64_t i) { return Cat("%", i, " = stablehlo.sine %x : tensor<f32>\n"); };
  ExpectModuleRefused("m.mlir", Mlir("tensor<f32>", Repeat(kMaxInstructionsInText, op)),
                      "limit of 400000");
}

TEST_F(LimitsTest, InstructionsAfterExpansion) {
  const auto power = [](int64_t i) { return Cat("x", i + 1, " = c64[4] power(x", i, ", x0)\n"); };
  ExpectModuleRefused("m.hlo", Hlo("x0 = c64[4] parameter(0)\n" + Repeat(30'000, power)),
                      "limit of 600000");
}

TEST_F(LimitsTest, BranchesThatDoubleAtEachLevel) {
  const auto branch = [](const std::string& c) {
    return Cat("conditional(p, x, x), true_computation=", c, ", false_computation=", c);
  };
  ExpectModuleRefused("m.hlo", Chain(40, branch), "limit of 600000");
}

TEST_F(LimitsTest, Weights) {
  const auto field = [](uint64_t value, size_t bytes) {
    return std::string(reinterpret_cast<const char*>(&value), bytes);
  };
  const std::string header = Cat("{\"a\":[", Repeat(5'000'000, "0,"), "0]}");
  ExpectWeightsRefused("w.safetensors", field(header.size(), 8) + header, "limit of 8 MiB");

  // A zip file's directory, in which each of three members claims 3 GiB.
  const std::string member =
      Cat("PK\1\2", std::string(20, '\0'), field(3ULL << 30, 4), std::string(18, '\0'));
  const std::string end = Cat("PK\5\6", std::string(6, '\0'), field(3, 2), std::string(10, '\0'));
  ExpectWeightsRefused("w.npz", Repeat(3, member) + end, "limit of 8 GiB");
}

TEST_F(LimitsTest, TargetFiles) {
  const std::pair<std::string, const char*> cases[] = {
      {Repeat(2 << 20, "#"), "at most 1MiB"},
      {"triple: " + Repeat(100'000, "["), "nested too deeply"},
      {",", "a stray character"}};
  for (const auto& [text, message] : cases) {
    Write("t.yaml", text);
    ExpectRefused({"target", "t.yaml"}, message);
  }
}

}  // namespace
}  // namespace graphc
