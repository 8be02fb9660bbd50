#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <set>

#include "ir/builder.h"
#include "ir/formats/dimensions.h"
#include "ir/formats/hlo.h"
#include "ir/formats/hlo_attributes.h"
#include "ir/formats/hlo_header.h"
#include "ir/formats/hlo_values.h"
#include "ir/limits.h"
#include "ir/suggest.h"
#include "ir/text.h"
#include "ir/verify.h"

namespace graphc {
namespace hlo {
namespace {

[[noreturn]] void RefuseProto(const Scanner& in) {
  in.FailAt(Location::kWholeFile, "this is a serialised proto or bytecode, not HLO text",
            "write jax.jit(f).lower(...).as_text(debug_info=True) to a .mlir file; for a binary "
            "HloModuleProto, jaxlib's XlaComputation(data).as_hlo_text() gives text");
}

// Says what to do with a file that is plainly something else.
void RefuseOtherFormats(std::string_view contents, Scanner& in) {
  if (contents.starts_with("HloModule")) return;
  constexpr size_t kSniffedBytes = 256;
  const auto is_binary = [](unsigned char c) { return c < '\t' || (c > '\r' && c < ' '); };
  if (std::ranges::any_of(contents.substr(0, kSniffedBytes), is_binary)) RefuseProto(in);
  const std::string_view word = in.PeekWord();
  if (word == "hlo_module" || (word == "name" && in.PeekAfterWord() == ':')) RefuseProto(in);
  if (in.Rest().starts_with("#loc") || word == "func.func" ||
      (word == "module" && in.PeekAfterWord() == '@')) {
    in.FailAt(in.Offset(), "this is StableHLO, not HLO", "give the file the extension .mlir");
  }
}

// An instruction while it is read.
struct Draft {
  size_t offset;
  std::optional<Shape> shape;
  OpSpec spec;
  Annotations annotations;
  std::vector<Instruction*> control_predecessors;
};

// A computation while it is read.
struct Scope {
  Builder builder;
  llvm::DenseMap<llvm::StringRef, Instruction*> names{};
  std::set<int64_t> parameters;
};

// `OP-start`, `OP-update` and `OP-done` stand for the generic async ops around OP.
struct OpName {
  Opcode opcode;
  bool starts_async = false;
};

class Parser {
 public:
  explicit Parser(const std::shared_ptr<const SourceFile>& file) : in_(file) {
    RefuseOtherFormats(file->contents, in_);
  }

  std::unique_ptr<Module> Parse() {
    HeaderReader header(in_);
    module_ = header.Read();
    Computation* last = nullptr;
    do {
      last = ReadComputation();
    } while (!in_.Rest().empty());
    if (module_->entry() == nullptr) module_->set_entry(last);
    header.DescribePorts(*module_);
    Verify(*module_);
    return std::move(module_);
  }

 private:
  // The same word is a name, if one of `after_name` follows it.
  bool AcceptMark(std::string_view mark, std::string_view after_name) {
    return after_name.find(in_.PeekAfterWord()) == std::string_view::npos && in_.AcceptWord(mark);
  }

  Computation* ReadComputation() {
    const size_t start = in_.Offset();
    const bool is_entry = AcceptMark("ENTRY", "{(");
    if (is_entry && module_->entry() != nullptr) in_.FailAt(start, "this is a second ENTRY");
    const std::string_view name = in_.Name("a computation");
    if (computations_.contains(name)) {
      in_.FailAt(start, Cat("there is already a computation named '", name, "'"));
    }
    const std::optional<Shape> result = ReadSignature();
    Computation* computation = ReadBody(name);
    if (result && *result != computation->root()->shape()) {
      in_.FailAt(start, Cat("'", name, "' is declared to return ", *result, ", but its root is ",
                            computation->root()->shape()));
    }
    if (in_.Accept(',')) {
      in_.Expect("execution_thread");
      in_.Expect('=');
      in_.String();
    }
    if (is_entry) module_->set_entry(computation);
    return computations_[name] = computation;
  }

  // `(x: f32[2], y: f32[]) -> f32[2]`. As in XLA, only the result counts.
  std::optional<Shape> ReadSignature() {
    if (in_.Peek() != '(') return std::nullopt;
    in_.List('(', ')', [&] {
      in_.Name("a parameter's name");
      in_.Expect(':');
      ReadShape(in_);
    });
    in_.Expect("->");
    return ReadShape(in_);
  }

  Computation* ReadBody(std::string_view name) {
    const Scanner::Nested nested(in_);
    const size_t start = in_.Offset();
    in_.Expect('{');
    Computation* computation = module_->AddComputation(std::string(name));
    Scope scope{Builder(computation)};
    Instruction *root = nullptr, *last = nullptr;
    do {
      const size_t at = in_.Offset();
      const bool is_root = AcceptMark("ROOT", "=");
      if (is_root && root != nullptr) in_.FailAt(at, "this is a second ROOT");
      last = ReadInstruction(scope);
      if (is_root) root = last;
    } while (!in_.Accept('}'));
    computation->set_root(root != nullptr ? root : last);
    for (int64_t i = 0; i < std::ssize(scope.parameters); ++i) {
      if (!scope.parameters.contains(i)) {
        in_.FailAt(start, Cat("'", name, "' has no parameter ", i),
                   "number the parameters from 0, without gaps");
      }
    }
    return computation;
  }

