#include "spectral/cpu/kernels.h"

namespace twiddle::spectral {

template <class T>
AxisTables<T>::AxisTables(const GridAxis& axis, bool counts_kept_modes)
    : fft(axis.points), bin_in_slot(fft.slots), modes(axis.points) {
  for (Index bin = 0; bin < axis.points; ++bin) bin_in_slot[fft.output_slot[bin]] = bin;
  for (std::int32_t mode = 0, kept = 0; mode < axis.modes; ++mode) {
    const bool is_own_mirror = mode == 0 || 2 * mode == axis.points;
    modes[mode] = {.index = !axis.keeps(mode)  ? -1
                            : counts_kept_modes ? kept++
                                                : mode,
                   .slope = static_cast<T>(axis.slope(mode)),
                   .side = is_own_mirror ? T{0} : T{1}};
  }
  for (Index point = axis.modes; point < axis.points; ++point) {
    const Mode<T>& stored = modes[axis.points - point];
    modes[point] = {.index = stored.index, .slope = -stored.slope, .side = -1};
  }
}

template <class T>
PlaneTables<T>::PlaneTables(const Grid& grid, const Schedule& schedule)
    : y(grid.y, true),
      x(grid.x, false),
      is_real(grid.y.real),
      has_lanes_along_z(schedule.has_lanes_along_z) {}

template struct PlaneTables<float>;
template struct PlaneTables<double>;

}  // namespace twiddle::spectral
