#include "io/heatmap.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <fmt/core.h>

#include "io/canvas.h"

namespace twiddle::io {
namespace {

using Align = Canvas::Align;

constexpr int kLeft = 80;
constexpr int kTop = 44;
constexpr int kBarWidth = 18;
constexpr int kTickLength = 6;
constexpr Color kInk{40, 40, 40};

using Palette = std::array<Color, 5>;
/// From near black through purple and orange to pale yellow.
constexpr Palette kRising = {
    {{4, 4, 16}, {80, 20, 120}, {184, 56, 120}, {250, 136, 96}, {252, 250, 192}}};
constexpr Palette kSigned = {
    {{10, 40, 100}, {70, 145, 200}, {248, 248, 246}, {220, 105, 75}, {110, 5, 30}}};

/// For `level` from 0 to 1.
Color shade(const Palette& stops, double level) {
  if (std::isnan(level)) return {150, 150, 150};
  const double along = std::clamp(level, 0.0, 1.0) * (stops.size() - 1);
  const std::size_t stop = std::min(static_cast<std::size_t>(along), stops.size() - 2);
  const auto mix = [&](std::uint8_t Color::* part) {
    return static_cast<std::uint8_t>(
        std::lerp(stops[stop].*part, stops[stop + 1].*part, along - static_cast<double>(stop)));
  };
  return {mix(&Color::red), mix(&Color::green), mix(&Color::blue)};
}

/// The largest value under the pixel `x` from the left and `y` from the bottom, or any NaN there.
float pixel_value(const View<const float>& values, const HeatmapStyle& style, int x, int y) {
  const auto cells = [](Index pixel, Index pixels, Index extent) {
    const Index first = pixel * extent / pixels;
    return std::pair(first, std::max(first + 1, (pixel + 1) * extent / pixels));
  };
  const auto [first_row, end_row] = cells(y, style.height, values.shape()[0]);
  const auto [first_column, end_column] = cells(x, style.width, values.shape()[1]);
  float largest = values(first_row, first_column);
  for (Index row = first_row; row < end_row; ++row) {
    for (Index column = first_column; column < end_column; ++column) {
      if (std::isnan(values(row, column))) return values(row, column);
      largest = std::max(largest, values(row, column));
    }
  }
  return largest;
}

/// The lowest and highest finite values, set apart if they are equal or absent.
std::pair<double, double> value_range(const View<const float>& values, bool is_signed) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (Index row = 0; row < values.shape()[0]; ++row) {
    for (Index column = 0; column < values.shape()[1]; ++column) {
      if (!std::isfinite(values(row, column))) continue;
      low = std::min<double>(low, values(row, column));
      high = std::max<double>(high, values(row, column));
    }
  }
  if (low > high) return {0, 1};
  if (const double most = std::max(-low, high); is_signed && most > 0) return {-most, most};
  return {low, low < high ? high : low + 1};
}

/// Ticks up the left of the edge at `x`, or up its right.
void draw_vertical_axis(Canvas& canvas, const HeatmapStyle& style, const Axis& axis, int x,
                        bool on_left) {
  for (const Tick& tick : axis.ticks) {
    const int y = kTop + static_cast<int>(std::lround((1 - tick.position) * (style.height - 1)));
    canvas.fill(on_left ? x - kTickLength : x, y, kTickLength, 1, kInk);
    canvas.text(x + (on_left ? -2 : 2) * kTickLength, y, tick.label,
                on_left ? Align::right : Align::left, kInk);
  }
  canvas.text(x + (on_left ? -70 : 60), kTop / 2 - 2, axis.title,
              on_left ? Align::left : Align::right, kInk);
}

}  // namespace

Axis linear_axis(std::string title, double low, double high, int ticks) {
  const double rough = (high - low) / ticks;
  const double decade = std::pow(10.0, std::floor(std::log10(rough)));
  const double step = decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : 2);
  Axis axis{.title = std::move(title), .ticks = {}};
  for (auto i = static_cast<Index>(std::ceil(low / step));; ++i) {
    const double value = static_cast<double>(i) * step;
    if (value > high) return axis;
    axis.ticks.push_back({(value - low) / (high - low), fmt::format("{:g}", value)});
  }
}

std::string heatmap_png(const View<const float>& values, const Axis& x, const Axis& y,
                        const std::string& value_title, const HeatmapStyle& style) {
  const Palette& palette = style.is_signed ? kSigned : kRising;
  const int bar_left = kLeft + style.width + 20;
  const int bottom = kTop + style.height;
  Canvas canvas(bar_left + kBarWidth + 72, bottom + 64);
  const auto [low, high] = value_range(values, style.is_signed);
  for (int up = 0; up < style.height; ++up) {
    for (int right = 0; right < style.width; ++right) {
      const double level = (pixel_value(values, style, right, up) - low) / (high - low);
      canvas.fill(kLeft + right, bottom - 1 - up, 1, 1, shade(palette, level));
    }
    canvas.fill(bar_left, bottom - 1 - up, kBarWidth, 1, shade(palette, up / (style.height - 1.0)));
  }

  draw_vertical_axis(canvas, style, y, kLeft, true);
  draw_vertical_axis(canvas, style, linear_axis(value_title, low, high, 8), bar_left + kBarWidth,
                     false);
  for (const Tick& tick : x.ticks) {
    const int column = kLeft + static_cast<int>(std::lround(tick.position * (style.width - 1)));
    canvas.fill(column, bottom, 1, kTickLength, kInk);
    canvas.text(column, bottom + 18, tick.label, Align::centre, kInk);
  }
  canvas.text(kLeft + style.width / 2, bottom + 44, x.title, Align::centre, kInk);
  return canvas.to_png();
}

}  // namespace twiddle::io
