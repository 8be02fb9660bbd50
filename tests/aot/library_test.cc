// Generated libraries and headers, in real C and C++ programs.
#include <gmock/gmock.h>

#include "aot/executable.h"
#include "aot/header.h"
#include "aot/thread_pool.h"
#include "aot/toolchain.h"
#include "codegen/machine.h"
#include "ir/text.h"
#include "tests/support/errors.h"
#include "tests/support/modules.h"
#include "tests/support/workspace.h"

namespace graphc {
namespace {

using testing::HasSubstr;
using testing::Not;

constexpr char kDigits[] = GRAPHC_SOURCE_DIR "/examples/digits/digits.hlo";

constexpr char kStep[] = R"(HloModule step
ENTRY main {
  state = f32[2,2] parameter(0)
  weights = f32[2,2] constant({{1, 2}, {3, 4}})
  ROOT next = f32[2,2] dot(state, weights), lhs_contracting_dims={1}, rhs_contracting_dims={0}
})";

class LibraryTest : public testing::Test, protected Workspace {
 protected:
  static void ExpectSuccess(const Outcome& outcome) {
    EXPECT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  }

  // Both share the microkernels and the header's common part.
  static void CompileTwoGraphs() {
    Write("step.hlo", kStep);
    ExpectSuccess(Graphc({"compile", "step.hlo", "--offload", "always", "--alias", "state=next"}));
    ExpectSuccess(Graphc({"compile", kDigits, "--offload", "always"}));
  }
};

TEST_F(LibraryTest, TwoGraphsLinkIntoOneProgramInCAndInCxx) {
  CompileTwoGraphs();
  const std::string common = R"(
#include <stdio.h>
#include "digits.h"
#include "step.h"
#include "step.h"
static float image[DIGITS_IMAGE_COUNT], logits[DIGITS_OUTPUT0_COUNT];
static float state[STEP_STATE_COUNT] = {1, 1, 0, 2};
static int report(int status) {
  static const int shape[DIGITS_IMAGE_RANK] = DIGITS_IMAGE_SHAPE;
  printf("%g %g %g %g %s %d %d", state[0], state[1], state[2], state[3], DIGITS_IMAGE_TYPE,
         shape[1], DIGITS_IMAGE_BYTES);
  return status;
}
)";
  Write("app.c", common + R"(int main(void) {
  static struct { char misaligning; digits_arena arena; } a;
  static step_arena b;
  if ((size_t)&a.arena % DIGITS_ARENA_ALIGN != 0 || sizeof a.arena < DIGITS_ARENA_BYTES) return 9;
  return report(digits_run(&a.arena, image, logits) | step_run_with(NULL, &b, state, state));
}
)");
  Write("app.cc", common + R"(int main() {
  static digits_graph digits;
  step_graph step;
  return report(digits.run(image, logits) | step.run(&state[0], state));
}
)");
  ExpectSuccess(Cc({"app.c", "libdigits.a", "libstep.a", "-lm", "-o", "c"}));
  ExpectSuccess(Cxx({"app.cc", "libdigits.a", "libstep.a", "-o", "cxx"}));
  for (const char* program : {"./c", "./cxx"}) {
    const Outcome outcome = Execute(program);
    ExpectSuccess(outcome);
    EXPECT_EQ(outcome.out, "4 6 6 8 f32 8 256");
  }
  EXPECT_THAT(Read("step.h"), HasSubstr("state and next may be the same buffer"));
  EXPECT_THAT(Read("digits.h"), HasSubstr("LICENSE.XNNPACK"));

  Write("small.cc", "#include \"step.h\"\nfloat x[3];\nint main() { step_graph().run(x, x); }\n");
  EXPECT_THAT(Cxx({"-c", "small.cc"}).err, HasSubstr("smaller than the tensor"));
}

TEST_F(LibraryTest, AMillionCallsFromFourThreadsAgree) {
  ExpectSuccess(Graphc({"compile", GRAPHC_SOURCE_DIR "/examples/tracker/tracker.mlir"}));
  Write("app.c", R"(#include <pthread.h>
#include <string.h>
#include "tracker.h"
typedef struct { float covariance[TRACKER_RESULT_COVARIANCE_COUNT], mean[TRACKER_RESULT_MEAN_COUNT]; } state;
static state start = {{1}, {2, 3}}, want;
static const float reading[TRACKER_READING_COUNT] = {4, 5};

static int step(tracker_arena* arena, state* next) {
  return tracker_run(arena, start.covariance, start.mean, reading, next->covariance, next->mean);
}

static void* call_often(void* arena) {
  for (int i = 0; i < 250000; ++i) {
    state got;
    memset(arena, i, sizeof(tracker_arena));
    if (step(arena, &got) || memcmp(&got, &want, sizeof got)) return arena;
  }
  return NULL;
}

int main(void) {
  static tracker_arena arenas[4];
  pthread_t threads[4];
  if (step(arenas, &want) || !(want.mean[0] > 2)) return 1;
  for (int i = 0; i < 4; ++i) if (pthread_create(&threads[i], NULL, call_often, &arenas[i])) return 2;
  for (int i = 0; i < 4; ++i) {
    void* failed;
    if (pthread_join(threads[i], &failed) || failed) return 3;
  }
}
)");
  ExpectSuccess(Cc({"app.c", "libtracker.a", "-pthread", "-lm", "-o", "app"}));
  ExpectSuccess(Execute("./app"));
}

