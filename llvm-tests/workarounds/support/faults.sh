# What the reproducers of LLVM's faults share. Each uses only LLVM's own tools, never offlink.
#
# A reproducer is named after its row in the table of src/llvm/workarounds/mod.rs. It first checks that its input compiles
# as it is meant to, so that a broken test is not taken for a fixed LLVM. It ends with `fault_if` or `fault_unless`.

TABLE=$ROOT/src/llvm/workarounds/mod.rs

# Prints each row of the table as: name, first faulty version, last faulty version, `tested` or `untested`.
table_rows() {
  sed -nE '/^const WORKAROUNDS/,/^\];/{
    s/^ +name: "(.*)",$/\1/p
    s/^ +faulty: ([0-9]+)\.\.=([0-9]+|UNFIXED),$/\1 \2/p
    s/^ +reproducer: Reproducer::Script,$/tested/p
    s/^ +reproducer: Reproducer::Missing.*/untested/p
  }' "$TABLE" | paste -d ' ' - - -
}

# Takes `yes` or `no` for whether this LLVM has the test's fault, and compares that with the table.
check_against_table() {
  local name=${TEST_SCRIPT##*/workarounds/} row first last is_listed=no
  name=${name%.sh}
  row=$(table_rows | grep "^$name ") || fail "$TABLE has no row $name"
  read -r _ first last _ <<<"$row"
  if ((V >= first)) && { [[ $last == UNFIXED ]] || ((V <= last)); }; then is_listed=yes; fi

  case $1,$is_listed in
    no,yes) fail "LLVM $V no longer needs the workaround $name: correct its row in $TABLE" ;;
    yes,no) fail "LLVM $V needs the workaround $name, which its row in $TABLE denies" ;;
  esac
}

# This LLVM has the fault if the command succeeds.
fault_if() {
  if "$@"; then check_against_table yes; else check_against_table no; fi
}

# This LLVM has the fault if the command fails.
fault_unless() {
  if "$@"; then check_against_table no; else check_against_table yes; fi
}

amd_llc() { llc -mtriple=amdgcn-amd-amdhsa -mcpu="${ARCH:-gfx90a}" "$@"; }
amd_opt() { opt -mtriple=amdgcn-amd-amdhsa -mcpu=gfx90a -S "$@"; }
nvidia_llc() { llc -mtriple=nvptx64-nvidia-cuda -mcpu=sm_80 "$@"; }

# kernel_metadata IR KERNEL FIELD: compiles for AMD, and prints a field of the kernel's metadata, such as `vgpr_count`.
kernel_metadata() {
  amd_llc "$1" -filetype=obj -o kernels.o
  llvm-readelf --notes kernels.o | awk -v kernel="$2" -v field=".$3:" '
    /^  - / { name = value = "" }
    $1 == ".name:" { name = $2 }
    $1 == field { value = $2 }
    name == kernel && value != "" && !found { print value; found = 1 }
    END { exit !found }'
}

# function_attributes IR FUNCTION: prints the attributes of a function that the file defines.
function_attributes() {
  local group
  group=$(sed -nE "s/^define .*@$2\(.*\) .*(#[0-9]+).*/\1/p" "$1")
  grep -q "^define .*@$2(" "$1" || fail "$1 does not define $2"
  sed -n "s/^attributes ${group:-none} = //p" "$1"
}

# Runs one_process.c, which says what arguments it takes.
one_process() {
  if [[ ! -e one_process ]]; then
    cc "$SUPPORT/one_process.c" -o one_process -I"$(llvm-config --includedir)" \
      -L"$(llvm-config --libdir)" -Wl,-rpath,"$(llvm-config --libdir)" -Wl,--allow-shlib-undefined -lLLVM-"$V"
  fi
  ./one_process "$@"
}

# Ends the test if this LLVM has no SPIR-V backend, which was experimental until LLVM 20.
skip_without_spirv() {
  if [[ $(llvm-config --targets-built) != *SPIRV* ]]; then
    check_against_table no
    exit 0
  fi
}

# static_variables LIBRARY: prints the writable variables that one of LLVM's static libraries defines.
static_variables() {
  llvm-nm --demangle --defined-only "$(llvm-config --libdir)/lib$1.a" 2>/dev/null | sed -nE 's/^[0-9a-f]+ [bBdD] //p'
}
