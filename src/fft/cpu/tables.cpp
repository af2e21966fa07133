#include "fft/cpu/tables.h"

#include <algorithm>

namespace twiddle::fft {
namespace {

template <class T>
StageTables<T> tabulate(const Stage& stage) {
  StageTables<T> tables{stage, {}, {}};
  const Index span = stage.radix * stage.stride / stage.inner;
  tables.twiddles.reserve((stage.stride - stage.inner) * (stage.radix - 1));
  for (Index butterfly = stage.inner; butterfly < stage.stride; ++butterfly) {
    for (Index j = 1; j < stage.radix; ++j) {
      tables.twiddles.push_back(unit_root<T>(j * (butterfly / stage.inner), span));
    }
  }
  if (std::ranges::count(kUnrolledRadices, stage.radix) == 0) {
    for (Index k = 0; k < stage.radix; ++k) tables.roots.push_back(unit_root<T>(k, stage.radix));
  }
  return tables;
}

}  // namespace

template <class T>
Tables<T>::Tables(Index length)
    : schedule(make_schedule(length)),
      input_slot(input_slots(schedule)),
      output_slot(output_slots(schedule)),
      slots(length) {
  for (const Stage& stage : schedule.stages) {
    stages.push_back(tabulate<T>(stage));
    slots = std::max(slots, length + std::ssize(stages.back().roots));
  }
}

template <class T>
RealTables<T>::RealTables(Index length)
    : length(length), complex(is_paired() ? length / 2 : length) {
  if (!is_paired()) return;
  for (Index k = 0; k <= length / 4; ++k) untangling.push_back(untangling_factor<T>(k, length));
}

template struct Tables<float>;
template struct Tables<double>;
template struct RealTables<float>;
template struct RealTables<double>;

}  // namespace twiddle::fft
