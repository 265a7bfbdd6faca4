//! A [`Transport`] of the MPI layer's copy of the runtime, as C types for the host.

use std::ffi::{OsStr, c_void};
use std::io;
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::task::Poll;
use std::time::Duration;

use rtau_writer::transport::{Received, Transport};

use super::types::Bytes;

#[repr(C)]
enum Request<'a> {
    Connect { milliseconds: u64, purpose: u64 },
    Send { to: u32, message: Bytes<'a> },
    Receive { from: u32 },
    ReceiveAny,
    WriteAt { path: Bytes<'a>, offset: u64, bytes: Bytes<'a> },
    WakeUp { to: u32, milliseconds: u64 },
    AwaitWakeUp { milliseconds: u64 },
    TakeWakeUp { from: u32, milliseconds: u64 },
}

/// Takes a message and its sender, or with `is_good` false the text of an error.
type Reply = unsafe extern "C" fn(outcome: *mut c_void, is_good: bool, sender: u32, bytes: Bytes);

#[repr(C)]
pub struct RawTransport<'a> {
    place: [u32; 2],
    /// Only `serve` knows what this points at.
    transport: *const c_void,
    lifetime: PhantomData<&'a ()>,
    serve: unsafe extern "C" fn(transport: *const c_void, request: &Request, reply: Reply, outcome: *mut c_void),
}

impl<'a, T: Transport> From<&'a T> for RawTransport<'a> {
    fn from(transport: &'a T) -> Self {
        let place = transport.place().into();
        Self { place, transport: std::ptr::from_ref(transport).cast(), lifetime: PhantomData, serve: serve::<T> }
    }
}

unsafe extern "C" fn serve<T: Transport>(
    transport: *const c_void,
    request: &Request,
    reply: Reply,
    outcome: *mut c_void,
) {
    // SAFETY: `from` made the two for each other.
    let transport: &dyn Transport = unsafe { &*transport.cast::<T>() };
    let nothing = |()| (0, Vec::new());
    let call = || match *request {
        Request::Connect { milliseconds, purpose } => {
            transport.connect(Duration::from_millis(milliseconds), purpose).map(nothing)
        }
        Request::Send { to, message } => transport.send(to, message.get().to_vec()).map(nothing),
        Request::Receive { from } => transport.receive_now(Some(from)),
        Request::ReceiveAny => transport.receive_now(None),
        Request::WriteAt { path, offset, bytes } => {
            transport.write_at(OsStr::from_bytes(path.get()).as_ref(), offset, bytes.get()).map(nothing)
        }
        Request::WakeUp { to, milliseconds } => transport.wake_up(to, Duration::from_millis(milliseconds)).map(nothing),
        Request::AwaitWakeUp { milliseconds } => {
            transport.await_wake_up(Duration::from_millis(milliseconds)).map(nothing)
        }
        Request::TakeWakeUp { from, milliseconds } => {
            transport.take_wake_up(from, Duration::from_millis(milliseconds)).map(nothing)
        }
    };
    let result = catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(io::ErrorKind::Other.into()));
    let (is_good, (sender, bytes)) = (result.is_ok(), result.unwrap_or_else(|error| (0, error.to_string().into())));
    // SAFETY: `ask` made the two for each other.
    unsafe { reply(outcome, is_good, sender, bytes[..].into()) };
}

impl RawTransport<'_> {
    fn ask(&self, request: Request) -> Received {
        unsafe extern "C" fn reply(outcome: *mut c_void, is_good: bool, sender: u32, bytes: Bytes) {
            let error = || io::Error::other(String::from_utf8_lossy(bytes.get()));
            // SAFETY: `outcome` is the one below.
            unsafe { *outcome.cast::<Received>() = is_good.then(|| (sender, bytes.get().to_vec())).ok_or_else(error) };
        }
        let mut outcome: Received = Err(io::ErrorKind::Other.into());
        // SAFETY: `from` made the function and the transport for each other.
        unsafe { (self.serve)(self.transport, &request, reply, (&raw mut outcome).cast()) };
        outcome
    }
}

impl Transport for RawTransport<'_> {
    fn place(&self) -> (u32, u32) {
        self.place.into()
    }

    fn connect(&self, limit: Duration, purpose: u64) -> io::Result<()> {
        self.ask(Request::Connect { milliseconds: limit.as_millis() as u64, purpose }).map(drop)
    }

    fn send(&self, to: u32, message: Vec<u8>) -> io::Result<()> {
        self.ask(Request::Send { to, message: message[..].into() }).map(drop)
    }

    fn poll_receive(&self, from: Option<u32>) -> Poll<Received> {
        Poll::Ready(self.ask(from.map_or(Request::ReceiveAny, |from| Request::Receive { from })))
    }

    fn write_at(&self, path: &Path, offset: u64, bytes: &[u8]) -> io::Result<()> {
        self.ask(Request::WriteAt { path: path.as_os_str().as_bytes().into(), offset, bytes: bytes.into() }).map(drop)
    }

    fn wake_up(&self, to: u32, limit: Duration) -> io::Result<()> {
        self.ask(Request::WakeUp { to, milliseconds: limit.as_millis() as u64 }).map(drop)
    }

    fn await_wake_up(&self, limit: Duration) -> io::Result<()> {
        self.ask(Request::AwaitWakeUp { milliseconds: limit.as_millis() as u64 }).map(drop)
    }

    fn take_wake_up(&self, from: u32, limit: Duration) -> io::Result<()> {
        self.ask(Request::TakeWakeUp { from, milliseconds: limit.as_millis() as u64 }).map(drop)
    }
}
