// What the commands say, and where.
#pragma once

#include <string_view>

#include "aot/driver.h"
#include "ir/module.h"

namespace graphc {

// To standard output. Throws Error if that cannot be written.
void PrintReport(std::string_view text);

// To standard error.
void PrintWarning(std::string_view text);
void PrintWarnings(const Module& module);

// To standard error: the module's warnings, and what --precision saved.
void PrintNotes(const Compilation& compilation);

// To standard error if that is a terminal, so that build logs stay quiet.
void PrintOnTerminal(std::string_view text);

}  // namespace graphc
