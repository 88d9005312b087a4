// Loads a cubin: places its sections, finds its kernels and variables, and applies its relocations.
#include "common/machine.h"
#include "common/text.h"
#include "nvidia/module.h"
#include "nvidia/system_calls.h"
#include <elf.h>

namespace {

constexpr u8 STO_CUDA_ENTRY = 0x10;
constexpr u32 SHT_CUDA_INFO = SHT_LOPROC;

enum RelocationType : u32 {
  ADDRESS = 0x02,
  GENERIC_ADDRESS = 0x04,
  KERNEL_HANDLE = 0x23,
  IMMEDIATE_LOW = 0x38,
  IMMEDIATE_HIGH = 0x39,
  CALL_TARGET = 0x3a,
};

// A record of an .nv.info section.
struct Attribute {
  enum Format : u8 { SIZED = 4 };
  enum Name : u8 { STACK_SIZE = 0x12, PARAMETER = 0x17, REGISTER_COUNT = 0x2f };

  Format format;
  Name name;
  // Of what follows, if the format is SIZED.
  u16 size;
};

struct FunctionAttribute {
  u32 symbol;
  u32 value;
};

struct ParameterAttribute {
  u32 index;
  u16 ordinal;
  u16 offset;
  u32 flags : 18;
  u32 size : 14;
};

class Loader {
public:
  Loader(const u8 *image, Module &module) : image(image), module(module) {
    auto header = load<Elf64_Ehdr>(image);
    if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_machine != EM_CUDA)
      stop("the image is not a cubin");
    // From ABI version 8 on, which CUDA 13 writes, the architecture is in the second byte of the flags.
    if (u8(header.e_flags >> (header.e_ident[EI_ABIVERSION] < 8 ? 0 : 8)) != ARCHITECTURE)
      stop("the cubin is not for sm_80");
    for (unsigned index = 0; index < header.e_shnum; index++)
      sections.push_back(load<Elf64_Shdr>(image + header.e_shoff + index * sizeof(Elf64_Shdr)));
    section_names = header.e_shstrndx;
  }

  void run() {
    place_sections();
    for (const Elf64_Shdr &section : sections)
      if (section.sh_type == SHT_SYMTAB)
        read_symbols(section);
    for (const Elf64_Shdr &section : sections) {
      if (section.sh_type == SHT_CUDA_INFO)
        read_attributes(section);
      else if (section.sh_type == SHT_REL || section.sh_type == SHT_RELA)
        relocate(section);
      else if (name_of(section).starts_with(".nv.shared") && by_section.contains(section.sh_info))
        by_section[section.sh_info]->shared_size = section.sh_size;
    }
  }

private:
  std::string_view string_at(u32 table, u32 offset) const {
    return reinterpret_cast<const char *>(image + sections[table].sh_offset + offset);
  }

  std::string_view name_of(const Elf64_Shdr &section) const { return string_at(section_names, section.sh_name); }

  void place_sections() {
    for (const Elf64_Shdr &section : sections)
      addresses.push_back(section.sh_flags & SHF_ALLOC ? place(section) : 0);
  }

  u64 place(const Elf64_Shdr &section) {
    std::span contents(image + section.sh_offset, section.sh_size);
    if (section.sh_flags & SHF_EXECINSTR)
      return module.code.append(contents);
    std::span memory(allocate_device_memory(section.sh_size), section.sh_size);
    if (section.sh_type == SHT_NOBITS)
      memset(memory.data(), 0, memory.size());
    else
      memcpy(memory.data(), contents.data(), memory.size());
    if (std::string_view name = name_of(section); take_prefix(name, ".nv.constant"))
      module.banks[{leading_integer(name), section.sh_info}] = memory;
    return to_bits(memory.data());
  }

