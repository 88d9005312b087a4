# Each kind of output of `offlink link` holds every kernel and variable, with no reference left undefined.

# shellcheck source=llvm-tests/driver/support/two_files.sh
source "$SUPPORT/two_files.sh"

check_outputs() {
  local arch=$1 emit
  for emit in ll bc obj image; do
    offlink link a.o b.o --arch "$arch" --emit "$emit" -o out
    if [[ $emit == ll ]]; then
      llvm-as out -o assembled
      mv assembled out
    fi

    run llvm-nm out
    grep 'T a$' <<<"$OUTPUT"
    grep 'T b$' <<<"$OUTPUT"
    grep ' total$' <<<"$OUTPUT"
    expect_lacks ' U total' ' U f'
  done
}

cudacc a.cu b.cu
check_outputs sm_80

hipcc a.cu b.cu
check_outputs gfx90a

run offlink link a.o b.o --arch gfx90a --emit asm -o -
expect_has '.amdhsa_kernel a' '.amdhsa_kernel b'

expect_error offlink link a.o b.o --arch gfx90a --emit ptx -o out
expect_has '--emit asm'

expect_error offlink link a.o b.o --arch gfx908 -o out
expect_has a.o gfx90a 'none for gfx908'
