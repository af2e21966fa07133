// A report as a table, for the terminal and for the HTML page.
#pragma once

#include <fmt/format.h>

#include "report/report.h"

namespace twiddle::report {

struct Cell {
  std::string text;
  std::optional<double> number;  ///< What a numeric cell sorts by.
};

/// Each is blank without a value.
Cell words(const std::optional<std::string>& text);
Cell whole(std::optional<Index> value);
Cell real(std::optional<double> value, fmt::format_string<double> style, double scale = 1);

/// A row, with its columns' titles.
using Cells = std::vector<std::pair<const char*, Cell>>;

struct Column {
  std::string title;
  std::vector<Cell> cells;

  bool is_numeric() const;
};

/// The columns in which any row has something to show.
std::vector<Column> make_columns(const std::vector<Cells>& rows);
std::vector<Column> make_columns(const Report& report);

inline std::size_t rows_in(const std::vector<Column>& columns) {
  return columns.empty() ? 0 : columns[0].cells.size();
}

std::string to_text(const std::vector<Column>& columns);
inline std::string to_text(const Report& report) { return to_text(make_columns(report)); }

}  // namespace twiddle::report
