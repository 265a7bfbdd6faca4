//! What each MPI call records besides its time. A call that is not listed is only timed.
//!
//! A rule names the parameters by position; `_` is one that it does not use.
//! A rule also covers the large-count (`_c`) form of its calls. Its code is Rust, in the scope of
//! `src/layer/wrappers.rs`, where `call` is the running timer and `real()` calls the library.

/// Calls that share their parameters and their accounting.
pub struct Rule {
    pub calls: &'static str,
    pub parameters: &'static str,
    /// An expression that calls `real` once and gives its result.
    pub code: &'static str,
}

const fn rule(calls: &'static str, parameters: &'static str, code: &'static str) -> Rule {
    Rule { calls, parameters, code }
}

/// These apply even to a library whose handles are unknown, and otherwise as [`ALWAYS`] do.
#[rustfmt::skip]
pub const LIFE_CYCLE: &[Rule] = &[
    rule("Init Init_thread", "", "life_cycle::init(real)"),
    rule("Session_init", "_ _ session", "life_cycle::init_session(Pointer::new(session), real)"),
    rule("Session_finalize", "", "life_cycle::finalize_session(real)"),
    rule("Finalize", "", "life_cycle::finalize(real)"),
    rule("Pcontrol", "level", "life_cycle::control(level, real)"),
    rule("Abort", "", "life_cycle::abort(real)"),
];

/// These apply even to calls that are not recorded, such as those from an attribute's destructor or an error handler,
/// so they have no `call`.
#[rustfmt::skip]
pub const ALWAYS: &[Rule] = &[
    rule("Comm_free Comm_disconnect", "comm", "communicators::free(Pointer::new(comm), real)"),
    rule("Type_free Type_commit", "datatype", "datatypes::redefine(Pointer::new(datatype), real)"),
    rule("Request_free", "request", "requests::free(request, real)"),
];

