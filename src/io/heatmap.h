#pragma once

#include <string>
#include <vector>

#include "twiddle/view.h"

namespace twiddle::io {

struct Tick {
  double position;  ///< From 0 at the axis's start to 1 at its end.
  std::string label;
};

struct Axis {
  std::string title;
  std::vector<Tick> ticks;
};

/// An axis from `low` to `high`, with about `ticks` round numbers on it.
Axis linear_axis(std::string title, double low, double high, int ticks);

struct HeatmapStyle {
  int width = 1100;
  int height = 400;
  /// Blue below zero and red above it, on one scale.
  bool is_signed = false;
};

/// A PNG of a non-empty [y, x] array with row 0 at the bottom, its axes and a colour bar. A pixel
/// that covers several values shows the largest, and NaN is grey.
std::string heatmap_png(const View<const float>& values, const Axis& x, const Axis& y,
                        const std::string& value_title, const HeatmapStyle& style = {});

}  // namespace twiddle::io
