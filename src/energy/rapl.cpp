// Linux's powercap counters, which cover AMD's processors too. They have been read only in
// imitation trees, and not yet on a machine that has them.
#include <algorithm>
#include <cerrno>
#include <map>
#include <thread>

#include "core/check.h"
#include "core/environment.h"
#include "core/file.h"
#include "energy/source.h"

namespace twiddle::energy {
namespace {

namespace fs = std::filesystem;

/// The colon leaves out intel-rapl-mmio, which repeats the packages.
constexpr std::string_view kZonePrefix = "intel-rapl:";

std::optional<std::string> read_if_there(const fs::path& file, const fs::path& powercap) try {
  return std::string(trim(read_up_to(open_input(file), 64, file)));
} catch (const Error& error) {
  if (error.system_code() == ENOENT) return std::nullopt;
  if (error.system_code() != EACCES && error.system_code() != EPERM)
    refuse(Refusal::read_failed, "{}", error.what());
  refuse(Refusal::permission_denied,
         "{}; run as root, or grant access with: sudo chmod a+r {}/intel-rapl:*/energy_uj",
         error.what(), quote_for_shell(powercap.native()));
}

class Zone {
 public:
  Zone(const fs::path& folder, fs::path powercap)
      : file_(folder / "energy_uj"), powercap_(std::move(powercap)) {
    if (const auto range = read_if_there(folder / "max_energy_range_uj", powercap_))
      range_uj_ = parse_integer<std::uint64_t>(*range);
    latest_uj_ = read();
  }

  bool has_moved() const { return has_moved_; }
  const fs::path& file() const { return file_; }

  std::uint64_t advance_uj() {
    const std::uint64_t now = read();
    const std::uint64_t before = std::exchange(latest_uj_, now);
    has_moved_ |= now != before;
    if (now >= before) return now - before;
    if (!range_uj_ || *range_uj_ < before) {
      refuse(Refusal::read_failed,
             "{} fell from {} to {}, and no max_energy_range_uj explains that",
             quote(file_.native()), before, now);
    }
    return *range_uj_ - before + now;
  }

 private:
  /// Where another program relays the counter, its file is empty while it is rewritten.
  std::uint64_t read() const {
    constexpr int kTries = 50;
    for (int tries = 1;; ++tries) {
      const std::optional<std::string> text = read_if_there(file_, powercap_);
      if (!text) refuse(Refusal::read_failed, "{} is missing", quote(file_.native()));
      if (const auto value = parse_integer<std::uint64_t>(*text)) return *value;
      if (!text->empty() || tries == kTries)
        refuse(Refusal::read_failed, "{} holds {}; expected a number", quote(file_.native()),
               quote(*text));
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  fs::path file_;
  fs::path powercap_;
  std::optional<std::uint64_t> range_uj_;
  std::uint64_t latest_uj_ = 0;
  bool has_moved_ = false;
};

/// By their own names, since a subzone is listed both beside its package and within it. Nothing
/// else is entered: zones hold links that loop.
std::map<std::string, fs::path> zone_folders(const fs::path& powercap) {
  std::map<std::string, fs::path> folders;
  const auto add_those_in = [&](const fs::path& parent) {
    std::error_code error;
    for (fs::directory_iterator entry(parent, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (name.starts_with(kZonePrefix)) folders.emplace(name, entry->path());
    }
    if (error == std::errc::permission_denied)
      refuse(Refusal::permission_denied, "cannot list {}; run as root, or make it readable",
             quote(parent.native()));
  };
  add_those_in(powercap);
  for (const auto& [name, folder] : std::map(folders)) add_those_in(folder);
  return folders;
}

class Rapl final : public Source {
 public:
  explicit Rapl(const fs::path& powercap) {
    std::multimap<std::string, fs::path> by_kind;
    for (const auto& [id, folder] : zone_folders(powercap)) {
      const std::string name = read_if_there(folder / "name", powercap).value_or("");
      by_kind.emplace(name.starts_with("package-") ? "package" : name, folder);
    }
    // A package holds its core and uncore, but not its memory. The platform holds all of them.
    if (!by_kind.contains("package") && !by_kind.contains("psys")) {
      refuse(Refusal::counter_unavailable,
             "{} has no RAPL zone, as is usual in a virtual machine; if sysfs is mounted "
             "elsewhere, set TWIDDLE_SYSFS",
             quote(powercap.native()));
    }
    description = {.grade = Grade::counter, .source = "rapl"};
    description.scope = !by_kind.contains("package") ? "psys"
                        : by_kind.contains("dram")   ? "package+dram"
                                                     : "package";
    for (const auto& [kind, folder] : by_kind) {
      if (std::ranges::count(split(description.scope, '+'), kind) > 0)
        zones_.emplace_back(kind == "dram", Zone(folder, powercap));
    }
  }

  double joules() override {
    for (auto& [is_dram, zone] : zones_) total_uj_ += zone.advance_uj();
    return static_cast<double>(total_uj_) / 1e6;
  }

  std::string vouch() override {
    if (total_uj_ == 0) return "";
    bool counts_dram = true;
    for (const auto& [is_dram, zone] : zones_) {
      if (zone.has_moved()) continue;
      if (!is_dram) refuse(Refusal::counter_frozen, "{} did not move", quote(zone.file().native()));
      counts_dram = false;
    }
    // Many desktop processors list a zone for memory that they do not meter.
    if (!counts_dram) description.scope = "package";
    return "";
  }

 private:
  std::vector<std::pair<bool, Zone>> zones_;
  std::uint64_t total_uj_ = 0;
};

}  // namespace

std::unique_ptr<Source> open_rapl() {
  return std::make_unique<Rapl>(fs::path(environment("TWIDDLE_SYSFS").value_or("/sys")) /
                                "class/powercap");
}

}  // namespace twiddle::energy
