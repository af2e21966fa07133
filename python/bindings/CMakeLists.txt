find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS
  arrays.cpp audio.cpp fft.cpp gpu.cpp measure.cpp module.cpp moe.cpp spectral.cpp)
target_link_libraries(_core PRIVATE twiddle twiddle_internal twiddle_io twiddle_measure)
install(TARGETS _core LIBRARY DESTINATION twiddle)
