pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(cf_test_support STATIC ${support})
target_link_libraries(cf_test_support PUBLIC cf_engine PkgConfig::CMOCKA)

# Each test_NAME.c is one cmocka program.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS codec/test_*.c src/test_*.c)
foreach(source IN LISTS tests)
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE cf_test_support)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endforeach()
