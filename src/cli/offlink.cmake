# Selects offlink for a project, with no edit to it:
#
#   cmake -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake" ...
#
# CMake reads this file at the end of each project(), when no target exists and more languages may still be enabled. So
# the work is deferred until the whole project has been read, and is done on its targets. Configure-time checks such as
# try_compile() are not affected.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "offlink.cmake needs CMake 3.19 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.19)

# Sets `result` to the executables and libraries that are built in `directory` and its subdirectories.
function(_offlink_find_targets directory result)
  set(found)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
      list(APPEND found ${target})
    endif()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _offlink_find_targets("${child}" below)
    list(APPEND found ${below})
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to the value of the variable `name` in the directory of `target`. A language may be enabled only there.
function(_offlink_variable_for target name result)
  get_property(directory TARGET ${target} PROPERTY SOURCE_DIR)
  get_directory_property(value DIRECTORY "${directory}" DEFINITION ${name})
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# Sets `result` to `start` and to all targets whose code is linked into it or whose settings reach it.
function(_offlink_linked_targets start result)
  set(pending ${start})
  set(seen)
  set(linked)
  while(pending)
    list(POP_FRONT pending target)
    if(target IN_LIST seen OR NOT TARGET ${target})
      continue()
    endif()
    list(APPEND seen ${target})
    get_property(type TARGET ${target} PROPERTY TYPE)
    get_property(aliased TARGET ${target} PROPERTY ALIASED_TARGET)
    set(properties)
    # Even a shared library, whose code is already linked, passes its interface libraries and sources on.
    if(NOT target STREQUAL start)
      list(APPEND properties INTERFACE_LINK_LIBRARIES INTERFACE_SOURCES)
    endif()
    if(target STREQUAL start OR NOT type MATCHES "^(EXECUTABLE|(SHARED|MODULE)_LIBRARY)$")
      list(APPEND linked ${target})
      list(APPEND properties LINK_LIBRARIES SOURCES)
    endif()
    foreach(property IN LISTS properties)
      # Any word of the property may name a target, also within a generator expression.
      get_property(text TARGET ${target} PROPERTY ${property})
      string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" words "${text}")
      list(APPEND pending ${words} ${aliased})
    endforeach()
  endwhile()
  set(${result} ${linked} PARENT_SCOPE)
endfunction()

# Sets `result` to whether the C or C++ flags of `target` show offloading that can use LTO. `-x cuda` does not count,
# since CUDA needs more flags for LTO.
function(_offlink_offloads target result)
  _offlink_variable_for(${target} CMAKE_C_FLAGS c_flags)
  _offlink_variable_for(${target} CMAKE_CXX_FLAGS flags)
  _offlink_linked_targets(${target} linked)
  foreach(dependency IN LISTS linked)
    foreach(property IN ITEMS COMPILE_FLAGS COMPILE_OPTIONS INTERFACE_COMPILE_OPTIONS)
      get_property(text TARGET ${dependency} PROPERTY ${property})
      string(APPEND flags " ${text}")
    endforeach()
  endforeach()
  if("${c_flags} ${flags}" MATCHES "offload-arch|openmp-targets" AND NOT flags MATCHES "-x[ ;]*cuda")
    set(${result} TRUE PARENT_SCOPE)
  else()
    set(${result} FALSE PARENT_SCOPE)
  endif()
endfunction()

# Sets `result` to whether any of the targets in `wanted` is `target` or is linked into it.
function(_offlink_contains_any target wanted result)
  _offlink_linked_targets(${target} linked)
  set(${result} FALSE PARENT_SCOPE)
  foreach(dependency IN LISTS linked)
    if(dependency IN_LIST wanted)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Adds `flags` to the CUDA compiles of `targets`.
function(_offlink_compile_cuda targets flags)
  foreach(target IN LISTS targets)
    target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:SHELL:${flags}>")
  endforeach()
endfunction()