  Instruction* ReadInstruction(Scope& scope) {
    Draft draft{in_.Offset()};
    const std::string_view name = in_.Name("an instruction");
    if (scope.names.contains(name)) {
      in_.FailAt(draft.offset, Cat("there is already an instruction named '", name, "'"));
    }
    in_.Expect('=');
    if (AtShape(in_)) draft.shape = ReadShape(in_);
    Instruction* instruction = ReadOperation(scope, draft, /*with_attributes=*/true);
    instruction->set_name(std::string(name));
    return scope.names[name] = instruction;
  }

  // From the opcode on.
  Instruction* ReadOperation(Scope& scope, Draft& draft, bool with_attributes) {
    const OpName op = ReadOpName();
    draft.spec = {op.opcode, {}, DefaultAttrs(op.opcode)};
    if (op.opcode == Opcode::kParameter || op.opcode == Opcode::kConstant) {
      if (!draft.shape) in_.FailAt(draft.offset, Cat("a ", op.opcode, " needs a shape"));
      in_.Expect('(');
      if (op.opcode == Opcode::kParameter) {
        ReadParameterNumber(scope, draft);
      } else {
        ReadConstant(scope, draft);
      }
      in_.Expect(')');
    } else {
      in_.List('(', ')', [&] { draft.spec.operands.push_back(ReadOperand(scope)); });
    }
    ReadAttributes(scope, draft, with_attributes);
    if (op.starts_async) WrapAsync(draft);
    return Add(scope.builder, std::move(draft));
  }

  OpName ReadOpName() {
    const size_t start = in_.Offset();
    const std::string name = in_.Keyword("an opcode");
    if (const auto opcode = OpcodeNamed(name)) return {*opcode};
    const size_t dash = std::min(name.rfind('-'), name.size());
    const auto wrapped = OpcodeNamed(name.substr(0, dash));
    const auto async = OpcodeNamed(Cat("async", name.substr(dash)));
    if (wrapped && async && InfoOf(*wrapped).arity != 0) {
      return async == Opcode::kAsyncStart ? OpName{*wrapped, true} : OpName{*async};
    }
    std::vector<std::string> known;
    for (const OpInfo& info : AllOps()) known.emplace_back(info.name);
    in_.FailAt(start, Cat("unknown op '", name, "'"), SuggestNearest(name, known));
  }

  void ReadParameterNumber(Scope& scope, Draft& draft) {
    const size_t start = in_.Offset();
    const int64_t number = in_.Integer();
    // No file has room for more parameters than bytes.
    if (number < 0 || static_cast<size_t>(number) > start + in_.Rest().size()) {
      in_.FailAt(start, Cat("there can be no parameter ", number),
                 "number the parameters from 0, without gaps");
    }
    if (!scope.parameters.insert(number).second) {
      in_.FailAt(start, Cat("there is already a parameter ", number));
    }
    draft.spec.attrs = IndexAttrs{number};
  }

  // A constant tuple becomes a tuple of constants.
  void ReadConstant(Scope& scope, Draft& draft) {
    const Shape& shape = *draft.shape;
    if (shape.is_array()) {
      draft.spec = {Opcode::kConstant, {}, ConstantAttrs{ReadLiteral(in_, shape)}};
      return;
    }
    if (shape.is_token()) in_.FailAt(draft.offset, "a token cannot be a constant");
    draft.spec = {Opcode::kTuple};
    in_.Expect('(');
    for (const Shape& element : shape.elements()) {
      if (!draft.spec.operands.empty()) in_.Expect(',');
      Draft part{draft.offset, element};
      ReadConstant(scope, part);
      draft.spec.operands.push_back(Add(scope.builder, std::move(part)));
    }
    in_.Expect(')');
  }

  // A name or a nested operation, either after an optional shape.
  Instruction* ReadOperand(Scope& scope) {
    Draft draft{in_.Offset()};
    if (AtShape(in_)) draft.shape = ReadShape(in_);
    if (in_.PeekAfterWord() == '(') return ReadOperation(scope, draft, /*with_attributes=*/false);
    Instruction* operand = ReadReference(scope.names, "instruction");
    if (draft.shape && *draft.shape != operand->shape()) {
      in_.FailAt(draft.offset,
                 Cat("'", operand->name(), "' is ", operand->shape(), ", not ", *draft.shape));
    }
    return operand;
  }

  template <typename T>
  T* ReadReference(const llvm::DenseMap<llvm::StringRef, T*>& known, std::string_view kind) {
    const size_t start = in_.Offset();
    const std::string_view name = in_.Name("a name");
    const auto it = known.find(name);
    if (it == known.end()) {
      in_.FailAt(start, Cat("no ", kind, " named '", name, "' comes before this"));
    }
    return it->second;
  }

