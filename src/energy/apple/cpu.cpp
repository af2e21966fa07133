// The two meters of an Apple CPU. They have run against a fake of Apple's libraries, but not yet on
// a Mac.
#include "energy/apple/energy_model.h"
#include "energy/apple/paced_source.h"
#include "energy/apple/process_tree.h"

namespace twiddle::energy {
namespace apple {
namespace {

constexpr double kProbeSeconds = 0.1;
constexpr double kProbePeriod = 0.004;
constexpr int kProbeSteps = 3;
constexpr double kMostMissed = 0.05;

/// All cores, and the memory.
class WholeCpu final : public PacedSource {
 public:
  WholeCpu(Clock& clock, std::unique_ptr<const EnergyModel> model,
           const std::vector<ChannelValue>& first)
      : PacedSource(clock), model_(std::move(model)), cpu_(Part::cpu, first) {
    if (joules_of(Part::dram, first)) dram_.emplace(Part::dram, first);
    description = {
        .grade = Grade::counter, .source = "ioreport", .scope = dram_ ? "cpu+dram" : "cpu"};
  }

  std::string vouch() override {
    if (cpu_joules_ == 0 && dram_joules_ > 0)
      refuse(Refusal::counter_frozen, "IOReport's CPU Energy did not move");
    if (cpu_joules_ > 0 && dram_joules_ == 0) description.scope = "cpu";
    return "";
  }

 private:
  double read(double /*now*/) override {
    const std::vector<ChannelValue> sample = model_->sample();
    cpu_joules_ = cpu_.advance(sample);
    if (dram_) dram_joules_ = dram_->advance(sample);
    return cpu_joules_ + dram_joules_;
  }

  std::unique_ptr<const EnergyModel> model_;
  PartTotal cpu_;
  std::optional<PartTotal> dram_;
  double cpu_joules_ = 0;
  double dram_joules_ = 0;
};

class OwnCpu final : public PacedSource {
 public:
  explicit OwnCpu(Clock& clock) : PacedSource(clock) {
    description = {.grade = Grade::counter, .source = "rusage", .scope = "process"};
    is_per_process = true;
  }

  std::string vouch() override {
    if (tree_.share_missed() > kMostMissed) {
      refuse(Refusal::too_noisy,
             "{:.0f}% of the CPU time was in child processes that ended before they could be read",
             100 * tree_.share_missed());
    }
    return "";
  }

 private:
  double read(double /*now*/) override { return tree_.joules(); }

  ProcessTree tree_;
};

std::optional<ProcessTree> tree_if_billed() try { return ProcessTree(); } catch (const Refused&) {
  return std::nullopt;
}

/// On some systems the CPU's channel stands still, or moves only every second or two. One that sees
/// our work moves often, and by about as much as the kernel bills to us, or more.
void require_sight(const EnergyModel& model, Clock& clock) {
  std::optional<ProcessTree> own = tree_if_billed();
  PartTotal cpu(Part::cpu, model.sample());
  double shown = 0;
  int steps = 0;
  for (const double end = clock.now() + kProbeSeconds; clock.now() < end;) {
    clock.sleep(kProbePeriod);
    const double before = std::exchange(shown, cpu.advance(model.sample()));
    if (shown > before && ++steps >= kProbeSteps && (!own || shown >= own->joules() / 2)) return;
  }
  refuse(Refusal::counter_frozen, "IOReport's CPU Energy does not follow the CPU's work");
}

}  // namespace
}  // namespace apple

std::unique_ptr<Source> open_apple_cpu(Clock& clock) try {
  auto model = std::make_unique<const apple::EnergyModel>();
  apple::require_sight(*model, clock);
  const std::vector<apple::ChannelValue> first = model->sample();
  return std::make_unique<apple::WholeCpu>(clock, std::move(model), first);
} catch (const Refused& first) {
  try {
    return std::make_unique<apple::OwnCpu>(clock);
  } catch (const Refused& second) {
    refuse(first.refusal(), "{}, and {}", first.what(), second.what());
  }
}

}  // namespace twiddle::energy
