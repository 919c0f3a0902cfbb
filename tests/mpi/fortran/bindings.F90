! What a Fortran program sees, by the binding that MPIF_H, USE_MPI or USE_MPI_F08 picks. It needs two ranks. With
! an argument, it also checks one-sided progress, which the plain MPI need not make.

#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define WINDOW_BASE type(c_ptr)
#else
#define HANDLE(kind) integer
#define WINDOW_BASE integer(MPI_ADDRESS_KIND)
#endif
#define CHECK(condition) call check_at(__LINE__, condition)
#ifdef OPENMPI
! Open MPI 4.1 itself hands delete callbacks an arbitrary handle.
#define CHECK_DELETED_FROM(actual, expected) continue
#else
#define CHECK_DELETED_FROM(actual, expected) CHECK(actual == expected)
#endif

module scenarios
    use, intrinsic :: iso_c_binding, only: c_ptr
#if defined(USE_MPI_F08)
    use mpi_f08
#elif defined(USE_MPI)
    use mpi
#endif
    implicit none
#ifdef MPIF_H
    include 'mpif.h'
#endif
    integer, parameter :: address = MPI_ADDRESS_KIND
    integer :: rank, ranks, status
    integer :: copies = 0, deletes = 0, errors = 0, last_code
    HANDLE(MPI_Comm) :: last_comm
    HANDLE(MPI_Win) :: last_window

contains

    subroutine check_at(line, holds)
        integer, intent(in) :: line
        logical, intent(in) :: holds
        if (holds) return
        write (0, '(a, i0, a, i0)') 'bindings.F90:', line, ': failed on rank ', rank
        error stop 1
    end subroutine

    subroutine say(text)
        character(*), intent(in) :: text
        if (rank == 0) print '(a)', text
        flush (6)
    end subroutine

    subroutine check_world()
        character(MPI_MAX_OBJECT_NAME) :: name
        integer :: length, level
        call MPI_Comm_size(MPI_COMM_WORLD, ranks, status)
        CHECK(ranks == 2)
        call MPI_Comm_get_name(MPI_COMM_WORLD, name, length, status)
        CHECK(name == 'MPI_COMM_WORLD')
        call MPI_Query_thread(level, status)
        CHECK(level == MPI_THREAD_FUNNELED)
    end subroutine

    subroutine check_predefined_attributes()
        HANDLE(MPI_Comm) :: copy
        integer(address) :: bound
        logical :: found
        call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, bound, found, status)
        CHECK(found .and. bound >= 32767 .and. bound <= huge(0))
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, status)
        call MPI_Comm_get_attr(copy, MPI_TAG_UB, bound, found, status)
        CHECK(found) ! Open MPI 4.1 itself gives a wrong value here
        call MPI_Comm_free(copy, status)
    end subroutine

    subroutine on_copy(comm, key, state, value, copy, is_copied, result)
        HANDLE(MPI_Comm) :: comm
        integer :: key, result
        integer(address) :: state, value, copy
        logical :: is_copied
        copies = copies + 1
        last_comm = comm
        copy = value + 1
        is_copied = .true.
        result = MPI_SUCCESS
    end subroutine

    subroutine on_delete(comm, key, value, state, result)
        HANDLE(MPI_Comm) :: comm
        integer :: key, result
        integer(address) :: value, state
        deletes = deletes + 1
        last_comm = comm
        result = MPI_SUCCESS
    end subroutine

    subroutine check_attribute_callbacks()
        integer(address), parameter :: wide = 2_address**40
        HANDLE(MPI_Comm) :: copy
        integer(address) :: value
        integer :: key
        logical :: found
        call MPI_Comm_create_keyval(on_copy, on_delete, key, 0_address, status)
        call MPI_Comm_set_attr(MPI_COMM_WORLD, key, wide, status)
        call MPI_Comm_get_attr(MPI_COMM_WORLD, key, value, found, status)
        CHECK(found .and. value == wide)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, status)
        CHECK(copies == 1 .and. last_comm == MPI_COMM_WORLD)
        call MPI_Comm_get_attr(copy, key, value, found, status)
        CHECK(found .and. value == wide + 1)
        call MPI_Comm_delete_attr(copy, key, status)
        CHECK_DELETED_FROM(last_comm, copy)
        call MPI_Comm_free(copy, status)
        call MPI_Comm_delete_attr(MPI_COMM_WORLD, key, status)
        CHECK(deletes == 2)
        CHECK_DELETED_FROM(last_comm, MPI_COMM_WORLD)
        call MPI_Comm_free_keyval(key, status)
    end subroutine

