add_library(parsers STATIC parsers.cpp term_tables.cpp)
target_link_libraries(parsers PUBLIC twiddle_tools)
target_compile_definitions(parsers PRIVATE $<$<BOOL:${TWIDDLE_AUDIO_FILES}>:TWIDDLE_AUDIO_FILES>)

twiddle_tool(parsers)
twiddle_test_program(parser_tests parsers_test.cpp)
target_link_libraries(parser_tests PRIVATE parsers GTest::gtest_main)
add_test(NAME parsers COMMAND parser_tests)

# The linter checks the entry points in any build, but only Clang has libFuzzer.
add_library(fuzzer_entry OBJECT EXCLUDE_FROM_ALL fuzzer.cpp)
target_link_libraries(fuzzer_entry PUBLIC parsers)
if(TWIDDLE_FUZZER)
  # The kernels are targets of their own, and stay quick.
  foreach(target twiddle twiddle_io twiddle_measure twiddle_tools parsers)
    target_compile_options(${target} PRIVATE -fsanitize=fuzzer-no-link)
  endforeach()
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzzer_entry -fsanitize=fuzzer)
endif()
