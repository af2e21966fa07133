// Energy figures as the command prints them and as Python takes them.
#pragma once

#include <nlohmann/json.hpp>

#include "twiddle/energy.h"

namespace twiddle::measure {

/// What is absent is null.
nlohmann::ordered_json to_json(const std::vector<energy::Reading>& readings);
nlohmann::ordered_json to_json(const energy::Measurement& measurement);
nlohmann::ordered_json to_json(const energy::Ledger::Totals& totals);

}  // namespace twiddle::measure