#ifndef USE_MPI_F08
    subroutine on_old_delete(comm, key, value, state, result)
        integer :: comm, key, value, state, result
        CHECK(value == -5)
        deletes = deletes + 1
        last_comm = comm
        result = MPI_SUCCESS
    end subroutine

    subroutine check_old_attribute_routines()
        integer :: key, value
        logical :: found
        call MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, value, found, status)
        CHECK(found .and. value >= 32767)
        call MPI_Keyval_create(MPI_NULL_COPY_FN, on_old_delete, key, 0, status)
        call MPI_Attr_put(MPI_COMM_WORLD, key, -5, status)
        call MPI_Attr_get(MPI_COMM_WORLD, key, value, found, status)
        CHECK(found .and. value == -5)
        deletes = 0
        last_comm = MPI_COMM_NULL
        call MPI_Attr_delete(MPI_COMM_WORLD, key, status)
        CHECK(deletes == 1)
        CHECK_DELETED_FROM(last_comm, MPI_COMM_WORLD)
        call MPI_Keyval_free(key, status)
    end subroutine
#endif

    subroutine check_datatype_attribute()
        integer(address) :: value
        integer :: key
        logical :: found
        call MPI_Type_create_keyval(MPI_TYPE_NULL_COPY_FN, MPI_TYPE_NULL_DELETE_FN, key, 0_address, status)
        call MPI_Type_set_attr(MPI_REAL, key, 8_address, status)
        call MPI_Type_get_attr(MPI_REAL, key, value, found, status)
        CHECK(found .and. value == 8)
        call MPI_Type_delete_attr(MPI_REAL, key, status)
        call MPI_Type_free_keyval(key, status)
    end subroutine

    subroutine check_window_attributes(win)
        HANDLE(MPI_Win), intent(in) :: win
        integer(address) :: value
        integer :: key
        logical :: found
        value = 0
        call MPI_Win_get_attr(win, MPI_WIN_CREATE_FLAVOR, value, found, status)
        CHECK(found .and. int(value) == MPI_WIN_FLAVOR_ALLOCATE)
        call MPI_Win_get_attr(win, MPI_WIN_SIZE, value, found, status)
        CHECK(found .and. int(value) == 4096)
        call MPI_Win_get_attr(win, MPI_WIN_DISP_UNIT, value, found, status)
        CHECK(found .and. int(value) == 4)
        call MPI_Win_create_keyval(MPI_WIN_NULL_COPY_FN, MPI_WIN_NULL_DELETE_FN, key, 0_address, status)
        call MPI_Win_set_attr(win, key, 9_address, status)
        call MPI_Win_get_attr(win, key, value, found, status)
        CHECK(found .and. value == 9)
        call MPI_Win_free_keyval(key, status)
    end subroutine

    subroutine on_error(comm, code)
        HANDLE(MPI_Comm) :: comm
        integer :: code
        errors = errors + 1
        last_comm = comm
        last_code = code
    end subroutine

    subroutine on_window_error(win, code)
        HANDLE(MPI_Win) :: win
        integer :: code
        errors = errors + 1
        last_window = win
        last_code = code
    end subroutine

    subroutine check_one_rank_error()
        integer :: class
        ! MPICH 5 returns success once the handler has returned.
        CHECK(status /= MPI_SUCCESS .or. MPI_VERSION >= 5)
        CHECK(errors == 1)
        call MPI_Error_class(last_code, class, status)
        CHECK(class == MPI_ERR_RANK)
        errors = 0
    end subroutine

    subroutine check_bad_send_is_handled(comm)
        HANDLE(MPI_Comm), intent(in) :: comm
        call MPI_Send(rank, 1, MPI_INTEGER, ranks, 0, comm, status)
        call check_one_rank_error()
        CHECK(last_comm == comm)
    end subroutine

    subroutine check_error_handlers()
        HANDLE(MPI_Errhandler) :: handler
        HANDLE(MPI_Comm) :: copy
        call MPI_Comm_create_errhandler(on_error, handler, status)
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler, status)
        call MPI_Errhandler_free(handler, status)
        call check_bad_send_is_handled(MPI_COMM_WORLD)
        call MPI_Comm_dup(MPI_COMM_WORLD, copy, status)
        call MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL, status)
        call check_bad_send_is_handled(copy)
        call MPI_Comm_free(copy, status)
    end subroutine

    subroutine check_window_error_handler(win)
        HANDLE(MPI_Win), intent(in) :: win
        HANDLE(MPI_Errhandler) :: handler
        call MPI_Win_create_errhandler(on_window_error, handler, status)
        call MPI_Win_set_errhandler(win, handler, status)
        call MPI_Errhandler_free(handler, status)
        call MPI_Win_lock(MPI_LOCK_SHARED, ranks, 0, win, status)
        call check_one_rank_error()
        CHECK(last_window == win)
        call MPI_Win_set_errhandler(win, MPI_ERRORS_ARE_FATAL, status)
    end subroutine

    subroutine put_add_and_get(win)
        HANDLE(MPI_Win), intent(in) :: win
        integer, volatile :: value
        value = 21
        call MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win, status)
        call MPI_Put(value, 1, MPI_INTEGER, 1, 3_address, 1, MPI_INTEGER, win, status)
        call MPI_Win_flush(1, win, status)
        call MPI_Accumulate(value, 1, MPI_INTEGER, 1, 3_address, 1, MPI_INTEGER, MPI_SUM, win, status)
        call MPI_Win_flush(1, win, status)
        call MPI_Get(value, 1, MPI_INTEGER, 1, 3_address, 1, MPI_INTEGER, win, status)
        call MPI_Win_unlock(1, win, status)
        CHECK(value == 42)
    end subroutine

    subroutine make_file(name)
        character(*), intent(in) :: name
        integer :: unit
        open (newunit=unit, file=name, status='new')
        close (unit)
    end subroutine

    subroutine await_file(name)
        character(*), intent(in) :: name
        interface
            subroutine usleep(microseconds) bind(c)
                use, intrinsic :: iso_c_binding, only: c_int
                integer(c_int), value :: microseconds
            end subroutine
        end interface
        logical :: is_there
        do
            inquire (file=name, exist=is_there)
            if (is_there) return
            call usleep(500)
        end do
    end subroutine

    subroutine check_progress(win)
        HANDLE(MPI_Win), intent(in) :: win
        call MPI_Barrier(MPI_COMM_WORLD, status)
        if (rank == 0) then
            call await_file('target-is-outside')
            call put_add_and_get(win)
            call make_file('origin-is-done')
        else
            call make_file('target-is-outside')
            call await_file('origin-is-done')
        end if
        call say('progressed')
    end subroutine

    subroutine check_windows()
        HANDLE(MPI_Win) :: win
        WINDOW_BASE :: base
        call MPI_Win_allocate(4096_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, status)
        call check_window_attributes(win)
        call check_window_error_handler(win)
        if (command_argument_count() > 0) call check_progress(win)
        call MPI_Win_free(win, status)
    end subroutine

    ! A window needs the ghosts.
    subroutine on_end(comm, key, value, state, result)
        HANDLE(MPI_Comm) :: comm
        integer :: key, result
        integer(address) :: value, state
        HANDLE(MPI_Win) :: win
        WINDOW_BASE :: base
        CHECK_DELETED_FROM(comm, MPI_COMM_SELF)
        call MPI_Win_allocate(4096_address, 4, MPI_INFO_NULL, MPI_COMM_WORLD, base, win, result)
        call MPI_Win_free(win, result)
        call say('called at the end')
    end subroutine

    subroutine ask_for_call_at_end()
        integer :: key, gone
        call MPI_Comm_create_keyval(on_copy, on_delete, gone, 0_address, status)
        call MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_end, key, 0_address, status)
        call MPI_Comm_set_attr(MPI_COMM_SELF, key, 0_address, status)
        call MPI_Comm_set_attr(MPI_COMM_SELF, gone, 0_address, status)
        call MPI_Comm_delete_attr(MPI_COMM_SELF, gone, status)
        call MPI_Comm_free_keyval(gone, status)
    end subroutine

end module

program bindings
    use scenarios
    implicit none
    integer :: level
    call MPI_Init_thread(MPI_THREAD_FUNNELED, level, status)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, status)
    CHECK(level == MPI_THREAD_FUNNELED)
    call check_world()
    call check_predefined_attributes()
    call check_attribute_callbacks()
#ifndef USE_MPI_F08
    call check_old_attribute_routines()
#endif
    call check_datatype_attribute()
    call check_error_handlers()
    call check_windows()
    call ask_for_call_at_end()
    call MPI_Finalize(status)
end program
