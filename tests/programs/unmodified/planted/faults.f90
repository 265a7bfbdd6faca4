! With an argument, rank 1 advects for longer.
module transport
contains
  subroutine advect(seconds)
    real :: seconds
    real, volatile :: flux
    integer(8) :: start, now, rate, cell
    call system_clock(start, rate)
    do
      do cell = 1, 100000; flux = flux * 0.5 + 1; end do ! advect
      call system_clock(now)
      if (now - start > seconds * rate) exit
    end do
  end subroutine
end module

program faults
  use mpi
  use transport
  integer :: rank, error, step
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 2
    call advect(merge(0.6, 0.2, rank == 1 .and. command_argument_count() > 0))
    call MPI_Barrier(MPI_COMM_WORLD, error) ! waits
  end do
  call MPI_Finalize(error)
end program
