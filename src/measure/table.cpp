#include "measure/table.h"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/text.h"

namespace twiddle::measure {
namespace {

Cell words(const std::optional<std::string>& text) { return {text.value_or(""), std::nullopt}; }

Cell whole(std::optional<Index> value) {
  return value ? Cell{fmt::to_string(*value), static_cast<double>(*value)} : Cell{};
}

Cell real(std::optional<double> value, fmt::format_string<double> style, double scale = 1) {
  return value ? Cell{fmt::format(style, *value * scale), value} : Cell{};
}

std::vector<std::pair<const char*, Cell>> cells_of(const Row& row) {
  const Cell shape = row.shape ? words(fmt::format("{}", fmt::join(*row.shape, "x"))) : Cell{};
  return {{"kernel", words(row.kernel)},
          {"direction", words(row.direction)},
          {"n_fft", whole(row.n_fft)},
          {"shape", shape},
          {"dtype", words(row.dtype)},
          {"implementation", words(row.implementation)},
          {"device", words(row.device)},
          {"threads", whole(row.threads)},
          {"ms", real(row.ms, "{:#.4g}")},
          {"spread", real(row.spread, "{:.0f}%", 100)},
          {"vs ours", real(row.ratio, "{:.2f}x")},
          {"roofline", real(row.roofline, "{:.0f}%", 100)},
          {"max_err", real(row.max_err, "{:.1e}")},
          {"plan ms", real(row.plan_ms, "{:.2f}")},
          {"note", words(row.note)}};
}

}  // namespace

bool Column::is_numeric() const {
  return std::ranges::any_of(cells, [](const Cell& cell) { return cell.number.has_value(); });
}

std::vector<Column> make_columns(const Report& report) {
  std::vector<Column> columns;
  for (const auto& [title, cell] : cells_of({})) columns.push_back({.title = title, .cells = {}});
  for (const Row& row : report.rows) {
    auto column = columns.begin();
    for (auto& [title, cell] : cells_of(row)) (column++)->cells.push_back(std::move(cell));
  }
  std::erase_if(columns, [](const Column& column) {
    return std::ranges::all_of(column.cells, [](const Cell& cell) { return cell.text.empty(); });
  });
  return columns;
}

std::string to_text(const Report& report) {
  std::vector<std::string> lines(report.rows.size() + 1);
  for (const Column& column : make_columns(report)) {
    std::size_t width = column.title.size();
    for (const Cell& cell : column.cells) width = std::max(width, cell.text.size());
    const bool flush_right = column.is_numeric();
    for (std::size_t i = 0; i < lines.size(); ++i) {
      std::string text = i == 0 ? column.title : column.cells[i - 1].text;
      std::ranges::replace_if(text, [](unsigned char c) { return c < ' '; }, ' ');
      lines[i] +=
          flush_right ? fmt::format("{:>{}}  ", text, width) : fmt::format("{:<{}}  ", text, width);
    }
  }
  std::string table;
  for (const std::string& line : lines) table += fmt::format("{}\n", trim(line));
  return table;
}

}  // namespace twiddle::measure
