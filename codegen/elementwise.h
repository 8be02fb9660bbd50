// The meaning of each core elementwise op, over a scalar or a vector of any width.
#pragma once

#include <llvm/ADT/ArrayRef.h>
#include <llvm/IR/IRBuilder.h>

#include "ir/attrs.h"
#include "ir/ops.h"
#include "passes/target.h"

namespace graphc {

// How an element is held in memory: float, double, or else an integer of its byte width. Narrow
// floats are their bits. In a register, a pred is an i1, and integers under 8 bits are extended.
llvm::Type* MemoryType(llvm::LLVMContext& context, Type type);
llvm::Value* FromMemory(llvm::IRBuilderBase& builder, Type type, llvm::Value* loaded);
llvm::Value* ToMemory(llvm::IRBuilderBase& builder, Type type, llvm::Value* value);
// The scalar in a register, given its bits in memory.
llvm::Constant* RegisterConstant(llvm::LLVMContext& context, Type type, uint64_t bits);

struct ElementwiseOp {
  Opcode opcode;  // A core elementwise op, or a bitcast-convert between types of one width.
  const Attrs& attrs;
  Type operand_type;  // Of the last operand.
  Type result_type;
};

// The operands are all scalars, or all vectors of one length. Emits no branch, and no value of an
// operand can trap or give poison: unused lanes hold anything.
llvm::Value* EmitElementwise(llvm::IRBuilderBase& builder, const Target& target,
                             const ElementwiseOp& op, llvm::ArrayRef<llvm::Value*> operands);

}  // namespace graphc
