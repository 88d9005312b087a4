# In a Windows program, the offload entries lie between the two sections that mark their start and end, with no
# padding. The registration runs as a constructor of the C runtime.

# shellcheck source=llvm-tests/driver/support/windows.sh
source "$SUPPORT/windows.sh"
link_for_windows lib.obj /out:a.exe /lldmap:map

# COFF linkers sort sections by what follows the dollar sign: $OA is the start, $OE an entry and $OZ the end.
order=$(sed -n 's/.*_entries[$]O\(.\).*/\1/p' map | tr -d '\n')
expect_equal "$order" AEEZ

run cat map
expect_has ".CRT\$XCA00101"

# Section names are cut to eight characters.
section_size=$(llvm-readobj --sections a.exe | awk '/Name: (hip_offl|llvm_off) / { getline; print $2 }')
entry_size=$((V == 19 ? 32 : 56))
expect_equal "$section_size" "$(printf '0x%X' $((2 * entry_size)))"
