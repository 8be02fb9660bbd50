// A module that a reader accepts must pass the verifier. If it is small, its HLO must read back,
// and it goes through the passes, which trust the verifier.
#include <cstdio>
#include <cstdlib>

#include "aot/ports.h"
#include "aot/target_file.h"
#include "ir/formats/files.h"
#include "ir/formats/hlo.h"
#include "ir/verify.h"
#include "passes/pipeline.h"
#include "passes/plan/plan.h"
#include "tests/fuzz/fuzzer.h"

namespace graphc {
namespace {

template <typename Action>
void MustSucceed(Action action) {
  try {
    action();
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\n", error.what());
    std::abort();
  }
}

// Larger modules may rightly take long, and would slow the search.
bool IsSmall(const Module& module) {
  int64_t instructions = 0;
  for (const Computation* computation : module.PostOrder()) {
    for (const Instruction* instruction : computation->PostOrder()) {
      for (const Shape& leaf : instruction->shape().Leaves()) {
        if (leaf.element_count() > 1 << 12) return false;
      }
      ++instructions;
    }
  }
  return instructions <= 100;
}

}  // namespace

void Read(const std::shared_ptr<const SourceFile>& file) {
  const std::unique_ptr<Module> module = ParseModule(file);
  MustSucceed([&] { Verify(*module); });
  if (!IsSmall(*module)) return;
  MustSucceed([&] { ParseHlo(MakeSource("printed.hlo", PrintHlo(*module))); });

  CompletePorts(*module);
  static const Options kOptions{.target = LoadTarget("x86-64-v3")};
  for (const Pass& pass : Pipeline()) {
    if (!IsSmall(*module)) return;
    pass.run(*module, kOptions);
    module->RemoveUnreachableComputations();
    MustSucceed([&] { Verify(*module); });
  }
  MakePlan(*module, kOptions);
}

}  // namespace graphc
