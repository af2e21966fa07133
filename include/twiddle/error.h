#pragma once

#include <stdexcept>
#include <string>

namespace twiddle {

/// Why a call failed. Python raises the exception named beside each kind.
enum class ErrorKind {
  invalid_argument,  ///< ValueError: a bad value, shape or file content.
  unsupported_type,  ///< TypeError: an element type that the kernel or the device lacks.
  out_of_memory,     ///< MemoryError, on the host or on a device.
  io,                ///< OSError; `system_code()` holds errno.
  unavailable,       ///< RuntimeError: a device or an optional library is missing.
  device_failure,    ///< RuntimeError: a driver refused a valid request.
};

/// The library's one exception. Its message is a single line that names the cause.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, int system_code = 0)
      : std::runtime_error(message), kind_(kind), system_code_(system_code) {}

  ErrorKind kind() const noexcept { return kind_; }
  int system_code() const noexcept { return system_code_; }

 private:
  ErrorKind kind_;
  int system_code_;
};

}  // namespace twiddle
