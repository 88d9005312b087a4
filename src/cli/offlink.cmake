# Selects offlink for a project, with no edit to it:
#
#   cmake -DCMAKE_PROJECT_INCLUDE="$(offlink prefix)/offlink.cmake" ...
#
# CMake reads this file at the end of each project(), when no target exists and more languages may still be enabled. So
# the work is deferred until every directory has been read, and is done on the targets. Configure-time checks such as
# try_compile() are not affected.

include_guard(GLOBAL)
if(CMAKE_VERSION VERSION_LESS 3.19)
  message(FATAL_ERROR "offlink.cmake needs CMake 3.19 or later")
endif()
cmake_policy(PUSH)
cmake_policy(VERSION 3.19)

# Sets `result` to the executables and libraries of all directories.
function(_offlink_find_targets result)
  set(found)
  get_property(directories GLOBAL PROPERTY _OFFLINK_DIRECTORIES)
  foreach(directory IN LISTS directories)
    get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      get_property(type TARGET ${target} PROPERTY TYPE)
      get_property(external_source TARGET ${target} PROPERTY _EP_SOURCE_DIR)
      if(type MATCHES "^(EXECUTABLE|(STATIC|SHARED|MODULE|OBJECT)_LIBRARY)$")
        list(APPEND found ${target})
      elseif(external_source)
        message(STATUS "offlink: the external project ${target} is configured apart, and needs its own "
                       "CMAKE_PROJECT_INCLUDE if it has device code")
      endif()
    endforeach()
  endforeach()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to the value of the variable `name` in the directory of `target`. A language may be enabled only there.
function(_offlink_variable_for target name result)
  get_property(directory TARGET ${target} PROPERTY BINARY_DIR)
  get_directory_property(value DIRECTORY "${directory}" DEFINITION ${name})
  set(${result} "${value}" PARENT_SCOPE)
endfunction()

# Sets `result` to the values of the properties of `target` that the further arguments name, as one text.
function(_offlink_properties target result)
  set(text)
  foreach(property IN LISTS ARGN)
    get_property(value TARGET ${target} PROPERTY ${property})
    string(APPEND text " ${value}")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Sets `result` to each word that may name a target in those properties of `target` that the further arguments name.
# Such a word may be within a generator expression.
function(_offlink_words target result)
  _offlink_properties(${target} text ${ARGN})
  string(REGEX MATCHALL "[A-Za-z0-9_.+-]+(::[A-Za-z0-9_.+-]+)*" words "${text}")
  set(${result} ${words} PARENT_SCOPE)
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
    _offlink_words(${target} words ${properties})
    list(APPEND pending ${words} ${aliased})
  endwhile()
  set(${result} ${linked} PARENT_SCOPE)
endfunction()

