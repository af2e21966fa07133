#include "op/calibration_file.h"

#include <cerrno>

#include <sys/stat.h>
#include <sys/utsname.h>

#include "core/atomic_file.h"
#include "core/check.h"
#include "core/environment.h"
#include "core/file_lock.h"
#include "core/json.h"
#include "core/mutex.h"
#include "core/os.h"
#include "twiddle/energy.h"
#include "twiddle/system.h"

namespace twiddle {
namespace {

namespace fs = std::filesystem;

constexpr Index kFormatVersion = 1;
constexpr std::size_t kMostBytes = 64 << 20;
constexpr int kMostDepth = 64;
constexpr std::array kIdentity = {"machine", "device", "kernel", "variant",
                                  "shape",   "dtype",  "threads"};

template <class Row, class Visit>
void for_each_field(Row& row, const Visit& visit) {
  visit("machine", row.machine);
  visit("device", row.device);
  visit("kernel", row.kernel);
  visit("variant", row.variant);
  visit("shape", row.shape);
  visit("dtype", row.dtype);
  visit("threads", row.threads);
  visit("library_version", row.library_version);
  visit("seconds", row.seconds);
  visit("gflops", row.gflops);
  visit("uj_per_gflop", row.uj_per_gflop);
  visit("uncertainty", row.uncertainty);
  visit("grade", row.grade);
  visit("scope", row.scope);
  visit("method", row.method);
  visit("refusal", row.refusal);
  visit("flops", row.flops);
  visit("uj_per_gb", row.uj_per_gb);
  visit("gpu", row.gpu);
  visit("weights_read", row.weights_read);
}

Json write_row(const CalibrationRow& row) {
  Json object;
  for_each_field(row, [&]<class T>(const char* name, const T& field) {
    if constexpr (kIsOptional<T>) {
      object[name] = or_null(field);
    } else {
      object[name] = field;
    }
  });
  return object;
}

CalibrationRow read_row(const Json& object, std::size_t number) {
  CalibrationRow row;
  const std::string owner = fmt::format("row {}", number);
  for_each_field(row,
                 [&](const char* name, auto& field) { read_member(object, owner, name, field); });
  for (const auto& [name, figure] : {std::pair("seconds", std::optional(row.seconds)),
                                     {"gflops", row.gflops},
                                     {"flops", row.flops},
                                     {"weights_read", row.weights_read},
                                     {"uj_per_gflop", row.uj_per_gflop},
                                     {"uj_per_gb", row.uj_per_gb}}) {
    require(figure.value_or(1) > 0, "row {} has {} for {}; expected a number above 0", number,
            figure.value_or(1), name);
  }
  return row;
}

/// Other machines' rows are not looked into.
std::vector<CalibrationRow> own_rows(const Json& file) {
  const Json machine = this_machine();
  std::vector<CalibrationRow> rows;
  for (std::size_t number = 1; const Json& object : file["rows"]) {
    require(object.is_object(), "row {} is no object", number);
    if (object.value("machine", Json()) == machine) rows.push_back(read_row(object, number));
    ++number;
  }
  return rows;
}

Json empty_file() { return {{"format_version", kFormatVersion}, {"rows", Json::array()}}; }

Json parse(std::string_view text) try {
  require(text.size() <= kMostBytes, "it is larger than {} MiB", kMostBytes >> 20);
  if (trim(text).empty()) return empty_file();
  Json file = Json::parse(text, [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    require(depth < kMostDepth, "it is nested too deeply");
    return true;
  });
  require_format_version(file, kFormatVersion);
  require(file["rows"].is_array(), "it has no list of rows");
  own_rows(file);
  return file;
} catch (const Json::exception& error) {
  reject("it is not JSON: {}", quote(error.what()));
}

Json load(const fs::path& path) try {
  std::error_code error;
  const fs::file_type type = fs::status(path, error).type();
  if (type == fs::file_type::not_found) return empty_file();
  require(error || type == fs::file_type::regular, "it is no regular file");
  return parse(read_up_to(open_input(path), kMostBytes + 1, path));
} catch (const Error& error) {
  if (error.kind() != ErrorKind::invalid_argument) throw;
  reject("cannot use the calibration {}: {}; it was left alone, so mend it or move it away",
         quote(path.native()), error.what());
}

FileLock lock(const fs::path& path) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  return {path, FileLock::IfHeld::wait};
}

/// A row that was made without a meter says nothing against the energy that an older one measured.
void inherit_energy(Json& fresh, const Json& old) {
  const bool had_no_meter = fresh["refusal"] == to_string(energy::Refusal::counter_unavailable) ||
                            fresh["refusal"] == to_string(energy::Refusal::permission_denied);
  const bool is_same_gpu = old.value("gpu", Json()) == fresh["gpu"];
  if (!had_no_meter || !is_same_gpu || old.value("grade", Json()).is_null()) return;
  for (const char* name :
       {"uj_per_gflop", "uj_per_gb", "uncertainty", "grade", "scope", "method", "refusal"})
    fresh[name] = old.value(name, Json());
}

/// It changes with the file.
std::string stamp_of(const fs::path& path) {
  struct stat file{};
  if (::stat(path.c_str(), &file) != 0) return fmt::format("{} {}", path.native(), errno);
  const timespec changed = os::changed_at(file);
  return fmt::format("{} {} {} {}.{} {}", path.native(), file.st_ino, file.st_size, changed.tv_sec,
                     changed.tv_nsec, this_machine());
}

/// The calibration as it was last read.
struct Latest {
  std::shared_ptr<const Calibration> refreshed() {
    Calibration fresh{.rows = {}, .fault = "", .edition = contents ? contents->edition + 1 : 0};
    std::string now;
    try {
      now = stamp_of(calibration_path());
      if (now == stamp) return contents;
      fresh.rows = read_calibration();
    } catch (const std::runtime_error& error) {
      fresh.fault = error.what();
      if (contents && contents->fault == fresh.fault) fresh.edition = contents->edition;
    }
    stamp = now;
    return contents = std::make_shared<Calibration>(std::move(fresh));
  }

