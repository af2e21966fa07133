// What a compiled kernel and the fake driver know of each other. It is also pasted before each
// kernel.
struct KernelIndex {
  unsigned x;
};

struct KernelHooks {
  // Set by the fake driver.
  KernelIndex thread;
  KernelIndex block;
  long host_minus_device;
  int most_dynamic_bytes;
  char* dynamic_shared;
  void (*barrier)();
  void (*access)(const void* address, int bytes, bool is_write, const void* instruction);
  float (*widen_f16)(unsigned short bits);
  unsigned short (*narrow_f16)(float value);
  void (*copy_async)(void* to, const void* from, int bytes, const void* instruction);
  void (*commit_copies)();
  void (*wait_for_copies)(int pending);
  void (*shuffle_xor)(float* value, const int* lanes);
  void (*load_matrices)(unsigned* to, const void* row, bool transposes);
  void (*multiply_matrices)(float* sums, const unsigned* a, const unsigned* b, bool is_bfloat16);

  // Set by the kernel's module.
  void (*run)(void** parameters);
  const char* name;
  int most_threads;
  const char*
      parameters;  // A letter for each: p for a pointer, t for a table, or a number's bytes.
  char* shared_begin;
  char* shared_end;
};
