# Builds the emulated GPUs into OFFLINK_EMULATOR, where scripts/setup has put ROCm. See docs/emulators.md.
#
#   make        builds what has changed
#   make lint   checks the format, and runs clang-tidy

OUT := $(or $(OFFLINK_EMULATOR),$(error OFFLINK_EMULATOR is not set: source scripts/environment.sh))
# Each checkout has its own objects, since they are judged by their age.
OBJECTS := $(OUT)/objects$(subst /,-,$(CURDIR))
LLVM := $(shell llvm-config-19 --prefix)

CXX := g++
CPPFLAGS := -std=c++20 -I. -isystem $(LLVM)/include -isystem $(OBJECTS)/include -U_FORTIFY_SOURCE
CXXFLAGS := -O1 -fPIC -fno-exceptions -ffp-contract=off -frounding-math -Wall -Wextra -Werror

COMMON := $(wildcard common/*.cpp)
AMD_DRIVER := $(wildcard amd/driver/*.cpp)
AMD_GPU := $(wildcard amd/gpu/*.cpp)
NVIDIA := $(wildcard nvidia/*.cpp)
objects = $(patsubst %.cpp,$(OBJECTS)/%.o,$(COMMON) $1)

# A file is renamed into place, since a running program may have the old one open.
define link
@mkdir -p $(@D)
$(CXX) -shared -Wl,--no-undefined,-Bsymbolic $(filter %.o,$^) $1 -o $@.new
@mv $@.new $@
endef

.PHONY: all lint
all: $(addprefix $(OUT)/,on-gfx90a on-sm_80 amd/libkfd.so amd/libgfx90a.so amd/topology/generation_id nvidia/libcuda.so)

$(OUT)/on-%: on-%.in
	sed 's|@EMULATOR@|$(OUT)|g; s|@LLVM@|$(LLVM)|g' $< >$@.new
	@chmod +x $@.new && mv $@.new $@

$(OUT)/amd/topology/generation_id: amd/make-topology
	$< $(@D)

$(OUT)/amd/libkfd.so: $(call objects,$(AMD_DRIVER))
	$(call link)

# The disassembler is linked statically, since the root of sid has no LLVM 19.
DISASSEMBLER := $(shell llvm-config-19 --link-static --ldflags --libs amdgpudisassembler) -Wl,--exclude-libs=ALL,--gc-sections

$(OUT)/amd/libgfx90a.so: $(call objects,$(AMD_GPU))
	$(call link,$(DISASSEMBLER) -lz -lzstd)

$(OUT)/nvidia/libcudart.so.12: $(call objects,$(NVIDIA)) nvidia/exports.map
	$(call link,-Xlinker --version-script=nvidia/exports.map -lzstd)

$(OUT)/nvidia/libcuda.so: $(OUT)/nvidia/libcudart.so.12
	ln -sf $(<F) $@

$(OBJECTS)/%.o: %.cpp Makefile | $(OBJECTS)/include
	@mkdir -p $(@D)
	$(CXX) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

# Linux's kfd_ioctl.h includes drm/drm.h, which Debian does not ship under that name.
$(OBJECTS)/include:
	mkdir -p $@
	ln -s $(OUT)/rocm/include/libdrm $@/drm
	ln -s $(OUT)/rocm/include/hsa $@/hsa

tidy = clang-tidy-19 --quiet $(firstword $1) -- $(CPPFLAGS) $(addprefix -include ,$(wordlist 2,$(words $1),$1))

lint: | $(OBJECTS)/include
	clang-format-19 --dry-run -Werror $(shell find . -name '*.cpp' -o -name '*.h')
	$(call tidy,$(AMD_DRIVER) $(COMMON))
	$(call tidy,$(AMD_GPU))
	$(call tidy,$(NVIDIA))

-include $(patsubst %.o,%.d,$(call objects,$(AMD_DRIVER) $(AMD_GPU) $(NVIDIA)))
