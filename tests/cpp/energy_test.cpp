// The real RAPL reader on imitation trees, and the calibration's arithmetic on a clock of our own.
#include <cmath>

#include <sys/stat.h>
#include <unistd.h>

#include "energy/sole_use.h"
#include "energy_support.h"
#include "folder.h"
#include "report/calibration_table.h"
#include "support.h"
#include "tuning/calibrator.h"
#include "twiddle/fft.h"

namespace twiddle::energy {
namespace {

using test::refusal_of;
using test::refuses;
using tuning::Calibrator;

class Tree {
 public:
  Tree() { ::setenv("TWIDDLE_SYSFS", folder_.path().c_str(), 1); }
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;
  ~Tree() { ::unsetenv("TWIDDLE_SYSFS"); }

  std::filesystem::path write(const std::string& zone, const std::string& file,
                              const std::string& text) const {
    return folder_.write("class/powercap/" + zone + "/" + file, text + "\n");
  }
  void set(const std::string& zone, Index uj) const {
    write(zone, "energy_uj", std::to_string(uj));
  }
  void add(const std::string& zone, const std::string& name, Index uj = 0,
           std::optional<Index> range = std::nullopt) const {
    std::filesystem::create_directory_symlink(
        "..", write(zone, "name", name).replace_filename("subsystem"));
    set(zone, uj);
    if (range) write(zone, "max_energy_range_uj", std::to_string(*range));
  }
  const std::filesystem::path& path() const { return folder_.path(); }