  std::string stamp;
  std::shared_ptr<const Calibration> contents;
};

}  // namespace

std::string this_machine() {
  const std::string& cpu = once([] { return system_info().cpu; });
  utsname host{};
  ::uname(&host);
  return fmt::format("{}, {}", environment("TWIDDLE_MACHINE").value_or(host.nodename), cpu);
}

fs::path calibration_path() {
  if (const auto file = environment("TWIDDLE_CALIBRATION")) return fs::absolute(*file);
  if (const auto folder = user_folder("XDG_STATE_HOME", ".local/state"))
    return *folder / "calibration.json";
  fail(ErrorKind::unavailable, "the calibration has no place; set TWIDDLE_CALIBRATION or HOME");
}

std::vector<CalibrationRow> read_calibration() { return own_rows(load(calibration_path())); }

std::shared_ptr<const Calibration> current_calibration() {
  static constinit Guarded<Latest> latest;
  return latest.with([](Latest& known) { return known.refreshed(); });
}

void require_mergeable_calibration() {
  const fs::path path = calibration_path();
  load(path);
  lock(path);
  const AtomicFile unused(path);
}

void merge_calibration(std::span<const CalibrationRow> rows) {
  const fs::path path = calibration_path();
  const FileLock held = lock(path);
  Json file = load(path);
  auto& kept = file["rows"].get_ref<Json::array_t&>();
  for (const CalibrationRow& row : rows) {
    Json fresh = write_row(row);
    const auto is_replaced = [&](const Json& old) {
      return std::ranges::all_of(
          kIdentity, [&](const char* name) { return old.value(name, Json()) == fresh[name]; });
    };
    if (const auto old = std::ranges::find_if(kept, is_replaced); old != kept.end())
      inherit_energy(fresh, *old);
    std::erase_if(kept, is_replaced);
    kept.push_back(std::move(fresh));
  }
  AtomicFile output(path);
  output.write(dump(file, 1) + "\n");
  output.commit();
}

std::string to_json(std::span<const CalibrationRow> rows) {
  Json file = empty_file();
  for (const CalibrationRow& row : rows) file["rows"].push_back(write_row(row));
  return dump(file, 1) + "\n";
}

}  // namespace twiddle
