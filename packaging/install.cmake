include(GNUInstallDirs)

find_program(SCDOC scdoc REQUIRED)
file(GLOB man_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/man/*.scd)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man)
foreach(source ${man_sources})
  cmake_path(GET source STEM LAST_ONLY page)
  string(REGEX MATCH "[0-9]$" section ${page})
  set(built ${PROJECT_BINARY_DIR}/man/${page})
  add_custom_command(OUTPUT ${built} COMMAND ${SCDOC} < ${source} > ${built} DEPENDS ${source})
  list(APPEND man_pages ${built})
  install(FILES ${built} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endforeach()

# Under this name barge writes fast-archiver's format.
set(alias ${PROJECT_BINARY_DIR}/fast-archiver)
file(CREATE_LINK barge ${alias} SYMBOLIC)

add_custom_target(man ALL DEPENDS ${man_pages})
install(TARGETS barge)
install(FILES ${alias} DESTINATION ${CMAKE_INSTALL_BINDIR})
install(FILES CHANGELOG.md LICENSE README.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

install(DIRECTORY packaging/examples packaging/monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY packaging/systemd/ DESTINATION lib/systemd/system)
install(FILES packaging/completions/barge.bash RENAME barge
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/completions/barge.zsh RENAME _barge
        DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES packaging/completions/barge.fish
        DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
