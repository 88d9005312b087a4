# OFFLINK_FLAGS gives options, with quoting as in a shell, and the command line overrides them. An error names the
# variable.

cat >k.cu <<'EOF'
KERNEL a() {}
KERNEL b() {}
int main() {}
EOF
cudacc k.cu
flags="$OFFLINK_FLAGS --offlink-slice=kernel --offlink-stats '--offlink-report=my report.txt'"

OFFLINK_FLAGS=$flags run gpulink k.o -o app
expect_has 'slices: 2,'
expect -s 'my report.txt'

OFFLINK_FLAGS=$flags run gpulink k.o -Wl,--offlink-slice=none -o app
expect_has 'slices: 1,'

OFFLINK_FLAGS="'open" expect_error gpulink k.o -o out
expect_has 'OFFLINK_FLAGS: ' 'a quote is not closed'

OFFLINK_FLAGS=k.o expect_error gpulink k.o -o out
expect_has 'OFFLINK_FLAGS: ' 'k.o is not an option'

OFFLINK_FLAGS=--offlink-slise=none expect_error gpulink k.o -o out
expect_has 'OFFLINK_FLAGS: ' unknown
