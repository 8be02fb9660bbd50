#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>

#include "aot/archive.h"
#include "aot/commands.h"
#include "aot/console.h"
#include "aot/depfile.h"
#include "aot/files_read.h"
#include "aot/library_files.h"
#include "aot/names.h"
#include "aot/sizes.h"
#include "ir/text.h"

namespace graphc {
namespace {

std::vector<std::string> FunctionNames(const Settings& settings) {
  std::vector<std::string> names;
  for (const std::string& path : settings.module_paths) {
    const std::string wanted = LibraryNameFor(path);
    std::string name = wanted;
    // The header's macros are in upper case.
    const auto is_same = [&](llvm::StringRef other) { return other.equals_insensitive(name); };
    for (int number = 2; llvm::any_of(names, is_same); ++number) name = Cat(wanted, "_", number);
    if (name != wanted) {
      PrintWarning(Cat("an earlier module has the name '", wanted, "', so '", path, "' gets '",
                       name, "'; rename the file to choose another"));
    }
    names.push_back(name);
  }
  return names;
}

// A build tool resolves a depfile's inputs from a folder of its own.
std::string Absolute(const std::string& path) {
  llvm::SmallString<128> absolute(path);
  return llvm::sys::fs::make_absolute(absolute) ? path : absolute.str().str();
}

std::string Summary(const Library& library, const std::vector<std::string>& paths) {
  const Target& target = library.target();
  return Cat("Wrote ", Join(paths, ", "), " for ", target.triple, ", ", target.cpu, "\n  code ",
             RoundedSize(CodeBytes(library.code.object)), ", weights ",
             RoundedSize(library.code.weight_bytes), ", arena ",
             RoundedSize(ArenaBytes(library.functions)), ", stack ",
             RoundedSize(library.code.stack_bytes), "\n");
}

}  // namespace

void CompileCommand(const Settings& settings, const CompileFlags& flags) {
  CheckNotRead(settings, "--depfile", flags.depfile);
  const auto wants = [&](std::string_view kind) { return llvm::is_contained(flags.emit, kind); };
  const std::string name =
      flags.name.empty() ? LibraryNameFor(settings.module_paths[0]) : flags.name;
  if (IsSystemHeader(name)) {
    PrintWarning(Cat(name,
                     ".h hides the C library's header from a program that has its folder on "
                     "the include path; choose another --name, or name of the CMake target"));
  }
  const Options options = LoadOptions(settings);
  const Library library =
      CompileLibrary(FunctionNames(settings), OpenModules(settings), options,
                     {.name = name, .assembly = wants("asm"), .llvm_ir = wants("llvm")});
  for (const Compilation& function : library.functions) PrintNotes(function);

  std::vector<OutputFile> files = LibraryFiles(library, flags.folder, flags.emit);
  // The header is first here, as it is among add_graph_library()'s outputs.
  std::vector<std::string> paths;
  for (const OutputFile& file : llvm::reverse(files)) paths.push_back(file.path);
  if (!flags.depfile.empty()) {
    std::vector<std::string> inputs = FilesRead(settings);
    llvm::transform(inputs, inputs.begin(), Absolute);
    files.insert(files.begin(), {flags.depfile, PrintDepfile(paths, inputs)});
  }
  WriteFiles(files);
  PrintOnTerminal(Summary(library, paths));
}

}  // namespace graphc
