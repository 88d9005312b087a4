# The slots of pure and deleted virtual functions link, also in an object that is already compiled, and a call traps.
# FOR-EACH: PLATFORM hip cuda

cat >main.cpp <<'EOF'
extern "C" int printf(const char *, ...);
struct Shape {
  long side;
  __device__ Shape(long);
  __device__ virtual long area() const = 0;
  __device__ virtual void grow() = delete;
};
__device__ __attribute__((noinline)) long measure(const Shape &shape) { return shape.area(); }
__device__ __attribute__((noinline)) Shape::Shape(long side) : side(side) {
  if (side < 0)
    measure(*this);
}
struct Square : Shape {
  using Shape::Shape;
  __device__ long area() const override { return side * side; }
};
KERNEL k(long *p) { *p = measure(Square(*p)); }
int main(int count, char **) { printf("%ld\n", launch(k, count > 1 ? -7 : 7)); }
EOF
kinds=(-foffload-lto)
if [[ $PLATFORM == cuda ]]; then kinds+=(-fno-offload-lto); fi
for kind in "${kinds[@]}"; do
  compile_for "$kind" main.cpp
  run link_for main.o -o app
  run run_on ./app
  expect_output 49
  expect_status 96 run_on ./app during-construction
  expect_has 'trap'
done
