#include "measure/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "measure/html.h"

namespace twiddle::measure {
namespace {

constexpr double kLeft = 70;
constexpr double kRight = 730;
constexpr double kTop = 30;
constexpr double kBottom = 300;
constexpr std::array kColors = {"#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00",
                                "#56b4e9", "#8c6d31", "#7b5cd6", "#888888"};

struct Chart {
  std::string size_title;
  std::map<std::string, std::map<double, double>> lines;  // Speed by size, for each name.
};

/// Maps values to pixels logarithmically.
struct Scale {
  double low;
  double high;
  double from_pixel;
  double to_pixel;

  double operator()(double value) const {
    return std::lerp(from_pixel, to_pixel, std::log(value / low) / std::log(high / low));
  }
};

double elements_of(const Row& row) {
  const std::vector<Index> shape = row.shape.value_or(std::vector<Index>{0});
  return std::accumulate(shape.begin(), shape.end(), 1.0, [](double product, Index extent) {
    return product * static_cast<double>(extent);
  });
}

std::map<std::string, Chart> gather(const Report& report) {
  std::map<std::string, std::set<Index>> lengths;
  for (const Row& row : report.rows) {
    if (row.n_fft) lengths[row.kernel].insert(*row.n_fft);
  }
  std::map<std::string, Chart> charts;
  for (const Row& row : report.rows) {
    const bool by_length = row.n_fft && lengths[row.kernel].size() > 1;
    const double size = by_length ? static_cast<double>(row.n_fft.value_or(0)) : elements_of(row);
    const double speed = elements_of(row) / row.ms.value_or(0) / 1e3;
    const auto drawable = [](double value) { return value > 1e-30 && value < 1e30; };
    if (!drawable(size) || !drawable(speed)) continue;

    std::string title = row.kernel;
    for (const auto& detail : {row.direction, row.dtype}) title += detail ? ", " + *detail : "";
    if (by_length) title += fmt::format(", batch {}", row.batch.value_or(1));
    std::string name = fmt::format("{}, {}", row.implementation, row.device.value_or("cpu"));
    if (row.threads > 1) name += fmt::format(", {} threads", row.threads.value_or(1));
    charts[title].size_title = by_length ? "n_fft" : "input elements";
    charts[title].lines[name][size] = speed;
  }
  return charts;
}

std::string label(double x, double y, std::string_view anchor, std::string_view text) {
  return fmt::format(R"(<text x="{:.1f}" y="{:.1f}" text-anchor="{}">{}</text>)", x, y, anchor,
                     text);
}

std::string rule(double x1, double y1, double x2, double y2) {
  return fmt::format(R"(<line x1="{:.1f}" y1="{:.1f}" x2="{:.1f}" y2="{:.1f}"/>)", x1, y1, x2, y2);
}

std::string draw_axes(const Chart& chart, const std::set<double>& sizes, const Scale& x,
                      const Scale& y) {
  std::string svg = label(4, 16, "start", "million elements per second (higher is faster)") +
                    label((kLeft + kRight) / 2, kBottom + 40, "middle", chart.size_title);
  double last_label = 0;
  for (const double size : sizes) {
    if (x(size) - last_label < 44) continue;
    last_label = x(size);
    svg += rule(x(size), kTop, x(size), kBottom) +
           label(x(size), kBottom + 18, "middle", fmt::format("{:.0f}", size));
  }
  for (int decade = static_cast<int>(std::floor(std::log10(y.low))); decade < 31; ++decade) {
    for (const double step : {1, 2, 5}) {
      const double speed = step * std::pow(10.0, decade);
      if (speed < y.low || speed > y.high) continue;
      svg += rule(kLeft, y(speed), kRight, y(speed)) +
             label(kLeft - 8, y(speed) + 4, "end", fmt::format("{:g}", speed));
    }
  }
  return svg;
}

std::string draw(const Chart& chart, const std::set<std::string>& all_names) {
  std::set<double> sizes;
  std::set<double> speeds;
  for (const auto& [name, points] : chart.lines) {
    for (const auto& [size, speed] : points) {
      sizes.insert(size);
      speeds.insert(speed);
    }
  }
  const Scale x{*sizes.begin() / 1.2, *sizes.rbegin() * 1.2, kLeft, kRight};
  const Scale y{*speeds.begin() / 1.6, *speeds.rbegin() * 1.6, kBottom, kTop};

  std::string svg = draw_axes(chart, sizes, x, y);
  std::string legend;
  for (const auto& [name, points] : chart.lines) {
    const char* color =
        kColors[std::distance(all_names.begin(), all_names.find(name)) % kColors.size()];
    std::string path;
    for (const auto& [size, speed] : points) {
      path += fmt::format("{:.1f},{:.1f} ", x(size), y(speed));
      svg += fmt::format(
          R"(<circle cx="{:.1f}" cy="{:.1f}" r="4" fill="{}"><title>{}: {:.4g}</title></circle>)",
          x(size), y(speed), color, escape_html(name), speed);
    }
    svg += fmt::format(R"(<polyline points="{}" fill="none" stroke="{}" stroke-width="2"/>)", path,
                       color);
    legend += fmt::format(R"(<li><span style="color:{}">&#9679;</span> {}</li>)", color,
                          escape_html(name));
  }
  return fmt::format(
      R"(<figure><svg viewBox="0 0 750 350" role="img">{}</svg><ul>{}</ul></figure>)", svg, legend);
}

}  // namespace

std::string draw_charts(const Report& report) {
  const std::map<std::string, Chart> charts = gather(report);
  std::set<std::string> names;  // So that a line has one colour throughout the page.
  for (const auto& [title, chart] : charts) {
    for (const auto& [name, points] : chart.lines) names.insert(name);
  }
  std::string html;
  for (const auto& [title, chart] : charts) {
    html += fmt::format("<h2>{}</h2>\n{}\n", escape_html(title), draw(chart, names));
  }
  return html;
}

}  // namespace twiddle::measure
