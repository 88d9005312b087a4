# offlink.cmake reaches the targets of every directory, however it is added, and says how many it took.

# directory PATH LINE...
directory() {
  mkdir -p "$1"
  printf '%s\n' "${@:2}" >"$1/CMakeLists.txt"
}
echo 'int main() { return 0; }' >main.c
MAIN=$PWD/main.c

# shellcheck disable=SC2016  # CMake expands it.
directory top 'cmake_minimum_required(VERSION 3.19)' 'project(example C)' \
  'set(CMAKE_C_FLAGS "-fopenmp --offload-arch=sm_80")' \
  "add_executable(in_top $MAIN)" \
  'subdirs(first last)' \
  'add_subdirectory(added)' \
  'foreach(name IN ITEMS once twice)' '  add_subdirectory(../outside ${name})' 'endforeach()' \
  'include(FetchContent)' "FetchContent_Declare(fetched SOURCE_DIR $PWD/fetched)" \
  'FetchContent_MakeAvailable(fetched)' \
  "cmake_language(DEFER CALL add_executable deferred $MAIN)" \
  'include(ExternalProject)' "ExternalProject_Add(apart SOURCE_DIR $PWD/fetched EXCLUDE_FROM_ALL ON)"
directory top/first "add_library(in_first STATIC $MAIN)"
directory top/added 'subdirs(inner)'
directory top/added/inner "add_library(in_inner OBJECT $MAIN)"
directory top/last 'subdirs(deep)' 'add_subdirectory(added)' "add_library(in_last SHARED $MAIN)"
directory top/last/added "add_executable(in_last_added $MAIN)"
directory top/last/deep 'project(deep C)' "add_executable(in_deep $MAIN)"
directory outside "add_executable(\${name} $MAIN)"
directory fetched 'project(fetched C)' "add_executable(in_fetched $MAIN)"

run cmake -GNinja -S top -B build -DCMAKE_C_COMPILER=clang -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake"
expect_count 1 'offlink: took 10 targets, 10 with device code'
expect_has 'the external project apart'

run ninja -C build -t commands
expect_count 10 ' -c '
expect_count 10 "$B --start-no-unused-arguments -foffload-lto"
# The links of seven programs and of the shared library have -B too.
expect_count 18 "$B"