  void read_symbols(const Elf64_Shdr &table) {
    symbol_names = table.sh_link;
    for (u64 offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      auto symbol = symbols.emplace_back(load<Elf64_Sym>(image + table.sh_offset + offset));
      if (symbol.st_shndx == SHN_UNDEF)
        continue;
      std::string name(string_at(symbol_names, symbol.st_name));
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & STO_CUDA_ENTRY) {
        Kernel &kernel = module.kernels[name];
        kernel.module = &module;
        kernel.entry = address_of(symbol);
        kernel.section = symbol.st_shndx;
        by_section[kernel.section] = by_symbol[symbols.size() - 1] = &kernel;
      } else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
        std::span memory(reinterpret_cast<u8 *>(address_of(symbol)), symbol.st_size);
        if (!module.variables.emplace(name, memory).second)
          module.variables[name] = {};
      }
    }
  }

  u64 address_of(const Elf64_Sym &symbol) const {
    if (symbol.st_shndx != SHN_UNDEF)
      return addresses.at(symbol.st_shndx) + symbol.st_value;
    std::string_view name = string_at(symbol_names, symbol.st_name);
    u64 address = system_call_address(name);
    if (!address && ELF64_ST_BIND(symbol.st_info) == STB_GLOBAL)
      stop("the cubin needs `" + std::string(name) + "`, which the driver does not supply");
    return address;
  }

  void read_attributes(const Elf64_Shdr &section) {
    const u8 *next = image + section.sh_offset;
    while (next < image + section.sh_offset + section.sh_size) {
      auto attribute = load<Attribute>(next);
      const u8 *body = next + sizeof attribute;
      next = body + (attribute.format == Attribute::SIZED ? attribute.size : 0);
      if (attribute.name == Attribute::PARAMETER && by_section.contains(section.sh_info)) {
        auto parameter = load<ParameterAttribute>(body);
        by_section[section.sh_info]->parameters[parameter.ordinal] = {parameter.offset, parameter.size};
      } else if (attribute.name == Attribute::STACK_SIZE || attribute.name == Attribute::REGISTER_COUNT) {
        auto [symbol, value] = load<FunctionAttribute>(body);
        auto field = attribute.name == Attribute::STACK_SIZE ? &Kernel::stack_size : &Kernel::registers;
        if (by_symbol.contains(symbol))
          by_symbol[symbol]->*field = value;
      }
    }
  }

  void relocate(const Elf64_Shdr &table) {
    // Debug information is not loaded.
    if (!addresses.at(table.sh_info))
      return;
    for (u64 offset = 0; offset < table.sh_size; offset += table.sh_entsize) {
      Elf64_Rela entry{};
      memcpy(&entry, image + table.sh_offset + offset, table.sh_entsize);
      u64 place = addresses[table.sh_info] + entry.r_offset;
      u64 value = address_of(symbols.at(ELF64_R_SYM(entry.r_info))) + entry.r_addend;
      apply(ELF64_R_TYPE(entry.r_info), place, value, table.sh_type == SHT_REL);
    }
  }

  void apply(u32 type, u64 place, u64 value, bool addend_is_in_place) {
    switch (type) {
    case ADDRESS:
    case GENERIC_ADDRESS:
    case KERNEL_HANDLE:
      value += addend_is_in_place ? load<u64>(reinterpret_cast<u8 *>(place)) : 0;
      memcpy(reinterpret_cast<u8 *>(place), &value, sizeof value);
      break;
    case IMMEDIATE_LOW:
      module.code.set_immediate(place, u32(value));
      break;
    case IMMEDIATE_HIGH:
      module.code.set_immediate(place, value >> 32);
      break;
    case CALL_TARGET:
      module.code.set_immediate(place, value);
      break;
    default:
      stop("unknown relocation " + hex(type));
    }
  }

  const u8 *image;
  Module &module;
  std::vector<Elf64_Shdr> sections;
  // Where each section is loaded, or 0.
  std::vector<u64> addresses;
  std::vector<Elf64_Sym> symbols;
  u32 section_names = 0;
  u32 symbol_names = 0;
  std::map<u32, Kernel *> by_section;
  std::map<u32, Kernel *> by_symbol;
};

} // namespace

std::span<u8> Kernel::bank(unsigned number) const {
  for (u32 owner : {section, 0u})
    if (auto found = module->banks.find({number, owner}); found != module->banks.end())
      return found->second;
  return {};
}

Module *load_cubin(const u8 *image) {
  auto *module = new Module;
  Loader(image, *module).run();
  return module;
}

u8 *allocate_device_memory(size_t size) {
  constexpr size_t ALIGNMENT = 256;
  // The OpenMP runtime reserves far more than it uses.
  constexpr size_t MOST_POISONED = 1 << 20;
  auto *memory = static_cast<u8 *>(aligned_alloc(ALIGNMENT, (size / ALIGNMENT + 1) * ALIGNMENT));
  if (!memory)
    stop("out of memory");
  memset(memory, POISON, std::min(size, MOST_POISONED));
  return memory;
}
