//! What a timer's time means. Each timer is classified once, here, from its name and its groups.

use rtau_writer::names::{self, CALL_SITE_MARK, CONTEXT_MARK, SAMPLE_MARK, UNWIND_MARK, is_mpi_startup};
use rtau_writer::{groups, kernel};

use super::role::Role;
use crate::ROOT;

/// Whose code a timer measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paradigm {
    /// The program's, with the libraries that it calls for its own ends.
    Program,
    /// The MPI library's.
    Mpi,
    /// That which starts a program's threads and lets them wait for each other.
    Threads,
    /// The kernel's.
    Kernel,
}

/// What a thread does in a timer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// It computes.
    Work,
    /// It reads or writes files.
    File,
    /// It is in a call that can wait for others. Totals do not tell how much of that is the transfer itself.
    Waiting,
    /// It is in a call that only starts or manages communication.
    Transfer,
    /// It takes a lock, and waits if another thread has that.
    Lock,
    /// It starts threads, or hands out their work.
    Overhead,
    /// It has been given nothing to do.
    Idle,
    /// It starts or ends MPI.
    StartUp,
    /// All measurement is paused.
    Paused,
}

/// Where a row's numbers come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A timer's enters and exits.
    Timer,
    /// [`ROOT`]. Its exclusive time was spent outside every other timer.
    Root,
    /// The part of a timer that had certain parameter values.
    Parameter,
    /// The part of a timer that one place called.
    CallSite,
    /// The samples in one line.
    Sample,
    /// The samples in or below one function.
    SampledFrame,
    /// The samples that fell while one timer was the innermost.
    SampleContext,
    /// A function of the program's, with the share of its timer's time that its samples stand for.
    Function,
    /// The same for a library's. Its path rows count, but its flat row repeats a part of its callers'.
    Routine,
}

/// TAU's marks at the start of a name.
const MARKS: [(&str, Origin); 5] = [
    (SAMPLE_MARK, Origin::Sample),
    (CONTEXT_MARK, Origin::SampleContext),
    (UNWIND_MARK, Origin::SampledFrame),
    ("[SUMMARY] ", Origin::SampledFrame),
    (CALL_SITE_MARK, Origin::CallSite),
];

/// The groups that say what their timers do. MPI calls also go by their [`Role`].
const GROUPS: [(&str, Paradigm, Activity); 7] = [
    (groups::BARRIER, Paradigm::Threads, Activity::Waiting),
    (groups::LOCK, Paradigm::Threads, Activity::Lock),
    (groups::RUNTIME, Paradigm::Threads, Activity::Overhead),
    (groups::IDLE, Paradigm::Threads, Activity::Idle),
    (groups::PAUSED, Paradigm::Program, Activity::Paused),
    (kernel::GROUP, Paradigm::Kernel, Activity::Work),
    (groups::IO, Paradigm::Program, Activity::File),
];

/// How the names start under which TAU times OpenMP's barriers. It gives them no group of their own.
const TAUS_BARRIERS: [&str; 6] = [
    "OpenMP_BARRIER",
    "OpenMP_IMPLICIT_BARRIER",
    "OpenMP_EXPLICIT_BARRIER",
    "OpenMP_WAIT_BARRIER",
    "OpenMP_Sync_Region_Barrier",
    "barrier enter/exit [OpenMP]",
];

/// The frames that end the samples of threads which are not at work.
pub(super) const WAITS: [(&str, Activity); 5] = [
    (names::WAITING_FOR_THREADS, Activity::Waiting),
    (names::WAITING_FOR_EVENTS, Activity::Idle),
    (names::WAITING_FOR_LOCK, Activity::Lock),
    (names::WAITING_FOR_GIL, Activity::Lock),
    (names::IN_OPENMP, Activity::Overhead),
];

/// The routines that format, read or write, by their whole names and by the starts of their names.
const FILE_ROUTINES: [&str; 2] = [
    "open open64 openat close read pread pread64 readv write pwrite pwrite64 writev fsync fdatasync fopen fopen64 fclose \
     fflush fread fwrite fprintf vfprintf printf fputs puts fputc putc putchar fgets fgetc getc getline fscanf scanf",
    "_gfortran_st_ _gfortran_transfer_ for_write_ for_read_ std::ostream:: std::istream:: std::basic_ostream \
     std::basic_istream std::basic_filebuf std::basic_ofstream std::basic_ifstream H5 nc_ gz",
];

/// The three sides of a timer. All tests but those of the origin are false for a row that [repeats](Self::is_repeat).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields' types explain them")]
pub struct Class {
    pub paradigm: Paradigm,
    pub activity: Activity,
    pub origin: Origin,
    pub(crate) role: Role,
}

impl Class {
    /// `groups` is empty where they are not known.
    pub(crate) fn of(name: &str, groups: &str) -> Self {
        let in_group = |wanted| groups::has(groups, wanted);
        let origin = match MARKS.iter().find(|(mark, _)| name.starts_with(mark)) {
            Some(&(_, origin)) => origin,
            None if name == ROOT => Origin::Root,
            None if in_group(groups::PARAMETER) => Origin::Parameter,
            None => Origin::Timer,
        };
        let has_mpi_name = name.starts_with("MPI_") || name == "MPI Collective Sync";
        let group_is_unknown = groups.is_empty() || in_group("TAU_DISABLE");
        if origin == Origin::Timer
            && (in_group(groups::MPI) || is_mpi_startup(name) || (group_is_unknown && has_mpi_name))
        {
            let role = Role::of_mpi_call(name);
            let activity = match role {
                _ if is_mpi_startup(name) => Activity::StartUp,
                Role::Work => Activity::Work,
                Role::OwnFile | Role::SharedFile => Activity::File,
                Role::Post | Role::Other => Activity::Transfer,
                _ => Activity::Waiting,
            };
            return Self { paradigm: Paradigm::Mpi, activity, origin, role };
        }
        let listed = GROUPS.iter().find(|(group, ..)| in_group(group)).map(|row| (row.1, row.2));
        let waits = || TAUS_BARRIERS.iter().any(|start| name.starts_with(start));
        let otherwise =
            || if waits() { (Paradigm::Threads, Activity::Waiting) } else { (Paradigm::Program, Activity::Work) };
        let (paradigm, activity) = listed.unwrap_or_else(otherwise);
        Self { paradigm, activity, origin, role: if in_group(groups::REGION) { Role::Region } else { Role::Work } }
    }

