#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstring>

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "commands.h"
#include "console.h"
#include "core/check.h"
#include "core/os.h"
#include "energy/figure.h"
#include "report/json.h"

namespace twiddle::cli {
namespace {

/// As a shell has them.
constexpr int kCannotRun = 126;
constexpr int kNotFound = 127;
constexpr int kKilledBy = 128;

std::atomic<pid_t> child = 0;

/// A terminal sends its signals to the command too. Any other sender means them for the command.
void pass_on(int signal, siginfo_t* info, void* /*context*/) {
  if (child > 0 && !os::is_from_terminal(*info)) ::kill(child, signal);
}

void outlive_the_command() {
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) {
    struct sigaction action{};
    ::sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;
    action.sa_sigaction = pass_on;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    ::sigaction(signal, &action, nullptr);
  }
}

/// Returns errno, or 0.
int spawn(std::vector<std::string> words) {
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  std::signal(SIGXFSZ, SIG_DFL);  // `main` ignores it, and the command would inherit that.
  std::signal(SIGCHLD, SIG_DFL);
  pid_t started = 0;
  const int error =
      ::posix_spawnp(&started, arguments[0], nullptr, nullptr, arguments.data(), os::variables());
  child = started;
  return error;
}

/// With `WNOWAIT` it stays a zombie, whose energy macOS still gives.
int wait_for_exit(pid_t command, int options) {
  siginfo_t end{};
  while (end.si_code != CLD_EXITED && end.si_code != CLD_KILLED && end.si_code != CLD_DUMPED) {
    if (end.si_code != 0) ::usleep(10'000);  // macOS also returns for one that is only stopped.
    if (::waitid(P_PID, command, &end, WEXITED | options) < 0 && errno != EINTR)
      fail(ErrorKind::io, "cannot wait for the command: {}", std::strerror(errno));
  }
  return end.si_code == CLD_EXITED ? end.si_status : kKilledBy + end.si_status;
}

}  // namespace

int run_measure(const MeasureOptions& options) {
  energy::Meter meter(options.devices);
  outlive_the_command();
  if (const int error = spawn(options.command); error != 0) {
    tell(fmt::format("cannot run {}: {}", quote(options.command[0]), std::strerror(error)));
    return error == ENOENT ? kNotFound : kCannotRun;
  }
  wait_for_exit(child, WNOWAIT);
  const energy::Measurement measured = meter.stop();
  const int status = wait_for_exit(child.exchange(0), 0);
  if (options.json) {
    Json report = report::to_json(measured);
    report["exit_status"] = status;
    // The command may have left its last line open.
    print(fmt::format("\n{}\n", dump(report)));
    return status;
  }
  tell(fmt::format("{:.3f} s; energy: {}", measured.seconds, to_string(measured.total)));
  for (const auto& [device, figure] : measured.readings) {
    if (figure.joules && figure.joules != measured.total.joules)
      tell(fmt::format("  {}: {}", to_string(device), to_string(figure)));
  }
  return status;
}

}  // namespace twiddle::cli
