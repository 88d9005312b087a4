# Including offlink.cmake gives offlink the device link of an unchanged OpenMP project.

# shellcheck source=llvm-tests/driver/support/recipes.sh
source "$SUPPORT/recipes.sh"

cat >CMakeLists.txt <<'EOF'
cmake_minimum_required(VERSION 3.25)
project(example C)
add_compile_options(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu -fPIC)
add_link_options(-fopenmp -fopenmp-targets=x86_64-pc-linux-gnu)
add_executable(app main.c physics.c)
EOF
build_with_include example -DCMAKE_C_COMPILER=clang -DCMAKE_EXE_LINKER_FLAGS="$OPENMP_LDFLAGS"

run build/app
expect_output 'energy 332833500'
