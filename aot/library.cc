#include "aot/library.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <set>

#include "aot/progress.h"
#include "ir/text.h"

namespace graphc {
namespace {

// In upper case, as the header's macros spell them.
void CheckDistinctNames(const std::vector<std::string>& names) {
  std::set<std::string> seen;
  for (const std::string& name : names) {
    if (seen.insert(llvm::StringRef(name).upper()).second) continue;
    throw Error(Cat("two modules would both give the function '", name, "'"),
                "give each a name of its own");
  }
}

}  // namespace

Library CompileLibrary(std::vector<NamedModule> modules, const Options& options,
                       const CodeRequest& request) {
  std::vector<std::string> names;
  std::vector<ModuleSpec> specs;
  for (NamedModule& named : modules) {
    names.push_back(named.name);
    specs.push_back({[&named](const Dims&) { return std::move(named.module); }});
  }
  return CompileLibrary(names, specs, options, request);
}

Library CompileLibrary(const std::vector<std::string>& names, const std::vector<ModuleSpec>& specs,
                       const Options& options, const CodeRequest& request) {
  CheckDistinctNames(names);
  Library library{request.name};
  for (size_t i = 0; i < specs.size(); ++i) {
    try {
      library.functions.push_back(PlanModule(specs[i], options));
    } catch (const Error& error) {
      if (specs.size() == 1 || error.location().file) throw;
      throw Error(Cat("in the module '", names[i], "': ", error.message()), error.remedy());
    }
    library.functions.back().name =
        specs.size() == 1 ? request.name : Cat(request.name, "_", names[i]);
  }
  std::vector<EntryPoint> entries;
  Target target = options.target;
  for (const Compilation& function : library.functions) {
    target.optimize_size |= function.options.target.optimize_size;
    entries.push_back(function.entry_point());
  }
  ShowStage("generating code");
  library.code = GenerateCode(entries, target, request);
  return library;
}

Library CompileLibrary(std::unique_ptr<Module> module, const Options& options,
                       const CodeRequest& request) {
  std::vector<NamedModule> modules;
  modules.push_back({request.name, std::move(module)});
  return CompileLibrary(std::move(modules), options, request);
}

int64_t ArenaBytes(std::span<const Compilation> functions) {
  int64_t bytes = 0;
  for (const Compilation& function : functions) bytes = std::max(bytes, function.plan.arena_bytes);
  return bytes;
}

}  // namespace graphc
