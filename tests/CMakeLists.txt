find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.cpp)
list(FILTER fuzz_targets EXCLUDE REGEX "(/main|_test)\\.cpp$")
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp)
if(THREAD_TESTS)
  list(FILTER test_sources INCLUDE REGEX "/tests/(archive/tree|engine|mount|repository|transport|walstream)/")
  list(APPEND test_sources ${CMAKE_CURRENT_SOURCE_DIR}/engine/plain_thread_executor.cpp)
  set(tested barge_mount barge_walstream)
else()
  list(APPEND test_sources ${fuzz_targets})
  set(tested barge_cli)
endif()

add_executable(unit_tests ${test_sources} ${support_sources})
compile_by_directory(unit_tests ${test_sources} ${support_sources})
# The tests spend their time in the product, so optimising them would only slow the build.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE ${tested} GTest::gmock_main rapidcheck)
set_source_files_properties(fuzz/seeds_test.cpp PROPERTIES
                            COMPILE_DEFINITIONS TESTS_DIRECTORY="${CMAKE_CURRENT_SOURCE_DIR}")

pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)
add_executable(fail-nth-call tools/fail_nth_call.cpp)
target_link_libraries(fail-nth-call PRIVATE fmt::fmt PkgConfig::libseccomp Threads::Threads)

if(CMAKE_CXX_FLAGS_RELEASE MATCHES fuzzer-no-link)
  add_executable(fuzzer fuzz/main.cpp ${fuzz_targets} support/archives.cpp)
  target_link_libraries(fuzzer PRIVATE barge_cli GTest::gtest)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
