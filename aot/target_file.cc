#include "aot/target_file.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/TargetParser/Triple.h>
#include <yaml-cpp/depthguard.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>
#include <sstream>
#include <utility>

#include "aot/embedded.h"
#include "aot/sizes.h"
#include "codegen/machine.h"
#include "ir/byte_order_mark.h"
#include "ir/formats/spelling.h"
#include "ir/suggest.h"
#include "ir/text.h"

namespace graphc {
namespace {

using File = std::shared_ptr<const SourceFile>;
using Words = std::vector<std::string>;

constexpr size_t kMaxTargetFileBytes = 1 << 20;
constexpr int kMaxCores = 1024;
constexpr int64_t kMinCacheBytes = 1 << 10;

const Words kFloatAbis = {"default", "soft", "softfp", "hard"};  // In FloatAbi's order.
const Words kGoals = {"speed", "size"};

Location LocationOf(const File& file, const YAML::Mark& mark) {
  if (mark.is_null()) return {file};
  return {file, std::min(TextStart(file->contents) + mark.pos, file->contents.size())};
}

// A value in the file, which knows its key and where it stands.
class Field {
 public:
  using Readers = std::vector<std::pair<std::string, std::function<void(const Field&)>>>;

  Field(File file, std::string key, const YAML::Node& node)
      : file_(std::move(file)), key_(std::move(key)), node_(node) {}

  [[noreturn]] void Fail(std::string message, std::string remedy = "") const {
    throw Error(LocationOf(file_, node_.Mark()), std::move(message), std::move(remedy));
  }

  std::string Text() const {
    Require(node_.IsScalar(), "a single value");
    return llvm::StringRef(node_.Scalar()).trim().str();
  }

  // LLVM's names, and ours, are all in lower case.
  std::string Word() const { return llvm::StringRef(Text()).lower(); }

  Words List(std::string (Field::*read)() const) const {
    Require(node_.IsSequence(), "a list, such as [a, b]");
    Words items;
    for (const YAML::Node& item : node_) items.push_back((Field(file_, key_, item).*read)());
    return items;
  }

  size_t Choice(const Words& choices) const {
    const auto found = std::ranges::find(choices, Word());
    Require(found != choices.end(), "one of " + Join(choices, ", "));
    return found - choices.begin();
  }

  bool Flag() const {
    bool flag = false;
    Require(YAML::convert<bool>::decode(node_, flag), "true or false");
    return flag;
  }

  int Count(int most) const {
    int count = 0;
    Require(llvm::to_integer(Text(), count, 10) && count >= 1 && count <= most,
            Cat("a number from 1 to ", most));
    return count;
  }

  int64_t Size(int64_t least_bytes) const {
    const std::optional<int64_t> bytes = ParseSize(Text());
    Require(bytes.has_value(), "a size, such as 64KiB");
    Require(*bytes >= least_bytes, "at least " + ExactSize(least_bytes));
    return *bytes;
  }

  // A key with no value counts as left out.
  void ReadMap(const Readers& readers) const {
    Words known;
    for (const auto& reader : readers) known.push_back(reader.first);
    Require(node_.IsMap(), "a map with the keys " + Join(known, ", "));
    std::set<std::string> seen;
    for (const auto& entry : node_) {
      const Field key(file_, "a key", entry.first);
      const std::string name = key.Word();
      const size_t row = std::ranges::find(known, name) - known.begin();
      if (row == known.size()) {
        key.Fail(Cat("unknown key '", key.Text(), "'"), SuggestNearest(name, known));
      }
      if (!seen.insert(name).second) key.Fail(Cat("'", name, "' is given twice"));
      if (!entry.second.IsNull()) readers[row].second({file_, Cat("'", name, "'"), entry.second});
    }
  }

 private:
  void Require(bool condition, std::string_view expected) const {
    if (!condition) Fail(Cat(key_, " must be ", expected));
  }