    pub(super) fn of_function(name: &str, is_routine: bool) -> Self {
        // Such a frame keeps its time, which is no work of the function that waits.
        if let Some(&(_, activity)) = WAITS.iter().find(|(known, _)| *known == name) {
            return Self { paradigm: Paradigm::Threads, activity, origin: Origin::Function, role: Role::Work };
        }
        let [mut names, mut starts] = FILE_ROUTINES.map(str::split_ascii_whitespace);
        let is_file = is_routine && (names.any(|known| known == name) || starts.any(|start| name.starts_with(start)));
        Self {
            paradigm: Paradigm::Program,
            activity: if is_file { Activity::File } else { Activity::Work },
            origin: if is_routine { Origin::Routine } else { Origin::Function },
            role: Role::Work,
        }
    }

    /// Whether this is [`ROOT`].
    pub fn is_root(self) -> bool {
        self.origin == Origin::Root
    }

    /// Whether the row repeats a part of another, so that no sum may include it.
    pub fn is_repeat(self) -> bool {
        !matches!(self.origin, Origin::Timer | Origin::Root | Origin::Function)
    }

    /// Whether its path rows are among those that add up.
    pub fn is_in_tree(self) -> bool {
        !self.is_repeat() || self.origin == Origin::Routine
    }

    /// Whether it is a function that is known only from samples, so that its calls are not.
    pub fn is_uncounted(self) -> bool {
        matches!(self.origin, Origin::Function | Origin::Routine)
    }

    /// Whether it is one of the rows in which samples are written.
    pub fn is_sampled(self) -> bool {
        matches!(self.origin, Origin::Sample | Origin::SampledFrame | Origin::SampleContext)
    }

    /// Whether the thread would spend this time even if it ran alone.
    pub fn is_useful(self) -> bool {
        !self.is_repeat()
            && (self.activity == Activity::Work || self.activity == Activity::File && self.paradigm != Paradigm::Mpi)
    }

    /// Whether it is [useful](Self::is_useful), and a timer that a finding can name.
    pub fn is_function(self) -> bool {
        self.is_useful() && !self.is_root()
    }

    /// Whether it is time that threads spend on each other: waiting, idling, or in their runtime.
    pub fn is_threading(self) -> bool {
        self.is_in_run() && self.paradigm == Paradigm::Threads
    }

    /// Whether it is a parallel region of OpenMP's.
    pub fn is_region(self) -> bool {
        self.role == Role::Region && !self.is_repeat()
    }

    /// Whether it is an MPI call that is neither start-up nor local work, as `MPI_Pack` is.
    pub fn is_mpi(self) -> bool {
        self.is_in_run() && self.paradigm == Paradigm::Mpi && self.activity != Activity::Work
    }

    /// Whether it starts or ends MPI, or a session of it.
    pub fn is_startup(self) -> bool {
        self.activity == Activity::StartUp
    }

    /// Whether it is the row for paused time.
    pub fn is_paused(self) -> bool {
        !self.is_repeat() && self.activity == Activity::Paused
    }

    /// Whether it is start-up, shutdown or a pause, which figures of the run leave out.
    pub fn is_apart(self) -> bool {
        self.is_startup() || self.is_paused()
    }

    /// Whether figures of the run count it.
    pub fn is_in_run(self) -> bool {
        !self.is_repeat() && !self.is_apart()
    }
}

#[cfg(test)]
mod tests {
    use super::{Activity::*, Origin::*, Paradigm::*, *};

    #[test]
    fn names_and_groups_give_all_three_sides() {
        for (name, groups, expected) in [
            (ROOT, "TAU_UTILITY", (Program, Work, Root)),
            ("MPI_like_mine", "TAU_USER", (Program, Work, Timer)),
            ("MPI_Recv()", "TAU_DISABLE", (Mpi, Waiting, Timer)),
            ("MPI_Pack()", "MPI", (Mpi, Work, Timer)),
            ("MPI_Isend()", "MPI", (Mpi, Transfer, Timer)),
            ("MPI_File_write()", "MPI", (Mpi, File, Timer)),
            ("MPI_Init()", "MPI", (Mpi, StartUp, Timer)),
            ("write()", "TAU_IO", (Program, File, Timer)),
            ("schedule()", "TAU_KERNEL_MERGE|KTAU_SCHEDULE", (Kernel, Work, Timer)),
            ("(paused)", "RTAU_PAUSED", (Program, Activity::Paused, Timer)),
            ("MPI_Send() [ <size> = <8> ]", "TAU_PARAM|MPI", (Program, Work, Parameter)),
            ("[UNWIND] solve", "TAU_UNWIND", (Program, Work, SampledFrame)),
        ] {
            let Class { paradigm, activity, origin, .. } = Class::of(name, groups);
            assert_eq!((paradigm, activity, origin), expected, "{name}");
        }
    }
}
