find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *_test.cpp support/*.cpp)
add_executable(unit_tests ${test_sources})
# The tests spend their time in the product, so optimising them would only slow the build.
target_compile_options(unit_tests PRIVATE -O0)
target_link_libraries(unit_tests PRIVATE barge_cli GTest::gmock_main rapidcheck)
add_test(NAME unit_tests COMMAND unit_tests)
