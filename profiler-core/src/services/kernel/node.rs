//! `RTAU_KERNEL=node`: one rank of each node records every process there.

use std::collections::HashMap;
use std::ffi::c_void;
use std::fs;
use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};
use std::path::Path;
use std::sync::{Mutex, Once, OnceLock};
use std::time::Duration;

use rtau_perf::kernel::{Backlog, NodeStream, hurry_this_thread};
use rtau_writer::launcher::local_rank;

use super::KERNEL;
use super::node_profiles::NodeProfiles;
use super::tasks::Tasks;
use crate::record::own_work;
use crate::settings::{Extent, warnings};
use crate::sys::sync::lock;
use crate::sys::{os, thread};

struct Node {
    stream: NodeStream,
    /// Held while draining.
    state: Mutex<(Backlog, Tasks)>,
}

static NODE: OnceLock<Node> = OnceLock::new();

/// A process's place in its job.
pub(crate) struct Candidate<'a> {
    pub(crate) rank: u32,
    pub(crate) size: Option<u32>,
    pub(crate) run_id: Option<&'a str>,
    /// False for one that may record the node only if the launcher makes it the node's first rank.
    pub(crate) may_race: bool,
}

/// Starts recording, if that was asked for and this is the rank to do it. Later calls do nothing.
pub(crate) fn start(place: &Candidate) {
    static TRIED: Once = Once::new();
    let Some(kernel) = KERNEL.get().filter(|kernel| kernel.extent == Extent::Node) else { return };
    if !place.may_race && number_on_node(place).is_none() {
        return;
    }
    TRIED.call_once(|| {
        if !number_on_node(place).map_or_else(|| wins_race(place), |number| number == 0) {
            return;
        }
        let stream = match NodeStream::open(&kernel.sources) {
            Ok(stream) => stream,
            Err(error) => return warn(format!("the node's processes are not recorded: {error}")),
        };
        let opened = thread::now().as_nanos() as u64;
        if !stream.covers_all() {
            let sentence = "the Kprofile directories cover only the rank that writes them and the processes that it \
                            starts; the whole node needs root, CAP_PERFMON, or kernel.perf_event_paranoid at 0 or less";
            warnings::warn_for_job(place.rank, "Node", sentence);
        }
        let _ = NODE.set(Node { stream, state: Mutex::new((Backlog::default(), Tasks::new(thread_names(), opened))) });
        // Without a drainer the rings may overflow, which is counted.
        let _ = thread::spawn_with_signals_blocked(drainer);
    });
}

fn warn(sentence: String) {
    warnings::say(&sentence);
    warnings::note("Node", sentence);
}

fn number_on_node(place: &Candidate) -> Option<u32> {
    if place.size == Some(1) { Some(0) } else { local_rank(place.rank, |name| std::env::var(name).ok()) }
}

/// Where the launcher does not number a node's ranks, the first to take a name that the job shares wins.
fn wins_race(place: &Candidate) -> bool {
    let job = place.run_id.map_or_else(|| format!("user-{}", os::user_id()), str::to_owned);
    match SocketAddr::from_abstract_name(format!("rtau-node-{job}")).and_then(|name| UnixListener::bind_addr(&name)) {
        Ok(held_until_exit) => {
            std::mem::forget(held_until_exit);
            true
        }
        Err(error) => error.kind() != ErrorKind::AddrInUse && place.rank == 0,
    }
}

fn thread_names() -> HashMap<u32, String> {
    let numbered = |directory: &Path| {
        let entries = fs::read_dir(directory).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse::<u32>().ok()?, entry.path())))
    };
    let threads = numbered(Path::new("/proc")).flat_map(|(_, process)| numbered(&process.join("task")));
    let name =
        |path: &Path| Some(String::from_utf8_lossy(fs::read(path.join("comm")).ok()?.strip_suffix(b"\n")?).into());
    threads.filter_map(|(id, path)| Some((id, name(&path)?))).collect()
}

impl Node {
    /// Returns the time up to which all is taken.
    fn drain(&self, (backlog, tasks): &mut (Backlog, Tasks)) -> u64 {
        let now = thread::now().as_nanos() as u64;
        self.stream.drain(now, backlog, |record| tasks.take(record));
        now
    }
}

extern "C" fn drainer(_: *mut c_void) -> *mut c_void {
    thread::set_name(c"rtau-node");
    hurry_this_thread();
    own_work::begin(own_work::Signals::Delivered);
    if let Some(node) = NODE.get() {
        node.stream.unbind_this_thread();
        while node.stream.wait() {
            node.drain(&mut lock(&node.state));
        }
    }
    std::ptr::null_mut()
}

/// The node's totals up to now. `None` on the ranks that do not record it.
pub(crate) fn snapshot() -> Option<NodeProfiles> {
    static SAID: Once = Once::new();
    let node = NODE.get()?;
    let give_up = |why: &str| SAID.call_once(|| warn(format!("the node's processes are not saved: {why}")));
    if !node.stream.is_whole() {
        give_up("the program closed their descriptors; have it leave open those that it did not open itself");
        return None;
    }
    // After a crash in the allocator, the drainer may hold the lock for good.
    for _ in 0..2000 {
        if let Ok(mut state) = node.state.try_lock() {
            let now = node.drain(&mut state);
            state.1.advance(now);
            let lost_records = state.1.lost_records.max(node.stream.was_full().into());
            return Some(NodeProfiles::of(&state.1, node.stream.covers_all(), lost_records));
        }
        thread::sleep(Duration::from_micros(500));
    }
    give_up("the thread that reads their records does not answer");
    None
}