# Has clang do the device links of separable CUDA code, so that they reach offlink. CMake would otherwise run nvlink by
# itself, in a way that suits only clang's old driver.
function(_offlink_take_cuda_links targets)
  set(separable)
  set(resolved_archives)
  foreach(target IN LISTS targets)
    get_property(is_separable TARGET ${target} PROPERTY CUDA_SEPARABLE_COMPILATION)
    get_property(resolves TARGET ${target} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS)
    get_property(type TARGET ${target} PROPERTY TYPE)
    if(resolves AND type STREQUAL "STATIC_LIBRARY")
      list(APPEND resolved_archives ${target})
    endif()
    _offlink_variable_for(${target} CMAKE_CUDA_COMPILER_ID compiler)
    if(is_separable AND compiler STREQUAL "Clang")
      list(APPEND separable ${target})
      _offlink_variable_for(${target} CMAKE_CUDA_COMPILER_LIBRARY_ROOT toolkit)
    elseif(is_separable AND compiler)
      message(WARNING "offlink cannot link the device code of ${target}: its CUDA compiler is ${compiler}, not Clang")
    endif()
  endforeach()
  if(NOT separable)
    return()
  endif()

  # A static library with CUDA_RESOLVE_DEVICE_SYMBOLS must work for users who do no device link. Only CMake's own device
  # link can produce one.
  foreach(archive IN LISTS resolved_archives)
    _offlink_contains_any(${archive} "${separable}" holds_device_code)
    if(holds_device_code)
      message(WARNING "offlink leaves CUDA's device links to CMake: the static library ${archive} has "
                      "CUDA_RESOLVE_DEVICE_SYMBOLS. Turn that off if only this project links it")
      _offlink_compile_cuda("${separable}" --no-offload-new-driver)
      return()
    endif()
  endforeach()
  _offlink_compile_cuda("${separable}" "--offload-new-driver -foffload-lto")

  foreach(target IN LISTS targets)
    # Clang may end up linking GCC's objects. It cannot do GCC's LTO, so they need machine code too.
    target_compile_options(${target} PRIVATE
      "$<$<OR:$<COMPILE_LANG_AND_ID:C,GNU>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-ffat-lto-objects>")
    _offlink_contains_any(${target} "${separable}" holds_device_code)
    if(holds_device_code)
      set_property(TARGET ${target} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
      target_link_options(${target} PRIVATE --offload-link "--cuda-path=${toolkit}")
      # One C++ source is enough for CMake to link with the C++ compiler, and only clang can reach offlink.
      _offlink_variable_for(${target} CMAKE_CXX_COMPILER_ID host_compiler)
      if(NOT host_compiler STREQUAL "Clang")
        set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CUDA)
      endif()
    endif()
  endforeach()
endfunction()

# Has clang find offlink in this file's directory, and emit device code as bitcode, for every target of the project.
function(_offlink_select)
  _offlink_find_targets("${CMAKE_SOURCE_DIR}" targets)
  set(prefix "-B${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  # Most files have no device code, and -Werror must not fail on those.
  set(bitcode "SHELL:--start-no-unused-arguments -foffload-lto --end-no-unused-arguments")
  foreach(target IN LISTS targets)
    _offlink_offloads(${target} offloads)
    foreach(language IN ITEMS C CXX HIP)
      # Without -fgpu-rdc, HIP's device link is part of each compile.
      set(flags "${prefix}")
      if(offloads OR language STREQUAL "HIP")
        list(APPEND flags "${bitcode}")
      endif()
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:${language},Clang>:${flags}>")
    endforeach()
    foreach(language IN ITEMS C CXX HIP CUDA)
      target_link_options(${target} PRIVATE "$<$<LINK_LANG_AND_ID:${language},Clang>:${prefix}>")
    endforeach()
  endforeach()
  _offlink_take_cuda_links("${targets}")
endfunction()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _offlink_select)
cmake_policy(POP)
