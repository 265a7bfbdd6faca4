//! The timers of regions, tasks and waits, and their names.

use rtau::__private::Site;
use rtau::__private::preload::{self, AddressMap, Handle, outlined_from, readable};

use crate::{runtime, symbols};

/// By the address of the outlined function, of the call that starts it, or of a wait's name.
static TIMERS: AddressMap<Handle<Site>> = AddressMap::new();

/// Code that the runtime calls.
#[derive(Clone, Copy)]
pub enum Construct {
    Region,
    Task,
}

/// A name and its groups.
pub struct Wait(&'static str, &'static str);

const LOCKS: &str = "TAU_OPENMP|RTAU_LOCK";
pub static TASKWAIT: Wait = Wait("OpenMP taskwait", "TAU_OPENMP|RTAU_BARRIER");
pub static CRITICAL: Wait = Wait("OpenMP critical", LOCKS);
pub static ATOMIC: Wait = Wait("OpenMP atomic", LOCKS);
pub static ORDERED: Wait = Wait("OpenMP ordered", LOCKS);
pub static LOCK: Wait = Wait("OpenMP lock", LOCKS);

/// Where a construct stands in the source.
struct Place {
    function: String,
    source: Option<(String, u32)>,
    /// What tells it from the function's others if there is no line.
    label: String,
}

pub fn forget() {
    TIMERS.retain(|_| false);
}

#[inline(always)]
fn timer(key: usize, make: &dyn Fn() -> Option<Handle<Site>>) -> Option<Handle<Site>> {
    TIMERS.get(key).or_else(|| add(key, make))
}

#[cold]
#[inline(never)]
fn add(key: usize, make: &dyn Fn() -> Option<Handle<Site>>) -> Option<Handle<Site>> {
    let add = || make().inspect(|&timer| TIMERS.insert(key, timer));
    runtime::keeping_errno(|| runtime::host().uncharged(add)?.inspect(|_| preload::take_part()))
}

impl Wait {
    #[inline]
    pub fn timer(&'static self) -> Option<Handle<Site>> {
        timer((&raw const *self).addr(), &|| runtime::host().timer(self.0, self.1, "", 0_u32))
    }
}

impl Construct {
    /// GCC names an outlined function after its parent, and gives its first instruction the directive's line.
    #[inline]
    pub fn timer_of_body(self, function: usize) -> Option<Handle<Site>> {
        timer(function, &|| {
            let symbols::Function { name, source } = symbols::function_at(function);
            let first = symbols::locate(function).and_then(|(file, address)| file.first_line_at(address));
            let source = source.map(|(file, line)| (file, first.filter(|&first| first < line).unwrap_or(line)));
            let number = name.rsplit_once("._omp_fn.").and_then(|(_, number)| number.parse::<u32>().ok());
            let label = number.map(|number| format!(" {}", number + 1)).unwrap_or_default();
            self.timer_at(Place { function: name, source, label })
        })
    }

    /// For the address to which the runtime returns from starting it.
    #[inline]
    pub fn timer_of_call(self, return_address: usize) -> Option<Handle<Site>> {
        timer(return_address, &|| {
            let nameless =
                || Place { function: symbols::function_at(return_address).name, source: None, label: String::new() };
            self.timer_at(place_of_call(return_address).unwrap_or_else(nameless))
        })
    }

    fn timer_at(self, Place { function, source, label }: Place) -> Option<Handle<Site>> {
        let (kind, groups) = match self {
            Self::Region => ("region", "TAU_OPENMP|RTAU_REGION"),
            Self::Task => ("task", "TAU_OPENMP|RTAU_TASK"),
        };
        let (file, line) = source.unwrap_or_default();
        let label = if line == 0 { label } else { format!(", line {line}") };
        // Clang's outlined functions may not say whose they are.
        let parent = Some(outlined_from(&function).unwrap_or(&function)).filter(|parent| !parent.is_empty());
        let parent = parent.map(|parent| if line == 0 { parent } else { without_parameters(parent) });
        let parent = parent.or(file.rsplit('/').next().filter(|name| !name.is_empty())).unwrap_or("(outlined code)");
        runtime::host().timer(&*format!("{parent} (OpenMP {kind}{label})"), groups, &*file, line)
    }
}

/// The line tells C++'s overloads apart.
fn without_parameters(function: &str) -> &str {
    let (name, mut depth) = (function.trim_end_matches(" const"), 0);
    let opens = |character| {
        depth += i32::from(character == ')') - i32::from(character == '(');
        depth == 0
    };
    name.rfind(opens).filter(|&start| start > 0 && name.ends_with(')')).map_or(function, |start| &name[..start])
}

/// A function whose last step is the construct jumps to the runtime, which then returns to that function's caller.
fn place_of_call(return_address: usize) -> Option<Place> {
    let is_runtimes = |name: &str| name.starts_with("__kmpc_") || name.starts_with("GOMP_");
    let (file, after) = symbols::locate(return_address)?;
    let (import, callee) = (file.import_called_before(after), file.function_called_before(after));
    let address = callee.filter(|callee| !is_runtimes(callee.name)).map_or(after - 1, |callee| {
        let mut jumps = file.tail_calls(callee).into_iter().filter(|(_, import)| is_runtimes(import));
        jumps.next().filter(|_| jumps.next().is_none()).map_or(callee.address, |(jump, _)| jump)
    });
    let (symbol, mut frames) = (file.symbol_at(address)?, file.frames_at(address));
    let inlined = frames.first().filter(|_| frames.len() > 1).and_then(|frame| frame.function.as_deref());
    let function = readable(inlined.unwrap_or(symbol.name));
    let label = format!(" at +{:#x}", address - symbol.address);
    Some(match import {
        // LLVM's runtime gives its own address for the tasks of a `taskloop`.
        _ if is_runtimes(symbol.name) => {
            Place { function: symbol.name.replace("__kmpc_", ""), source: None, label: String::new() }
        }
        Some(import) if !is_runtimes(import) => {
            Place { function: readable(import), source: None, label: String::new() }
        }
        None if callee.is_none() => {
            Place { function: format!("a function that {function} calls"), source: None, label }
        }
        _ => Place { function, source: frames.drain(..).next().and_then(|frame| frame.source), label },
    })
}
