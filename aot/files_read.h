#pragma once

#include <string>
#include <vector>

#include "aot/settings.h"

namespace graphc {

// The modules, their external data, the weights and the target file.
std::vector<std::string> FilesRead(const Settings& settings);

// Throws Error if `path`, which `option` would write, is one of those.
void CheckNotRead(const Settings& settings, const std::string& option, const std::string& path);

}  // namespace graphc
