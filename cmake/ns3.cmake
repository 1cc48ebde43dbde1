# Defines the target `ns3`: the headers and libraries of V2XGYM_NS3_MODULES. They come from the
# build that NS3_ROOT names or else from the ns-3 project's wheel. Plug-ins use this file too.

# The wheel is not a declared dependency because that would pull in cppyy and compile for minutes.
# Its libraries do not link Python, so the same pinned file serves every Python version.
function(fetch_ns3_wheel result)
  set(wheel ns3-3.44.post0-cp311-cp311-manylinux_2_28_x86_64.whl)
  set(sha256 2a98479a4a3a1bb819b95ce061871a9d068268b42351b8f0ef598160939ba7ce)
  if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux" OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    message(FATAL_ERROR "ns-3's wheel is for Linux on x86-64. Build ns-3.44 and set NS3_ROOT.")
  endif()

  set(cache "$ENV{XDG_CACHE_HOME}")
  if(NOT cache)
    set(cache "$ENV{HOME}/.cache")
  endif()
  set(cache "${cache}/v2xgym")
  set(unpacked "${cache}/ns3-3.44.post0")
  file(LOCK "${cache}" DIRECTORY GUARD FUNCTION TIMEOUT 900)
  if(NOT EXISTS "${unpacked}")
    set(scratch "${cache}/partial")
    file(REMOVE_RECURSE "${scratch}")
    execute_process(
      COMMAND "${Python_EXECUTABLE}" -m pip download ns3==3.44.post0 --no-deps --only-binary :all:
              --python-version 3.11 --platform manylinux_2_28_x86_64 --dest "${scratch}"
      RESULT_VARIABLE failed)
    if(failed)
      message(FATAL_ERROR "Could not download ns-3's wheel. Check the network, or set NS3_ROOT.")
    endif()
    file(SHA256 "${scratch}/${wheel}" found)
    if(NOT found STREQUAL sha256)
      message(FATAL_ERROR "${wheel} has SHA-256 ${found}; expected ${sha256}.")
    endif()
    file(ARCHIVE_EXTRACT INPUT "${scratch}/${wheel}" DESTINATION "${scratch}"
         PATTERNS "ns3/include/ns3/*" "ns3/lib64/lib*.so*")
    file(RENAME "${scratch}/ns3" "${unpacked}")
    file(REMOVE_RECURSE "${scratch}")
  endif()
  set(${result} "${unpacked}" PARENT_SCOPE)
endfunction()

function(find_ns3_libraries result)
  set(libraries "")
  foreach(module IN LISTS ARGN)
    set(name ns3.44-${module})
    unset(library)
    find_library(library NAMES ${name} ${name}-optimized ${name}-default ${name}-debug
                 PATHS "${NS3_PREFIX}/lib64" "${NS3_PREFIX}/lib" NO_DEFAULT_PATH NO_CACHE)
    if(NOT library)
      message(FATAL_ERROR "The ns-3.44 in ${NS3_PREFIX} has no module `${module}`. Build one that "
                          "has it, and install v2xgym with NS3_ROOT set to its folder.")
    endif()
    list(APPEND libraries "${library}")
  endforeach()
  set(${result} "${libraries}" PARENT_SCOPE)
endfunction()

if(NOT NS3_ROOT)
  fetch_ns3_wheel(NS3_PREFIX)
elseif(EXISTS "${NS3_ROOT}/build/include/ns3")  # a source folder
  set(NS3_PREFIX "${NS3_ROOT}/build")
elseif(EXISTS "${NS3_ROOT}/include/ns3")
  set(NS3_PREFIX "${NS3_ROOT}")
else()
  message(FATAL_ERROR "NS3_ROOT is ${NS3_ROOT}, which holds no built ns-3. Name a source folder "
                      "after `./ns3 build`, its build folder, or an install prefix.")
endif()

# The wheel's own CMake files hold the paths of the host that built it, so they cannot be used.
find_ns3_libraries(NS3_LIBRARIES ${V2XGYM_NS3_MODULES})
add_library(ns3 INTERFACE)
target_include_directories(ns3 SYSTEM INTERFACE "${NS3_PREFIX}/include")
target_compile_definitions(ns3 INTERFACE NS3_LOG_ENABLE NS3_ASSERT_ENABLE)
target_link_libraries(ns3 INTERFACE ${NS3_LIBRARIES})
if(NOT NS3_ROOT)
  # The wheel's config-store, which lte needs, calls GTK without linking it. We never make it do so.
  target_link_options(ns3 INTERFACE LINKER:--allow-shlib-undefined)
endif()
