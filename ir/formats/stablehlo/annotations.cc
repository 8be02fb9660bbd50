#include "ir/formats/stablehlo/annotations.h"

#include <llvm/ADT/StringRef.h>

#include "ir/formats/spelling.h"
#include "ir/formats/stablehlo/scanner.h"
#include "ir/limits.h"
#include "ir/text.h"

namespace graphc::stablehlo {
namespace {

std::string ResultAccuracy(const Attribute& accuracy) {
  const std::string_view mode = accuracy.Optional("mode").value;
  if (SameWord(mode, "HIGHEST")) return "{mode=highest}";
  if (!SameWord(mode, "TOLERANCE")) return "";
  const auto bound = [&](std::string_view key) {
    return Cat(key, "=", accuracy.Find(key) != nullptr ? accuracy.Get(key).value : "0");
  };
  return Cat("{tolerance={", bound("atol"), ",", bound("rtol"), ",", bound("ulps"), "}}");
}

}  // namespace

TextMap LocationMetadata(const Program& program, std::string_view location) {
  TextMap metadata;
  if (location.empty()) return metadata;
  // Each kind of location starts with its most telling part, so only first parts are followed.
  Scanner in(program.file, location);
  for (int step = 0; step < kMaxNesting; ++step) {
    if (in.Accept("#")) {
      const auto alias = program.locations.find(in.Word());
      if (alias == program.locations.end()) break;
      in = Scanner(program.file, alias->second);
    } else if (in.Peek() == '"') {
      std::string text = Unescape(in.String());
      if (in.Accept(":")) {
        metadata["source_file"] = std::move(text);
        metadata["source_line"] = in.Digits();
        break;
      }
      metadata.try_emplace("op_name", std::move(text));
      if (!in.Accept("(")) break;
    } else if (in.AcceptWord("fused")) {
      if (in.Peek() == '<') in.Bracketed();
      in.Expect("[");
    } else if (!in.Accept("callsite(")) {
      break;
    }
  }
  return metadata;
}

Annotations AnnotationsOf(const Program& program, const Op& op) {
  Annotations annotations{.metadata = LocationMetadata(program, op.location)};
  for (const Attribute& member : op.attributes.Optional("mhlo.frontend_attributes").items) {
    annotations.frontend_attributes[Unescape(member.name)] = member.AsString();
  }
  annotations.result_accuracy = ResultAccuracy(op.attributes.Optional("result_accuracy"));
  return annotations;
}

}  // namespace graphc::stablehlo
