//! The merging code on simulated ranks, each with a clock and a heap account of its own.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::io;
use std::path::Path;
use std::time::Instant;

use rtau_writer::merged::FILE_NAME;
use rtau_writer::merged::simulation::{self, Observer};
use rtau_writer::{Event, Metric, Profile, ROOT, ThreadId, Timer, Totals, Unit, Value, keys};

const TIMERS: usize = 16;

/// The bytes that a rank holds, and the most that it has held.
type Heap = (isize, isize);

thread_local! {
    /// That of the rank whose turn it is.
    static HEAP: Cell<Heap> = const { Cell::new((0, 0)) };
}

fn book(bytes: isize) {
    let (held, peak) = HEAP.get();
    HEAP.set((held + bytes, peak.max(held + bytes)));
}

struct Booking;

#[global_allocator]
static ALLOCATOR: Booking = Booking;

// SAFETY: every call goes on to the system allocator unchanged.
unsafe impl GlobalAlloc for Booking {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        book(layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        book(-layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(block, layout) }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        book(size.cast_signed() - layout.size().cast_signed());
        // SAFETY: the caller's promise.
        unsafe { System.realloc(block, layout, size) }
    }
}

/// The CPU time of this thread, so that other work on the machine counts for little.
fn seconds() -> f64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the output is ours.
    unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

#[derive(Clone, Default)]
struct Account {
    heap: Cell<Heap>,
    /// When the rank would be here if each had a core and messages took no time. In its turn, less `seconds()`.
    clock: Cell<f64>,
    /// The bytes of the messages that it took.
    received: Cell<usize>,
}

struct Accounts {
    ranks: Vec<Account>,
    writes: Cell<u32>,
}

impl Observer for Accounts {
    type Stamp = f64;

    fn turn(&self, rank: u32, turn: impl FnOnce()) {
        let Account { heap, clock, .. } = &self.ranks[rank as usize];
        HEAP.set(heap.get());
        clock.set(clock.get() - seconds());
        turn();
        clock.set(clock.get() + seconds());
        heap.set(HEAP.get());
    }

    fn sent(&self, from: u32, message: &[u8]) -> Option<f64> {
        book(-message.len().cast_signed());
        Some(self.ranks[from as usize].clock.get() + seconds())
    }

    fn received(&self, to: u32, message: &[u8], sent: f64) {
        let Account { clock, received, .. } = &self.ranks[to as usize];
        book(message.len().cast_signed());
        received.set(received.get() + message.len());
        clock.set(clock.get().max(sent - seconds()));
    }

    fn writes(&self, _: u32, _: usize) -> io::Result<()> {
        self.writes.set(self.writes.get() + 1);
        Ok(())
    }

    fn uncharged<R>(&self, work: impl FnOnce() -> R) -> R {
        let heap = HEAP.get();
        (work(), HEAP.set(heap)).0
    }
}

/// A rank of a ring. The event for its neighbour is a name that no other rank has.
fn profile(rank: u32, size: u32) -> Profile {
    let totals = |timer: usize| {
        let exclusive = 1_000_003 * (timer as u64 + 1) + 977 * u64::from(rank);
        Totals { calls: 100, subrs: 0, values: vec![Value { exclusive, inclusive: exclusive }] }
    };
    let name = |timer| if timer == 0 { ROOT.to_owned() } else { format!("app::solver::stage_{timer}") };
    let timer = |timer| Timer { name: name(timer), location: None, group: "TAU_USER".into(), totals: totals(timer) };
    let event =
        |name| Event { name, count: 100, min: 1024.0, max: 1024.0, sum: 102_400.0, sum_of_squares: 104_857_600.0 };
    Profile {
        row_data: Vec::new(),
        id: ThreadId { rank, context: 0, thread: 0 },
        metadata: (0..10).map(|key| (format!("Key {key}"), format!("the value on rank {rank}"))).collect(),
        metrics: vec![Metric { name: "TIME".into(), unit: Unit::Nanoseconds }],
        timers: (0..TIMERS).map(timer).collect(),
        paths: (1..TIMERS).map(|timer| rtau_writer::Path { parent: None, timer, totals: totals(timer) }).collect(),
        shares: Vec::new(),
        events: [keys::SENT_TO_ALL.into(), format!("{}{}", keys::SENT_TO_NODE_PREFIX, (rank + 1) % size)]
            .map(event)
            .into(),
    }
}

pub fn run(directory: &Path) {
    println!("Merging simulated ranks. The chain is the CPU time that cannot overlap; kB are the peak of the heap:");
    let columns = ["ranks", "all ranks s", "chain ms", "file MB", "writes", "median kB", "rank 0 kB", "rank 0 in kB"];
    println!("{}", columns.map(|column| format!("{column:>12}")).join(" "));
    for size in [1000, 10_000, 100_000] {
        let accounts = Accounts { ranks: vec![Account::default(); size as usize], writes: Cell::new(0) };
        let start = Instant::now();
        let outcomes =
            simulation::run(size, directory, |rank| std::iter::once_with(move || profile(rank, size)), &accounts);
        let all = start.elapsed().as_secs_f64();
        outcomes.into_iter().for_each(|outcome| outcome.expect("every rank ends").expect("the file is written"));

        let xml = std::fs::read_to_string(directory.join(FILE_NAME)).expect("the file is there");
        assert_eq!(xml.matches("</profile>").count(), size as usize);
        assert!(xml.contains(&format!("\n0 {} 0 ", 100 * size)), "the total lacks calls");
        let chain = accounts.ranks.iter().map(|rank| rank.clock.get() * 1e3).fold(0.0, f64::max);
        let mut peaks: Vec<_> = accounts.ranks.iter().map(|rank| rank.heap.get().1 / 1000).collect();
        let (first, received) = (peaks[0], accounts.ranks[0].received.get() / 1000);
        peaks.sort_unstable();
        let (megabytes, writes, median) = (xml.len() as f64 / 1e6, accounts.writes.get(), peaks[peaks.len() / 2]);
        println!(
            "{size:>12} {all:>12.2} {chain:>12.1} {megabytes:>12.1} {writes:>12} {median:>12} {first:>12} {received:>12}"
        );
    }
}
