#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include "energy/recorder.h"

namespace twiddle::energy {
namespace {

constexpr double kPollSeconds = 0.01;
constexpr double kStepPollSeconds = 0.002;
constexpr double kMostStepsToWait = 3;

std::vector<Channel> open_channels(const std::vector<Device>& devices, Clock& clock) {
  return devices.empty() ? open_all_channels(clock) : with_channels({}, devices, clock);
}

/// Their sum, unless any is refused. A refusal that has a remedy says most.
Figure total_of(const std::vector<Reading>& readings) {
  std::vector<Figure> terms;
  std::vector<std::string> metered;
  for (const auto& [device, figure] : readings) {
    terms.push_back(figure);
    if (figure.joules) metered.push_back(to_string(device));
  }
  const auto telling = std::ranges::find_if(terms, [](const Figure& term) {
    return term.refusal && term.refusal != Refusal::counter_unavailable;
  });
  Figure total = telling != terms.end() ? *telling : sum(terms);
  if (total.refusal && !metered.empty())
    total.reason += fmt::format("; name the devices to count only {}", fmt::join(metered, ","));
  return total;
}

}  // namespace

std::vector<Reading> meters() {
  std::vector<Reading> readings;
  for (const Channel& channel : open_all_channels(steady_clock()))
    readings.push_back({channel.device, channel.status});
  return readings;
}

struct Meter::State {
  explicit State(const std::vector<Device>& devices)
      : recorder(std::make_unique<Recorder>(open_channels(devices, clock), clock, kPollSeconds,
                                            /*keeps_steps=*/false)) {}

  std::vector<double> totals() {
    recorder->poll();
    std::vector<double> joules(recorder->size());
    for (std::size_t i = 0; i < joules.size(); ++i) joules[i] = recorder->joules(i);
    return joules;
  }

  /// The totals now, but at the next step for those counters that move in steps.
  std::vector<double> totals_on_steps() {
    std::vector<double> joules = totals();
    std::vector<double> deadlines(joules.size());
    for (std::size_t i = 0; i < joules.size(); ++i) {
      if (!recorder->status(i).refusal)
        deadlines[i] = clock.now() + kMostStepsToWait * recorder->source(i)->step_seconds;
    }
    while (std::ranges::max(deadlines) > clock.now()) {
      clock.sleep(kStepPollSeconds);
      const std::vector<double> latest = totals();
      for (std::size_t i = 0; i < joules.size(); ++i) {
        if (deadlines[i] <= clock.now() || latest[i] == joules[i]) continue;
        joules[i] = latest[i];
        deadlines[i] = 0;
      }
    }
    return joules;
  }

  Clock& clock = steady_clock();
  pid_t owner = ::getpid();
  std::unique_ptr<Recorder> recorder;
  double start = 0;
  std::vector<double> first;
  Measurement result;
};

Meter::Meter(const std::vector<Device>& devices) : state_(std::make_unique<State>(devices)) {
  state_->recorder->finish_work();
  state_->totals_on_steps();
  state_->first = state_->totals();
  state_->start = state_->clock.now();
}

Meter::Meter(Meter&&) noexcept = default;
Meter& Meter::operator=(Meter&&) noexcept = default;
Meter::~Meter() = default;

Measurement Meter::stop() {
  Measurement& result = state_->result;
  if (!state_->recorder) return result;
  if (::getpid() != state_->owner) {  // Its lock may be held by a thread that is not here.
    return {state_->clock.now() - state_->start,
            refused({}, Refusal::read_failed,
                    "the meter belongs to the process that this was forked from"),
            {}};
  }
  Recorder& recorder = *state_->recorder;
  recorder.finish_work();
  result.seconds = state_->clock.now() - state_->start;
  const std::vector<double> last = state_->totals_on_steps();

  std::vector<Reading> counted;
  for (std::size_t i = 0; i < last.size(); ++i) {
    Figure figure = recorder.vouch(i);
    if (!figure.refusal) figure.joules = last[i] - state_->first[i];
    if (figure.joules == 0 && !recorder.source(i)->rests_when_unused) {
      figure = refused(figure, Refusal::counter_frozen,
                       fmt::format("the counter of {} did not move in {:.3g} s",
                                   to_string(recorder.device(i)), result.seconds));
    }
    result.readings.push_back({recorder.device(i), figure});
    if (recorder.exists(i)) counted.push_back(result.readings.back());
  }
  result.total = total_of(counted);
  state_->recorder.reset();
  return result;
}

}  // namespace twiddle::energy
