! On rank 1, one of three threads takes 1.5 s. All others take 0.3 s.
module fields
  use iso_c_binding
  interface
    subroutine usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end subroutine
  end interface
contains
  subroutine update(rank)
    integer(c_int) :: rank
    !$omp parallel do ! update
    do i = 1, 3
      call usleep(int(merge(750000, 150000, rank == 1 .and. i == 3), c_int))
    end do
  end subroutine
end module

program hybrid
  use fields
  use mpi
  use omp_lib
  integer(c_int) :: rank, error
  call omp_set_num_threads(3)
  call mpi_init(error)
  call mpi_comm_rank(mpi_comm_world, rank, error)
  do j = 1, 2
    call update(rank)
    call mpi_barrier(mpi_comm_world, error)
  end do
  call mpi_finalize(error)
end program
