#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

namespace twiddle {

template <class Signature>
class FunctionRef;

/// Refers to a callable without owning it, so it never allocates. For parameters only.
template <class Result, class... Args>
class FunctionRef<Result(Args...)> {
 public:
  template <std::invocable<Args...> Callable>
    requires(!std::same_as<Callable, FunctionRef>)
  FunctionRef(const Callable& callable)
      : callable_(&callable), call_([](const void* erased, Args... args) -> Result {
          return (*static_cast<const Callable*>(erased))(std::forward<Args>(args)...);
        }) {}

  Result operator()(Args... args) const { return call_(callable_, std::forward<Args>(args)...); }

 private:
  const void* callable_;
  Result (*call_)(const void*, Args...);
};

}  // namespace twiddle
