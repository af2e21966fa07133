# FFTW is GPL, so it is linked into this comparison alone, which is never installed.
find_path(FFTW_INCLUDE_DIR fftw3.h REQUIRED)
find_library(FFTW_DOUBLE fftw3 REQUIRED)
find_library(FFTW_SINGLE fftw3f REQUIRED)
add_executable(bench_fftw fftw.cpp)
target_include_directories(bench_fftw SYSTEM PRIVATE "${FFTW_INCLUDE_DIR}")
target_link_libraries(bench_fftw PRIVATE
  twiddle twiddle_internal twiddle_measure "${FFTW_DOUBLE}" "${FFTW_SINGLE}")

find_path(OPENBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas REQUIRED)
find_library(OPENBLAS_LIBRARY openblas REQUIRED)
add_executable(bench_openblas openblas.cpp)
target_include_directories(bench_openblas SYSTEM PRIVATE "${OPENBLAS_INCLUDE_DIR}")
target_link_libraries(bench_openblas PRIVATE
  twiddle twiddle_internal twiddle_measure "${OPENBLAS_LIBRARY}")
