// IOReport's group "Energy Model": running totals for the parts of an Apple chip.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "energy/apple/libraries.h"

namespace twiddle::energy::apple {

enum class Part { cpu, dram, gpu };

struct ChannelValue {
  std::string name;
  std::string unit;
  std::int64_t value;
};

/// A part's joules, or nothing if no channel is its total. Throws `Refused` if one is unreadable.
///
/// Most channels are cores, clusters or caches that a total already holds, so names must match
/// whole. The totals are "CPU Energy", "GPU Energy", and "DRAM" with perhaps a number, such as
/// "DRAM0_1". An Ultra chip has some once for each die, as in "DIE_1_CPU Energy".
std::optional<double> joules_of(Part part, std::span<const ChannelValue> channels);

class EnergyModel {
 public:
  /// Both throw `Refused`.
  EnergyModel();
  std::vector<ChannelValue> sample() const;

 private:
  Owned wanted_;
  Owned subscribed_;
  Owned subscription_;
};

/// What one part has drawn since the first sample.
class PartTotal {
 public:
  /// Throws `Refused` if the chip lacks the part.
  PartTotal(Part part, std::span<const ChannelValue> first);

  /// Throws `Refused` if its total has fallen or gone.
  double advance(std::span<const ChannelValue> sample);

 private:
  Part part_;
  double first_;
  double latest_;
};

}  // namespace twiddle::energy::apple
