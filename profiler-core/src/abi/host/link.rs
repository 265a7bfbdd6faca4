//! A [`MergeLink`] of the MPI layer's copy of the runtime, as C types for the host.

use std::ffi::{OsStr, c_void};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::time::Duration;

use crate::runtime::merging::MergeLink;

const ARRIVE: u32 = 0;
const SEND: u32 = 1;
const RECEIVE: u32 = 2;
const WRITE_AT: u32 = 3;

/// A `&[u8]` that lasts for the call that it is passed to.
#[derive(Clone, Copy)]
#[repr(C)]
struct Bytes(*const u8, usize);

impl Bytes {
    fn new(bytes: &[u8]) -> Self {
        Self(bytes.as_ptr(), bytes.len())
    }

    /// # Safety
    /// The result must not outlive the call.
    unsafe fn get<'a>(self) -> &'a [u8] {
        // SAFETY: `new` took these from a slice, which is still there by the caller's promise.
        unsafe { std::slice::from_raw_parts(self.0, self.1) }
    }
}

/// One call of a method. The answer, or the text of an error, goes to `reply`.
#[repr(C)]
struct Request {
    method: u32,
    numbers: [u64; 2],
    path: Bytes,
    bytes: Bytes,
    reply: unsafe extern "C" fn(answer: *mut c_void, bytes: Bytes),
    answer: *mut c_void,
}

#[repr(C)]
pub(super) struct RawLink {
    link: *const c_void,
    call: unsafe extern "C" fn(link: *const c_void, request: &Request) -> bool,
}

impl RawLink {
    pub(super) fn lend(link: &dyn MergeLink, borrower: impl FnOnce(&Self)) {
        borrower(&Self { link: (&raw const link).cast(), call: serve });
    }

    fn ask(&self, method: u32, numbers: [u64; 2], path: &[u8], bytes: &[u8]) -> io::Result<Vec<u8>> {
        unsafe extern "C" fn reply(answer: *mut c_void, bytes: Bytes) {
            // SAFETY: `answer` is the vector below, and the bytes are copied at once.
            unsafe { (*answer.cast::<Vec<u8>>()).extend_from_slice(bytes.get()) }
        }
        let (mut answer, path, bytes) = (Vec::new(), Bytes::new(path), Bytes::new(bytes));
        let request = Request { method, numbers, path, bytes, reply, answer: (&raw mut answer).cast() };
        // SAFETY: `lend` made the two for each other, and is still running.
        let is_good = unsafe { (self.call)(self.link, &request) };
        if is_good { Ok(answer) } else { Err(io::Error::other(String::from_utf8_lossy(&answer))) }
    }
}

unsafe extern "C" fn serve(link: *const c_void, request: &Request) -> bool {
    // SAFETY: `link` is that of `lend`, and the slices are used only during this call.
    let (link, path, bytes) = unsafe { (*link.cast::<&dyn MergeLink>(), request.path.get(), request.bytes.get()) };
    let [first, second] = request.numbers;
    let call = || match request.method {
        ARRIVE => link.arrive(Duration::from_millis(first), second).map(|()| Vec::new()),
        SEND => link.send(first as u32, bytes.to_vec()).map(|()| Vec::new()),
        RECEIVE => link.receive(first as u32),
        WRITE_AT => link.write_at(OsStr::from_bytes(path).as_ref(), first, bytes).map(|()| Vec::new()),
        _ => Err(io::ErrorKind::Unsupported.into()),
    };
    let outcome = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
    let is_good = outcome.is_ok();
    let answer = outcome.unwrap_or_else(|error| error.to_string().into());
    // SAFETY: `ask` made the two for each other.
    unsafe { (request.reply)(request.answer, Bytes::new(&answer)) };
    is_good
}

impl MergeLink for RawLink {
    fn arrive(&self, limit: Duration, purpose: u64) -> io::Result<()> {
        self.ask(ARRIVE, [limit.as_millis() as u64, purpose], &[], &[]).map(drop)
    }

    fn send(&self, to: u32, message: Vec<u8>) -> io::Result<()> {
        self.ask(SEND, [to.into(), 0], &[], &message).map(drop)
    }

    fn receive(&self, from: u32) -> io::Result<Vec<u8>> {
        self.ask(RECEIVE, [from.into(), 0], &[], &[])
    }

    fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.ask(WRITE_AT, [offset, 0], path.as_os_str().as_bytes(), bytes).map(drop)
    }
}
