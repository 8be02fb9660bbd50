#include "passes/sizes/variants.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "ir/devices.h"
#include "ir/port_shapes.h"
#include "ir/text.h"
#include "passes/dot_decision.h"
#include "passes/rows/rows.h"
#include "passes/sizes/chunks.h"
#include "passes/sizes/constant_pool.h"
#include "passes/sizes/masking.h"

namespace graphc {
namespace {

// The module is read once for each point.
constexpr int64_t kMaxPoints = 4096;
constexpr int64_t kMaxVariants = 128;
// If it fails at so many of the largest, its sizes are not the reason.
constexpr int64_t kMaxFailedReads = 256;
// The variants aimed at, and the instructions in all of them, which set the time to compile.
constexpr int64_t kWantedVariants = 64, kWantedInstructions = 24000;
// The most that a point's rung may cost beyond its own work, if there can be enough rungs.
constexpr double kFinestStep = 1.07;

double WorkOf(const Module& module) {
  constexpr double kCall = 256, kFlopsPerElement = 16;
  double work = kCall;
  for (const Instruction* op : AllInstructions(module)) {
    if (IsContraction(*op)) {
      work += static_cast<double>(ContractionFlops(*op)) / kFlopsPerElement;
    }
    if (!op->operands().empty()) work += static_cast<double>(op->shape().element_count());
  }
  return work;
}

std::vector<Shape> PortShapes(const Module& module) {
  std::vector<Shape> shapes = InputShapes(module);
  llvm::append_range(shapes, OutputShapes(module));
  return shapes;
}

// Masks and copies take time that `work` does not count. So sizes must be close too, to share code.
struct Cost {
  double work, volume;

  double Over(const Cost& smaller) const {
    return std::max(work / smaller.work, volume / smaller.volume);
  }
};

struct Rung {
  Family family;
  Cost cost;
  Dims points;
};

// One attempt, with one size chunked or none.
class VariantMaker {
 public:
  VariantMaker(const ModuleSpec& spec, const VariantOptions& options, std::optional<size_t> chunked)
      : spec_(spec), options_(options), signature_{spec.ranges, chunked, spec.partitions} {}

  // Fails only with a chunked size.
  std::optional<Variants> Run() {
    const int64_t points = CountPoints();
    if (points > kMaxPoints && signature_.chunked) return std::nullopt;
    if (points > kMaxPoints) {
      Refuse(Cat("they have more than ", kMaxPoints, " values that need code of their own"),
             kMaxPoints);
    }
    signature_.rung_by_point.assign(points, -1);
    signature_.member_by_point.assign(points, 0);
    if (!FindChunkedAxes() || !Survey()) return std::nullopt;
    for (const Rung& rung : rungs_) AddRung(rung);
    if (signature_.chunked && !CutIntoChunks()) return std::nullopt;
    if (signature_.ranks > 1) Distribute();
    FinishPorts();
    AddWarnings(variants_[0].module->warnings);
    return Variants{std::move(signature_), std::move(variants_), extra_work_};
  }

 private:
  [[noreturn]] static void Refuse(const std::string& reason, int64_t most,
                                  const Location& location = {}) {
    throw Error(location, Cat("the run-time sizes cannot be served: ", reason),
                Cat("narrow the ranges of --dim to ", most, " sizes in all"));
  }

  int64_t CountPoints() const {
    int64_t points = 1;
    for (size_t i = 0; i < signature_.ranges.size() && points <= kMaxPoints; ++i) {
      if (i != signature_.chunked) points *= std::min(signature_.ranges[i].count(), kMaxPoints + 1);
    }
    return points;
  }

  std::unique_ptr<Module> TryRead(const Dims& sizes) {
    try {
      std::unique_ptr<Module> module = spec_.read(sizes);
      PrepareForRows(*module);
      return module;
    } catch (const Error& error) {
      if (!first_error_) first_error_ = error;
      return nullptr;
    }
  }

  const SizeRange& ChunkedRange() const { return signature_.ranges[signature_.chunked.value()]; }

  std::unique_ptr<Module> TryReadRows(int64_t point, int64_t rows) {
    Dims sizes = signature_.SizesAt(point);
    sizes[signature_.chunked.value()] = rows;
    return TryRead(sizes);
  }

  bool FindChunkedAxes() {
    if (!signature_.chunked) return true;
    const std::optional<Dims> axes = FindIndependentRows(
        [&](int64_t rows) { return TryReadRows(signature_.PointCount() - 1, rows); },
        ChunkedRange());
    chunked_axes_ = axes.value_or(Dims());
    if (axes && std::ranges::count(*axes, kWhole) == std::ssize(*axes)) {
      throw Error(Cat("--dim gives a range for '", ChunkedRange().name,
                      "', but nothing in the module depends on it"),
                  "leave it out");
    }
    return axes.has_value();
  }

