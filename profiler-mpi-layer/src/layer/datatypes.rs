//! The size in bytes of a count and a datatype.

use super::arguments::Pointer;
use super::handles::MPI_Datatype;
use super::table::{SLOTS, slot_of};
use super::{Real, on_success, query};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// A handle and its size share one word, so that the cache needs no lock at any thread level. A type that does not fit
/// is asked about each time, which is nothing beside moving that much data.
static SIZES: [AtomicU64; SLOTS] = [const { AtomicU64::new(0) }; SLOTS];
const SIZE_BITS: u32 = 16;

/// A buffer as a call describes it.
#[derive(Clone, Copy)]
pub struct Data {
    count: i64,
    datatype: MPI_Datatype,
}

#[inline]
pub fn data(count: impl Into<i64>, datatype: MPI_Datatype) -> Data {
    Data { count: count.into(), datatype }
}

impl Data {
    pub fn times(self, partitions: c_int) -> Self {
        Self { count: self.count.saturating_mul(partitions.into()), ..self }
    }

    /// To be asked after the call has succeeded. MPI may not have looked at the datatype of an empty buffer.
    #[inline]
    pub fn bytes(self) -> u64 {
        match u64::try_from(self.count) {
            Ok(count @ 1..) => count.saturating_mul(size(self.datatype)),
            _ => 0,
        }
    }
}

#[inline]
fn size(datatype: MPI_Datatype) -> u64 {
    let handle = datatype.0;
    let cached = SIZES[slot_of(handle)].load(Relaxed);
    if cached >> SIZE_BITS == handle { cached & ((1 << SIZE_BITS) - 1) } else { learn_size(datatype) }
}

#[cold]
fn learn_size(datatype: MPI_Datatype) -> u64 {
    if datatype == query::datatype_null() {
        return 0;
    }
    let (handle, size) = (datatype.0, query::type_size(datatype));
    if size >> SIZE_BITS == 0 && handle.leading_zeros() >= SIZE_BITS {
        SIZES[slot_of(handle)].store(handle << SIZE_BITS | size, Relaxed);
    }
    size
}

fn forget(datatype: Pointer<MPI_Datatype>) {
    if let Some(datatype) = datatype.get() {
        SIZES[slot_of(datatype.0)].store(0, Relaxed);
    }
}

/// Frees or commits a type. Forgetting on both covers a handle that was freed, or created, where we could not see it.
pub fn redefine(datatype: Pointer<MPI_Datatype>, real: impl Real) -> c_int {
    forget(datatype);
    real()
}

/// Makes a type that needs no commit.
pub fn create(datatype: Pointer<MPI_Datatype>, real: impl Real) -> c_int {
    on_success(real, || forget(datatype))
}
