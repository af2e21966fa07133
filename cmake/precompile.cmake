# Parsing these takes half of a typical source's time. The linter goes without, so a source must
# still include what it uses. CMAKE_DISABLE_PRECOMPILE_HEADERS turns this off.
function(twiddle_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <cmath> <complex> <filesystem> <functional> <map> <memory> <mutex>
    <optional> <random> <ranges> <span> <string> <vector> <fmt/format.h> <fmt/ranges.h> ${ARGN})
endfunction()
