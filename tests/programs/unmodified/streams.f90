! Writes 100,000 bytes to a file, and 4 to the standard output.
program streams
    integer :: line
    open (10, file='data', status='replace')
    do line = 1, 20000
        write (10, '(i4)') 1234
    end do
    close (10)
    write (*, '(i3)') 123
    flush (6)
end program