  double VolumeAt(int64_t point) const {
    return static_cast<double>(Product(signature_.SizesAt(point)));
  }

  // How much more work the largest member of a rung may be than its smallest.
  double ChooseStep(const Module& largest) {
    // A rank's share would follow the rung's extents, not the point's.
    if (!options_.may_mask || signature_.ranks > 1 || signature_.PointCount() == 1) return 0;
    std::unique_ptr<Module> smallest;
    for (int64_t point = 0; smallest == nullptr; ++point) {
      smallest = TryRead(signature_.SizesAt(point));
    }
    const int64_t instructions = std::ssize(AllInstructions(largest));
    const int64_t rungs =
        std::clamp<int64_t>(kWantedInstructions / instructions, 4, kWantedVariants);
    const double sizes = std::ssize(signature_.ranges) - signature_.chunked.has_value();
    const Cost most{WorkOf(largest), VolumeAt(signature_.PointCount() - 1)};
    const double span = most.Over({WorkOf(*smallest), VolumeAt(0)});
    return std::max(kFinestStep, std::pow(span, std::pow(rungs, -1 / sizes)));
  }

  // Reads each point, largest first, into the closest rung that takes it.
  bool Survey() {
    const int64_t points = signature_.PointCount();
    double step = 0;
    for (int64_t point = points - 1; point >= 0; --point) {
      std::unique_ptr<Module> module = TryRead(signature_.SizesAt(point));
      if (signature_.chunked && points > 1 &&
          (module == nullptr) != (TryReadRows(point, ChunkedRange().min) == nullptr)) {
        return false;
      }
      if (module == nullptr && rungs_.empty() && points - point == kMaxFailedReads) break;
      if (module == nullptr) continue;
      if (rungs_.empty()) step = ChooseStep(*module);
      RecordPorts(*module, point);
      const Cost cost{WorkOf(*module), VolumeAt(point)};
      // The largest point stays alone, so that it runs without masks.
      auto rung = rungs_.rbegin();
      const auto end = rungs_.empty() ? rung : std::prev(rungs_.rend());
      while (rung != end && (rung->cost.Over(cost) > step || !rung->family.Admit(*module))) ++rung;
      if (rung != end) {
        rung->points.push_back(point);
      } else if (std::ssize(rungs_) == kMaxVariants) {
        Refuse(step == 0 ? "each needs code of its own"
                         : "the graph differs too much from one size to the next",
               kMaxVariants);
      } else {
        pool_.Share(*module);
        rungs_.push_back({Family(std::move(module)), cost, {point}});
      }
    }
    if (rungs_.empty()) throw Error(first_error_.value());
    return true;
  }

  void RecordPorts(const Module& module, int64_t point) {
    const std::vector<Shape> shapes = PortShapes(module);
    signature_.input_count = InputShapes(module).size();
    for (size_t i = signature_.ports.size(); i < shapes.size(); ++i) {
      const bool is_input = i < signature_.input_count;
      const std::vector<PortInfo>& infos = is_input ? module.inputs : module.outputs;
      const size_t number = is_input ? i : i - signature_.input_count;
      SizedPort& port = signature_.ports.emplace_back(
          SizedPort{infos.empty() ? PortInfo() : infos[number], shapes[i].type()});
      // A point that is not allowed keeps the extents of the largest.
      for (const int64_t dim : shapes[i].dims()) {
        port.extents.push_back({Dims(signature_.PointCount(), dim)});
      }
    }
    for (auto [port, shape] : llvm::zip(signature_.ports, shapes)) {
      if (port.type != shape.type() || std::ssize(port.extents) != shape.rank()) {
        throw Error(Cat("an output is ", shape, " at ",
                        DescribeSizes(signature_.ranges, signature_.SizesAt(point)),
                        ", but has another rank or type at other sizes"),
                    "leave that size out of the range of --dim");
      }
      for (auto [extent, dim] : llvm::zip(port.extents, shape.dims())) extent.by_point[point] = dim;
    }
  }

  void AddVariant(std::unique_ptr<Module> module, const Dims& points) {
    for (int64_t member = 0; member < std::ssize(points); ++member) {
      signature_.rung_by_point[points[member]] = std::ssize(variants_);
      signature_.member_by_point[points[member]] = member;
    }
    variants_.push_back({std::ssize(variants_), 1, std::move(module)});
  }

  // What cannot be masked is compiled for each point.
  void AddRung(const Rung& rung) {
    try {
      const bool is_alone = rung.points.size() == 1;
      AddVariant(is_alone ? rung.family.largest().Clone() : MaskFamily(rung.family), rung.points);
    } catch (const Error& error) {
      if (variants_.size() + rung.points.size() > kMaxVariants) {
        Refuse(error.message(), kMaxVariants, error.location());
      }
      for (const int64_t point : rung.points) {
        AddVariant(TryRead(signature_.SizesAt(point)), {point});
        pool_.Share(*variants_.back().module);
      }
    }
  }

