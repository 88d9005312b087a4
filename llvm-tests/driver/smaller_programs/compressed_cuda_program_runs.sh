# clang's `--offload-compress` gives a CUDA program that runs, with LZ4 and with zstd. `inspect`, `extract` and `report`
# see in it what they see in the plain program.

# shellcheck source=llvm-tests/driver/support/smaller_programs.sh
source "$SUPPORT/smaller_programs.sh"
export PLATFORM=cuda
write_program
compile_for main.cpp

# link_in DIRECTORY OPTION...: links a program there, and saves what the program and offlink's commands print.
link_in() {
  mkdir "$1"
  run link_for main.o "${@:2}" -o "$1/app"
  (
    cd "$1" || exit
    run_on ./app >printed
    offlink inspect --json app >listing
    offlink extract app -o app.image >/dev/null
    offlink report app >kernels
  )
}

link_in plain
run cat plain/printed
expect_output '44 42 '

link_in lz4 --offload-compress
link_in zstd --offload-compress --offload-compression-level=19
diff -r --exclude=app plain lz4
diff -r --exclude=app plain zstd

fat_binary_size() { section_field "$1/app" '^\.nv_fatbin$' .Size; }
expect "$(fat_binary_size lz4)" -lt "$(fat_binary_size plain)"
expect "$(fat_binary_size zstd)" -lt "$(fat_binary_size lz4)"
