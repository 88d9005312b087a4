// Finds the sm_80 cubin in a fat binary.
#include "common/machine.h"
#include "nvidia/module.h"
#include <zstd.h>

namespace {

struct FatHeader {
  static constexpr u32 MAGIC = 0xba55ed50;

  u32 magic;
  u16 version;
  u16 header_size;
  u64 entries_size;
};

struct FatEntry {
  static constexpr u16 CUBIN = 2;
  static constexpr u64 LZ4 = 0x2000;
  static constexpr u64 ZSTD = 0x8000;

  u16 kind;
  u16 version;
  u32 header_size;
  u64 padded_size;
  u32 compressed_size;
  u32 options_offset;
  u32 code_version;
  u32 architecture;
  u32 name_offset;
  u32 name_size;
  u64 flags;
  u64 reserved;
  u64 unpacked_size;
};

// An LZ4 block is a series of literal bytes and copies of earlier output, in turn.
std::vector<u8> expand_lz4(const u8 *next, const u8 *end) {
  constexpr unsigned SHORTEST_COPY = 4;
  auto read_length = [&](size_t nibble) {
    size_t length = nibble;
    for (bool more = nibble == 0xf; more; more = *next++ == 0xff)
      length += *next;
    return length;
  };
  std::vector<u8> output;
  while (true) {
    u8 token = *next++;
    size_t literals = read_length(token >> 4);
    output.insert(output.end(), next, next + literals);
    next += literals;
    if (next >= end)
      return output;
    u16 distance = load<u16>(next);
    next += sizeof distance;
    for (size_t left = read_length(token & 0xf) + SHORTEST_COPY; left > 0; left--)
      output.push_back(output.at(output.size() - distance));
  }
}

std::vector<u8> expand(const FatEntry &entry, const u8 *payload) {
  std::vector<u8> output;
  size_t size = 0;
  if (entry.flags & FatEntry::LZ4) {
    output = expand_lz4(payload, payload + entry.compressed_size);
    size = output.size();
  } else {
    output.resize(entry.unpacked_size);
    size = ZSTD_decompress(output.data(), output.size(), payload, entry.compressed_size);
  }
  // An error code of zstd is larger than any size.
  if (size != entry.unpacked_size)
    stop("a compressed cubin does not unpack to the size in its header");
  return output;
}

} // namespace

Module *load_fat_binary(const u8 *image) {
  auto header = load<FatHeader>(image);
  if (header.magic != FatHeader::MAGIC)
    stop("the image is not a fat binary");
  const u8 *next = image + header.header_size;
  while (next < image + header.header_size + header.entries_size) {
    auto entry = load<FatEntry>(next);
    const u8 *payload = next + entry.header_size;
    next = payload + entry.padded_size;
    if (entry.kind != FatEntry::CUBIN || entry.architecture != ARCHITECTURE)
      continue;
    if (entry.flags & (FatEntry::LZ4 | FatEntry::ZSTD))
      return load_cubin(expand(entry, payload).data());
    return load_cubin(payload);
  }
  stop("the fat binary has no cubin for sm_80");
}
