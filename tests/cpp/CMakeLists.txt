find_package(GTest CONFIG QUIET)
if(NOT TARGET GTest::gtest_main)
  message(FATAL_ERROR "The tests need GoogleTest. On Debian or Ubuntu: apt install libgtest-dev")
endif()

function(twiddle_test_program name)
  add_executable(${name} ${ARGN})
  target_link_libraries(${name} PRIVATE twiddle twiddle_internal GTest::gtest)
endfunction()

twiddle_test_program(core_tests
  main.cpp files_test.cpp placement_test.cpp report_test.cpp threads_test.cpp view_test.cpp)
target_link_libraries(core_tests PRIVATE twiddle_io twiddle_measure)
add_test(NAME core COMMAND core_tests)

twiddle_test_program(kernel_tests
  main.cpp allocations.cpp butterfly_test.cpp log_mel_test.cpp reference.cpp schedule_test.cpp)
foreach(isa IN LISTS TWIDDLE_ISA_LIST)
  add_test(NAME kernels_${isa} COMMAND kernel_tests)
  set_tests_properties(kernels_${isa} PROPERTIES ENVIRONMENT TWIDDLE_ISA=${isa} SKIP_RETURN_CODE 77)
endforeach()
