// Emits a kernel's nodes at the points of the current tile.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <map>
#include <vector>

#include "codegen/kernel/memory.h"
#include "passes/kernel/kernel.h"
#include "passes/kernel/multiply_adds.h"

namespace graphc {

// One vector of a tile, or one scalar.
struct Point {
  std::vector<int> offsets;  // By axis, from the tile's origin.
  int vector_axis = kNone;
  int lanes = 1;  // In use.
  int width = 1;  // Of the vector that holds them.
};

// Where a loop has got to.
struct Tile {
  Index origin;                    // Its variable counts tiles, and is `counter`.
  llvm::Value* counter = nullptr;  // Null if the origin is constant.
  int points = 0;                  // 0 outside the loop.
};

// The lanes of a point at which some guards hold.
struct LaneMask {
  std::vector<bool> possible;     // As far as the compiler can tell.
  llvm::Value* actual = nullptr;  // What else must hold: a scalar, a vector, or null.

  bool Never() const;
  bool Always(const Point& point) const;
};

class ExpressionEmitter {
 public:
  // What is emitted while one lives is forgotten after it, as it may not dominate what follows.
  class Scope {
   public:
    explicit Scope(ExpressionEmitter& emitter);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

   private:
    ExpressionEmitter& emitter_;
    size_t known_, assumed_, bases_;
  };

  ExpressionEmitter(llvm::IRBuilderBase& builder, const Kernel& kernel, const Target& target,
                    IrValues arguments);

  const Dependence& dependence() const { return dependence_; }
  Tile& tile(int axis) { return tiles_[axis]; }
  Point Origin() const { return {std::vector<int>(kernel_.axes.size())}; }
  llvm::IntegerType* index_type() const { return b_.getIntNTy(8 * target_.pointer_bytes); }

  // A scalar, unless the node varies along the point's vector axis.
  llvm::Value* Emit(NodeId node, const Point& point);
  // Emits an op of one operand at all of `points` as one wide vector, so that its steps alternate.
  void EmitTogether(NodeId op, llvm::ArrayRef<Point> points);
  // Supplies what Emit() cannot work out: a reduction's result.
  void Define(NodeId node, const Point& point, llvm::Value* value);
  IrValues Combine(const Reduction& reduction, const IrValues& running, const IrValues& terms);
  // The same, with the reduction's own terms at `point`.
  IrValues Accumulate(const Reduction& reduction, const IrValues& running, const Point& point);
  void Emit(const Store& store, llvm::Value* value, const Point& point);
  void Emit(const Prefetch& prefetch, const Point& point);
  // `count` elements as they lie in memory, from the one that `load` reads at the point's first
  // lane.
  llvm::Value* LoadRun(NodeId load, const Point& point, int count);
  void FlushStores() { memory_.Flush(); }

  LaneMask Test(const Guards& guards, const Point& point);
  // `holds` in the lanes of `mask`, and `fails` in the others.
  llvm::Value* Select(const LaneMask& mask, llvm::Value* holds, llvm::Value* fails,
                      const Point& point);
  // Until the scope ends, `guard` holds at the tile's origin.
  void Assume(const Guard& guard) { assumed_.push_back(At(guard, Origin())); }

  // `guard` over every point of the loops that have been entered. Sets `uniform` to whether it is
  // the same at all the points of a tile.
  Guard OverTile(const Guard& guard, bool& uniform) const;

 private:
  using Key = std::vector<int>;

  // Variables beyond the axes: the lane, then each axis's offset in its tile.
  static constexpr int kLane = kMaxAxes;
  static constexpr int kFirstOffset = kMaxAxes + 1;

  static bool HoldsData(const Index& index);

  bool Varies(NodeId node, const Point& point) const;
  Key KeyOf(NodeId node, const Point& point) const;
  llvm::Value* Compute(NodeId id, const Point& point);
  llvm::Value* Apply(const Node& op, IrValues operands);
  llvm::Value* MultiplyAdd(NodeId product, bool negated, llvm::Value* addend, const Point& point);

  // In terms of tile counters and the lane.
  Index At(const Index& index, const Point& point) const;
  llvm::Value* EmitIndex(const Index& at, const Point& point, llvm::IntegerType* type);
  llvm::Value* EmitTerm(const Term& term, const Point& point, llvm::IntegerType* type);
  llvm::IntegerType* TypeFor(const Index& at) const;

  std::optional<LanePattern> Pattern(int argument, const Index& index, const LaneMask& mask,
                                     const Point& point);
  llvm::Value* AddressOf(int argument, const Index& index, const Point& point);
  llvm::Value* Pointers(int argument, const Index& index, const Point& point);
  llvm::Value* VectorMask(const LaneMask& mask, const Point& point);
  llvm::Value* Load(NodeId id, const Point& point);
  llvm::Value* LoadLanes(const Node& node, const Point& point);  // As memory holds them.
  llvm::Value* LoadLane(NodeId id, const Reduction& reduction, const Point& point);
  llvm::Value* LoadColumns(NodeId id, int row_axis, const Point& point);

  llvm::IRBuilderBase& b_;
  const Kernel& kernel_;
  const Target& target_;
  const Dependence dependence_;
  const MultiplyAdds multiply_adds_;
  const IrValues arguments_;
  MemoryEmitter memory_;
  std::vector<Tile> tiles_;

  std::map<Key, llvm::Value*> values_;
  std::vector<std::map<Key, llvm::Value*>::iterator> known_;  // In the order of emission.
  Guards assumed_;
  struct Base {
    int argument;
    Index terms;
    llvm::Value* pointer;
  };
  std::vector<Base> bases_;
};

}  // namespace graphc
