! refine, of module grid, makes 100 allocations of 4,000 bytes.
module grid
contains
    subroutine refine(count)
        integer :: count
        real, allocatable :: cells(:)
        allocate (cells(count))
        cells = 1
        if (sum(cells) < 0) stop 1
    end subroutine
end module

program main
    use grid
    do i = 1, 100
        call refine(1000)
    end do
end program
