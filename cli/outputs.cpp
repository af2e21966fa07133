#include "outputs.h"

#include <set>

#include "commands.h"
#include "core/check.h"

namespace twiddle::cli {
namespace {

namespace fs = std::filesystem;

/// One spelling for every way to name a file.
fs::path identity(const std::string& name) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(name, error), error);
  return error || name == "-" ? fs::path(name) : resolved;
}

}  // namespace

std::optional<AtomicFile> open_output(const OptionalPath& path) {
  if (!path) return std::nullopt;
  return std::make_optional<AtomicFile>(*path);
}

void require_distinct(const std::vector<std::string>& inputs,
                      const std::vector<OptionalPath>& outputs) {
  std::set<fs::path> read;
  for (const std::string& input : inputs) {
    if (input != "-") read.insert(identity(input));
  }
  std::set<fs::path> written;
  for (const OptionalPath& output : outputs) {
    if (!output || *output == "/dev/null") continue;
    if (read.contains(identity(*output))) {
      throw UsageError(fmt::format("{} is an input, and would be overwritten", quote(*output)));
    }
    if (!written.insert(identity(*output)).second) {
      throw UsageError(fmt::format("two outputs would both be {}", quote(*output)));
    }
  }
}

}  // namespace twiddle::cli
