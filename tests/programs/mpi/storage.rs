//! MPI-IO and one-sided calls on two ranks.

use crate::raw::*;

/// Each rank writes 4, 8 and 16 bytes, and reads 1, 2 and 4, the 8 that are left when it asks for 100, and twice nothing.
pub fn files(rank: i32) {
    let (mut file, mut request, ignore) = (zeroed(), zeroed(), raw!(RSMPI_STATUS_IGNORE));
    let mode = (MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE) as i32;
    let (start, split_buffer, mut stale) = (MPI_Offset::from(rank) * 28, buffer(), zeroed());
    ok! {
        MPI_File_open(WORLD, c"data".as_ptr(), mode, RSMPI_INFO_NULL, &mut file);
        MPI_File_write_at(file, start, buffer(), 1, INT, ignore);
        MPI_File_write_at_all(file, start + 4, buffer(), 2, INT, ignore);
        MPI_File_iwrite_at(file, start + 12, buffer(), 4, INT, &mut request);
        MPI_Wait(&mut request, ignore);
        MPI_File_sync(file);
        MPI_Barrier(WORLD);
        MPI_File_sync(file);
        MPI_File_read(file, buffer(), 1, BYTE, ignore);
        MPI_File_iread_at(file, 0, buffer(), 2, BYTE, &mut request);
        MPI_Wait(&mut request, ignore);
        MPI_File_read_at_all_begin(file, 0, split_buffer, 1, INT);
        MPI_File_read_at_all_end(file, split_buffer, ignore);
        MPI_File_read_at(file, 48, buffer(), 100, BYTE, ignore);
        MPI_Status_set_elements(&mut stale, BYTE, 1000);
        MPI_File_read_at_all(file, 0, buffer(), 0, BYTE, &mut stale);
        MPI_File_read_at_all_begin(file, 0, split_buffer, 0, INT);
        MPI_File_read_at_all_end(file, split_buffer, ignore);
        MPI_File_close(&mut file);
    }
}

/// Each rank puts 4 bytes, gets 8, and updates 16, 32 and 4 of the other's window.
pub fn windows(rank: i32) {
    let (mut window, mut base, other) = (zeroed(), null_mut::<u8>(), 1 - rank);
    ok! {
        MPI_Win_allocate(4096, 1, RSMPI_INFO_NULL, WORLD, (&raw mut base).cast(), &mut window);
        MPI_Win_fence(0, window);
        MPI_Put(buffer(), 1, INT, other, 0, 1, INT, window);
        MPI_Put(buffer(), 9, INT, RSMPI_PROC_NULL, 0, 9, INT, window);
        MPI_Get(buffer(), 2, INT, other, 100, 2, INT, window);
        MPI_Accumulate(buffer(), 4, INT, other, 200, 4, INT, RSMPI_SUM, window);
        MPI_Get_accumulate(buffer(), 8, INT, buffer(), 8, INT, other, 300, 8, INT, RSMPI_SUM, window);
        MPI_Fetch_and_op(buffer(), buffer(), INT, other, 400, RSMPI_SUM, window);
        MPI_Win_fence(0, window);
        MPI_Win_free(&mut window);
    }
}
