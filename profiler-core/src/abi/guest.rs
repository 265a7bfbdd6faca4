//! What the MPI layer calls: [`super::mpi`] in the host, which is this copy of the runtime unless another is named.

use super::host::{Call, Host, OWN_HOST};
use super::mpi::Ending;
use crate::output::place::World;
use crate::record::site::Site;
use crate::runtime::enter;
use crate::runtime::merging::MergeLink;
use crate::runtime::mode::Mode;
use crate::services::trace::clocks::ClockLink;
use crate::sys::memory::Link;

static HOST: Link<Host> = Link::new(&OWN_HOST);

/// Turns this copy of the runtime off for good. Call it before anything is recorded.
pub fn forward_mpi_calls_to(host: &'static Host) {
    enter::set_mode(Mode::Off);
    HOST.set(host);
}

/// Starts an MPI call's timer, unless profiling is off or the thread is in an MPI call already.
#[inline(always)]
pub fn enter(site: &'static Site) -> Option<Call> {
    HOST.get().enter_mpi(site)
}

/// Whether point-to-point messages are wanted (`TAU_TRACK_MESSAGE`).
pub fn tracks_messages() -> bool {
    HOST.get().tracks_messages()
}

/// Runs the real `MPI_Init` or one of its kin, which installs signal handlers.
pub fn around_init<R>(init: impl FnOnce() -> R) -> R {
    HOST.get().in_init(true);
    let result = init();
    HOST.get().in_init(false);
    result
}

/// To be called once `MPI_Init` or `MPI_Init_thread` has succeeded.
pub fn started(world: World) {
    HOST.get().started(world);
}

/// Whether there is a trace (`TAU_TRACE`).
pub fn traces() -> bool {
    HOST.get().traces()
}

/// Brings the trace to rank 0's clock. To be called after [`started`], and again before MPI is finalised.
pub fn align_clocks(link: &ClockLink, is_end: bool) {
    HOST.get().align_clocks(link, is_end);
}

/// Says in every profile of this process what could not be measured.
pub fn note(topic: &'static str, sentence: &str) {
    HOST.get().note(topic, sentence);
}

/// Obeys `MPI_Pcontrol`.
pub fn control(level: i32) {
    HOST.get().control(level);
}

/// Writes the job's merged profile, if that is asked for. Every rank calls it on entering `MPI_Finalize`.
pub fn merge(link: &dyn MergeLink) {
    HOST.get().merge(link);
}

/// Writes the profiles as they stand.
pub fn save(ending: Ending) {
    HOST.get().save(ending);
}

/// Writes the profiles, and then does what `_exit` does.
pub fn save_and_exit(status: i32) -> ! {
    HOST.get().before_sudden_exit(status);
    crate::sys::os::exit_at_once(status)
}