# Stores the flags of the imported targets that `target` uses in its property _OFFLINK_IMPORTED_FLAGS. This must run in
# the directory of `target`, since most imported targets are visible only where they were found.
function(_offlink_note_imported_flags target)
  _offlink_words(${target} pending LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
  set(seen)
  while(pending)
    list(POP_FRONT pending library)
    if(library IN_LIST seen OR NOT TARGET ${library})
      continue()
    endif()
    list(APPEND seen ${library})
    get_property(is_imported TARGET ${library} PROPERTY IMPORTED)
    if(is_imported)
      _offlink_properties(${library} flags INTERFACE_COMPILE_OPTIONS INTERFACE_LINK_OPTIONS)
      set_property(TARGET ${target} APPEND_STRING PROPERTY _OFFLINK_IMPORTED_FLAGS "${flags}")
      _offlink_words(${library} words INTERFACE_LINK_LIBRARIES)
      list(APPEND pending ${words})
    endif()
  endwhile()
endfunction()

# Sets `result` to the C and C++ compilers of `target`, with the flags that it gets from variables.
function(_offlink_variable_flags target result)
  _offlink_variable_for(${target} CMAKE_BUILD_TYPE build_type)
  _offlink_variable_for(${target} CMAKE_CONFIGURATION_TYPES configurations)
  string(TOUPPER "${build_type};${configurations}" configurations)

  set(names CMAKE_C_COMPILER CMAKE_C_COMPILER_ARG1 CMAKE_CXX_COMPILER CMAKE_CXX_COMPILER_ARG1)
  foreach(name IN ITEMS CMAKE_C_FLAGS CMAKE_CXX_FLAGS CMAKE_EXE_LINKER_FLAGS CMAKE_SHARED_LINKER_FLAGS)
    list(TRANSFORM configurations PREPEND ${name}_ OUTPUT_VARIABLE per_configuration)
    list(APPEND names ${name} ${per_configuration})
  endforeach()

  set(flags)
  foreach(name IN LISTS names)
    _offlink_variable_for(${target} ${name} value)
    string(APPEND flags " ${value}")
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# Sets `result` to the flags that single sources of `target` have. A HIP source counts as `-x hip`, and a `.cu` file
# that CMake treats as C++ counts as `-x cuda`.
function(_offlink_source_flags target result)
  get_property(source_directory TARGET ${target} PROPERTY SOURCE_DIR)
  get_property(binary_directory TARGET ${target} PROPERTY BINARY_DIR)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  set(flags)
  foreach(name IN LISTS sources)
    if(name MATCHES "\\.hip>*$")
      string(APPEND flags " -x hip")
    endif()

    # A relative name may be that of a generated file. Asking for the language of a path settles the name on that path,
    # so only a file that exists is asked about.
    get_filename_component(source "${name}" ABSOLUTE BASE_DIR "${source_directory}")
    if(NOT EXISTS "${source}")
      get_filename_component(source "${name}" ABSOLUTE BASE_DIR "${binary_directory}")
    endif()
    if(NOT EXISTS "${source}")
      continue()
    endif()

    get_source_file_property(language "${source}" TARGET_DIRECTORY ${target} LANGUAGE)
    if(language STREQUAL "HIP")
      string(APPEND flags " -x hip")
    elseif(language STREQUAL "CXX" AND source MATCHES "\\.cu$")
      string(APPEND flags " -x cuda")
    endif()
    foreach(property IN ITEMS COMPILE_FLAGS COMPILE_OPTIONS)
      get_source_file_property(value "${source}" TARGET_DIRECTORY ${target} ${property})
      string(APPEND flags " ${value}")
    endforeach()
  endforeach()
  set(${result} "${flags}" PARENT_SCOPE)
endfunction()

# Sets `result` to a text with every flag that may reach `target`, in any configuration. Generator expressions are left
# as they are, so the text is good only for searching.
function(_offlink_flags target result)
  _offlink_variable_flags(${target} flags)
  _offlink_source_flags(${target} source_flags)
  _offlink_linked_targets(${target} linked)
  foreach(dependency IN LISTS linked)
    _offlink_properties(${dependency} properties COMPILE_FLAGS COMPILE_OPTIONS INTERFACE_COMPILE_OPTIONS LINK_FLAGS
                        LINK_OPTIONS INTERFACE_LINK_OPTIONS LINK_LIBRARIES _OFFLINK_IMPORTED_FLAGS)
    string(APPEND flags "${properties}")
  endforeach()
  set(${result} "${flags} ${source_flags}" PARENT_SCOPE)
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
# itself, in a way that suits only clang's old driver. Sets `result` to the targets that hold such code.
function(_offlink_take_cuda_links targets result)
  set(${result} "" PARENT_SCOPE)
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

  set(holders)
  foreach(target IN LISTS targets)
    # Clang may end up linking GCC's objects. It cannot do GCC's LTO, so they need machine code too.
    target_compile_options(${target} PRIVATE
      "$<$<OR:$<COMPILE_LANG_AND_ID:C,GNU>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-ffat-lto-objects>")
    _offlink_contains_any(${target} "${separable}" holds_device_code)
    if(holds_device_code)
      list(APPEND holders ${target})
      set_property(TARGET ${target} PROPERTY CUDA_RESOLVE_DEVICE_SYMBOLS OFF)
      target_link_options(${target} PRIVATE --offload-link "--cuda-path=${toolkit}")
      # One C++ source is enough for CMake to link with the C++ compiler, and only clang can reach offlink.
      _offlink_variable_for(${target} CMAKE_CXX_COMPILER_ID host_compiler)
      if(NOT host_compiler STREQUAL "Clang")
        set_property(TARGET ${target} PROPERTY LINKER_LANGUAGE CUDA)
      endif()
    endif()
  endforeach()
  set(${result} ${holders} PARENT_SCOPE)
endfunction()

# Sets `result` to whether clang compiles any of the languages that are enabled for `target`.
function(_offlink_has_clang target result)
  set(${result} FALSE PARENT_SCOPE)
  foreach(language IN ITEMS C CXX HIP CUDA)
    _offlink_variable_for(${target} CMAKE_${language}_COMPILER_ID compiler)
    if(compiler STREQUAL "Clang")
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Says how many targets offlink has `taken`, and how many of those are `offloading`. Warns if either list is empty.
function(_offlink_report taken offloading)
  list(REMOVE_DUPLICATES offloading)
  list(LENGTH taken taken_count)
  list(LENGTH offloading offloading_count)
  set(took "took ${taken_count} targets")
  if(taken_count EQUAL 1)
    set(took "took 1 target")
  endif()

  if(taken_count EQUAL 0)
    message(WARNING "offlink took no target: the project has no executable or library that clang builds as C, C++, HIP "
                    "or CUDA. For Fortran or an external project, run the build with `offlink run`")
  elseif(offloading_count EQUAL 0)
    message(WARNING "offlink ${took}, but found no device code to link: no flag such as --offload-arch or "
                    "-fopenmp-targets, no HIP source, and no separable CUDA code. If the compiler gets its offloading "
                    "flags from elsewhere, such as add_definitions() or a script, add -foffload-lto there")
  else()
    message(STATUS "offlink: ${took}, ${offloading_count} with device code")
  endif()
endfunction()

# Has clang find offlink in this file's directory, and emit device code as bitcode, for every target of the project.
function(_offlink_select)
  _offlink_find_targets(targets)
  set(taken)
  set(offloading)
  # The targets whose C and C++ sources get -foffload-lto. Only those that are seen to need it do, since clang refuses
  # the flag for CUDA under the old driver, and the flags of add_definitions() cannot be read back.
  set(needs_bitcode)
  foreach(target IN LISTS targets)
    _offlink_has_clang(${target} has_clang)
    if(has_clang)
      list(APPEND taken ${target})
      _offlink_flags(${target} flags)
      if(flags MATCHES "-x[ ;]*cuda")
        if(flags MATCHES "-foffload-lto")
          list(APPEND offloading ${target})
        endif()
      elseif(flags MATCHES "offload-arch|offload-targets|openmp-targets|-x[ ;]*hip|/hipcc ")
        list(APPEND offloading ${target})
        list(APPEND needs_bitcode ${target})
      elseif(flags MATCHES "-fsycl")
        # SYCL's device code is always bitcode.
        list(APPEND offloading ${target})
      endif()
    endif()
  endforeach()

  set(prefix "-B${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  # Most files have no device code, and -Werror must not fail on those.
  set(bitcode "SHELL:--start-no-unused-arguments -foffload-lto --end-no-unused-arguments")
  foreach(target IN LISTS taken)
    foreach(language IN ITEMS C CXX HIP)
      # Without -fgpu-rdc, HIP's device link is part of each compile.
      set(flags "${prefix}")
      if(language STREQUAL "HIP" OR target IN_LIST needs_bitcode)
        list(APPEND flags "${bitcode}")
      endif()
      target_compile_options(${target} PRIVATE "$<$<COMPILE_LANG_AND_ID:${language},Clang>:${flags}>")
    endforeach()
    foreach(language IN ITEMS C CXX HIP CUDA)
      target_link_options(${target} PRIVATE "$<$<LINK_LANG_AND_ID:${language},Clang>:${prefix}>")
    endforeach()
  endforeach()

  _offlink_take_cuda_links("${targets}" with_separable_cuda)
  list(APPEND offloading ${with_separable_cuda})
  _offlink_report("${taken}" "${offloading}")
endfunction()

# Runs at the end of each directory, and selects offlink at the end of the last one.
#
# That is the top directory, unless it uses subdirs(): CMake reads the directories of that command after the deferred
# calls of their parent. The last of those then takes the parent's role.
function(_offlink_end_directory)
  get_property(targets DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    _offlink_note_imported_flags(${target})
  endforeach()

  get_property(last GLOBAL PROPERTY _OFFLINK_LAST_SOURCE_DIRECTORY)
  if(NOT CMAKE_CURRENT_SOURCE_DIR STREQUAL last)
    return()
  endif()
  get_property(unread DIRECTORY PROPERTY SUBDIRECTORIES)
  get_property(read GLOBAL PROPERTY _OFFLINK_SOURCE_DIRECTORIES)
  list(REMOVE_ITEM unread ${read})
  list(POP_BACK unread last)
  set_property(GLOBAL PROPERTY _OFFLINK_LAST_SOURCE_DIRECTORY "${last}")
  if(NOT DEFINED last)
    _offlink_select()
  endif()
endfunction()

# Records that CMake has begun to read `directory`. One source directory may be added twice, so it is the binary
# directory that identifies it.
function(_offlink_record_directory directory)
  get_property(source DIRECTORY "${directory}" PROPERTY SOURCE_DIR)
  get_property(binary DIRECTORY "${directory}" PROPERTY BINARY_DIR)
  set_property(GLOBAL APPEND PROPERTY _OFFLINK_SOURCE_DIRECTORIES "${source}")
  set_property(GLOBAL APPEND PROPERTY _OFFLINK_DIRECTORIES "${binary}")
  set_property(DIRECTORY "${directory}" PROPERTY _OFFLINK_IS_RECORDED TRUE)

  # A directory has children by now only if it added them before the first project().
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _offlink_record_directory("${child}")
  endforeach()
endfunction()

# Is called for each use of CMAKE_CURRENT_LIST_DIR. CMake has no hook for the start and the end of a subdirectory, but
# it sets that variable at both. `stack` has the files that are being read in the current directory.
function(_offlink_watch_list_directory variable access value current_file stack)
  if(NOT access STREQUAL "MODIFIED_ACCESS" OR CMAKE_CURRENT_BINARY_DIR STREQUAL CMAKE_BINARY_DIR)
    return()
  endif()
  get_property(is_recorded DIRECTORY PROPERTY _OFFLINK_IS_RECORDED)
  list(LENGTH stack depth)
  if(NOT is_recorded)
    _offlink_record_directory("${CMAKE_CURRENT_BINARY_DIR}")
  elseif(depth EQUAL 1 AND NOT current_file STREQUAL stack)
    _offlink_end_directory()
  endif()
endfunction()

set_property(GLOBAL PROPERTY _OFFLINK_LAST_SOURCE_DIRECTORY "${CMAKE_SOURCE_DIR}")
_offlink_record_directory("${CMAKE_BINARY_DIR}")
# Deferring twice puts the call after the project's own deferred calls, which may add targets.
cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL cmake_language DEFER CALL _offlink_end_directory)
variable_watch(CMAKE_CURRENT_LIST_DIR _offlink_watch_list_directory)
cmake_policy(POP)
