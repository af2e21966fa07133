/* Finds a tone's bin, from C. */
#include <math.h>
#include <stdio.h>
#include <twiddle.h>

enum { POINTS = 64, BINS = POINTS / 2 + 1 };

int main(void) {
  float samples[POINTS];
  float bins[BINS][2];
  for (int i = 0; i < POINTS; ++i) samples[i] = cosf(6.2831853F * 5 * (float)i / POINTS);

  const int64_t points = POINTS;
  const int64_t count = BINS;
  const twiddle_array signal = {
      .data = samples, .dtype = TWIDDLE_FLOAT32, .rank = 1, .shape = &points};
  const twiddle_array spectrum = {
      .data = bins, .dtype = TWIDDLE_COMPLEX64, .rank = 1, .shape = &count};
  twiddle_fft* plan;
  twiddle_status status =
      twiddle_fft_create(&plan, TWIDDLE_FLOAT32, 1, &points, 0, NULL, NULL, "cpu");
  if (status == TWIDDLE_OK) status = twiddle_fft_forward(plan, &signal, &spectrum, NULL);
  twiddle_fft_destroy(plan);
  if (status != TWIDDLE_OK) {
    fprintf(stderr, "%s\n", twiddle_last_error());
    return 1;
  }
  for (int k = 0; k < BINS; ++k) {
    if (hypotf(bins[k][0], bins[k][1]) > 1) printf("bin %d: %.1f\n", k, bins[k][0]);
  }
  return 0;
}
