#include "passes/cut/candidates.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "passes/cut/cost.h"
#include "passes/cut/overwrites.h"

namespace graphc::cut {
namespace {

// Each turn has entries in the loop's tables.
constexpr int64_t kMaxPartsForSpeed = 128;
constexpr int64_t kMaxPartsForMemory = 2048;
// Longer work may have more turns, of this many cycles or more.
constexpr double kLongTurnCycles = 100'000;
// Windows cannot save enough of smaller arrays.
constexpr int64_t kLeastInnerBytes = 256;
// Once bands take this much longer than thicker ones, thinner ones are not tried for speed.
constexpr double kMaxSlowdown = 1.25;
// A task of this many cycles is worth a thread beyond doubt.
constexpr double kLongTaskCycles = 16 * kForkCycles;

class Search {
 public:
  Search(const Region& region, const ArenaLoad& load, int64_t bytes_to_beat, const Options& options)
      : region_(region),
        load_(load),
        target_(options.target),
        last_step_(*region.stage(region.size() - 1).step),
        other_bytes_(load.BytesThroughout(*region.stage(0).step, last_step_) - region.InnerBytes()),
        is_for_memory_(region.InnerBytes() >= kLeastInnerBytes &&
                       other_bytes_ - MostBytesSaved() < bytes_to_beat) {
    if (!is_for_memory_ && region.size() > kMaxStagesForSpeed) return;
    double whole_cycles = 0;
    for (int i = 0; i < region.size(); ++i) {
      const Stage& stage = region.stage(i);
      whole_cycles += WholeCycles(stage, region.buffers(), target_);
      for (int j = 0; j < std::ssize(stage.views); ++j)
        scratch_bytes_ += stage.IsScratch(j) ? region.buffers()[stage.views[j]->buffer].bytes : 0;
    }
    most_parts_ = is_for_memory_ ? kMaxPartsForMemory
                                 : std::clamp<int64_t>(std::llround(whole_cycles / kLongTurnCycles),
                                                       kMaxPartsForSpeed, kMaxPartsForMemory);
    for (int64_t tasks = options.threads; tasks >= 1; tasks = tasks == 3 ? 2 : tasks / 2) {
      if (tasks > 1 ? whole_cycles < 2 * kForkCycles : !WantsBands()) continue;
      TrySweeps(tasks);
      const bool is_long = whole_cycles > static_cast<double>(tasks) * kLongTaskCycles;
      if (is_long && !is_for_memory_ && !found_.empty()) return;
    }
  }

  std::vector<Candidate> Take() { return std::move(found_); }

 private:
  // If every result could take the place of an input.
  int64_t MostBytesSaved() const { return load_.BytesSaved(SameSizePairs(region_), last_step_); }

  bool WantsBands() const {
    return is_for_memory_ ||
           (!target_.optimize_size && region_.InnerBytes() > target_.l1_bytes / 2);
  }

  void TrySweeps(int64_t tasks) {
    const Sweeps& last = region_.stage(region_.size() - 1).sweeps;
    if (!last.in_order.empty()) TryBands({.tasks = tasks});
    for (int i = 0; i < std::ssize(last.others); ++i) {
      if (region_.size() == 1 || ReadsInOrder(last.others[i]))
        TryBands({.tasks = tasks, .last_sweep = i});
    }
  }

  // Whether the last stage, swept so, can start on the first part of what the region hands it.
  bool ReadsInOrder(const Sweep& sweep) const {
    const int last = region_.size() - 1;
    for (const Flow& flow : region_.flows()) {
      for (const Use& use : flow.readers) {
        if (use.stage == last && sweep.BytesTouched(use.argument, {0, 1}).size() >
                                     region_.buffers()[flow.buffer].bytes / 2) {
          return false;
        }
      }
    }
    return true;
  }

  // Bands that hold a whole number of the rows of the stage with the fewest, then ever thinner
  // ones.
  std::vector<int64_t> BandCounts(const Division& division) const {
    int64_t rows = std::numeric_limits<int64_t>::max();
    for (int i = 0; i < region_.size(); ++i) {
      const Sweeps& sweeps = region_.stage(i).sweeps;
      const bool is_other = i + 1 == region_.size() && division.last_sweep != kNone;
      rows = std::min(
          rows, (is_other ? sweeps.others[division.last_sweep] : sweeps.in_order[0]).positions());
    }
    rows = CeilDiv(rows, division.tasks);
    const int64_t most = most_parts_ / division.tasks;
    std::vector<int64_t> counts;
    for (int64_t height = 1; height < rows; height *= 2) counts.push_back(CeilDiv(rows, height));
    std::ranges::reverse(counts);
    for (int64_t count = 2 * rows; count <= most; count *= 2) counts.push_back(count);
    std::erase_if(counts, [&](int64_t count) { return count > most; });
    return counts;
  }

  // Nothing if the region cannot be cut so.
  std::optional<Candidate> Try(const Division& division) {
    const std::optional<Timetable> table = MakeTimetable(region_, division);
    if (!table) return std::nullopt;
    const Windows windows = PlaceWindows(region_, *table, target_);
    const int64_t whole_bytes =
        other_bytes_ - load_.BytesSaved(OverwritesOf(region_, *table), last_step_);
    const Candidate candidate{
        .steps = region_.size(),
        .division = division,
        .cycles = CutCycles(region_, *table, windows, target_),
        .arena_bytes = whole_bytes + windows.total_bytes + (division.tasks - 1) * scratch_bytes_,
        .task_bytes = windows.task_bytes};
    if (division.tasks > 1 || table->Turns() > 1) found_.push_back(candidate);
    return candidate;
  }

  void TryBands(Division division) {
    std::optional<Candidate> thicker = Try(division);
    if (!thicker || !WantsBands()) return;
    const int64_t small_enough =
        is_for_memory_ ? std::min(target_.l1_bytes / 4, other_bytes_ / 32) : target_.l1_bytes / 4;
    double least_cycles = thicker->cycles;
    int in_vain = 0;
    for (int64_t bands : BandCounts(division)) {
      division.bands = bands;
      const std::optional<Candidate> thinner = Try(division);
      if (!thinner || thinner->task_bytes <= small_enough) return;
      in_vain = 16 * thinner->task_bytes > 15 * thicker->task_bytes ? in_vain + 1 : 0;
      least_cycles = std::min(least_cycles, thinner->cycles);
      if (in_vain == 2 || (!is_for_memory_ && thinner->cycles > kMaxSlowdown * least_cycles))
        return;
      thicker = thinner;
    }
  }

  const Region& region_;
  const ArenaLoad& load_;
  const Target& target_;
  const Step& last_step_;
  const int64_t other_bytes_;  // Of the arrays that stay whole.
  const bool is_for_memory_;
  int64_t scratch_bytes_ = 0, most_parts_ = 0;
  std::vector<Candidate> found_;
};

}  // namespace

std::vector<Candidate> CandidatesFor(const Region& region, const ArenaLoad& load,
                                     int64_t bytes_to_beat, const Options& options) {
  return Search(region, load, bytes_to_beat, options).Take();
}

}  // namespace graphc::cut
