// Making and adding figures.
#pragma once

#include <span>

#include <fmt/format.h>

#include "twiddle/energy.h"
#include "twiddle/error.h"

namespace twiddle::energy {

/// Its message is the reason.
class Refused : public Error {
 public:
  Refused(Refusal refusal, const std::string& reason)
      : Error(ErrorKind::unavailable, reason), refusal_(refusal) {}

  Refusal refusal() const { return refusal_; }

 private:
  Refusal refusal_;
};

template <class... Args>
[[noreturn]] void refuse(Refusal refusal, fmt::format_string<Args...> reason, Args&&... args) {
  throw Refused(refusal, fmt::format(reason, std::forward<Args>(args)...));
}

/// Turns a failure of a driver, or of loading a library, into a refusal.
template <class Work>
auto or_refuse(Refusal refusal, const Work& work) {
  try {
    return work();
  } catch (const Refused&) {
    throw;
  } catch (const Error& error) {
    throw Refused(refusal, error.what());
  }
}

/// `figure`, with a refusal in place of its joules and grade.
Figure refused(Figure figure, Refusal refusal, std::string reason);

/// The first that is refused, if any is. There must be one term.
Figure sum(std::span<const Figure> terms);

/// Such as "12.3 J (rapl, package, counter)", or "none (counter_frozen: ...)".
std::string to_string(const Figure& figure);

}  // namespace twiddle::energy
