// What a compiled kernel and the double know of each other. It is also pasted before each kernel.
struct KernelIndex {
  unsigned x;
};

struct KernelHooks {
  // Set by the double.
  KernelIndex thread;
  KernelIndex block;
  long host_minus_device;
  void (*barrier)();
  void (*access)(const void* address, int bytes, bool is_write, const void* instruction);

  // Set by the kernel's module.
  void (*run)(void** parameters);
  const char* name;
  int most_threads;
  const char* parameters;  // A letter for each: p for a pointer, t for a table, i for an int.
  char* shared_begin;
  char* shared_end;
};
