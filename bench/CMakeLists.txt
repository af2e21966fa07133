# FFTW is GPL, so it is linked into this comparison alone, which is never installed.
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_DOUBLE fftw3 REQUIRED)
find_library(FFTW_SINGLE fftw3f REQUIRED)
add_executable(bench_fftw fftw.cpp)
target_include_directories(bench_fftw SYSTEM PRIVATE "${FFTW_INCLUDE_DIR}")
target_link_libraries(bench_fftw PRIVATE
  twiddle twiddle_internal twiddle_measure "${FFTW_DOUBLE}" "${FFTW_SINGLE}")
