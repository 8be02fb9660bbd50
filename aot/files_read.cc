#include "aot/files_read.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/FileSystem.h>

#include "aot/target_file.h"
#include "ir/formats/onnx.h"
#include "ir/text.h"

namespace graphc {

std::vector<std::string> FilesRead(const Settings& settings) {
  std::vector<std::string> paths = settings.module_paths;
  for (const std::string& path : settings.module_paths) {
    if (llvm::StringRef(path).ends_with_insensitive(".onnx"))
      llvm::append_range(paths, OnnxDataPaths(ReadFile(path)));
  }
  if (!settings.weights_path.empty()) paths.push_back(settings.weights_path);
  if (!settings.target.empty() && !IsPreset(settings.target)) paths.push_back(settings.target);
  return paths;
}

void CheckNotRead(const Settings& settings, const std::string& option, const std::string& path) {
  if (!llvm::sys::fs::exists(path)) return;
  for (const std::string& input : FilesRead(settings)) {
    if (!llvm::sys::fs::equivalent(input, path)) continue;
    throw Error(Cat(option, " would overwrite the input '", input, "'"), "name another file");
  }
}

}  // namespace graphc
