#pragma once

#include <span>

#include "io/axes.h"

namespace twiddle::io {

/// A PNG of finite values that are spread evenly along `x`. `marks` are labels for the line, at
/// positions along `x`. One that would cover an earlier one is left out.
std::string line_plot_png(std::span<const double> values, const Axis& x, const std::string& title,
                          std::span<const Tick> marks);

}  // namespace twiddle::io
