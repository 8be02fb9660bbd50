#include "aot/depfile.h"

#include "ir/error.h"
#include "ir/text.h"

namespace graphc {
namespace {

std::string Escape(const std::string& path) {
  if (path.find_first_of("\n\r\t") != std::string::npos) {
    throw Error(Cat("a depfile cannot name '", path, "', which has a line break or a tab"));
  }
  std::string out;
  size_t backslashes = 0;  // Just before this character. They are special only before an escape.
  for (const char c : path) {
    if (c == ' ' || c == '#' || c == ':' || c == '|') out.append(backslashes + 1, '\\');
    // Make unescapes this twice. Bare, it would make the rest of the line a command.
    if (c == ';') out.append(3 * (backslashes + 1), '\\');
    if (c == '$') out += '$';
    out += c;
    backslashes = c == '\\' ? backslashes + 1 : 0;
  }
  return out;
}

}  // namespace

std::string PrintDepfile(const std::vector<std::string>& outputs,
                         const std::vector<std::string>& inputs) {
  // Make takes "outputs: a=b" for an assignment, unless a word comes first. Ninja has no "\=".
  const bool looks_assigned = !inputs.empty() && inputs[0].find('=') != std::string::npos;
  return Cat(Join(outputs, " ", Escape), looks_assigned ? ": /dev/null " : ": ",
             Join(inputs, " ", Escape), "\n");
}

}  // namespace graphc
