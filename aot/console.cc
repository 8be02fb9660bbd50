#include "aot/console.h"

#include <llvm/Support/raw_ostream.h>

#include "aot/progress.h"
#include "aot/sizes.h"

namespace graphc {

void PrintReport(std::string_view text) {
  HideProgress();
  llvm::raw_fd_ostream& out = llvm::outs();
  out << text;
  out.flush();
  if (const std::error_code error = out.error()) {
    out.clear_error();
    throw Error("cannot write to standard output: " + error.message());
  }
}

void PrintWarning(std::string_view text) {
  HideProgress();
  llvm::errs() << "warning: " << text << '\n';
}

void PrintWarnings(const Module& module) {
  HideProgress();
  for (const std::string& warning : module.warnings) PrintWarning(warning);
}

void PrintNotes(const Compilation& compilation) {
  PrintWarnings(*compilation.module);
  if (!compilation.narrowing) return;
  llvm::errs() << "weights: " << RoundedSize(compilation.narrowing->bytes_before)
               << " before --precision, " << RoundedSize(compilation.narrowing->bytes_after)
               << " after\n";
}

void PrintOnTerminal(std::string_view text) {
  HideProgress();
  if (llvm::errs().is_displayed()) llvm::errs() << text;
}

}  // namespace graphc