  bool CutIntoChunks() {
    const Module& largest = *variants_[0].module;
    const int64_t count = ChunkedRange().max;
    const Rows marks(largest, chunked_axes_);
    const Dims port_axes = Concat(chunked_axes_, marks.OutputAxes());
    signature_.Mark(port_axes, &Extent::per_row);
    if (signature_.ranks > 1) {
      cut_axes_ = ChooseCutAxes(largest, spec_.cut);
      ranks_share_chunked_rows_ = cut_axes_ == chunked_axes_ && marks.PortExtent() == count;
      if (ranks_share_chunked_rows_) signature_.Mark(port_axes, &Extent::is_cut);
      for (const auto [cut, chunked] : llvm::zip(cut_axes_, chunked_axes_)) {
        if (cut != kWhole && cut == chunked && !ranks_share_chunked_rows_) return false;
      }
    }
    Dims chunks = ChooseChunks(largest, chunked_axes_, count,
                               kWantedVariants / std::ssize(variants_), options_.threads);
    const int64_t most_rows = ranks_share_chunked_rows_ ? CeilDiv(count, signature_.ranks) : count;
    std::erase_if(chunks, [&](int64_t rows) { return rows > most_rows; });
    std::vector<Variant> chunked;
    for (const Variant& whole : variants_) {
      if (!Rows(*whole.module, chunked_axes_).AreIndependent(count)) return false;
      for (const int64_t rows : chunks) {
        chunked.push_back(
            {whole.rung, rows, WithRowCount(*whole.module, chunked_axes_, count, rows)});
      }
    }
    variants_ = std::move(chunked);
    return true;
  }

  void Distribute() {
    if (cut_axes_.empty()) cut_axes_ = ChooseCutAxes(*variants_[0].module, spec_.cut);
    std::optional<Dims> output_axes;
    for (Variant& variant : variants_) {
      if (ranks_share_chunked_rows_) {
        SetRankCount(*variant.module, 1, signature_.ranks);
        continue;
      }
      Partitioned result = Partition(*variant.module, signature_.ranks, cut_axes_, output_axes);
      variant.module = std::move(result.module);
      if (!output_axes) extra_work_ = result.extra_work;
      output_axes = std::move(result.output_axes);
    }
    if (output_axes) signature_.Mark(Concat(cut_axes_, *output_axes), &Extent::is_cut);
  }

  void FinishPorts() {
    std::vector<SizedPort>& ports = signature_.ports;
    for (SizedPort& port : ports) {
      for (Extent& extent : port.extents) {
        if (!Varies(extent.by_point)) extent.by_point.resize(1);
        for (int64_t& dim : extent.by_point) dim /= extent.per_row ? ChunkedRange().max : 1;
      }
    }
    const auto is_token = [](const SizedPort& port) { return port.type == Type::kToken; };
    signature_.input_count -=
        std::count_if(ports.begin(), ports.begin() + signature_.input_count, is_token);
    std::erase_if(ports, is_token);
  }

  void AddWarnings(std::vector<std::string>& warnings) const {
    const Dims& rungs = signature_.rung_by_point;
    if (const auto refused = std::ranges::count(rungs, -1); refused > 0 && first_error_) {
      warnings.push_back(Cat("the module allows only ", std::ssize(rungs) - refused, " of the ",
                             rungs.size(), " sizes; others give GRAPHC_SHAPE_ASSERTION_FAILED (",
                             first_error_->message(), ")"));
    }
    int64_t rows = 0;
    for (size_t port = 0; port < signature_.input_count; ++port) {
      const std::optional<int64_t> axis = signature_.CutAxis(port);
      const Dims largest = signature_.SizesAt(signature_.PointCount() - 1);
      if (axis) rows = std::max(rows, signature_.WholeShape(port, largest).dim(*axis));
    }
    if (signature_.ranks > 1 && rows < signature_.ranks) {
      warnings.push_back(Cat("the axis that --cut names has an extent of ", rows,
                             ", so some of the ", signature_.ranks, " ranks have nothing to do"));
    }
  }

  const ModuleSpec& spec_;
  VariantOptions options_;
  Signature signature_;
  ConstantPool pool_;
  double extra_work_ = 0;
  std::optional<Error> first_error_;
  Dims chunked_axes_, cut_axes_;  // For each input.
  bool ranks_share_chunked_rows_ = false;
  std::deque<Rung> rungs_;
  std::vector<Variant> variants_;
};

}  // namespace

Variants MakeVariants(const ModuleSpec& spec, const VariantOptions& options) {
  for (size_t i = 0;; ++i) {
    const std::optional<size_t> chunked = i < spec.ranges.size() ? std::optional(i) : std::nullopt;
    std::optional<Variants> variants = VariantMaker(spec, options, chunked).Run();
    if (variants) return *std::move(variants);
  }
}

}  // namespace graphc