 private:
  test::Folder folder_;
};

TEST(Rapl, CountsEveryWrap) {
  const Tree tree;
  tree.add("intel-rapl:0", "package-0", 262143000000, 262143328850);
  const auto rapl = open_rapl();
  tree.set("intel-rapl:0", 671150);
  EXPECT_EQ(rapl->joules(), 1);
  for (const Index uj : {200'000'000'000L, 5L, 200'000'000'000L, 671150L}) {
    tree.set("intel-rapl:0", uj);
    rapl->joules();
  }
  EXPECT_DOUBLE_EQ(rapl->joules(), 1 + 2 * 262143.328850);
}

TEST(Rapl, CountsEachJouleOnce) {
  const Tree tree;
  const auto gain = [&](const std::vector<std::pair<std::string, Index>>& zones) {
    for (const auto& [zone, joules] : zones) tree.set(zone, 0);
    const auto rapl = open_rapl();
    for (const auto& [zone, joules] : zones) tree.set(zone, joules * 1'000'000);
    return std::pair(rapl->joules(), rapl->description.scope);
  };
  using Gain = std::pair<double, std::string>;
  tree.add("intel-rapl:1", "psys");
  EXPECT_EQ(gain({{"intel-rapl:1", 10}}), Gain(10, "psys"));
  tree.add("intel-rapl:0", "package-0");
  tree.add("intel-rapl:0:0", "core");
  tree.add("intel-rapl-mmio:0", "package-0");
  EXPECT_EQ(gain({{"intel-rapl:1", 10},
                  {"intel-rapl:0", 4},
                  {"intel-rapl:0:0", 1},
                  {"intel-rapl-mmio:0", 4}}),
            Gain(4, "package"));
  tree.add("intel-rapl:2", "package-1");
  tree.add("intel-rapl:0/intel-rapl:0:1", "dram");
  std::filesystem::create_directory_symlink("intel-rapl:0/intel-rapl:0:1",
                                            tree.path() / "class/powercap/intel-rapl:0:1");
  EXPECT_EQ(gain({{"intel-rapl:0", 4}, {"intel-rapl:2", 3}, {"intel-rapl:0:1", 2}}),
            Gain(9, "package+dram"));
}

TEST(Rapl, CountsNoDeadZoneAsZero) {
  const Tree tree;
  tree.add("intel-rapl:0", "package-0");
  tree.add("intel-rapl:0:0", "dram");
  const auto figure_at = [&](Index uj) {
    Meter meter({Device::cpu()});
    tree.set("intel-rapl:0", uj);
    return meter.stop().total;
  };
  EXPECT_EQ(to_string(figure_at(1'000'000)), "1 J (rapl, package, counter)");
  tree.add("intel-rapl:1", "package-1");
  EXPECT_EQ(figure_at(2'000'000).refusal, Refusal::counter_frozen);
}

TEST(Rapl, RefusesWhatItCannotRead) {
  const Tree tree;
  EXPECT_EQ(refusal_of(open_rapl), Refusal::counter_unavailable);
  tree.add("intel-rapl:0", "package-0", 100);
  const auto rapl = open_rapl();
  tree.set("intel-rapl:0", 99);
  EXPECT_EQ(refusal_of([&] { rapl->joules(); }), Refusal::read_failed);
  const std::filesystem::path file = tree.write("intel-rapl:0", "energy_uj", "many");
  EXPECT_EQ(refusal_of(open_rapl), Refusal::read_failed);

  constexpr uid_t kNobody = 65534;
  const uid_t self = ::geteuid();
  ASSERT_EQ(::chmod(tree.path().c_str(), 0755) + ::chmod(file.c_str(), 0) +
                ::seteuid(self == 0 ? kNobody : self),
            0);
  const Figure figure = Meter({Device::cpu()}).stop().total;
  ASSERT_EQ(::seteuid(self), 0);
  EXPECT_EQ(figure.refusal, Refusal::permission_denied);
  EXPECT_NE(figure.reason.find("sudo chmod a+r '" + tree.path().native()), std::string::npos);
}

TEST(Figure, ASumTakesTheWorstGrade) {
  const Figure host{2, Grade::counter, "rapl", "package"};
  const Figure gpu{3, Grade::sampled, "nvml", "gpu"};
  EXPECT_EQ(to_string(sum(std::array{host, gpu, gpu})), "8 J (rapl+nvml, package+gpu, sampled)");
  EXPECT_EQ(to_string(sum(std::array{host, refused(gpu, Refusal::gpu_shared, "why")})),
            "none (gpu_shared: why)");
}

TEST(SoleUse, IsUnknownWhereAContainerCanHideOthers) {
  const auto judge = [](const std::vector<unsigned>& listed, Viewpoint viewpoint) {
    return judge_use(listed, [](unsigned pid) { return pid == 1; }, viewpoint);
  };
  EXPECT_EQ(judge({}, {false, true}), Use::sole);
  EXPECT_EQ(judge({1}, {false, true}), Use::sole);
  EXPECT_EQ(judge({2}, {false, true}), Use::shared);
  EXPECT_EQ(judge({1}, {true, true}), Use::unknown);
  EXPECT_EQ(judge({2}, {true, true}), Use::unknown);
  EXPECT_EQ(judge({2}, {true, false}), Use::shared);
  EXPECT_EQ(judge({1, 2}, {true, true}), Use::shared);
  EXPECT_TRUE(is_our_process(::getpid()));
  EXPECT_FALSE(is_our_process(::getppid()));
}

/// A machine whose true draw is known. Its counters move every 100 ms, out of step with all else.
class Machine final : public test::TickingClock {
 public:
  struct Draw {
    double host;
    double gpu;
  };
  static constexpr Draw kIdle{20, 60};
  static constexpr double kCallSeconds = 0.007;

  Machine() { tree_.add("intel-rapl:0", "package-0", 0, kRangeUj); }

  void sleep(double seconds) override { run(kIdle, seconds); }

  void run(Draw draw, double seconds) {
    pass(seconds, [&] {
      drawn_ = {drawn_.host + draw.host * kTick, drawn_.gpu + draw.gpu * kTick};
      if (ticks() % 100 != 37 || is_frozen) return;
      shown_ = drawn_;
      tree_.set("intel-rapl:0", std::llround(shown_.host * 1e6) % kRangeUj);
    });
  }

