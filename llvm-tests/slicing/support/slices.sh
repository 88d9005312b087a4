# Shows the code of each slice, which is the closed program that offlink optimizes and compiles for a few kernels.

# save_slices STAGE ARGUMENT...
# Links `out` with a slice for each kernel. Leaves each slice's code at STAGE (preopt.bc, postopt.bc or ptx) as text in
# slices/0, slices/1 and so on. The anchor slice, which defines what the others share, comes first if there is one.
save_slices() {
  local stage=$1 index=0 file
  offlink link "${@:2}" --slice kernel --save-temps -o out

  rm -rf slices
  mkdir slices
  for file in out.*."$stage"; do
    if [[ $stage == *.bc ]]; then
      llvm-dis "$file" -o "slices/$index"
    else
      cp "$file" "slices/$index"
    fi
    index=$((index + 1))
  done
  rm out.*
}

# expect_slices_with COUNT TEXT: that many of the saved slices have the text.
expect_slices_with() {
  local count
  count=$({ grep -lF -e "$2" slices/* || true; } | wc -l)
  ((count == $1)) || fail "\`$2\` is in $count slices, not $1"
}
