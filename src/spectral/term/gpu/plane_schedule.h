// How a GPU fuses a two-dimensional term: plain data from a pure function.
//
// Here a row lies along the grid's last axis, and a column along its first. An item of the batch
// has a slot for each of its values, which the spectra then take over. If its slots fit shared
// memory, one launch does everything. Otherwise they lie in scratch between three launches, which
// each take strips of them. Values that items share are worked out first, and wait in scratch.
#pragma once

#include "fft/gpu/line_schedule.h"
#include "spectral/term/gpu/schedule.h"

namespace twiddle::spectral::term {

/// What a launch does.
enum class Sweep {
  whole,
  columns_back,     ///< The loads, and the inverse FFT of a strip of columns
  rows,             ///< The inverse FFT of a strip of rows, their products, and the FFT of those
  columns_forward,  ///< The FFT of a strip of columns, and the stores
};

/// Slots as [slot][row][column][item], for the few items that a group takes together.
struct SlotLayout {
  Index slots;
  Index rows;
  Index columns;
  /// On a real grid two rows go together, since in physical space they are one complex row's parts.
  Index paired;
  Index pitch;  ///< From those rows to the next.
  Index items;

  Index reals() const { return 2 * slots * (rows / paired) * pitch * items; }
};

struct SweepSchedule {
  Sweep sweep;
  SlotLayout tile;
  Index strips;  ///< Of one item.
  int threads;
  /// Along columns and along rows. One that it does not use has no teams.
  std::array<fft::GroupSchedule, 2> groups;

  Index exchange_reals() const {
    return std::max(groups[0].shared_reals(), groups[1].shared_reals());
  }
};

/// All the launches for some values.
struct PlaneTask {
  Values values;
  std::vector<SweepSchedule> sweeps;
  SlotLayout stored;  ///< In scratch.
  Index start;        ///< There, in reals.
  /// It goes through this many at a time, and scratch holds as many.
  Index chunk_items;
};

struct PlaneSchedule {
  /// The last has the whole batch, and goes on to the results.
  std::vector<PlaneTask> tasks;
  /// The slots that hold spectra, which is none if the request has no results.
  Index spectra;
  /// After the slots, each group that takes products leaves its largest watched values.
  Index peaks_start = 0;
  Index scratch_reals = 0;
};

/// None for a term that these kernels do not take.
std::optional<PlaneSchedule> make_plane_schedule(const Problem& problem, const Request& request,
                                                 const gpu::Limits& limits);

/// It binds "slots" as scratch, "twiddles_0" and "twiddles_1", "first_item", and what an
/// `Evaluator` declares.
gpu::Kernel make_sweep_kernel(const Problem& problem, const Request& request,
                              const PlaneSchedule& schedule, const PlaneTask& task,
                              const SweepSchedule& sweep);

}  // namespace twiddle::spectral::term
