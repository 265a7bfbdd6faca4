! TAU's subroutines for Fortran.
program api
  integer, save :: timer(2) = 0, event(2) = 0
  character(len=20) :: padded = '  inner'
  call tau_profile_init()
  call tau_profile_timer(timer, 'physics>outer')
  call tau_register_event(event, 'residual')
  call tau_metadata('mesh', padded)
  do i = 1, 3
    call tau_profile_start(timer)
    call tau_start(padded)
    call tau_event(event, dble(i))
    call tau_stop('inner')
    call tau_profile_stop(timer)
    if (i == 2) call tau_disable_group_name('physics')
  end do
end program
