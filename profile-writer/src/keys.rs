//! The metadata keys and event names that both the runtime and the readers know.

/// The metric of a file. Always the first key, because Hatchet takes the first value for it.
pub const METRIC: &str = "Metric Name";
/// The version of rtau's conventions that the file follows. TAU's own files lack it.
pub const FORMAT_VERSION: &str = "rtau Format Version";
/// The value of [`FORMAT_VERSION`] in the files that this release writes.
pub const CURRENT_FORMAT_VERSION: u32 = 2;
/// An id that all files of one run share. Absent under a launcher that offers none.
pub const RUN_ID: &str = "rtau Run ID";
/// The number of ranks in the job.
pub const JOB_SIZE: &str = "rtau Job Size";
/// Where the rank came from: `MPI`, `launcher`, or `none` for a program that ran alone.
pub const RANK_SOURCE: &str = "rtau Rank Source";
/// The value of [`RANK_SOURCE`] once MPI is initialised.
pub const RANK_FROM_MPI: &str = "MPI";
/// The number of threads, and so of files for each metric, that this rank wrote.
pub const THREAD_COUNT: &str = "rtau Thread Count";
/// What started the process, if that is [known](crate::launcher::Rank::launcher).
pub const LAUNCHER: &str = "rtau Launcher";
/// The CPUs that the process was allowed, such as `0-3,8`.
pub const CPUS: &str = "CPUs Allowed List";
/// The same for one thread.
pub const THREAD_CPUS: &str = "rtau Thread CPUs";
/// How many CPUs the node has online.
pub const NODE_CPUS: &str = "rtau Node CPUs";
/// The microseconds for which a thread could have run, but had no CPU.
pub const RUN_DELAY: &str = "rtau Run Delay";
/// An estimate of the part of that which fell into its work, and not into MPI or a wait in OpenMP.
pub const RUN_DELAY_IN_WORK: &str = "rtau Run Delay in Work";
/// An estimate of the microseconds for which it had a CPU in its work.
pub const CPU_TIME_IN_WORK: &str = "rtau CPU Time in Work";
/// Says that a thread's waits for other threads were watched, so that the rest of its time is work.
pub const WAITS_WATCHED: &str = "rtau Waits Watched";
/// The node that the process ran on.
pub const HOST: &str = "Hostname";
/// When measuring started, in microseconds since 1970.
pub const START_TIME: &str = "Starting Timestamp";
/// When the file was written, likewise.
pub const END_TIME: &str = "Ending Timestamp";
/// The program and its arguments.
pub const COMMAND_LINE: &str = "Command Line";
/// The name that the program gave the thread.
pub const THREAD_NAME: &str = "Thread Name";
/// What caused the file to be written, such as `exit` or `MPI_Abort`.
pub const ENDING: &str = "rtau Ending";
/// The status that the program passed to `exit` or returned from `main`.
pub const EXIT_STATUS: &str = "rtau Exit Status";
/// The number of the thread that crashed, aborted or exited with a failure. [`UNMEASURED_THREAD`] if it has no file.
pub const ENDING_THREAD: &str = "rtau Ending Thread";
/// A value of [`ENDING_THREAD`].
pub const UNMEASURED_THREAD: &str = "unmeasured";
/// The latest signal that asked the program to stop and went to a handler of its own.
pub const HANDLED_SIGNAL: &str = "rtau Handled Signal";
/// The thread's open timers, outermost first and separated like a call path. Absent if none is open.
pub const OPEN_STACK: &str = "rtau Open Stack";
/// Microseconds for which the innermost of them has been open at least.
pub const OPEN_FOR: &str = "rtau Open For";
/// The world rank that the innermost timer, an MPI call, waits for.
pub const AWAITED_RANK: &str = "rtau Awaited Rank";
/// The tag that it waits for.
pub const AWAITED_TAG: &str = "rtau Awaited Tag";
/// The process's largest resident size so far, in units of 1,024 bytes. Only thread 0's file has it.
pub const PEAK_MEMORY: &str = "Peak Memory Usage Resident Set Size (VmHWM) (KB)";
/// What one enter and exit cost in this process, in nanoseconds.
pub const TIMER_COST: &str = "rtau Timer Cost";
/// Microseconds for which a thread stopped to write its trace. They are part of the root's exclusive time.
pub const FLUSH_TIME: &str = "rtau Flush Time";
/// How many of a thread's calls the throttle counted without reading the clock.
pub const UNTIMED_CALLS: &str = "rtau Untimed Calls";
/// Starts the key of each sentence that says what was folded, estimated or left out.
pub const NOTE_PREFIX: &str = "rtau Note: ";
/// A note that marks a profile as the last one although it was written in `MPI_Finalize`.
pub const MERGED_IN_FINALIZE: &str = "rtau Note: Merged profile";
/// Followed by a metric that a thread did not count. The value is [`NOT_COUNTED`].
pub const COUNTED_PREFIX: &str = "rtau Counted: ";
/// Says that a thread has no file for a metric.
pub const NOT_COUNTED: &str = "never";
/// Says that the sample rows are estimates, and of what.
pub const SAMPLES: &str = "rtau Samples";
/// Says that samples have stacks and stand for time, and whether for [all](ALL_TIME) that a thread ran or was blocked.
pub const SAMPLED_TIME: &str = "rtau Sampled Time";
/// A value of [`SAMPLED_TIME`].
pub const ALL_TIME: &str = "all";
/// How many of the stacks that were walked reached the thread's start, as `990 of 1000`.
pub const WHOLE_STACKS: &str = "rtau Whole Stacks";
/// The microseconds that a thread spent on taking samples and stacks.
pub const SAMPLING_COST: &str = "rtau Sampling Time";
/// The functions that a thread was in when its run did not end normally, outermost first.
pub const CALL_STACK: &str = "rtau Call Stack";
/// What samples were taken by: [`SAMPLE_TIMER`], or an event.
pub const SAMPLE_SOURCE: &str = "TAU_EBS_SOURCE";
/// TAU's name for sampling by time.
pub const SAMPLE_TIMER: &str = "itimer";
/// The microseconds or the events from one sample to the next.
pub const SAMPLE_PERIOD: &str = "TAU_EBS_PERIOD";

/// The timer that holds the time in which all measurement was paused.
pub const PAUSED_TIMER: &str = "(paused)";

/// Followed by a world rank: the bytes sent to it. Only thread 0's file has these events.
pub const SENT_TO_NODE_PREFIX: &str = "Message size sent to node ";
/// The bytes of every point-to-point message that a thread sent.
pub const SENT_TO_ALL: &str = "Message size sent to all nodes";
/// The bytes of every point-to-point message that a thread received.
pub const RECEIVED_FROM_ALL: &str = "Message size received from all nodes";
/// The event for the received messages that a wait or a test completed.
pub const RECEIVED_IN_WAIT: &str = "Message size received in wait";
