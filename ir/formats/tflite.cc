// Chooses a model's signature, and gives the module its ports.
#include "ir/formats/tflite.h"

#include <algorithm>
#include <set>

#include "ir/formats/dimensions.h"
#include "ir/formats/tflite/builtin_names.h"
#include "ir/formats/tflite/translator.h"
#include "ir/known_value.h"
#include "ir/suggest.h"
#include "ir/text.h"
#include "ir/verify.h"

namespace graphc {
namespace tflite {
namespace {

Signature ChooseSignature(const Model& model, const std::string& wanted, Module& module) {
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures) keys.emplace_back(signature.key);
  const auto found = std::ranges::find(keys, wanted.empty() ? "serving_default" : wanted);
  if (found == keys.end() && !wanted.empty()) {
    throw Error(Cat("the model has no signature '", wanted, "'"), SuggestNearest(wanted, keys));
  }
  if (keys.empty()) return {};
  const Signature& chosen = model.signatures[found == keys.end() ? 0 : found - keys.begin()];
  if (keys.size() > 1 && wanted.empty()) {
    module.warnings.push_back(Cat("compiling signature '", chosen.key,
                                  "'; --signature chooses among ", Join(keys, ", ")));
  }
  return chosen;
}

PortInfo PortFor(std::string_view name, const Tensor& tensor) {
  if (!tensor.is_quantized()) return {std::string(name)};
  return {std::string(name), tensor.scales, tensor.zero_points};
}

std::vector<PortInfo> PortsFor(const Subgraph& graph, const Dims& tensors,
                               const std::vector<Signature::Port>& named) {
  // One tensor may be several outputs.
  std::multimap<int64_t, std::string_view> names;
  for (const Signature::Port& port : named) names.emplace(port.tensor, port.name);
  std::vector<PortInfo> ports;
  for (const int64_t index : tensors) {
    const Tensor& tensor = graph.tensors[index];
    const auto name = names.lower_bound(index);
    const bool is_named = name != names.end() && name->first == index;
    ports.push_back(PortFor(is_named ? name->second : tensor.name, tensor));
    if (is_named) names.erase(name);
  }
  return ports;
}

// An extent that may change is the stored one, unless --dim gives it.
Values AddInputs(const Subgraph& graph, const ReadOptions& options, Builder& b) {
  std::set<std::string> names;
  Values inputs;
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    const Tensor& tensor = graph.tensors[graph.inputs[i]];
    Dims dims = tensor.dims;
    for (size_t axis = 0; axis < std::min(dims.size(), tensor.signature.size()); ++axis) {
      if (tensor.signature[axis] >= 0) continue;
      const std::string name = Cat("arg", i, "_axis", axis);
      for (const std::string& key : {axis == 0 ? "batch" : name, name}) {
        names.insert(key);
        if (options.dims.contains(key)) dims[axis] = options.dims.at(key);
      }
    }
    inputs.push_back(b.Parameter({tensor.type(), dims}));
  }
  CheckDimsAreKnown(options, names);
  return inputs;
}

bool IsAllZeroBytes(Value x) {
  const Instruction* source = x->is(Opcode::kBroadcast) ? x->operand(0) : x.get();
  const std::optional<Literal> value = KnownValue(*source);
  return value && std::ranges::all_of(value->bytes(), [](std::byte b) { return b == std::byte{}; });
}

// The variables' ports. The caller starts them all as zeros. Where a variable starts as something
// else, one more port says whether the model has run, and until then the first value is used.
class StatePorts {
 public:
  StatePorts(Translator& translator, Builder& b) : translator_(translator), b_(b) {
    translator.Initialize();
    std::vector<std::pair<size_t, Value>> first_values;
    for (size_t i = 0; i < translator.variables().size(); ++i) {
      const Variable& variable = translator.variables()[i];
      if (!variable.is_state || variable.tensor == nullptr) continue;
      const Value first = translator.state[i];
      if (!IsAllZeroBytes(first)) first_values.emplace_back(i, first);
      translator.state[i] = AddInput(PortFor(variable.name, *variable.tensor), first.shape());
      variables_.push_back(i);
    }
    if (first_values.empty()) return;
    const Value started = AddInput({"started"}, {Type::kPred, {}});
    for (const auto& [i, first] : first_values) {
      translator.state[i] = Select(started, translator.state[i], first);
    }
  }

  void AddOutputs(Values& outputs) const {
    Module& module = b_.module();
    for (size_t k = 0; k < inputs_.size(); ++k) {
      const Value next =
          k < variables_.size() ? translator_.state[variables_[k]] : b_.Scalar(Type::kPred, 1);
      PortInfo port = module.inputs[inputs_[k]->index()];
      if (next.shape() != inputs_[k].shape()) {
        throw Error(Cat("variable '", port.name, "' changes from ", inputs_[k].shape(), " to ",
                        next.shape()));
      }
      port.name = Cat("next_", port.name);
      module.aliases.push_back({inputs_[k]->index(), std::ssize(outputs)});
      module.outputs.push_back(port);
      outputs.push_back(next);
    }
  }

 private:
  Value AddInput(PortInfo port, const Shape& shape) {
    if (port.name.empty()) port.name = Cat("state", inputs_.size());
    b_.module().inputs.push_back(port);
    return inputs_.emplace_back(b_.Parameter(shape));
  }

  Translator& translator_;
  Builder& b_;
  std::vector<size_t> variables_;
  Values inputs_;
};

std::unique_ptr<Module> Translate(const Model& model, const ReadOptions& options) {
  auto module = std::make_unique<Module>("tflite");
  const Signature signature = ChooseSignature(model, options.signature, *module);
  const Subgraph& graph = model.subgraph(signature.subgraph);
  module->set_entry(module->AddComputation("main"));
  Builder b(module->entry());
  b.set_location({model.file});
  Translator translator(model, signature.subgraph, b);

  module->inputs = PortsFor(graph, graph.inputs, signature.inputs);
  module->outputs = PortsFor(graph, graph.outputs, signature.outputs);
  const Values inputs = AddInputs(graph, options, b);
  const StatePorts state(translator, b);
  Values outputs = translator.Call(signature.subgraph, inputs);
  state.AddOutputs(outputs);
  b.SetRoot(outputs.size() == 1 ? outputs[0] : b.Tuple(outputs));
  module->RemoveUnreachableComputations();
  Verify(*module);
  return module;
}

}  // namespace
}  // namespace tflite

std::unique_ptr<Module> ParseTflite(const std::shared_ptr<const SourceFile>& file,
                                    const ReadOptions& options) {
  try {
    return tflite::Translate(tflite::DecodeModel(file), options);
  } catch (const Error& error) {
    throw Error(Location{file}, error.message(), error.remedy());
  }
}

std::vector<std::string_view> SupportedTfliteOps() {
  std::vector<std::string_view> names;
  std::ranges::copy_if(tflite::kBuiltinNames, std::back_inserter(names), tflite::FindRule);
  std::ranges::sort(names);
  return names;
}

}  // namespace graphc
