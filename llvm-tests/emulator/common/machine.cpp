// Stops a run.
#include "common/machine.h"
#include <cstdio>
#include <unistd.h>

void stop(const std::string &why) {
  constexpr int FAULT_STATUS = 96;
  fflush(stdout);
  fprintf(stderr, "GPU fault: %s\n", why.c_str());
  // The runtimes' destructors would wait for the kernel.
  _exit(FAULT_STATUS);
}

std::string hex(u64 value) {
  char text[sizeof "0x0123456789abcdef"];
  snprintf(text, sizeof text, "%#lx", value);
  return text;
}
