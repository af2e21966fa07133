#include <algorithm>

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

bool is_off_limits(const Figure& figure) { return figure.refusal == Refusal::permission_denied; }

bool is_absent(const Figure& figure) {
  return figure.refusal == Refusal::counter_unavailable || is_off_limits(figure);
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
      : needs_all(!devices.empty()),
        recorder(std::make_unique<Recorder>(open_channels(devices, clock), clock, kPollSeconds,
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
  bool needs_all;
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

  std::vector<Figure> terms;
  std::vector<Figure> absent;
  for (std::size_t i = 0; i < last.size(); ++i) {
    Figure figure = recorder.vouch(i);
    if (!figure.refusal) figure.joules = last[i] - state_->first[i];
    if (figure.joules == 0) {
      figure = refused(figure, Refusal::counter_frozen,
                       fmt::format("the counter of {} did not move in {:.3g} s",
                                   to_string(recorder.device(i)), result.seconds));
    }
    result.readings.push_back({recorder.device(i), figure});
    const bool may_be_left_out =
        !state_->needs_all && recorder.source(i) == nullptr && is_absent(figure);
    (may_be_left_out ? absent : terms).push_back(figure);
  }
  // If there is no meter at all, the refusal that has a remedy says most.
  result.total = terms.empty() ? *std::ranges::max_element(absent, {}, is_off_limits) : sum(terms);
  state_->recorder.reset();
  return result;
}

}  // namespace twiddle::energy
