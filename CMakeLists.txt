cmake_minimum_required(VERSION 3.25)
project(barge VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

option(BUILD_TESTING "Build the tests" ON)

option(THREAD_TESTS "Build only the tests for ThreadSanitizer, which run without TBB" OFF)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()
find_program(MOLD mold)
if(MOLD AND NOT CMAKE_CROSSCOMPILING)
  add_link_options(-fuse-ld=mold)
endif()

# GCC 12's -Wrestrict has false alarms on std::string, and -Wsubobject-linkage takes the files of a
# unity build for headers.
add_compile_options(-Wall -Wextra -Wshadow -Wconversion -Wsign-conversion -Wno-restrict
                    -Wno-missing-field-initializers -Wno-subobject-linkage)
# In `T x{}; try { x = f(); } catch (...) {}`, GCC 12 drops the first value of x as a dead store,
# although f may throw. Damage would then pass for success.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-fno-tree-dse>)
add_compile_definitions(_FILE_OFFSET_BITS=64)
include_directories(${PROJECT_SOURCE_DIR})

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
foreach(library fuse3 inih libacl libarchive libcrypto libcurl libisal liblz4 liblzma libpq libsodium
                libssh2 libsystemd libxxhash libzstd pugixml zlib)
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${library})
endforeach()

find_library(AIO aio REQUIRED)
find_library(CCTZ cctz REQUIRED)

# Most of the compiler's time goes to the standard library's headers and templates. So the files of
# one directory are compiled together, and names in unnamed namespaces must differ within it.
function(compile_by_directory target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  foreach(source ${ARGN})
    cmake_path(GET source PARENT_PATH directory)
    cmake_path(GET directory FILENAME group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# Makes the library barge_FOLDER from all the source in FOLDER.
function(add_folder_library folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/main\\.cpp$")
  add_library(barge_${folder} STATIC ${sources})
  target_link_libraries(barge_${folder} PUBLIC ${ARGN})
  compile_by_directory(barge_${folder} ${sources})
endfunction()

add_folder_library(base ${AIO} ${CCTZ} Boost::headers fmt::fmt PkgConfig::libisal
                   PkgConfig::liblzma PkgConfig::libxxhash PkgConfig::libzstd Threads::Threads)
target_link_libraries(barge_base PRIVATE PkgConfig::inih PkgConfig::libcrypto PkgConfig::libsodium)
add_folder_library(engine barge_base)
target_link_libraries(barge_engine PRIVATE TBB::tbb)
# Tests can link another executor in its place.
set_source_files_properties(engine/tbb_executor.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
add_folder_library(transport barge_engine PkgConfig::libcrypto PkgConfig::libssh2)
target_link_libraries(barge_transport PRIVATE nlohmann_json::nlohmann_json PkgConfig::libcurl
                      PkgConfig::pugixml)
add_folder_library(archive barge_transport PkgConfig::libacl PkgConfig::libarchive
                   PkgConfig::liblz4 PkgConfig::zlib)
add_folder_library(postgres barge_base PkgConfig::libcrypto PkgConfig::liblz4 PkgConfig::libpq)
add_folder_library(repository barge_archive barge_postgres)
target_link_libraries(barge_repository PRIVATE PkgConfig::libsodium)
add_folder_library(mount barge_repository)
target_link_libraries(barge_mount PRIVATE PkgConfig::fuse3)
target_compile_definitions(barge_mount PRIVATE FUSE_USE_VERSION=35)
add_folder_library(walstream barge_repository)
add_folder_library(backup barge_mount barge_walstream)
add_folder_library(cli barge_backup CLI11::CLI11 nlohmann_json::nlohmann_json)
target_link_libraries(barge_cli PRIVATE PkgConfig::libsystemd)
set_source_files_properties(cli/options/command_line.cpp PROPERTIES
                            COMPILE_DEFINITIONS BARGE_VERSION="${PROJECT_VERSION}")

add_executable(barge cli/main.cpp)
target_link_libraries(barge PRIVATE barge_cli)
target_link_options(barge PRIVATE LINKER:-z,relro,-z,now,--as-needed)

add_executable(launcher EXCLUDE_FROM_ALL packaging/launcher.cpp)
target_link_options(launcher PRIVATE -static-pie -s)

include(packaging/install.cmake)

if(BUILD_TESTING)
  add_subdirectory(tests)
endif()
