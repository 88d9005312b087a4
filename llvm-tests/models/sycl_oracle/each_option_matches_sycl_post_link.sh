# Each post-link option gives the same file table as Intel's sycl-post-link, in each split mode.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

# With dependencies, sycl-post-link gives an empty image for an entry point that no other image may call.
sed 's/@__assert_fail() #1/@__assert_fail()/' "$KERNELS" >importable.ll

for split in '' -split=source -split=auto -split=kernel; do
  for options in \
    -symbols \
    '-properties -symbols' \
    '-properties -emit-param-info' \
    '-properties -symbols -emit-exported-symbols' \
    '-properties -symbols -emit-program-metadata' \
    '-properties -symbols -emit-kernel-names' \
    '-properties -symbols -device-globals' \
    '-properties -symbols -O3 -split-esimd -lower-esimd -lower-esimd-force-stateless-mem=false' \
    "$EVERY_PROPERTY -emit-only-kernels-as-entry-points"; do
    expect_same_table "$KERNELS" "$split $options"
  done

  expect_same_table importable.ll "$split -properties -symbols -emit-imported-symbols -allow-device-image-dependencies"

  for lowering in native emulation 'native -generate-device-image-default-spec-consts'; do
    expect_same_table "$CONSTANTS" "$split $EVERY_PROPERTY -spec-const=$lowering"
  done
done
