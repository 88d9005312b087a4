# A DPC++ program gives the right answers in each split mode, and has the images and file tables of Intel's tools.
# REQUIRES: llvm22
# IGNORED: needs DPC++

# shellcheck source=llvm-tests/models/support/dpcpp.sh
source "$SUPPORT/dpcpp.sh"

icpx -c "$FIXTURES"/sycl/{main,constants,library}.cpp
ar rc libuser.a library.o
inputs=(main.o constants.o -L. -luser)

for option in "${SPLIT_OPTIONS[@]}" "$WITH_DEFAULT_IMAGES" '-Wl,--offlink-passes=lto<O2>'; do
  expect_checks_pass 9 "$option" "${inputs[@]}"
done
expect_checks_pass 9 -fsycl-device-lib-jit-link -Wno-deprecated "${inputs[@]}"

run icpx "$B" main.o constants.o libuser.a -Wl,--offlink-stats -o app
expect_has 'cache misses: 0'
icpx main.o constants.o libuser.a -o intel
expect_equal "$(kernels_of app | sort)" "$(kernels_of intel | sort)"

for object in main.o constants.o; do
  offlink extract "$object" -o device.bc
  for split in auto kernel; do
    expect_same_table device.bc "-split=$split $EVERY_PROPERTY -spec-const=native -emit-only-kernels-as-entry-points"
  done
done
