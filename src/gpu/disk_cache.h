// Compiled kernels, kept between processes.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/function_ref.h"

namespace twiddle::gpu {

/// TWIDDLE_CACHE_DIR, else `twiddle` under XDG_CACHE_HOME or ~/.cache.
std::optional<std::filesystem::path> cache_folder();

/// The bytes stored under `key`, or else those from `make`, which are then stored. An entry that
/// is damaged, or a folder that cannot be written, only costs a call of `make`.
std::string cached(const std::optional<std::filesystem::path>& folder, std::string_view key,
                   FunctionRef<std::string()> make);

}  // namespace twiddle::gpu
