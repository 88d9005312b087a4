// malloc, free, printf and assert for device code.
#include "nvidia/system_calls.h"
#include "nvidia/lane.h"
#include <cstdio>

namespace {

constexpr u64 FIRST_SYSTEM_CALL = 4ull << 48;

// The calling convention. The result goes where the first argument was.
constexpr unsigned FIRST_ARGUMENT = 4;
constexpr unsigned RETURN_ADDRESS = 20;

struct Caller {
  Block &block;
  Thread &thread;

  u64 pair(unsigned index) const { return join(thread.registers.at(index), thread.registers.at(index + 1)); }
  u64 argument(unsigned number) const { return pair(FIRST_ARGUMENT + 2 * number); }

  template <class T> T read(u64 address) const {
    const u8 *bytes = resolve_address(block, thread, address, sizeof(T));
    if (!bytes)
      stop("bad address (" + hex(address) + ") in a call to the driver");
    return load<T>(bytes);
  }

  std::string string_at(u64 address) const {
    std::string text;
    while (char letter = read<char>(address++))
      text += letter;
    return text;
  }

  // Each value in printf's buffer is aligned to its size.
  template <class T> T take(u64 &cursor) const {
    cursor = (cursor + sizeof(T) - 1) / sizeof(T) * sizeof(T) + sizeof(T);
    return read<T>(cursor - sizeof(T));
  }
};

void print_value(const Caller &caller, const std::string &conversion, u64 &cursor) {
  if (conversion.back() == '%')
    putchar('%');
  else if (conversion.back() == 's')
    printf(conversion.c_str(), caller.string_at(caller.take<u64>(cursor)).c_str());
  else if (strchr("aAeEfFgG", conversion.back()))
    printf(conversion.c_str(), caller.take<double>(cursor));
  else if (conversion.find_first_of("lzp") != std::string::npos)
    printf(conversion.c_str(), caller.take<u64>(cursor));
  else
    printf(conversion.c_str(), caller.take<u32>(cursor));
}

u64 device_printf(const Caller &caller) {
  std::string format = caller.string_at(caller.argument(0));
  u64 cursor = caller.argument(1);
  u64 conversions = 0;
  for (size_t at = 0; at < format.size(); at++) {
    if (format[at] != '%') {
      putchar(format[at]);
      continue;
    }
    size_t last = format.find_first_not_of("-+ #.0123456789hlz", at + 1);
    if (last == std::string::npos || !strchr("%aAcdeEfFgGiopsuxX", format[last]))
      stop("unknown conversion in printf's format `" + format + "`");
    print_value(caller, format.substr(at, last + 1 - at), cursor);
    conversions += format[last] != '%';
    at = last;
  }
  return conversions;
}

u64 device_malloc(const Caller &caller) { return to_bits(allocate_device_memory(caller.argument(0))); }

u64 device_free(const Caller &caller) {
  free(reinterpret_cast<void *>(caller.argument(0)));
  return 0;
}

u64 fail_assertion(const Caller &caller) { stop("assertion `" + caller.string_at(caller.argument(0)) + "` failed"); }

constexpr struct {
  std::string_view name;
  u64 (*function)(const Caller &);
} SYSTEM_CALLS[] = {
    {"malloc", device_malloc},
    {"free", device_free},
    {"vprintf", device_printf},
    {"__assertfail", fail_assertion},
};

} // namespace

u64 system_call_address(std::string_view name) {
  for (size_t index = 0; index < std::size(SYSTEM_CALLS); index++)
    if (SYSTEM_CALLS[index].name == name)
      return FIRST_SYSTEM_CALL + index;
  return 0;
}

bool is_system_call(u64 address) { return address - FIRST_SYSTEM_CALL < std::size(SYSTEM_CALLS); }

void make_system_call(Block &block, Thread &thread) {
  Caller caller{block, thread};
  u64 result = SYSTEM_CALLS[thread.pc - FIRST_SYSTEM_CALL].function(caller);
  thread.registers.at(FIRST_ARGUMENT) = result;
  thread.registers.at(FIRST_ARGUMENT + 1) = result >> 32;
  thread.pc = caller.pair(RETURN_ADDRESS);
}