/// Statements that replace some of the words that a recorded call passes on.
#[rustfmt::skip]
pub const REWRITTEN: &[(&str, &str)] = &[
    ("MPI_Comm_spawn",
        "let commands = Commands::of(1, (&word0.cast(), &word1.cast(), &argument3), argument4, argument5);
         let (word0, word1) = commands.as_ref().map_or((word0, word1), |it| (it.programs[0].cast(), it.arguments[0].cast()));"),
    ("MPI_Comm_spawn_multiple",
        "let mut commands = Commands::of(argument0, (word1.cast(), word2.cast(), argument4), argument5, argument6);
         let (word1, word2) =
            commands.as_mut().map_or((word1, word2), |it| (it.programs.as_mut_ptr().cast(), it.arguments.as_mut_ptr().cast()));"),
];

const SEND: &str = "_ count datatype dest tag comm";
const SEND_REQUEST: &str = "_ count datatype dest tag comm request";
const RECEIVE_REQUEST: &str = "_ _ _ source tag comm request";

#[rustfmt::skip]
pub const RECORDED: &[Rule] = &[
    rule("Send Bsend Rsend Ssend", SEND,
        "point_to_point::send(call, data(count, datatype), envelope(dest, tag, comm), real)"),
    rule("Isend Ibsend Irsend Issend", SEND_REQUEST,
        "traced_requests::post_send(data(count, datatype), (dest, tag, comm), request,
            || point_to_point::post_send(call, data(count, datatype), envelope(dest, tag, comm), request, real))"),
    rule("Send_init Bsend_init Rsend_init Ssend_init", SEND_REQUEST,
        "point_to_point::prepare_send(data(count, datatype), envelope(dest, tag, comm), request, real)"),
    rule("Psend_init", "_ partitions count datatype dest tag comm _ request",
        "partitioned::prepare_send(data(count, datatype).times(partitions), (dest, tag, comm), request, real)"),

    rule("Recv", "_ _ _ source tag comm status",
        "point_to_point::receive(call, envelope(source, tag, comm), status,
            || tracing::truncation::receive(comm, None, (source, tag), status, real))"),
    rule("Irecv", RECEIVE_REQUEST,
        "point_to_point::post_receive(envelope(source, tag, comm), request, real)"),
    rule("Recv_init", RECEIVE_REQUEST,
        "point_to_point::prepare_receive(envelope(source, tag, comm), request, real)"),
    rule("Precv_init", "_ partitions count datatype source tag comm _ request",
        "partitioned::prepare_receive(data(count, datatype).times(partitions), (source, tag, comm), request, real)"),

    rule("Sendrecv", "_ count datatype dest sendtag _ _ _ source recvtag comm status", EXCHANGE),
    rule("Sendrecv_replace", "_ count datatype dest sendtag source recvtag comm status", EXCHANGE),
    rule("Isendrecv", "_ count datatype dest sendtag _ _ _ source recvtag comm request", POST_EXCHANGE),
    rule("Isendrecv_replace", "_ count datatype dest sendtag source recvtag comm request", POST_EXCHANGE),

    rule("Probe", "source tag comm _", "probes::probe(call, envelope(source, tag, comm), real)"),
    rule("Iprobe", "source _ _ flag _", "probes::poll(call, source, flag, real)"),
    rule("Mprobe", "source tag comm message status",
        "probes::claim(call, envelope(source, tag, comm), Until::Done, message, status, real)"),
    rule("Improbe", "source tag comm flag message status",
        "probes::poll(call, source, flag, || probes::claim(call, envelope(source, tag, comm), flag, message, status, real))"),
    rule("Mrecv", "_ _ _ message status", "probes::receive(call, message, status, real)"),
    rule("Imrecv", "_ _ _ message request", "probes::post_receive(message, request, real)"),

    rule("Start", "request", "requests::start(call, request.into(), real)"),
    rule("Startall", "count requests", "requests::start(call, requests, real)"),
    rule("Cancel", "request", "requests::cancel(request, real)"),
    rule("Wait", "request status", "completion::one(call, request, Until::Done, status, real)"),
    rule("Test", "request flag status", "flag.poll(call, || completion::one(call, request, flag, status, real))"),
    rule("Request_get_status", "handle flag status",
        "flag.poll(call, || completion::one(call, Pointer::new(&handle), flag, status, real))"),
    rule("Waitany", "count requests index status", "completion::any(call, requests, index, Until::Done, status, real)"),
    rule("Testany Request_get_status_any", "count requests index flag status",
        "flag.poll(call, || completion::any(call, requests, index, flag, status, real))"),
    rule("Waitall", "count requests statuses",
        "completion::all(call, requests, Until::Done, statuses,
            || lost_errors::wait_all(requests, statuses, spare.holds(statuses), real))"),
    rule("Testall Request_get_status_all", "count requests flag statuses",
        "flag.poll(call, || completion::all(call, requests, flag, statuses, real))"),
    rule("Waitsome", "count requests completed indices statuses",
        "{ completion::announce(call, requests); completion::some(call, requests, completed, indices, statuses, real) }"),
    rule("Testsome Request_get_status_some", "count requests completed indices statuses",
        "completion::some(call, requests, completed, indices, statuses, real)"),

    // A read can end early, so its size is in the status.
    rule("File_read File_read_all File_read_shared File_read_ordered", "_ _ count datatype status", READ),
    rule("File_read_at File_read_at_all", "_ _ _ count datatype status", READ),
    rule("File_read_all_begin File_read_ordered_begin", "file _ count datatype", BEGIN_READ),
    rule("File_read_at_all_begin", "file _ _ count datatype", BEGIN_READ),
    rule("File_read_all_end File_read_at_all_end File_read_ordered_end", "file _ status",
        "files::end_read(call, file, status, real)"),
    rule("File_iread File_iread_all File_iread_shared", "_ _ _ _ request", POST_READ),
    rule("File_iread_at File_iread_at_all", "_ _ _ _ _ request", POST_READ),
];

const EXCHANGE: &str = "point_to_point::exchange(
    call, data(count, datatype), envelope(dest, sendtag, comm), envelope(source, recvtag, comm), status,
    || tracing::truncation::receive(comm, Some((dest, sendtag)), (source, recvtag), status, real))";
const POST_EXCHANGE: &str = "point_to_point::post_exchange(
    call, data(count, datatype), envelope(dest, sendtag, comm), envelope(source, recvtag, comm), request, real)";
