file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_executable(v2xgym-tests ${sources})
target_link_libraries(v2xgym-tests PRIVATE v2xgym)
