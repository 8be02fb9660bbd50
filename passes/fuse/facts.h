// What the Fuse pass needs to know about each instruction before it looks at its users.
#pragma once

#include <vector>

#include "ir/module.h"

namespace graphc {

enum class FusionRole : uint8_t {
  kOutside,  // Never in a fusion: parameters, arrays of constants, tuples, control flow, calls.
  kView,     // Free, or nearly: copied into each kernel that reads it.
  kLight,    // Elementwise ops, pads, concatenations and gathers.
  kHeavy,    // Reductions and contractions.
  kUpdate,   // Changes an array in place, so it can only be a kernel's root.
};

struct FusionFacts {
  FusionRole role = FusionRole::kOutside;
  bool from_constants = false;  // Cheap, and of constants alone: narrow weights being widened.
  bool after_heavy = false;     // Likely to be a reduction's epilogue.
  bool must_store = false;
  bool alone = false;  // The only output of its kernel.
  // Of a part of an array: the position in the order at which that array is overwritten. A kernel
  // from there on that read the part in place would force a copy of the whole array.
  size_t overwritten_at = SIZE_MAX;
};

// Indexed by instruction id. Fills in the entries of `order`, which is topological.
void GatherFusionFacts(const std::vector<Instruction*>& order, std::vector<FusionFacts>& facts);

// Leaves each op whose kernel is unrolled over a tile with a kernel to itself. Equal ones then
// share their code, and no other op is repeated for each point of a tile.
void IsolateTiledOps(const Computation& computation, std::vector<FusionFacts>& facts);

// Whether it is a transpose that takes its innermost axis from another.
bool MovesLastAxis(const Instruction& instruction);

// The operands that an instruction of role kUpdate changes.
std::vector<Instruction*> UpdatedArrays(const Instruction& update);

// A reshape or bitcast-convert whose result is its operand's bytes as they are.
bool KeepsBytes(const Instruction& instruction);

// A dot loads vectors along the last free axis of its right operand. Where those are not adjacent
// in memory, and are loaded often enough to repay it, this puts in a transpose. Returns the
// instructions that have to be stored: those, and the transposes of integer data.
std::vector<Instruction*> TransposeDotOperands(Computation& computation);

}  // namespace graphc
