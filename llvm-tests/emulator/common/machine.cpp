// Stops a run.
#include "common/machine.h"
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <unistd.h>

void stop(const std::string &why) {
  constexpr int FAULT_STATUS = 96;
  fflush(stdout);
  fprintf(stderr, "GPU fault: %s\n", why.c_str());
  // The runtimes' destructors would wait for the kernel.
  _exit(FAULT_STATUS);
}

void record_launch(u64 executed) {
  if (const char *file = getenv("OFFLINK_INSTRUCTION_COUNTS"))
    std::ofstream(file, std::ios::app) << executed << '\n';
}

std::string hex(u64 value) {
  char text[sizeof "0x0123456789abcdef"];
  snprintf(text, sizeof text, "%#lx", value);
  return text;
}