const READ: &str = "files::read(call, data(count, datatype), status, real)";
const BEGIN_READ: &str = "files::begin_read(file, data(count, datatype), real)";
const POST_READ: &str = "files::post_read(request, real)";

/// Calls whose arguments give the size of one event.
pub struct Transfer {
    pub calls: &'static str,
    pub event: &'static str,
    /// The leading parameters.
    pub parameters: &'static str,
    /// An `Option<u64>`, evaluated only after the call has succeeded. It must not touch an argument that MPI ignores
    /// on this rank or with `MPI_IN_PLACE`.
    pub bytes: &'static str,
}

const fn transfer(calls: &'static str, event: &'static str, parameters: &'static str, bytes: &'static str) -> Transfer {
    Transfer { calls, event, parameters, bytes }
}

const COUNT: &str = "Some(data(count, datatype).bytes())";
const COUNT_UNLESS_ABSENT: &str = "is_process(rank).then(|| data(count, datatype).bytes())";

/// Each also covers its non-blocking (`Ibcast`) and persistent (`Bcast_init`) forms, whose event has an `i` in front.
/// The event is named `Message size for <event>`.
#[rustfmt::skip]
pub const COLLECTIVES: &[Transfer] = &[
    transfer("Bcast", "broadcast", "_ count datatype rank", COUNT_UNLESS_ABSENT),
    transfer("Reduce", "reduce", "_ _ count datatype _ rank", COUNT_UNLESS_ABSENT),
    transfer("Allreduce", "all-reduce", "_ _ count datatype", COUNT),
    transfer("Scan", "scan", "_ _ count datatype", COUNT),
    transfer("Exscan", "exscan", "_ _ count datatype", COUNT),
    transfer("Reduce_scatter_block", "reduce-scatter-block", "_ _ count datatype", COUNT),
    transfer("Reduce_scatter", "reduce-scatter", "_ _ counts datatype _ comm",
        "Blocks::of_group(comm).uniform(counts, datatype).nth(query::rank(comm))"),
    transfer("Gather", "gather", "_ _ _ _ count datatype root comm",
        "is_root(root, comm).then(|| data(count, datatype).bytes())"),
    transfer("Gatherv", "gatherv", "_ _ _ _ counts _ datatype root comm", ALL_BLOCKS_AT_ROOT),
    transfer("Scatter", "scatter", "_ sendcount sendtype _ recvcount recvtype root comm",
        "is_process(root).then(||
            if is_root(root, comm) { data(sendcount, sendtype) } else { data(recvcount, recvtype) }.bytes())"),
    transfer("Scatterv", "scatterv", "_ counts _ datatype _ _ _ root comm", ALL_BLOCKS_AT_ROOT),
    transfer("Allgather", "all-gather", "_ _ _ _ count datatype", COUNT),
    transfer("Allgatherv", "all-gatherv", "_ _ _ _ counts _ datatype comm",
        "Some(Blocks::of_peers(comm).uniform(counts, datatype).total())"),
    transfer("Alltoall", "all-to-all", ALL_TO_ALL, BOTH_BLOCKS),
    transfer("Alltoallv", "all-to-allv", ALL_TO_ALL_V,
        "Some(both_ways(sendbuf.addr() == constants().in_place,
            || Blocks::of_peers(comm).uniform(sendcounts, sendtype).total(),
            Blocks::of_peers(comm).uniform(recvcounts, recvtype).total()))"),
    transfer("Alltoallw", "all-to-allw", ALL_TO_ALL_V,
        "Some(both_ways(sendbuf.addr() == constants().in_place,
            || Blocks::of_peers(comm).mixed(sendcounts, sendtype).total(),
            Blocks::of_peers(comm).mixed(recvcounts, recvtype).total()))"),
    transfer("Neighbor_allgather", "neighbor-all-gather", "_ _ _ _ count datatype comm",
        "Some(data(count, datatype).bytes().saturating_mul(Blocks::of_sources(comm).used()))"),
    transfer("Neighbor_allgatherv", "neighbor-all-gatherv", "_ _ _ _ counts _ datatype comm",
        "Some(Blocks::of_sources(comm).uniform(counts, datatype).total())"),
    transfer("Neighbor_alltoall", "neighbor-all-to-all", "_ sendcount sendtype _ recvcount recvtype comm",
        "Some(data(sendcount, sendtype).bytes().saturating_mul(Blocks::of_destinations(comm).used())
            .saturating_add(data(recvcount, recvtype).bytes().saturating_mul(Blocks::of_sources(comm).used())))"),
    transfer("Neighbor_alltoallv", "neighbor-all-to-allv", NEIGHBOR_ALL_TO_ALL_V,
        "Some(Blocks::of_destinations(comm).uniform(sendcounts, sendtype).total()
            .saturating_add(Blocks::of_sources(comm).uniform(recvcounts, recvtype).total()))"),
    transfer("Neighbor_alltoallw", "neighbor-all-to-allw", NEIGHBOR_ALL_TO_ALL_V,
        "Some(Blocks::of_destinations(comm).mixed(sendcounts, sendtype).total()
            .saturating_add(Blocks::of_sources(comm).mixed(recvcounts, recvtype).total()))"),
];

