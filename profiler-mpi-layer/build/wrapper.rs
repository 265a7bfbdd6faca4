//! Writes the wrappers. For `MPI_Recv`, in short:
//!
//! ```text
//! unsafe extern "C" fn MPI_Recv(word0, .., word6) -> c_int {
//!     let next = /* PMPI_Recv, or another tool's MPI_Recv */;
//!     let Some(call) = /* the timer, if it runs and the library is known */ else { return next(word0, ..) };
//!     let (source, tag, comm) = /* words 3 to 5, with their types */;
//!     let word6 = /* our status, if the program ignores its own */;
//!     let real = move || next(word0, ..);
//!     point_to_point::receive(call, envelope(source, tag, comm), Status::new(word6), real)
//! }
//! ```
//!
//! Every parameter is declared as a word, which is how each is passed on 64-bit Linux whatever its type. So a call
//! reaches any library unchanged.

use crate::functions::Function;
use crate::rules::{self, Transfer};
use std::collections::BTreeSet;

/// How one function is wrapped.
#[derive(Default)]
struct Plan {
    /// Names of the leading parameters.
    parameters: &'static str,
    /// `None` for a call that is only timed.
    code: Option<String>,
    runs: Runs,
    event: Option<String>,
}

/// When a wrapper's code runs.
#[derive(Clone, Copy, Default)]
enum Runs {
    #[default]
    IfRecorded,
    IfLibraryIsKnown,
    Always,
}

pub fn source(functions: &[Function]) -> String {
    let (mut lines, mut events) = (Vec::new(), BTreeSet::new());
    for (index, function) in functions.iter().enumerate() {
        let plan = plan(function);
        lines.push(wrapper(index, function, &plan));
        events.extend(plan.event);
    }
    lines.extend(
        events.iter().map(|name| format!("static {}: EventSite = EventSite::new({name:?});", event_static(name))),
    );
    let names: Vec<_> = functions.iter().map(|function| function.name.as_str()).collect();
    let entries: String = names.iter().map(|name| format!("Function::new(\"{name}()\", {name} as Word),\n")).collect();
    lines.push(format!("pub static FUNCTIONS: [Function; {}] = [{entries}];", names.len()));
    lines.push(format!("pub const NAMES: &str = {:?};", names.join(" ")));
    lines.join("\n")
}