  File file_;
  std::string key_;
  YAML::Node node_;
};

struct IgnoreEvents : YAML::EventHandler {
  using Mark = const YAML::Mark&;
  using Text = const std::string&;
  using Style = YAML::EmitterStyle::value;
  void OnDocumentStart(Mark) override {}
  void OnDocumentEnd() override {}
  void OnNull(Mark, YAML::anchor_t) override {}
  void OnAlias(Mark, YAML::anchor_t) override {}
  void OnScalar(Mark, Text, YAML::anchor_t, Text) override {}
  void OnSequenceStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(Mark, Text, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}
};

// On some stray characters, such as a leading comma, yaml-cpp finds empty documents without end.
void RequireFewDocuments(const std::string& text) {
  constexpr int kMaxDocuments = 16;
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  IgnoreEvents handler;
  for (int count = 0; parser.HandleNextDocument(handler); ++count) {
    if (count < kMaxDocuments) continue;
    throw YAML::Exception(YAML::Mark::null_mark(), "it has a stray character, or many documents");
  }
}

// Where tabs indent some lines and spaces others, no tab width is known. But the keys nest only
// once, so one space will do for each line that is further in than the first key. The rest of its
// indent moves above it, so that offsets still point into the file.
void EvenIndents(std::string& text) {
  std::optional<size_t> top;
  for (size_t start = TextStart(text), end = 0; start < text.size(); start = end + 1) {
    end = std::min(text.find('\n', start), text.size());
    const llvm::StringRef line = llvm::StringRef(text).slice(start, end), words = line.ltrim(' ');
    if (words.empty() || words.starts_with("#") || words.starts_with("---")) continue;
    const size_t indent = line.size() - words.size();
    if (!top) top = indent;
    if (indent > *top + 1) std::swap(text[start - 1], text[start + indent - *top - 2]);
  }
}

// Blanks and line ends as yaml-cpp wants them, with every word at its old offset.
std::string WithPlainBlanks(llvm::StringRef contents) {
  constexpr std::pair<std::string_view, std::string_view> kBlanks[] = {
      {"\r\n", " \n"}, {"\r", "\n"}, {"\t", " "}, {kNoBreakSpace, "  "}};
  std::string text(contents);
  for (const auto& [from, to] : kBlanks) {
    for (size_t at = 0; (at = text.find(from, at)) != std::string::npos;) {
      text.replace(at, from.size(), to);
    }
  }
  if (contents.contains('\t') || contents.contains(kNoBreakSpace)) EvenIndents(text);
  return text;
}

Field ReadDocument(const File& stored) {
  if (stored->contents.size() > kMaxTargetFileBytes) {
    throw Error(Location{stored},
                Cat("a target file may have at most ", ExactSize(kMaxTargetFileBytes)));
  }
  const File file = AsUtf8(stored);
  std::vector<YAML::Node> documents;
  try {
    const std::string text = WithPlainBlanks(file->contents);
    RequireFewDocuments(text);
    documents = YAML::LoadAll(text);
  } catch (const YAML::DeepRecursion&) {
    throw Error(Location{file}, "not valid YAML: it is nested too deeply");
  } catch (const YAML::Exception& error) {
    throw Error(LocationOf(file, error.mark), "not valid YAML: " + error.msg);
  }
  std::erase_if(documents, [](const YAML::Node& document) { return document.IsNull(); });
  if (documents.size() != 1) {
    throw Error(Location{file}, Cat("the file describes ", documents.size(), " targets, not one"),
                "'graphc target' prints a file to start from");
  }
  return {file, "a target file", documents[0]};
}

// Firmware and WebAssembly are linked at fixed addresses, with no loader to fill in a GOT.
bool IsPicByDefault(const std::string& triple_text) {
  const llvm::Triple triple(llvm::Triple::normalize(triple_text));
  return !triple.isWasm() && triple.getOS() != llvm::Triple::UnknownOS;
}

Target ReadFields(const Field& document) {
  Target t;
  std::optional<bool> pic;
  const Field::Readers caches = {
      {"l1", [&](const Field& f) { t.l1_bytes = f.Size(kMinCacheBytes); }},
      {"l2", [&](const Field& f) { t.l2_bytes = f.Size(kMinCacheBytes); }},
  };
  const Field::Readers toolchain = {
      {"cc", [&](const Field& f) { t.toolchain_cc = f.List(&Field::Text); }},
      {"run", [&](const Field& f) { t.toolchain_run = f.List(&Field::Text); }},
  };
  document.ReadMap({
      {"triple", [&](const Field& f) { t.triple = f.Word(); }},
      {"cpu", [&](const Field& f) { t.cpu = f.Word(); }},
      {"features", [&](const Field& f) { t.features = f.List(&Field::Word); }},
      {"cores", [&](const Field& f) { t.cores = f.Count(kMaxCores); }},
      {"caches", [&](const Field& f) { f.ReadMap(caches); }},
      {"arena_limit", [&](const Field& f) { t.arena_limit_bytes = f.Size(0); }},
      {"optimize", [&](const Field& f) { t.optimize_size = f.Choice(kGoals) == 1; }},
      {"float_abi", [&](const Field& f) { t.float_abi = FloatAbi(f.Choice(kFloatAbis)); }},
      {"pic", [&](const Field& f) { pic = f.Flag(); }},
      {"toolchain", [&](const Field& f) { f.ReadMap(toolchain); }},
  });
  if (t.triple.empty()) {
    document.Fail("the target has no 'triple'", "add one, such as 'triple: aarch64-linux-gnu'");
  }
  t.position_independent = pic.value_or(IsPicByDefault(t.triple));
  return t;
}

const EmbeddedFile* FindPreset(llvm::StringRef name) {
  for (const EmbeddedFile& preset : PresetFiles()) {
    if (name.equals_insensitive(preset.stem)) return &preset;
  }
  return nullptr;
}

std::string PrintList(const Words& items) {
  YAML::Emitter out;
  out << YAML::Flow << items;
  return out.c_str();
}

std::string PrintConsequences(const Target& target) {
  constexpr size_t kLineWidth = 80;
  std::string out = target.vector_bytes == 0
                        ? "# No vectors"
                        : Cat("# ", target.vector_registers, " vector registers of ",
                              target.vector_bytes * 8, " bits");
  out += Cat(target.has_fma ? ", with FMA" : "", ". All features:\n");
  std::string line = "#";
  for (const std::string& feature : target.enabled_features) {
    if (line.size() + feature.size() >= kLineWidth) out += std::exchange(line, "#") + "\n";
    line += " " + feature;
  }
  return out + line + "\n";
}

}  // namespace

Target ParseTarget(const File& file) {
  Target target = ReadFields(ReadDocument(file));
  try {
    ResolveTarget(target);
  } catch (const Error& error) {
    throw Error(Location{file}, error.message(), error.remedy());
  }
  return target;
}

Target LoadTarget(const std::string& name_or_path) {
  if (const EmbeddedFile* preset = FindPreset(name_or_path)) {
    return ParseTarget(MakeSource(name_or_path, std::string(preset->text)));
  }
  if (name_or_path.find_first_of("./") == std::string::npos &&
      !llvm::sys::fs::exists(name_or_path)) {
    throw Error(Cat("'", name_or_path, "' is neither a preset nor a file"),
                SuggestNearest(name_or_path, PresetNames()) + " 'graphc target --list' names all");
  }
  return ParseTarget(ReadFile(name_or_path));
}

std::string PrintTarget(const Target& target) {
  std::string out;
  const auto add = [&](std::string_view key, const auto& value) {
    out += Cat(key, ": ", value, "\n");
  };
  add("triple", target.triple);
  add("cpu", target.cpu);
  add("features", PrintList(target.features));
  if (target.cores) add("cores", *target.cores);
  add("caches",
      Cat("{l1: ", ExactSize(target.l1_bytes), ", l2: ", ExactSize(target.l2_bytes), "}"));
  if (target.arena_limit_bytes) add("arena_limit", ExactSize(*target.arena_limit_bytes));
  add("optimize", kGoals[target.optimize_size]);
  if (target.float_abi != FloatAbi::kDefault) {
    add("float_abi", kFloatAbis[static_cast<size_t>(target.float_abi)]);
  }
  add("pic", target.position_independent ? "true" : "false");
  if (!target.toolchain_cc.empty() || !target.toolchain_run.empty()) {
    out += "toolchain:\n";
    add("  cc", PrintList(target.toolchain_cc));
    add("  run", PrintList(target.toolchain_run));
  }
  return out + PrintConsequences(target);
}

std::vector<std::string> PresetNames() {
  Words names;
  for (const EmbeddedFile& preset : PresetFiles()) names.emplace_back(preset.stem);
  std::ranges::sort(names);
  return names;
}

bool IsPreset(const std::string& name) { return FindPreset(name) != nullptr; }

}  // namespace graphc
