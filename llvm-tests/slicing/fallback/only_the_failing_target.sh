# Of several targets, only the one whose slices fail is linked again as one module.

echo 'KERNEL first() {} KERNEL second() {} int main() {}' >k.cu
ARCH=sm_80,sm_90 cudacc k.cu

# For sm_90, this ptxas accepts only a module that has both kernels.
mkdir -p kit/bin
cat >kit/bin/ptxas <<'EOF'
#!/bin/sh
case "$*" in
  *sm_90*) [ $(grep -c .entry slice.ptx) = 2 ] || { echo too few; exit 1; } ;;
esac
exec ptxas "$@"
EOF
chmod +x kit/bin/ptxas
options=-Wl,--cuda-path=kit,--offlink-slice=kernel,--offlink-report=report.json

expect_error gpulink k.o "$options" -o out
expect_has 'ptxas failed on kernel' 'too few'

# Without the tests' flags, the fallback is on.
unset OFFLINK_FLAGS
expect_status 0 gpulink k.o "$options" -o app
expect_count 1 'offlink: warning: linking as one module: '
expect_has 'for sm_90' 'too few'

run kernels_of app
expect_output 'sm_90: first second' 'sm_80: first second'
run jq -r '.targets[] | "\(.arch) has \(.kernels[0].slice.kernels) in a slice"' report.json
expect_has 'sm_90 has 2 in a slice' 'sm_80 has 1 in a slice'
