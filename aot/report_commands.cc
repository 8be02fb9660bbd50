// The commands that only print: explain, opt and target.
#include <algorithm>

#include "aot/commands.h"
#include "aot/console.h"
#include "aot/driver.h"
#include "aot/explain.h"
#include "aot/explain_page.h"
#include "aot/files_read.h"
#include "aot/names.h"
#include "aot/output_files.h"
#include "aot/table.h"
#include "aot/target_file.h"
#include "ir/formats/hlo.h"
#include "ir/suggest.h"
#include "ir/text.h"
#include "passes/pipeline.h"
#include "passes/sizes/variants.h"

namespace graphc {
namespace {

constexpr char kAllPasses[] = "all";

std::span<const Pass> PassesNamed(const std::string& name) {
  if (name == kAllPasses) return Pipeline();
  const auto pass = std::ranges::find(Pipeline(), name, &Pass::name);
  if (pass == Pipeline().end()) {
    throw Error(Cat("unknown pass '", name, "'"), SuggestNearest(name, PassNames()));
  }
  return {pass, 1};
}

}  // namespace

void ExplainCommand(const Settings& settings, ExplainFormat format, const std::string& html_path) {
  CheckNotRead(settings, "--html", html_path);
  const Options options = LoadOptions(settings);
  Compilation planned = PlanModule(OpenModules(settings)[0], options);
  if (!html_path.empty()) {
    planned = Compile(std::move(planned), {.name = LibraryNameFor(settings.module_paths[0])});
  }
  PrintNotes(planned);
  if (!html_path.empty()) WriteFiles({{html_path, ExplainAsHtml(planned)}});
  switch (format) {
    case ExplainFormat::kTable:
      return PrintReport(ExplainAsTable(planned));
    case ExplainFormat::kJson:
      return PrintReport(ExplainAsJson(planned));
    case ExplainFormat::kPlan:
      return PrintReport(PrintPlan(planned.plan));
  }
}

void OptCommand(const Settings& settings, const std::vector<std::string>& pass_names) {
  const Options options = LoadOptions(settings);
  const ModuleSpec spec = OpenModules(settings)[0];
  const std::unique_ptr<Module> module =
      spec.is_plain() ? spec.read({}) : std::move(MakeVariants(spec).variants[0].module);
  if (pass_names.empty()) RunPasses(*module, options);
  for (const std::string& name : pass_names) RunPasses(*module, options, PassesNamed(name));
  PrintWarnings(*module);
  PrintReport(PrintHlo(*module));
}

std::vector<std::string> PassNames() {
  std::vector<std::string> names = {kAllPasses};
  for (const Pass& pass : Pipeline()) names.emplace_back(pass.name);
  return names;
}

void TargetCommand(const std::string& target) {
  PrintReport(PrintTarget(LoadOptions({.target = target}).target));
}

void ListTargetsCommand() {
  Table table;
  for (const std::string& name : PresetNames()) {
    const Target target = LoadTarget(name);
    table.push_back({name, target.triple, target.cpu, Join(target.features, ",")});
  }
  PrintReport(PrintTable(table));
}

}  // namespace graphc