  /// Ready for its first loop.
  std::unique_ptr<Calibrator> calibrator(bool is_per_process = false) {
    std::vector<Channel> channels;
    channels.push_back(Channel::open(Device::cpu(), *this));
    channels[0].source->is_per_process = is_per_process;
    channels.push_back(Channel::of(kGpu, std::make_unique<Board>(shown_.gpu)));
    auto made = std::make_unique<Calibrator>(std::move(channels), *this);
    made->calorimeter().measure_idle(3);
    return made;
  }

  /// Loops one GFLOP.
  void add(Calibrator& to, Device device, const std::function<Draw()>& draw, double seconds = 3) {
    // No such GPU exists, so it is not waited for.
    const auto calls = [&](Index count) { run(draw(), static_cast<double>(count) * kCallSeconds); };
    to.add({{"matmul", {1}, "f32", 1e9}, device, device, 1}, calls, seconds,
           /*must_load_device=*/true);
  }
  void add(Calibrator& to, Device device, Draw draw, double seconds = 3) {
    add(to, device, [=] { return draw; }, seconds);
  }

  static constexpr Device kGpu = Device::cuda(99);
  bool is_frozen = false;

 private:
  static constexpr Index kRangeUj = 17'000'000;

  struct Board final : Source {
    explicit Board(const double& total) : total(total) {
      description = {std::nullopt, Grade::counter, "nvml", "gpu"};
    }
    double joules() override { return total; }
    const double& total;
  };

