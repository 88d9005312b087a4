// Gets the text of each instruction from nvdisasm.
#include "nvidia/code.h"
#include "common/machine.h"
#include "common/text.h"
#include <atomic>
#include <cstdio>
#include <sys/mman.h>
#include <unistd.h>

namespace {

// Code is not in the host's memory, so that a kernel cannot read or write it unnoticed.
u64 reserve_code_window() {
  constexpr u64 FIRST_CODE_WINDOW = 3ull << 48;
  static std::atomic<u64> next = FIRST_CODE_WINDOW;
  return next.fetch_add(WINDOW_SIZE);
}

std::string run_nvdisasm(const std::vector<u8> &bytes) {
  int input = memfd_create("code", 0);
  if (write(input, bytes.data(), bytes.size()) != ssize_t(bytes.size()))
    stop("cannot write the code for nvdisasm");
  std::string command = "exec nvdisasm --binary SM80 --no-dataflow /proc/self/fd/" + std::to_string(input);
  FILE *output = popen(command.c_str(), "r");
  if (!output)
    stop("cannot start nvdisasm");
  std::string listing;
  char buffer[BUFSIZ];
  while (size_t size = fread(buffer, 1, sizeof buffer, output))
    listing.append(buffer, size);
  if (pclose(output) != 0)
    stop("nvdisasm failed");
  close(input);
  return listing;
}

} // namespace

Code::Code() : base(reserve_code_window()) {}

u64 Code::append(std::span<const u8> section) {
  u64 address = base + bytes.size();
  bytes.insert(bytes.end(), section.begin(), section.end());
  return address;
}

void Code::disassemble() {
  std::string listing = run_nvdisasm(bytes);
  // An instruction's line is `/*offset*/ text ;`.
  for (std::string_view line : split(listing, "\n"))
    if (size_t mark = line.find("*/"); mark != std::string_view::npos) {
      line = line.substr(line.find_first_not_of(' ', mark + 2));
      lines.emplace_back(line.substr(0, line.find_last_not_of(" ;") + 1));
    }
  if (lines.size() * INSTRUCTION_SIZE != bytes.size())
    stop("nvdisasm did not list each instruction");
  decoded.resize(lines.size());
}

const Instruction &Code::at(u64 address) {
  u64 offset = address - base;
  if (offset >= bytes.size() || offset % INSTRUCTION_SIZE != 0)
    stop("bad jump to " + hex(address));
  if (lines.empty())
    disassemble();
  std::unique_ptr<Instruction> &instruction = decoded[offset / INSTRUCTION_SIZE];
  if (!instruction) {
    instruction = std::make_unique<Instruction>(parse(lines[offset / INSTRUCTION_SIZE], &bytes[offset]));
    if (auto relocated = immediates.find(address); relocated != immediates.end())
      instruction->set_immediate(relocated->second);
  }
  return *instruction;
}