const ALL_TO_ALL: &str = "sendbuf sendcount sendtype _ recvcount recvtype";
const ALL_TO_ALL_V: &str = "sendbuf sendcounts _ sendtype _ recvcounts _ recvtype comm";
const NEIGHBOR_ALL_TO_ALL_V: &str = "_ sendcounts _ sendtype _ recvcounts _ recvtype comm";
const ALL_BLOCKS_AT_ROOT: &str =
    "is_root(root, comm).then(|| Blocks::of_peers(comm).uniform(counts, datatype).total())";
const BOTH_BLOCKS: &str = "Some(both_ways(sendbuf.addr() == constants().in_place,
    || data(sendcount, sendtype).bytes(), data(recvcount, recvtype).bytes()))";

/// Calls that make a communicator whose ranks have no parent in common, although each names one.
pub const WITHOUT_COMMON_PARENT: [&str; 4] = ["Comm_create_group", "Intercomm_create", "Comm_accept", "Comm_connect"];

/// TAU files these blocking calls under the event of their plain relative.
pub const BLOCKING_EVENTS: &[(&str, &str)] =
    &[("all-gatherv", "all-gather"), ("all-to-allv", "all-to-all"), ("all-to-allw", "all-to-all")];

const ACCUMULATE: &str = "Message size for accumulate";
const WRITTEN: &str = "MPI-IO Bytes Written";
const ONE_ELEMENT: &str = "is_process(rank).then(|| data(1, datatype).bytes())";

/// One-sided calls are sized at the target, because `MPI_NO_OP` makes MPI ignore the origin.
#[rustfmt::skip]
pub const TRANSFERS: &[Transfer] = &[
    transfer("Put Rput", "Message size for put", "_ _ _ rank _ count datatype", COUNT_UNLESS_ABSENT),
    transfer("Get Rget", "Message size for get", "_ _ _ rank _ count datatype", COUNT_UNLESS_ABSENT),
    transfer("Accumulate Raccumulate", ACCUMULATE, "_ _ _ rank _ count datatype", COUNT_UNLESS_ABSENT),
    transfer("Get_accumulate Rget_accumulate", ACCUMULATE, "_ _ _ _ _ _ rank _ count datatype", COUNT_UNLESS_ABSENT),
    transfer("Fetch_and_op", ACCUMULATE, "_ _ datatype rank", ONE_ELEMENT),
    transfer("Compare_and_swap", ACCUMULATE, "_ _ _ datatype rank", ONE_ELEMENT),
    transfer("File_write File_write_all File_write_shared File_write_ordered File_write_all_begin
        File_write_ordered_begin File_iwrite File_iwrite_all File_iwrite_shared", WRITTEN, "_ _ count datatype", COUNT),
    transfer("File_write_at File_write_at_all File_write_at_all_begin File_iwrite_at File_iwrite_at_all",
        WRITTEN, "_ _ _ count datatype", COUNT),
];
