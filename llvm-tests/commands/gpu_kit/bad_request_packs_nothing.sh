# scripts/gpu-kit writes nothing if it is asked for an unknown program, or for a directory that exists.

pack_kit() { "$ROOT/scripts/gpu-kit" --offlink "$OFFLINK" --arch sm_80 "$@"; }

expect_status 1 pack_kit kit fortran
expect_has 'there is no program fortran'
expect ! -e kit

mkdir taken
touch taken/file
expect_status 1 pack_kit taken
expect_has 'taken exists already'
expect ! -e taken/run
