add_mpi_program(ghost_world world.c attributes.c errors.c)
add_mpi_program(ghost_sessions sessions.c)
add_mpi_program(ghost_habits habits.c)
add_mpi_program(ghost_life life.c)

add_mpi_program(ghost_world_linked linked.c)
foreach(family ${MPI_FAMILIES})
  set_property(TARGET ghost_world_linked_${family} PROPERTY LINK_LIBRARIES casper_${family} mpi_${family})
  target_include_directories(ghost_world_linked_${family} PRIVATE ${PROJECT_SOURCE_DIR}/include)
endforeach()

# These need no job.
set(ghost ${PROJECT_SOURCE_DIR}/src/mpi/ghost)
foreach(name spread settings)
  add_executable(ghost_${name}_test ${name}_test.c ${ghost}/${name}.c)
  target_link_libraries(ghost_${name}_test PRIVATE yonder_base PkgConfig::CMOCKA)
  add_test(NAME mpi.ghost_${name} COMMAND ghost_${name}_test)
endforeach()
