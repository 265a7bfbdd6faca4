//! Writes the wrappers. For `MPI_Recv`, in short:
//!
//! ```text
//! unsafe extern "C" fn MPI_Recv(.., source, tag, comm, status) -> c_int {
//!     let next = /* PMPI_Recv, or another tool's MPI_Recv */;
//!     let Some(call) = &host().enter_mpi(&SITE) else { return next(..) };
//!     let status = /* ours, if the program ignores it */;
//!     let real = move || next(..);
//!     let status = Status::new(status);
//!     point_to_point::receive(call, envelope(source, tag, comm), status, real)
//! }
//! ```

use crate::header::{Function, Header};
use crate::rules::{self, Rule, Transfer};
use std::collections::BTreeSet;

/// How one function is wrapped.
#[derive(Default)]
struct Plan {
    /// Names of the leading parameters.
    parameters: &'static str,
    /// `None` for a call that is only timed.
    code: Option<String>,
    runs_unrecorded: bool,
    event: Option<String>,
}

pub fn source(header: &Header) -> String {
    let mut lines = vec![format!("const IN_PLACE: usize = ({}_isize) as usize;", header.in_place)];
    lines.extend(header.family.map(|family| {
        format!("use mpi_sys::{family} as _; // mpi-sys was built for another MPI: run `cargo clean -p mpi-sys`")
    }));
    let mut events = BTreeSet::new();
    for function in &header.functions {
        let plan = plan(function);
        lines.push(wrapper(function, &plan));
        events.extend(plan.event);
    }
    lines.extend(
        events.iter().map(|name| format!("static {}: EventSite = EventSite::new({name:?});", event_static(name))),
    );
    lines.push(list_macro(header));
    lines.join("\n")
}

/// A macro that passes the names of the wrapped functions to another. The preloaded MPI layer uses it.
fn list_macro(header: &Header) -> String {
    let names: Vec<_> = header.functions.iter().map(|function| function.name.as_str()).collect();
    let names = names.join(" ");
    format!("#[doc(hidden)] #[macro_export] macro_rules! __functions {{ ($each:ident) => {{ $each! {{ {names} }} }} }}")
}

fn plan(function: &Function) -> Plan {
    let name = function.name.trim_start_matches("MPI_");
    let name = name.strip_suffix("_c").unwrap_or(name);
    let lists = |calls: &str| calls.split_whitespace().any(|call| call == name);
    let follow = |rule: &Rule| Plan { parameters: rule.parameters, code: Some(rule.code.into()), ..Plan::default() };

    if let Some(rule) = rules::ALWAYS.iter().find(|rule| lists(rule.calls)) {
        return Plan { runs_unrecorded: true, ..follow(rule) };
    }
    if let Some(rule) = rules::RECORDED.iter().find(|rule| lists(rule.calls)) {
        return follow(rule);
    }
    let request = output(function, "MPI_Request");
    if matches!(name, "Barrier" | "Ibarrier" | "Barrier_init") {
        let real = request.as_ref().map_or("real".into(), |request| format!("|| requests::create({request}, real)"));
        return Plan { code: Some(traced_collective(function, "", &real)), ..Plan::default() };
    }
    let transfer = rules::TRANSFERS.iter().find(|transfer| lists(transfer.calls));
    let is_collective = transfer.is_none();
    if let Some((transfer, event)) = transfer.map(|found| (found, found.event.into())).or_else(|| collective(name)) {
        let (site, bytes) = (event_static(&event), transfer.bytes);
        let traced = |real: String| match is_collective {
            true => format!("|| {}", traced_collective(function, transfer.parameters, &real)),
            false => real,
        };
        let code = match request {
            Some(request) if name.ends_with("_init") => {
                let real = format!("|| transfers::prepare(&{site}, || {bytes}, {request}, real)");
                traced_collective(function, transfer.parameters, &real)
            }
            Some(request) => {
                let real = traced(format!("|| requests::create({request}, real)"));
                format!("transfers::run(call, &{site}, || {bytes}, {real})")
            }
            None => format!("transfers::run(call, &{site}, || {bytes}, {})", traced("real".into())),
        };
        return Plan { parameters: transfer.parameters, code: Some(code), event: Some(event), ..Plan::default() };
    }
    let mut code = request.map(|request| format!("requests::create({request}, real)"));
    if let Some(comm) = output(function, "MPI_Comm") {
        let real = format!("|| communicators::create({comm}, || {})", code.as_deref().unwrap_or("real()"));
        code = Some(match communicator(function, "").filter(|_| !rules::WITHOUT_COMMON_PARENT.contains(&name)) {
            Some(parent) => format!("identities::derive({parent}, {comm}, {}, {real})", name.contains("dup")),
            None => format!("identities::assemble({comm}, {real})"),
        });
    } else if name == "Type_dup" {
        code = output(function, "MPI_Datatype").map(|datatype| format!("datatypes::create({datatype}, real)"));
    }
    Plan { code, ..Plan::default() }
}

