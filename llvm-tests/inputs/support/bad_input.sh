# Compiles k.cu to k.o for CUDA, and puts its device code in k.bc. The tests of bad input start from these.

cat >k.cu <<'EOF'
KERNEL k(int *p) { *p = 1; }
int main() {}
EOF
cudacc k.cu
offlink extract k.o -o k.bc

# make_bad_object FILE TRIPLE ARCH KIND makes bad.o, whose offload container holds the file under that header.
make_bad_object() {
  [[ -e empty.o ]] || clang -x c -c /dev/null -o empty.o
  offlink pack --image="file=$1,triple=$2,arch=$3,kind=$4" -o package
  offlink embed empty.o package -o bad.o
}
