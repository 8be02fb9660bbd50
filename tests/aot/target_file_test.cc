#include "aot/target_file.h"

#include <gmock/gmock.h>

#include "aot/sizes.h"
#include "codegen/machine.h"
#include "tests/support/errors.h"

namespace graphc {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Target FromText(const std::string& text) { return ParseTarget(MakeSource("t.yaml", text)); }

TEST(TargetFileTest, ReadsEveryKey) {
  const Target target = FromText(R"(
triple: armv7a-linux-gnueabi
cpu: cortex-a15  # a comment
features: [+hwdiv, -neon]
cores: 4
caches: {l1: 64KB, l2: 1.5 MiB}
arena_limit: 1000
optimize: size
float_abi: softfp
pic: false
toolchain:
  cc: [my cc, -static]
  run: [qemu-arm, "a,b"]
)");
  for (const Target& t : {target, FromText(PrintTarget(target))}) {
    EXPECT_EQ(t.cpu, "cortex-a15");
    EXPECT_TRUE(t.Has("vfp4"));
    EXPECT_FALSE(t.Has("neon"));
    EXPECT_EQ(t.cores, 4);
    EXPECT_EQ(t.l1_bytes, 65536);
    EXPECT_EQ(t.l2_bytes, 1572864);
    EXPECT_EQ(t.arena_limit_bytes, 1000);
    EXPECT_TRUE(t.optimize_size);
    EXPECT_EQ(t.float_abi, FloatAbi::kSoftFp);
    EXPECT_FALSE(t.position_independent);
    EXPECT_THAT(t.toolchain_cc, ElementsAre("my cc", "-static"));
    EXPECT_THAT(t.toolchain_run, ElementsAre("qemu-arm", "a,b"));
  }
}

TEST(TargetFileTest, ReadsAFileAsEditorsSaveIt) {
  EXPECT_EQ(
      PrintTarget(FromText("\xEF\xBB\xBF# caf\xC3\xA9\r\nTriple:\tAArch64-Linux-GNU\r\n"
                           "caches:\r\n\tL1: 64kib\r\nCPU: Cortex-A76")),
      PrintTarget(FromText("triple: aarch64-linux-gnu\ncpu: cortex-a76\ncaches: {l1: 64KiB}")));
}

TEST(TargetFileTest, ReadsTabsAmongSpacesAndOtherBlanks) {
  const std::string start = "triple: wasm32\ntoolchain:\n";
  const std::string clean = PrintTarget(FromText(start + "  cc: [a]\n  run: [b, c]"));
  for (const char* rest : {"\tcc: [a]\n    run: [b, c]", "  cc: [a]\n  run:\n\t\t- b\n    - c",
                           "  cc: [a]\r  run: [b, c]\r",
                           " \xC2\xA0"
                           "cc:\xC2\xA0[a]\n  run: [b, c]"}) {
    EXPECT_EQ(PrintTarget(FromText(start + rest)), clean) << rest;
  }
  EXPECT_THAT(ErrorFrom([&] { FromText(start + "\tcc: [a]\r\n    ran: [b]"); }),
              HasSubstr("t.yaml:4:5: error: unknown key 'ran'"));
}

TEST(TargetFileTest, PointsAtTheFaultInUtf16) {
  std::string text = "\xFF\xFE";
  for (const char c : std::string_view("triple: wasm32\r\ncpus: x")) text += {c, '\0'};
  EXPECT_THAT(ErrorFrom([&] { FromText(text); }), HasSubstr("t.yaml:2:1: error: unknown key"));
}

TEST(TargetFileTest, PresetsAndTheHostPrintAsThemselves) {
  std::vector<Target> targets = {HostTarget()};
  for (const std::string& name : PresetNames()) targets.push_back(LoadTarget(name));
  for (const Target& target : targets) {
    EXPECT_EQ(PrintTarget(FromText(PrintTarget(target))), PrintTarget(target));
    EXPECT_EQ(target.cores, std::nullopt);
  }
  EXPECT_FALSE(LoadTarget("cortex-m4").position_independent);
  EXPECT_TRUE(LoadTarget("raspberry-pi-5").position_independent);
}

TEST(TargetFileTest, SaysWhatIsWrong) {
  const std::pair<std::string, const char*> cases[] = {
      {"feature: []", "t.yaml:2:1: error: unknown key 'feature'"},
      {"feature: []", "did you mean 'features'?"},
      {"caches: {l3: 1MB}", "unknown key 'l3'"},
      {"caches: {l1: 32}", "'l1' must be at least 1KiB"},
      {"arena_limit: lots", "must be a size"},
      {"cores: 0", "from 1 to"},
      {"features: +avx2", "must be a list"},
      {"optimize: fast", "one of speed, size"},
      {"triple: wasm32", "given twice"},
      {"cpu: haswel", "did you mean 'haswell'?"},
      {"cpu: lakeavx512", "did you mean 'skylake-avx512'?"},
      {"cpu: [", "not valid YAML"},
      {"cpu: " + std::string(100000, '['), "not valid YAML"},
      {"---\ntriple: wasm32", "2 targets"},
  };
  for (const auto& row : cases) {
    EXPECT_THAT(ErrorFrom([&] { FromText("triple: x86_64-linux-gnu\n" + row.first); }),
                HasSubstr(row.second));
  }
  EXPECT_THAT(ErrorFrom([] { FromText("cpu: haswell"); }), HasSubstr("no 'triple'"));
  EXPECT_THAT(ErrorFrom([] { LoadTarget("rasberry-pi-4"); }), HasSubstr("'raspberry-pi-4'?"));
}

TEST(SizesTest, ReadsOnlyWholeSizes) {
  EXPECT_EQ(ParseSize("2g"), int64_t{2} << 30);
  EXPECT_EQ(ParseSize("12 B"), 12);
  for (const char* text :
       {"", "KB", "-1", "1.5", "1,024", "1.2.3K", "1KM", "1e3", "99999999999G"}) {
    EXPECT_EQ(ParseSize(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace graphc
