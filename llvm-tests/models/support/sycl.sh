# SYCL links that need nothing but LLVM 22 and SPIRV-Tools. The tests in `sycl_oracle` check that the tables which these
# tests expect are those of Intel's sycl-post-link.

export KERNELS=$FIXTURES/sycl/kernels.ll CONSTANTS=$FIXTURES/sycl/constants.ll
export EVERY_PROPERTY='-properties -symbols -emit-param-info -emit-exported-symbols -emit-imported-symbols -device-globals'
export WITH_DEFAULT_IMAGES=-Wl,--sycl-post-link-options=-generate-device-image-default-spec-consts

# post_link INPUT OPTIONS: writes t.table, and its contents to table.json, which sycl_table.py describes.
post_link() {
  rm -f t_* t.table
  offlink link "$1" --emit sycl-table --sycl-post-link-options="$2" -o t.table
  "$SUPPORT/sycl_table.py" t.table >table.json
}

# query_image SYMBOL FILTER: runs jq on the first image of table.json that lists the symbol.
query_image() {
  jq --arg symbol "$1" 'first(.images[] | select(.symbols | split(" ") | index($symbol)))' table.json >image.json
  [[ -s image.json ]] || fail "no image lists \`$1\`"
  jq -r "$2" image.json
}

# expect_property SYMBOL KEY VALUE: the image that lists the symbol has that property. VALUE may be `absent`.
expect_property() {
  expect_equal "$1, $2: $(query_image "$1" ".properties[\"$2\"] // \"absent\"")" "$1, $2: $3"
}

# sycl_object IR [TRIPLE [OBJECT]]: makes k.o, or OBJECT, as DPC++ would. The package is left in k.pack.
sycl_object() {
  llvm-as "$1" -o k.bc
  offlink pack "--image=file=k.bc,triple=${2:-spir64-unknown-unknown},arch=generic,kind=sycl" -o k.pack
  clang -c -x c /dev/null -o host.o
  offlink embed host.o k.pack -o "${3:-k.o}"
}

# Links as the driver of DPC++ would, with a stand-in for the SYCL runtime that prints the images that it is given.
dpcpp_link() {
  clang -DDPCPP --offload-link "$B" "$FIXTURES/sycl/runtime.c" '-Wl,--sycl-post-link-options=-O2 -device-globals' "$@"
}
