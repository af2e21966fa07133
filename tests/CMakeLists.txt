find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gtest_main)
  message(FATAL_ERROR "The tests need GoogleTest. On Debian or Ubuntu: apt install libgtest-dev. "
                      "With Homebrew: brew install googletest")
endif()

function(twiddle_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE twiddle twiddle_internal GTest::gtest)
  target_compile_options(${name} PRIVATE -O1)  # They take longer to compile than to run.
  twiddle_unity(${name})
endfunction()

add_subdirectory(fake_apple)
if(NOT APPLE)
  add_subdirectory(fake_cuda)
endif()
add_subdirectory(cpp)
add_subdirectory(fuzz)
