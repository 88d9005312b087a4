# The flags of a texture's offload entry reach the runtime.

# clang sets the flag from a field of the runtime's own type, so this entry is written by hand.
cat >record.ll <<'EOF'
@picture = global i32 0
@name = constant [8 x i8] c"picture\00"
@entry = constant { ptr, ptr, i64, i32, i32 } { ptr @picture, ptr @name, i64 4, i32 43, i32 2 },
  section "hip_offloading_entries", align 1
EOF
echo '__device__ int other; int main() {}' >k.cu
clang -w -fPIC -c record.ll
hipcc k.cu
gpulink k.o record.o -o app

run ./app
expect_has 'texture picture dimension=2 normalized=1 extern=1' 'variable other'
