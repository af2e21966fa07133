#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "commands.h"
#include "console.h"
#include "twiddle/audio.h"
#include "twiddle/system.h"

namespace twiddle::cli {

int run_info(const InfoOptions& options) {
  const SystemInfo info = system_info();
  const nlohmann::ordered_json facts = {{"version", version()},
                                        {"compiler", info.compiler},
                                        {"cpu", info.cpu},
                                        {"isa", info.isa},
                                        {"available_isas", info.available_isas},
                                        {"built_isas", info.built_isas},
                                        {"threads", info.threads},
                                        {"presets", audio::preset_names()}};
  if (options.json) {
    print(facts.dump(2) + "\n");
    return 0;
  }
  for (const auto& [name, value] : facts.items()) {
    const std::string text =
        value.is_array() ? fmt::format("{}", fmt::join(value.get<std::vector<std::string>>(), ", "))
        : value.is_string() ? value.get<std::string>()
                            : value.dump();
    print(fmt::format("{:<16}{}\n", name, text));
  }
  return 0;
}

}  // namespace twiddle::cli
