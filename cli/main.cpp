#include <csignal>
#include <new>

#include "commands.h"
#include "console.h"

int main(int argc, char** argv) {
  namespace cli = twiddle::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // Makes a file-size limit an ordinary write error.
  try {
    return cli::parse_arguments(argc, argv)();
  } catch (const cli::UsageError& error) {
    cli::tell(std::string(error.what()) + " (see --help)");
    return cli::kExitUsage;
  } catch (const std::bad_alloc&) {
    cli::tell("out of memory");
  } catch (const std::exception& error) {
    cli::tell(error.what());
  }
  return cli::kExitFailure;
}
