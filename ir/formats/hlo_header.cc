#include "ir/formats/hlo_header.h"

#include <algorithm>

#include "ir/formats/hlo_attributes.h"
#include "ir/formats/hlo_codecs.h"
#include "ir/text.h"

namespace graphc::hlo {
namespace {

constexpr std::string_view kAliases = "input_output_alias";
constexpr std::string_view kFrontendAttributes = "frontend_attributes";
// The key in Module::attributes of the text to which `stack_frame_id` refers.
constexpr std::string_view kTables = "stack_frame_tables";

std::string_view TrimDigits(std::string_view text) {
  return text.substr(0, text.find_last_not_of("0123456789") + 1);
}

// Its op_name, else its own name without the final ".N".
std::string RawName(const Instruction& instruction, const NameFn& name_of) {
  const TextMap& metadata = instruction.annotations().metadata;
  if (const auto it = metadata.find("op_name"); it != metadata.end() && !it->second.empty()) {
    return it->second;
  }
  return std::string(WithoutNumber(name_of(instruction)));
}

std::vector<PortInfo> InputsOf(const Computation& entry, const NameFn& name_of) {
  constexpr std::string_view kFillers[] = {"Arg_", "arg_tuple", "param_", "parameter"};
  std::vector<PortInfo> ports;
  for (const Instruction* parameter : entry.parameters()) {
    const std::string name = RawName(*parameter, name_of);
    const bool is_filler = std::ranges::count(kFillers, TrimDigits(name)) > 0;
    const size_t leaves = parameter->shape().Leaves().size();
    for (size_t i = 0; i < leaves; ++i) {
      ports.push_back({is_filler ? "" : leaves == 1 ? name : Cat(name, '[', i, ']')});
    }
  }
  return ports;
}

// JAX names each instruction after the op that made it, which says nothing about a result.
std::vector<PortInfo> OutputsOf(const Module& module, const NameFn& name_of) {
  const bool from_jax = module.name().starts_with("jit_") || module.name().starts_with("pmap_");
  std::vector<PortInfo> ports;
  std::vector<const Instruction*> pending = {module.entry()->root()};
  while (!pending.empty()) {
    const Instruction& value = *pending.back();
    pending.pop_back();
    if (value.is(Opcode::kTuple)) {
      pending.insert(pending.end(), value.operands().rbegin(), value.operands().rend());
      continue;
    }
    const std::string name = RawName(value, name_of);
    const bool is_filler = from_jax || OpcodeNamed(name) || name.find('/') != name.npos ||
                           value.is(Opcode::kParameter) || value.shape().is_tuple();
    ports.insert(ports.end(), value.shape().Leaves().size(), {is_filler ? "" : name});
  }
  return ports;
}

// What the instructions cannot say about a port is among the module's frontend attributes, where
// XLA's own parser accepts it: graphc.output.0.name="logits".
std::string PortKey(std::string_view side, size_t index, std::string_view field) {
  return Cat("graphc.", side, '.', index, '.', field);
}

template <typename T>
void TakeNumbers(TextMap& attributes, const std::string& key, std::vector<T>& numbers) {
  const auto entry = attributes.extract(key);
  if (!entry) return;
  Scanner in(MakeSource(key, entry.mapped()));
  in.List('{', '}', [&] { Read(in, numbers.emplace_back()); });
}

void TakePorts(TextMap& attributes, std::string_view side, std::vector<PortInfo>& ports) {
  for (size_t i = 0; i < ports.size(); ++i) {
    if (auto name = attributes.extract(PortKey(side, i, "name"))) ports[i].name = name.mapped();
    TakeNumbers(attributes, PortKey(side, i, "scales"), ports[i].scales);
    TakeNumbers(attributes, PortKey(side, i, "zero_points"), ports[i].zero_points);
  }
}

void PutPorts(TextMap& attributes, std::string_view side, const std::vector<PortInfo>& ports,
              const std::vector<PortInfo>& implied) {
  for (size_t i = 0; i < std::min(ports.size(), implied.size()); ++i) {
    const PortInfo& port = ports[i];
    if (port.name != implied[i].name) attributes[PortKey(side, i, "name")] = port.name;
    if (port.scales.empty()) continue;
    attributes[PortKey(side, i, "scales")] =
        Cat('{', Join(port.scales, ",", [](double scale) { return Write(scale); }), '}');
    attributes[PortKey(side, i, "zero_points")] = Write(port.zero_points);
  }
}

void AppendLeafPaths(const Shape& shape, const Dims& path, std::vector<Dims>& paths) {
  if (!shape.is_tuple()) paths.push_back(path);
  for (int64_t i = 0; i < std::ssize(shape.elements()); ++i) {
    AppendLeafPaths(shape.elements()[i], Concat(path, {i}), paths);
  }
}

// The tuple indices that lead to each leaf, which come out sorted.
std::vector<Dims> LeafPaths(const Shape& shape) {
  std::vector<Dims> paths;
  AppendLeafPaths(shape, {}, paths);
  return paths;
}

Shape ParameterTuple(const Computation& entry) {
  std::vector<Shape> shapes;
  for (const Instruction* parameter : entry.parameters()) shapes.push_back(parameter->shape());
  return Shape::Tuple(std::move(shapes));
}

std::string WriteAliases(const Module& module) {
  const std::vector<Dims> inputs = LeafPaths(ParameterTuple(*module.entry()));
  const std::vector<Dims> outputs = LeafPaths(module.entry()->root()->shape());
  const auto entry = [&](const Alias& alias) {
    const Dims& input = inputs.at(alias.input);
    return Cat(Write(outputs.at(alias.output)), ": (", input[0], ", ",
               Write(Dims(input.begin() + 1, input.end())), ", may-alias)");
  };
  return Cat("{ ", Join(module.aliases, ", ", entry), " }");
}

}  // namespace

std::string_view WithoutNumber(std::string_view name) {
  const std::string_view stem = TrimDigits(name);
  return stem.ends_with('.') ? stem.substr(0, stem.size() - 1) : name;
}

std::unique_ptr<Module> HeaderReader::Read() {
  if (!in_.AcceptWord("HloModule")) return std::make_unique<Module>("module");
  auto module = std::make_unique<Module>(std::string(in_.Name("the module's name")));
  while (in_.Accept(',')) {
    const std::string key = in_.Keyword("an attribute's name");
    in_.Expect('=');
    if (key == kFrontendAttributes) {
      frontend_attributes_ = ReadTextMap(in_);
    } else if (key == kAliases) {
      aliases_offset_ = in_.Offset();
      in_.RawValue();
    } else {
      module->attributes[key] = in_.RawValue();
    }
  }
  // It repeats the entry's shapes, and would go stale when weights are bound.
  module->attributes.erase("entry_computation_layout");
  ReadTables(*module);
  return module;
}

void HeaderReader::ReadTables(Module& module) {
  std::string tables;
  for (const std::string_view name : kTableNames) {
    if (!in_.AcceptWord(name)) continue;
    tables += Cat('\n', name, '\n');
    while (in_.AtInteger()) {
      tables += Cat(in_.Integer(), ' ');
      tables += in_.RawValue() + '\n';
    }
  }
  if (!tables.empty()) module.attributes.emplace(kTables, std::move(tables));
}

void HeaderReader::DescribePorts(Module& module) {
  const NameFn name_of = &Instruction::name;
  module.inputs = InputsOf(*module.entry(), name_of);
  module.outputs = OutputsOf(module, name_of);
  TakePorts(frontend_attributes_, "input", module.inputs);
  TakePorts(frontend_attributes_, "output", module.outputs);
  if (!frontend_attributes_.empty()) {
    module.attributes.emplace(kFrontendAttributes, WriteFrontendAttributes(frontend_attributes_));
  }
  if (aliases_offset_ != 0) ReadAliases(module);
}

// { {0}: (1, {}, may-alias), {1}: 2 }
void HeaderReader::ReadAliases(Module& module) {
  const Shape parameters = ParameterTuple(*module.entry());
  const Shape& result = module.entry()->root()->shape();
  const std::vector<Dims> input_paths = LeafPaths(parameters), output_paths = LeafPaths(result);
  const std::vector<Shape> inputs = parameters.Leaves(), outputs = result.Leaves();
  in_.Seek(aliases_offset_);
  in_.List('{', '}', [&] {
    const size_t start = in_.Offset();
    const auto leaf = [&](const std::vector<Dims>& paths, const Dims& path, std::string_view side) {
      const auto it = std::ranges::lower_bound(paths, path);
      if (it == paths.end() || *it != path) in_.FailAt(start, Cat("there is no such ", side));
      return it - paths.begin();
    };
    const int64_t output = leaf(output_paths, in_.Integers(), "output to alias");
    in_.Expect(':');
    const bool is_long = in_.Accept('(');
    Dims path = {in_.Integer()};
    if (is_long) {
      in_.Expect(',');
      path = Concat(path, in_.Integers());
      if (in_.Accept(',')) in_.Word("may-alias or must-alias");
      in_.Expect(')');
    }
    const int64_t input = leaf(input_paths, path, "input to alias");
    if (inputs[input].bytes() != outputs[output].bytes()) {
      in_.FailAt(start, Cat("an input of ", inputs[input],
                            " cannot share a buffer with an output of ", outputs[output]));
    }
    module.aliases.push_back({input, output});
  });
}

std::string WriteHeader(const Module& module, std::string_view name, const NameFn& name_of) {
  TextMap attributes = module.attributes, frontend;
  const auto tables = attributes.extract(std::string(kTables));
  if (const auto text = attributes.extract(std::string(kFrontendAttributes))) {
    Scanner in(MakeSource(text.key(), text.mapped()));
    frontend = ReadTextMap(in);
  }
  if (module.entry() != nullptr && module.entry()->root() != nullptr) {
    PutPorts(frontend, "input", module.inputs, InputsOf(*module.entry(), name_of));
    PutPorts(frontend, "output", module.outputs, OutputsOf(module, name_of));
  }
  if (!frontend.empty()) attributes.emplace(kFrontendAttributes, WriteFrontendAttributes(frontend));
  if (!module.aliases.empty()) attributes.emplace(kAliases, WriteAliases(module));

  std::string out = Cat("HloModule ", name);
  for (const auto& [key, value] : attributes) out += Cat(", ", key, '=', WriteRawValue(value));
  return Cat(out, '\n', tables ? tables.mapped() : "");
}

std::string WriteRawValue(const std::string& value) {
  const bool fits = !value.empty() && RawValueLength(value) == value.size() && value[0] != '/' &&
                    value[0] != ' ' && value.find('\r') == value.npos;
  return fits ? value : Quote(value);
}

}  // namespace graphc::hlo
