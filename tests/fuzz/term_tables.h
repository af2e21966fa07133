#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace twiddle::test {

/// Reads each byte as the next number of a grid and of the C API's tables, and runs that term.
void use_term_tables(std::string_view input);
std::vector<std::string> term_table_examples();

}  // namespace twiddle::test