  Tree tree_;
  Draw drawn_{0, 0};
  Draw shown_{0, 0};
};

double watts_of(const CalibrationRow& row) {
  return row.uj_per_gflop.value_or(0) / 1e6 / Machine::kCallSeconds;
}

TEST(Calibration, RecoversTheMarginalPowerAcrossWrapsAndSteps) {
  for (const double seconds : {3.0, 0.05}) {
    Machine machine;
    const auto calibrator = machine.calibrator();
    machine.add(*calibrator, Device::cpu(), {50, 60}, seconds);
    machine.add(*calibrator, Machine::kGpu, {30, 200}, seconds);
    const std::vector<CalibrationRow> rows = calibrator->rows();
    EXPECT_NEAR(watts_of(rows[0]), 30, 0.02 * 30);
    EXPECT_NEAR(watts_of(rows[1]), 150, 0.02 * 150);
    EXPECT_NEAR(rows[0].gflops.value_or(0), 1 / Machine::kCallSeconds, 1e-6);
    EXPECT_EQ(rows[0].scope, "package");
    EXPECT_EQ(rows[1].scope, "package+gpu");
    EXPECT_EQ(rows[1].grade, "counter");
    EXPECT_NEAR(report::cpu_over_gpu_energy(rows[1], rows).value_or(0), 0.2, 0.005);
    EXPECT_NO_THROW(calibrator->require_energy());
  }
}

TEST(Calibration, SubtractsNothingFromAMeterOfThisProcess) {
  Machine machine;
  const auto calibrator = machine.calibrator(/*is_per_process=*/true);
  machine.add(*calibrator, Device::cpu(), {50, 60});
  EXPECT_NEAR(watts_of(calibrator->rows()[0]), 50, 1);
}

TEST(Calibration, TakesItsUncertaintyFromTheWindows) {
  Machine machine;
  const auto calibrator = machine.calibrator();
  for (const double swing : {0.0, 2.0, 25.0}) {
    const double middle = machine.now() + 1.5;
    machine.add(*calibrator, Device::cpu(),
                [&] { return Machine::Draw{50 + (machine.now() < middle ? swing : -swing), 60}; });
  }
  const std::vector<CalibrationRow> rows = calibrator->rows();
  const double uj_per_watt = 1e6 * Machine::kCallSeconds;
  EXPECT_NEAR(rows[0].uncertainty.value_or(-1e9) / uj_per_watt, 0, 0.01);
  EXPECT_NEAR(rows[1].uncertainty.value_or(0) / uj_per_watt, 0.9, 0.1);
  EXPECT_EQ(rows[2].refusal, "too_noisy");
  EXPECT_FALSE(rows[2].uj_per_gflop || rows[2].grade);
}

TEST(Calibration, ABlindMeterVoidsItsOtherFiguresButNotTheGpus) {
  Machine machine;
  const auto calibrator = machine.calibrator();
  machine.add(*calibrator, Device::cpu(), {50, 60});
  machine.add(*calibrator, Machine::kGpu, {30, 200});
  machine.add(*calibrator, Device::cpu(), Machine::kIdle);
  const std::vector<CalibrationRow> rows = calibrator->rows();
  EXPECT_EQ(rows[0].refusal, "not_above_idle");
  EXPECT_EQ(rows[2].refusal, "not_above_idle");
  EXPECT_EQ(rows[1].scope, "gpu");
  EXPECT_NEAR(watts_of(rows[1]), 140, 2);
  EXPECT_FALSE(report::cpu_over_gpu_energy(rows[1], rows));
  EXPECT_TRUE(
      refuses([&] { calibrator->require_energy(); }, "not_above_idle", ErrorKind::unavailable));
}

TEST(Calibration, RefusesWorkThatDrewOnTheOtherDevice) {
  Machine machine;
  const auto calibrator = machine.calibrator();
  machine.add(*calibrator, Device::cpu(), {50, 200});
  machine.add(*calibrator, Machine::kGpu, {50, 60});
  EXPECT_EQ(calibrator->rows()[0].refusal, "gpu_active_in_cpu_run");
  EXPECT_EQ(calibrator->rows()[1].refusal, "not_above_idle");

  const fft::Plan<float> plan({8});
  const auto call = [&] { plan.forward(test::noise(8)); };
  EXPECT_EQ(tuning::observe(Device::cpu(), call).work.kernel, "fft");
  EXPECT_EQ(refusal_of([&] { tuning::observe(Device::cuda(), call); }), Refusal::wrong_device);
}

TEST(Calibration, NeedsACounterThatMovesWhenIdle) {
  Machine machine;
  machine.is_frozen = true;
  const auto calibrator = machine.calibrator();
  machine.is_frozen = false;
  machine.add(*calibrator, Device::cpu(), {50, 60});
  EXPECT_EQ(calibrator->rows()[0].refusal, "counter_frozen");
  EXPECT_NEAR(calibrator->rows()[0].seconds, Machine::kCallSeconds, 1e-9);
}

TEST(Tune, MeasuresOnceAndTheLedgerCounts) {
  const Tree no_meter;
  ::setenv("TWIDDLE_CALIBRATION", (no_meter.path() / "rows.json").c_str(), 1);
  const auto trial = [](Device device) -> std::function<void()> {
    const Array<float> signals({3, 64}, device);
    std::fill_n(signals.data(), signals.size(), 1);
    return [=, plan = fft::Plan<float>({3, 64}, {-1}, device)] { plan.forward(signals); };
  };
  EXPECT_EQ(tune(trial, {Device::cpu()}).size(), 1U);
  Ledger ledger;
  EXPECT_TRUE(tune(trial, {Device::cpu()}).empty());
  trial(Device::cpu())();
  ledger.close();
  trial(Device::cpu())();
  EXPECT_EQ(ledger.total().calls, 1);
  EXPECT_DOUBLE_EQ(ledger.total().gflop, 3 * 2.5 * 64 * 6 / 1e9);
  EXPECT_EQ(read_calibration().at(0).shape, (std::vector<Index>{3, 64}));
  EXPECT_NE(fft::Plan<float>({3, 64}, {-1}, "auto").placement().find("(measured)"),
            std::string::npos);
  ::unsetenv("TWIDDLE_CALIBRATION");
}

}  // namespace
}  // namespace twiddle::energy