/// The collective that `name` is a form of, and the event of that form.
fn collective(name: &str) -> Option<(&'static Transfer, String)> {
    rules::COLLECTIVES.iter().find_map(|collective| {
        let (call, event) = (collective.calls, collective.event);
        let event = if name == call {
            rules::BLOCKING_EVENTS.iter().find(|(own, _)| *own == event).map_or(event, |(_, shared)| shared).into()
        } else if name == format!("I{}", call.to_lowercase()) || name == format!("{call}_init") {
            format!("i{event}")
        } else {
            return None;
        };
        Some((collective, format!("Message size for {event}")))
    })
}

/// Code that calls the closure `real`, and puts the collective in the trace.
fn traced_collective(function: &Function, given: &str, real: &str) -> String {
    let comm = communicator(function, given).expect("a collective has a communicator");
    let root = given.split_whitespace().find(|name| matches!(*name, "root" | "rank"));
    let root = root.map_or("None".into(), |root| format!("Some({root})"));
    match output(function, "MPI_Request") {
        Some(request) if function.name.contains("_init") => {
            format!("traced_requests::prepare_collective({comm}, {root}, {request}, {real})")
        }
        Some(request) => format!("traced_requests::post_collective(call, {comm}, {root}, {request}, {real})"),
        None => format!("tracing::collective(call, {comm}, {root}, {real})"),
    }
}

/// The name of the first parameter that is a communicator.
fn communicator(function: &Function, given: &str) -> Option<String> {
    function.parameters.iter().position(|kind| kind == "MPI_Comm").map(|position| parameter_name(given, position))
}

fn parameter_name(given: &str, position: usize) -> String {
    let name = given.split_whitespace().nth(position).filter(|name| *name != "_");
    name.map_or_else(|| format!("argument{position}"), str::to_owned)
}

/// An expression for the parameter through which `function` returns a handle of this type.
fn output(function: &Function, handle: &str) -> Option<String> {
    let position = function.parameters.iter().position(|kind| *kind == format!("* mut {handle}"))?;
    Some(format!("Pointer::new(argument{position})"))
}

fn event_static(event: &str) -> String {
    event.to_uppercase().replace([' ', '-'], "_")
}

fn wrapper(function: &Function, plan: &Plan) -> String {
    let Function { name, parameters, output } = function;
    let given: Vec<_> = plan.parameters.split_whitespace().collect();
    assert!(given.len() <= parameters.len(), "{name} has fewer parameters in mpi.h than in the MPI standard");
    let names: Vec<_> = (0..parameters.len()).map(|position| parameter_name(plan.parameters, position)).collect();
    let declared: Vec<_> = names.iter().zip(parameters).map(|(name, kind)| format!("{name}: {kind}")).collect();
    let real = format!("next({})", names.join(", "));

    let body = match &plan.code {
        None => format!("let _call = host().enter_mpi(&SITE);\n{real}"),
        Some(code) => {
            let start = match plan.runs_unrecorded {
                true => "let _call = host().enter_mpi(&SITE);".to_owned(),
                false => format!("let Some(call) = &host().enter_mpi(&SITE) else {{ return {real} }};"),
            };
            let rewrites = rules::REWRITTEN.iter().filter(|(call, _)| call == name).map(|(_, code)| *code);
            let substitutes: String = given.iter().filter_map(|name| substitute(name)).chain(rewrites).collect();
            let views: String = given.iter().filter_map(|name| view(name)).collect();
            format!("{start}\n{substitutes}let real = move || {real};\n{views}{code}")
        }
    };
    // An error handler may throw a C++ exception. A program that cannot unwind has no clean-up that it could disturb.
    let abi =
        if std::env::var("CARGO_CFG_PANIC").is_ok_and(|strategy| strategy == "unwind") { "C-unwind" } else { "C" };
    let signature = format!("({}) {output}", declared.join(", "));
    format!(
        "#[unsafe(no_mangle)]\nunsafe extern {abi:?} fn {name}{signature} {{\n\
         static SITE: Site = Site::named(\"{name}()\", \"MPI\");\nstatic NEXT: Next = Next::unknown();\nunsafe {{\n\
         let next = NEXT.get(c\"{name}\", P{name} as *mut _);\n\
         let next = std::mem::transmute::<*mut std::ffi::c_void, unsafe extern {abi:?} fn{signature}>(next);\n{body}\n}}\n}}"
    )
}

/// Sizes and sources are in the status, so we pass our own where the program ignores it.
fn substitute(parameter: &str) -> Option<&'static str> {
    match parameter {
        "status" => Some("let mut spare = SpareStatus::new();\nlet status = spare.unless_given(status);\n"),
        "statuses" => {
            Some("let mut spare = SpareStatuses::new();\nlet statuses = spare.unless_given(statuses, count);\n")
        }
        _ => None,
    }
}

/// Turns a raw pointer into the type through which safe code reads it.
fn view(parameter: &str) -> Option<String> {
    let view = match parameter {
        "request" | "message" | "index" | "completed" => format!("Pointer::new({parameter})"),
        "requests" | "indices" => format!("Array::new({parameter}, count)"),
        "flag" => "Until::Flag(Pointer::new(flag))".into(),
        "status" => "Status::new(status)".into(),
        "statuses" => "Statuses::new(statuses, count)".into(),
        _ => return None,
    };
    Some(format!("let {parameter} = {view};\n"))
}