fn plan(function: &Function) -> Plan {
    let name = function.name.trim_start_matches("MPI_");
    let name = name.strip_suffix("_c").unwrap_or(name);
    let lists = |calls: &str| calls.split_whitespace().any(|call| call == name);

    let lists_of_rules = [
        (rules::LIFE_CYCLE, Runs::Always),
        (rules::ALWAYS, Runs::IfLibraryIsKnown),
        (rules::RECORDED, Runs::IfRecorded),
    ];
    for (rules, runs) in lists_of_rules {
        if let Some(rule) = rules.iter().find(|rule| lists(rule.calls)) {
            return Plan { parameters: rule.parameters, code: Some(rule.code.into()), runs, event: None };
        }
    }
    let request = output(function, "Request");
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
    if let Some(comm) = output(function, "Comm") {
        let real = format!("|| communicators::create({comm}, || {})", code.as_deref().unwrap_or("real()"));
        code = Some(match communicator(function, "").filter(|_| !rules::WITHOUT_COMMON_PARENT.contains(&name)) {
            Some(parent) => format!("identities::derive({parent}, {comm}, {}, {real})", name.contains("dup")),
            None => format!("identities::assemble({comm}, {real})"),
        });
    } else if name == "Type_dup" {
        code = output(function, "Datatype").map(|datatype| format!("datatypes::create({datatype}, real)"));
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
    match output(function, "Request") {
        Some(request) if function.name.contains("_init") => {
            format!("traced_requests::prepare_collective({comm}, {root}, {request}, {real})")
        }
        Some(request) => format!("traced_requests::post_collective(call, {comm}, {root}, {request}, {real})"),
        None => format!("tracing::collective(call, {comm}, {root}, {real})"),
    }
}

/// The name of the first parameter that is a communicator.
fn communicator(function: &Function, given: &str) -> Option<String> {
    function.parameters.iter().position(|kind| *kind == "Comm").map(|position| parameter_name(given, position))
}

fn parameter_name(given: &str, position: usize) -> String {
    let name = given.split_whitespace().nth(position).filter(|name| *name != "_");
    name.map_or_else(|| format!("argument{position}"), str::to_owned)
}

/// An expression for the parameter through which `function` returns a handle of this type.
fn output(function: &Function, handle: &str) -> Option<String> {
    let position = function.parameters.iter().position(|kind| *kind == format!("*{handle}"))?;
    Some(format!("Pointer::new(argument{position})"))
}

fn event_static(event: &str) -> String {
    event.to_uppercase().replace([' ', '-'], "_")
}

fn wrapper(index: usize, function: &Function, plan: &Plan) -> String {
    let Function { name, parameters, result } = function;
    let given: Vec<_> = plan.parameters.split_whitespace().collect();
    assert!(given.len() <= parameters.len(), "{name} has fewer parameters than its rule");
    let words: Vec<_> = (0..parameters.len()).map(|position| format!("word{position}")).collect();
    let real = format!("next({})", words.join(", "));

    let code = plan.code.as_ref().map_or(real.clone(), |code| {
        let start = match plan.runs {
            Runs::IfRecorded => {
                format!("let Some(call) = call.as_ref().filter(|_| abi::is_known()) else {{ return {real} }};")
            }
            Runs::IfLibraryIsKnown => format!("if !abi::is_known() {{ return {real} }}"),
            Runs::Always => String::new(),
        };
        let rewrite = rules::REWRITTEN.iter().find(|(call, _)| call == name).map_or("", |(_, code)| *code);
        let arguments = parameters.iter().enumerate().map(|(position, kind)| {
            let (name, word) = (parameter_name(plan.parameters, position), &words[position]);
            let is_used = position < given.len() || code.contains(&name) || rewrite.contains(&name);
            if is_used {
                format!("{}let {name} = {};\n", substitute(&name, word), typed(word, kind))
            } else {
                String::new()
            }
        });
        let arguments: String = arguments.collect();
        let views: String = given.iter().filter_map(|name| view(name)).collect();
        format!("{start}\n{arguments}{rewrite}let real = move || {real};\n{views}{code}")
    });
    // An error handler may throw a C++ exception. A program that cannot unwind has no clean-up that it could disturb.
    let abi =
        if std::env::var("CARGO_CFG_PANIC").is_ok_and(|strategy| strategy == "unwind") { "C-unwind" } else { "C" };
    let declared: Vec<_> = words.iter().map(|word| format!("{word}: Word")).collect();
    let signature = format!("({}) -> {result}", declared.join(", "));
    format!(
        "unsafe extern {abi:?} fn {name}{signature} {{\nunsafe {{\n\
         let next = std::mem::transmute::<Word, unsafe extern {abi:?} fn{signature}>(FUNCTIONS[{index}].next());\n\
         let call = host().enter_mpi(&FUNCTIONS[{index}].site);\n{code}\n}}\n}}"
    )
}

/// An expression for a word as the table describes it.
fn typed(word: &str, kind: &str) -> String {
    match kind {
        "int" => format!("{word}.addr() as c_int"),
        "long" => format!("{word}.addr() as i64"),
        "*int" => format!("{word}.cast::<c_int>()"),
        "*long" => format!("{word}.cast::<i64>()"),
        // No rule looks into a window.
        "*" | "Win" => word.to_owned(),
        _ => match kind.strip_prefix('*') {
            Some(handle) => format!("{word}.cast::<MPI_{handle}>()"),
            None => format!("MPI_{kind}::from({word})"),
        },
    }
}

/// Sizes and sources are in the status, so we pass our own where the program ignores it.
fn substitute(parameter: &str, word: &str) -> String {
    match parameter {
        "status" => format!("let mut spare = SpareStatus::new();\nlet {word} = spare.unless_given({word});\n"),
        "statuses" => {
            format!("let mut spare = SpareStatuses::new();\nlet {word} = spare.unless_given({word}, count);\n")
        }
        _ => String::new(),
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
