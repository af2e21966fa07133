#include "measure/html.h"

#include <fmt/format.h>

#include "measure/chart.h"
#include "measure/table.h"

namespace twiddle::measure {
namespace {

constexpr std::string_view kPage =
#include "measure/page.html.inc"
    ;

std::string facts(const Report& report) {
  std::string html = "<dl>\n";
  const auto add = [&](std::string_view name, std::string_view value) {
    html +=
        fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", escape_html(name), escape_html(value));
  };
  for (const auto& [name, value] : report.machine) add(name, value);
  for (const auto& [name, value] : report.versions) add(name, value);
  add("iters", fmt::to_string(report.iters));
  add("warmup", fmt::to_string(report.warmup));
  add("seed", fmt::to_string(report.seed));
  return html + "</dl>\n";
}

std::string table(const Report& report) {
  const std::vector<Column> columns = make_columns(report);
  std::string html = "<h2>All rows</h2>\n<table>\n<thead><tr>";
  for (const Column& column : columns) {
    html += fmt::format(R"(<th{}><button type="button">{}</button></th>)",
                        column.is_numeric() ? R"( class="numeric")" : "", column.title);
  }
  html += "</tr></thead>\n<tbody>\n";
  for (std::size_t row = 0; row < report.rows.size(); ++row) {
    html += "<tr>";
    for (const Column& column : columns) {
      const Cell& cell = column.cells[row];
      const std::string key = cell.number ? fmt::format(R"( data-number="{}")", *cell.number) : "";
      html += fmt::format("<td{}>{}</td>", key, escape_html(cell.text));
    }
    html += "</tr>\n";
  }
  return html + "</tbody>\n</table>\n";
}

}  // namespace

std::string escape_html(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    switch (c) {
      case '&': escaped += "&amp;"; break;
      case '<': escaped += "&lt;"; break;
      case '>': escaped += "&gt;"; break;
      case '"': escaped += "&quot;"; break;
      case '\'': escaped += "&#39;"; break;
      default: escaped += c;
    }
  }
  return escaped;
}

std::string to_html(const Report& report) {
  constexpr std::string_view kMarker = "<!-- report -->";
  std::string page(kPage);
  return page.replace(page.find(kMarker), kMarker.size(),
                      facts(report) + draw_charts(report) + table(report));
}

}  // namespace twiddle::measure
