// The loads and stores of ExpressionEmitter.
#include <llvm/IR/Module.h>

#include <algorithm>
#include <bit>

#include "codegen/elementwise.h"
#include "codegen/kernel/expressions.h"
#include "passes/kernel/register_tile.h"
#include "passes/kernel/schedule.h"

namespace graphc {
namespace {

using llvm::Value;

// Something to read in place of a vector that a guard rules out.
Value* SpareVector(llvm::IRBuilderBase& b, llvm::Type* vector) {
  llvm::Module& module = *b.GetInsertBlock()->getModule();
  const uint64_t words = llvm::divideCeil(vector->getPrimitiveSizeInBits().getFixedValue(), 64);
  llvm::Type* type = llvm::ArrayType::get(b.getInt64Ty(), words);
  const std::string name = "spare" + std::to_string(words);
  return module.getOrInsertGlobal(name, type, [&] {
    auto* spare = new llvm::GlobalVariable(module, type, /*isConstant=*/true,
                                           llvm::GlobalValue::PrivateLinkage,
                                           llvm::Constant::getNullValue(type), name);
    spare->setAlignment(llvm::Align(8));
    return spare;
  });
}

}  // namespace

std::optional<LanePattern> ExpressionEmitter::Pattern(int argument, const Index& index,
                                                      const LaneMask& mask, const Point& point) {
  if (point.width > 1 && dependence_.HasData(index, point.vector_axis)) return std::nullopt;
  const Argument& array = kernel_.arguments[argument];
  LanePattern pattern{.element = MemoryType(b_.getContext(), array.type)};
  pattern.offsets.resize(point.width);
  const Index at = At(index, point);
  const std::optional<int64_t> stride = at.Stride(kLane);
  const Index first = at.Substitute(kLane, 0);
  for (int lane = 0; lane < point.lanes; ++lane) {
    if (!mask.possible[lane]) continue;
    if (stride) {
      pattern.offsets[lane] = first.constant() + lane * *stride;
      continue;
    }
    const Index own = at.Substitute(kLane, lane);
    if (!own.SameTermsAs(first)) return std::nullopt;
    pattern.offsets[lane] = own.constant();
  }

  const Index terms = first - first.constant();
  pattern.readable_end = array.elements - terms.range().max;
  // Data differs from point to point; counters do not.
  const bool shared = !HoldsData(terms);
  for (const Base& base : bases_) {
    if (shared && base.argument == argument && base.terms == terms) pattern.base = base.pointer;
  }
  if (pattern.base != nullptr) return pattern;
  pattern.base = arguments_[argument];
  if (!terms.is_constant()) {
    pattern.base =
        b_.CreateGEP(pattern.element, pattern.base, EmitIndex(terms, point, index_type()));
  }
  if (shared) bases_.push_back({argument, terms, pattern.base});
  return pattern;
}

Value* ExpressionEmitter::Pointers(int argument, const Index& index, const Point& point) {
  const Index at = At(index, point);
  return b_.CreateGEP(MemoryType(b_.getContext(), kernel_.arguments[argument].type),
                      arguments_[argument],
                      Splat(b_, EmitIndex(at, point, TypeFor(at)), point.width));
}

// Loads the tile's rows, and defines the load at each point along `row_axis`.
Value* ExpressionEmitter::LoadColumns(NodeId id, int row_axis, const Point& point) {
  const Node& node = kernel_.nodes[id];
  const int count = tiles_[row_axis].points;
  Point row{point.offsets, row_axis, count, static_cast<int>(std::bit_ceil<unsigned>(count))};
  row.offsets[row_axis] = 0;
  IrValues rows;
  for (int lane = 0; lane < point.lanes; ++lane, ++row.offsets[point.vector_axis]) {
    rows.push_back(Splat(b_, LoadLanes(node, row), row.width));
  }
  const IrValues columns = TransposeRows(b_, rows, point.width);
  Point column = point;
  for (int i = 0; i < count; ++i) {
    column.offsets[row_axis] = i;
    Define(id, column, FromMemory(b_, node.type, columns[i]));
  }
  return Emit(id, point);
}

// From a register that holds the next steps' data too. Null at a ragged end or a border.
Value* ExpressionEmitter::LoadLane(NodeId id, const Reduction& reduction, const Point& point) {
  const Node& node = kernel_.nodes[id];
  const int axis = reduction.axes.back(), count = reduction.group * kStepsInRegister;
  Point run{point.offsets, axis, count, count};
  run.offsets[axis] -= point.offsets[axis] % count;
  if (point.width != reduction.group || run.offsets[axis] + count > tiles_[axis].points ||
      !Test(node.guards, run).Always(run)) {
    return nullptr;
  }
  Value* steps = Emit(id, run);
  const int step = point.offsets[axis] % count / reduction.group;
  if (point.width == 1) return b_.CreateExtractElement(steps, step);
  Value* words = b_.CreateBitCast(steps, Widened(b_.getInt32Ty(), kStepsInRegister));
  return b_.CreateBitCast(b_.CreateExtractElement(words, step),
                          Widened(steps->getType()->getScalarType(), point.width));
}

Value* ExpressionEmitter::Load(NodeId id, const Point& point) {
  const Node& node = kernel_.nodes[id];
  if (point.width > 1 && kernel_.reductions.empty()) {
    const int row_axis = RowAxis(kernel_, dependence_, node, point.vector_axis);
    if (row_axis != kNone && tiles_[row_axis].points > 1) return LoadColumns(id, row_axis, point);
  }
  for (const Reduction& reduction : kernel_.reductions) {
    if (!LoadsSeveralSteps(kernel_, dependence_, reduction, id, target_)) continue;
    if (Value* lane = LoadLane(id, reduction, point)) return lane;
  }
  return FromMemory(b_, node.type, LoadLanes(node, point));
}

Value* ExpressionEmitter::LoadLanes(const Node& node, const Point& point) {
  const LaneMask mask = Test(node.guards, point);
  if (mask.Never()) return llvm::Constant::getNullValue(MemoryType(b_.getContext(), node.type));

  llvm::Type* type = Widened(MemoryType(b_.getContext(), node.type), point.width);
  const llvm::Align align = memory_.AlignOf(type);
  Value* zeros = llvm::Constant::getNullValue(type);
  std::optional<LanePattern> pattern = Pattern(node.source, node.index, mask, point);
  const std::optional<int64_t> first = pattern ? pattern->ContiguousFrom() : std::nullopt;
  Value* loaded = nullptr;
  if (pattern && mask.actual == nullptr) {
    loaded = memory_.Load(*pattern);
  } else if (first && (point.width == 1 || (WidthOf(mask.actual) == 1 && !memory_.HasMasks(type) &&
                                            std::ranges::count(mask.possible, false) == 0))) {
    Value* address = memory_.Address(*pattern, *first);
    loaded = b_.CreateAlignedLoad(
        type, b_.CreateSelect(mask.actual, address, SpareVector(b_, type)), align);
  } else if (first) {
    Value* address = memory_.Address(*pattern, *first);
    loaded = memory_.MaskedLoad(type, address, VectorMask(mask, point));
  } else {
    Value* pointers = Pointers(node.source, node.index, point);
    loaded = b_.CreateMaskedGather(type, pointers, align, VectorMask(mask, point), zeros);
  }
  return loaded;
}

Value* ExpressionEmitter::AddressOf(int argument, const Index& index, const Point& point) {
  const Point first{point.offsets};
  const LanePattern pattern = *Pattern(argument, index, Test({}, first), first);
  return memory_.Address(pattern, *pattern.offsets[0]);
}

Value* ExpressionEmitter::LoadRun(NodeId load, const Point& point, int count) {
  const Node& node = kernel_.nodes[load];
  llvm::Type* element = MemoryType(b_.getContext(), node.type);
  return b_.CreateAlignedLoad(Widened(element, count), AddressOf(node.source, node.index, point),
                              memory_.AlignOf(element));
}

void ExpressionEmitter::Emit(const Prefetch& prefetch, const Point& point) {
  Value* address = AddressOf(prefetch.argument, prefetch.index, point);
  // A read, of data, into the second-level cache.
  b_.CreateIntrinsic(llvm::Intrinsic::prefetch, {b_.getPtrTy()},
                     {address, b_.getInt32(0), b_.getInt32(2), b_.getInt32(1)});
}

void ExpressionEmitter::Emit(const Store& store, Value* value, const Point& point) {
  LaneMask mask = Test(store.guards, point);
  if (mask.Never()) return;
  value = Splat(b_, ToMemory(b_, kernel_.nodes[store.value].type, value), point.width);
  const std::optional<LanePattern> pattern = Pattern(store.argument, store.index, mask, point);
  if (!pattern || (mask.actual != nullptr && WidthOf(mask.actual) > 1)) {
    Value* pointers = Pointers(store.argument, store.index, point);
    b_.CreateMaskedScatter(value, pointers, memory_.AlignOf(value->getType()),
                           VectorMask(mask, point));
    return;
  }
  EmitIf(b_, mask.actual, {}, [&] {
    memory_.Store(*pattern, value);
    if (mask.actual != nullptr) memory_.Flush();
    return IrValues();
  });
}

}  // namespace graphc
