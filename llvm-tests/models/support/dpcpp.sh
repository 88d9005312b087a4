# Runs Intel's DPC++ and its CPU runtime. DPC++ is too large for CI, so only scripts/test-sycl runs the tests that do.

# shellcheck source=llvm-tests/models/support/sycl.sh
source "$SUPPORT/sycl.sh"

export SPLIT_OPTIONS=('-Wl,--offlink-slice=none' -fsycl-device-code-split={auto,per_source,per_kernel})

with_dpcpp_libraries() {
  OCL_ICD_VENDORS=$DPCPP_PATH/etc/OpenCL/vendors LD_LIBRARY_PATH=$DPCPP_PATH/lib:. "$@"
}

icpx() {
  with_dpcpp_libraries "$DPCPP_PATH/bin/icpx" -fsycl --offload-new-driver "$@"
}

# expect_checks_pass NUMBER ARGUMENT...
# Links `app` with offlink, silently. The program must print that many lines, each of which starts with "ok".
expect_checks_pass() {
  run icpx "$B" "${@:2}" -o app
  expect_output ''
  run with_dpcpp_libraries ./app
  expect_equal "$(grep -c '^ok ' <<<"$OUTPUT") of $(wc -l <<<"$OUTPUT")" "$1 of $1"
}

# expect_same_table INPUT OPTIONS: offlink and sycl-post-link give images with the same symbols, properties and
# definitions.
expect_same_table() {
  local options comparable=.
  read -ra options <<<"$2"
  if [[ $2 == *dependencies* ]]; then
    # With dependencies, sycl-post-link drops a function that only an indirect call may reach.
    comparable='.images[].definitions -= ["pointed_at"]'
  fi

  post_link "$1" "$2"
  jq "$comparable" table.json >offlink.json

  rm t_* t.table
  "$DPCPP_PATH/bin/compiler/sycl-post-link" "${options[@]}" "$1" -o t.table
  "$SUPPORT/sycl_table.py" t.table | jq "$comparable" >intel.json

  diff -u intel.json offlink.json || fail "the tables of $1 differ with: $2"
}