TEST_F(LibraryTest, AnArchiveNeedsOnlyMemFunctionsAndExportsOnlyItsOwnNames) {
  for (const char* offload : {"always", "never"}) {
    ExpectSuccess(Graphc({"compile", kDigits, "--offload", offload}));
    EXPECT_THAT(Execute("nm", {"-uj", "libdigits.a"}).out,
                testing::MatchesRegex("(mem(cpy|move|set)\n)*"));
    EXPECT_EQ(Execute("nm", {"-gj", "--defined-only", "libdigits.a"}).out,
              "digits_run\ndigits_run_with\ndigits_supported\n");
  }
  EXPECT_THAT(Read("digits.h"), Not(HasSubstr("XNNPACK")));
}

TEST_F(LibraryTest, AnyNamesAndTypesGiveAValidHeader) {
  const std::vector<std::string> names = {"int",
                                          "class",
                                          "a.b",
                                          "a_b",
                                          "A_b",
                                          "Arena",
                                          "hooks",
                                          "*/ x /* ?\?/",
                                          "caf\xC3\xA9\n\\",
                                          "2d",
                                          "",
                                          "I",
                                          "input0",
                                          "errno",
                                          "size_t",
                                          "m_run_with",
                                          "m_graph",
                                          "graphc_tensor",
                                          "graphc_status",
                                          "run",
                                          "NULL",
                                          "stack",
                                          "PRId64",
                                          "L_tmpnam",
                                          "data"};
  Compilation compilation{
      .options = {HostTarget()}, .module = Parse("ENTRY e { ROOT t = () tuple() }"), .name = "m"};
  Write("empty.h", PrintHeader(compilation));
  for (int i = 0; i < static_cast<int>(Type::kToken); ++i) {
    const Shape shape(static_cast<Type>(i), Dims(i % 3, i % 4));
    compilation.plan.inputs.push_back({{names[i % names.size()]}, shape});
  }
  compilation.plan.outputs = {{{"q", {0.5}, {-128}}, {Type::kS8, {2}}},
                              {{"per axis", {1, 0.25}, {0, 1}}, {Type::kS8, {2}}}};
  Write("m.h", PrintHeader(compilation));
  const std::string program = R"(#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include "m.h"
int main(void) {
  const float scales[] = M_PER_AXIS_SCALES;
  printf("%g %d %g %s", M_Q_SCALE, 1-M_Q_ZERO_POINT, scales[1], M_A_B_TYPE);
}
)";
  for (const std::string extension : {".c", ".cc"}) {
    const auto compile = extension == ".c" ? Cc : Cxx;
    Write("app" + extension, program);
    Write("empty" + extension, "#include \"empty.h\"\n");
    ExpectSuccess(compile({"app" + extension, "empty" + extension, "-o", "app"}));
    EXPECT_EQ(Execute("./app").out, "0.5 129 0.25 s4");
  }
}

TEST_F(LibraryTest, AToolchainGivesWhatThisProcessDoes) {
  Options options{HostTarget()};
  options.target.toolchain_cc = {"cc"};
  options.target.toolchain_run = {"env"};
  Compilation compilation = Compile(Parse(kStep), options, {.name = "step"});
  const Leaves inputs = {Literal::FromFloats({Type::kF32, {2, 2}}, {1, 1, 0, 2})};
  const Leaves want = {Literal::FromFloats({Type::kF32, {2, 2}}, {4, 6, 6, 8})};
  EXPECT_EQ(Executable(compilation).Run(inputs), want);
  EXPECT_EQ(RunThroughToolchain(compilation, inputs).outputs, want);

  compilation.options.target.toolchain_cc = {"no-such-compiler"};
  EXPECT_THAT(ErrorFrom([&] { RunThroughToolchain(compilation, inputs); }),
              HasSubstr("cannot find 'no-such-compiler'"));
}

TEST(ThreadPoolTest, RunsEachTaskOnce) {
  const ThreadPool pool(3);
  const graphc_hooks& hooks = *pool.hooks();
  std::vector<int> runs(7);
  for (size_t count = 0; count <= runs.size(); ++count) {
    hooks.parallel_for(
        hooks.user, [](void* data, size_t i) { ++static_cast<int*>(data)[i]; }, runs.data(), count);
  }
  EXPECT_EQ(Join(runs, ""), "7654321");
}

}  // namespace
}  // namespace graphc
