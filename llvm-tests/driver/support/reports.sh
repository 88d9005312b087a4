# Prints the kernels of a saved report that offlink itself compiled, in sorted order on one line.
sliced_kernels() {
  jq -r '[.targets[].kernels[] | select(.slice != null) | .symbol] | sort | join(" ")' "$1"
}
