program profiled
  implicit none
  include 'mpif.h'
  integer :: ranks, status
  integer(MPI_ADDRESS_KIND) :: bound
  logical :: found
  call MPI_Init(status)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, status)
  call MPI_Finalize(status)
end program
