// A report as a table, for the terminal and for the HTML page.
#pragma once

#include "measure/report.h"

namespace twiddle::measure {

struct Cell {
  std::string text;
  std::optional<double> number;  ///< What a numeric cell sorts by.
};

struct Column {
  std::string title;
  std::vector<Cell> cells;

  bool is_numeric() const;
};

/// The columns in which any row has something to show.
std::vector<Column> make_columns(const Report& report);

std::string to_text(const Report& report);

}  // namespace twiddle::measure