  Computation* ReadCallee() {
    return in_.Peek() == '{' ? ReadBody("nested") : ReadReference(computations_, "computation");
  }

  void ReadCallees(const CalleeField& field, std::vector<Computation*>& callees) {
    if (field.slot == CalleeField::kAll) {
      in_.List('{', '}', [&] { callees.push_back(ReadCallee()); });
      return;
    }
    callees.resize(std::max<size_t>(callees.size(), field.slot + 1));
    callees[field.slot] = ReadCallee();
  }

  void ReadAttributes(Scope& scope, Draft& draft, bool with_attributes) {
    Fields fields = FieldsOf(draft.spec.opcode, draft.spec.attrs);
    std::ranges::move(FieldsOf(draft.annotations), std::back_inserter(fields));
    std::set<std::string, std::less<>> seen;
    while (with_attributes && in_.Accept(',')) {
      const size_t start = in_.Offset();
      const std::string name = in_.Keyword("an attribute's name");
      if (!seen.insert(name).second) in_.FailAt(start, Cat("'", name, "' is given twice"));
      in_.Expect('=');
      if (const auto field = std::ranges::find(fields, name, &Field::name); field != fields.end()) {
        field->read(in_);
      } else if (const CalleeField* callee = FindCalleeField(name)) {
        ReadCallees(*callee, draft.spec.callees);
      } else if (name == kControlPredecessors) {
        in_.List('{', '}', [&] {
          draft.control_predecessors.push_back(ReadReference(scope.names, "instruction"));
        });
      } else {
        draft.annotations.other.emplace(name, in_.RawValue());
      }
    }
    for (const Field& field : fields) {
      if (!field.required || seen.contains(field.name)) continue;
      in_.FailAt(draft.offset, Cat(draft.spec.opcode, " needs the attribute '", field.name, "'"));
    }
    if (std::ranges::count(draft.spec.callees, nullptr) > 0) {
      in_.FailAt(draft.offset, Cat("this ", draft.spec.opcode, " lacks one of its computations"));
    }
  }

  // Moves the op into a computation of its own, which `draft` then starts.
  void WrapAsync(Draft& draft) {
    if (!draft.shape || draft.shape->elements().size() < 2) {
      in_.FailAt(draft.offset, "an async op needs the shape ((operands), result, ...)");
    }
    Builder inner(module_->AddComputation("async_wrapped"));
    inner.set_location(in_.At(draft.offset));
    Draft wrapped{draft.offset, draft.shape->elements()[1], draft.spec, draft.annotations};
    for (Instruction*& operand : wrapped.spec.operands) {
      operand = inner.Parameter(operand->shape()).get();
    }
    inner.computation()->set_root(Add(inner, std::move(wrapped)));
    draft.spec = {Opcode::kAsyncStart, draft.spec.operands, {}, {inner.computation()}};
  }

  Instruction* Add(Builder& builder, Draft draft) {
    if (module_->id_limit() >= kMaxInstructionsInText) {
      in_.FailAt(
          draft.offset,
          Cat("the module has more than the limit of ", kMaxInstructionsInText, " instructions"),
          "write repeated work as a loop, with jax.lax.scan or jax.lax.fori_loop");
    }
    OpSpec& spec = draft.spec;
    // Older text repeats the start's computation on these.
    if (spec.opcode == Opcode::kAsyncUpdate || spec.opcode == Opcode::kAsyncDone) {
      spec.callees.clear();
    }
    if (auto* compare = std::get_if<CompareAttrs>(&spec.attrs); compare && !spec.operands.empty()) {
      compare->total_order &= IsFloat(spec.operands[0]->type());
    }
    builder.set_location(in_.At(draft.offset));
    Instruction* instruction = builder.Add(std::move(spec), draft.shape).get();
    // For its layouts and bounds.
    if (draft.shape) instruction->set_shape(*std::move(draft.shape));
    if (draft.annotations != Annotations{}) {
      instruction->mutable_annotations() = std::move(draft.annotations);
    }
    for (Instruction* predecessor : draft.control_predecessors) {
      instruction->AddControlPredecessor(predecessor);
    }
    return instruction;
  }

  Scanner in_;
  std::unique_ptr<Module> module_;
  llvm::DenseMap<llvm::StringRef, Computation*> computations_;
};

}  // namespace
}  // namespace hlo

std::unique_ptr<Module> ParseHlo(const std::shared_ptr<const SourceFile>& file,
                                 const ReadOptions& options) {
  std::unique_ptr<Module> module = hlo::Parser(file).Parse();
  // Bounds have no names, so they take any --dim.
  const auto is_bounded = [](const Instruction* input) {
    return input->shape().has_bounded_axes();
  };
  if (std::ranges::none_of(module->entry()->parameters(), is_bounded))
    CheckDimsAreKnown(options, {});
  return module;
}

}  // namespace graphc
