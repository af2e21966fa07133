#pragma once

#include "measure/report.h"

namespace twiddle::measure {

/// One self-contained page: a chart for each kernel and a sortable table.
std::string to_html(const Report& report);

/// `text` as it must be written in HTML or SVG, between tags or in a quoted attribute.
std::string escape_html(std::string_view text);

}  // namespace twiddle::measure
