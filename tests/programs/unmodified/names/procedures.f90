! A procedure of each kind.
module grid
    interface
        module subroutine refine()
        end subroutine
    end interface
contains
    subroutine relax()
    end subroutine
end module

submodule(grid) details
contains
    module subroutine refine()
        call helper()
    end subroutine
    subroutine helper()
    end subroutine
end submodule

subroutine solve()
    call inner()
contains
    subroutine inner()
    end subroutine
end subroutine

program model
    use grid
    call relax()
    call refine()
    call solve()
end program
