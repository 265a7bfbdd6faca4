//! Turns an address into the functions that it is in, and their lines.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use rtau_perf::kernel::Symbols;
use rtau_writer::names::{UNKNOWN_CALLERS, UNRESOLVED};

use super::histogram::{HELD, NO_ROOM};
use super::libraries::{self, Owner};
use super::mappings::Mappings;
use super::python;
use super::stacks::CUT;
use crate::sys::symbols::{Symbol, SymbolFile, readable};

/// What one frame of a row stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Line {
    pub(super) function: String,
    /// As in TAU, code without line numbers has its binary for a file, and line 0.
    pub(super) source: Option<(String, u32)>,
    pub(super) owner: Owner,
}

impl Line {
    pub(super) fn named(function: impl Into<String>, owner: Owner) -> Self {
        Self { function: function.into(), source: None, owner }
    }

    fn unresolved(what: impl std::fmt::Display, owner: Owner) -> Self {
        Self::named(format!("{UNRESOLVED}{what}"), owner)
    }

    pub(super) fn has_number(&self) -> bool {
        self.source.as_ref().is_some_and(|(_, line)| *line != 0)
    }

    pub(super) fn is_in(&self, other: &Self) -> bool {
        let file = |line: &'_ Self| line.source.as_ref().map(|(file, _)| file.clone());
        self.function == other.function && file(self) == file(other)
    }
}

/// What is at an address.
pub(super) struct Code {
    /// Outermost first, and never empty. All but the first were inlined.
    pub(super) lines: Vec<Line>,
    /// The executable or library.
    pub(super) object: Option<PathBuf>,
    /// The function of another object that is called here.
    pub(super) import: Option<&'static str>,
    /// The function of this object that is called here: its file, and its symbol.
    pub(super) callee: Option<(&'static SymbolFile, Symbol)>,
}

impl From<Line> for Code {
    fn from(line: Line) -> Self {
        Self { lines: vec![line], object: None, import: None, callee: None }
    }
}

#[derive(Default)]
pub(super) struct Namer {
    pub(super) mappings: Mappings,
    /// By path and inode.
    files: HashMap<(PathBuf, u64), Option<&'static SymbolFile>>,
    /// Read for the first sample in the kernel.
    kernel: Option<Symbols>,
    /// Whether a sample was in a library that came or went during the run.
    pub(super) met_late_library: bool,
}

/// A frame, the next one, their epoch, and the timer that they led to.
type Call = (u64, Option<u64>, u32, String);

/// A namer, and its answers for one profile.
pub(super) struct Names<'a> {
    namer: &'a mut Namer,
    known: HashMap<(u64, u32), Rc<Code>>,
    tail_callers: HashMap<Call, Option<Rc<Code>>>,
    places: HashMap<u64, &'static python::Place>,
}

impl Namer {
    pub(super) fn new() -> Self {
        Self { mappings: Mappings::at_start(), ..Self::default() }
    }

    /// To be called after the frames were read that are to be named.
    pub(super) fn names(&mut self) -> Names<'_> {
        let places = python::get().into_iter().flat_map(|python| python.places());
        Names {
            namer: self,
            known: HashMap::new(),
            tail_callers: HashMap::new(),
            places: places.map(|place| (place.frame, place)).collect(),
        }
    }

    fn code(&mut self, address: u64, epoch: u32) -> Code {
        let Some((mapping, is_present)) = self.mappings.find(address, epoch) else {
            return Line::unresolved("(generated or unloaded code)", Owner::Program).into();
        };
        self.met_late_library |= !self.mappings.was_always_there(mapping);
        let path = PathBuf::from(mapping.path.to_string_lossy().trim_end_matches(" (deleted)"));
        let is_interpreter = |python: &python::Python| mapping.addresses.contains(&python.interpreter.evaluator);
        let owner = if python::get().is_some_and(is_interpreter) {
            Owner::Interpreter
        } else {
            libraries::owner_of_object(&path)
        };
        // The profiler's own library is large, and its functions are never shown.
        let open = || (owner != Owner::Profiler).then(|| mapping.symbols(is_present))?;
        let file = *self.files.entry((mapping.path.clone(), mapping.inode)).or_insert_with(open);
        let place = file.and_then(|file| Some((file, file.address_of(mapping.offset_of(address))?)));
        let nameless = || Line::unresolved(path.file_name().unwrap_or_default().display(), owner);
        let code = place.and_then(|(file, address)| Code::in_file(file, address, &path, owner));
        code.unwrap_or_else(|| {
            let import = place.and_then(|(file, address)| file.import_called_before(address + 1));
            Code { object: Some(path.clone()), import, ..nameless().into() }
        })
    }
}

impl Code {
    fn in_file(file: &'static SymbolFile, address: u64, path: &Path, owner: Owner) -> Option<Self> {
        let mut lines = Some(lines_in(file, address, owner)).filter(|lines| !lines.is_empty())?;
        lines.iter_mut().for_each(|line| _ = line.source.get_or_insert_with(|| (path.display().to_string(), 0)));
        let own = Some(file).filter(|_| owner == Owner::Program);
        let import = own.and_then(|file| file.import_called_before(address + 1));
        let callee = own.and_then(|file| Some((file, file.function_called_before(address + 1)?)));
        Some(Self { lines, object: Some(path.to_owned()), import, callee })
    }

    /// The function that was called here but has left no frame, because its last step was a jump to `next`. That is
    /// `None` for a call that has a timer.
    pub(super) fn tail_caller(&self, next: Option<&Self>, call: &str) -> Option<Self> {
        let ((file, callee), path) = (self.callee?, self.object.as_ref()?);
        if next.is_some_and(|next| next.object == self.object && next.lines[0].function == readable(callee.name)) {
            return None;
        }
        let (wanted, leaves) =
            (next.map_or(call, |next| &next.lines[0].function), next.is_none_or(|next| next.object != self.object));
        let mut jumps = if leaves { file.tail_calls(callee) } else { Vec::new() };
        if jumps.len() > 1 {
            jumps.retain(|(_, import)| wanted.to_lowercase().contains(import.to_lowercase().trim_matches('_')));
        }
        let (address, import) =
            if let [(address, import)] = jumps[..] { (address, Some(import)) } else { (callee.address, None) };
        let mut code = Self::in_file(file, address, path, Owner::Program)?;
        // Its first instruction tells nothing of what was inlined where it jumped.
        code.lines.truncate(if import.is_some() { usize::MAX } else { 1 });
        (code.lines[0].owner == Owner::Program).then_some(Self { import, callee: None, ..code })
    }
}

impl Names<'_> {
    /// Its file is `kernel`, or its module.
    pub(super) fn kernel_line(&mut self, address: Option<u64>) -> Line {
        let Some(address) = address else { return Line::unresolved("(too many addresses)", Owner::Library) };
        let Some(symbol) = self.namer.kernel.get_or_insert_with(Symbols::read).at(address) else {
            return Line::unresolved("(kernel)", Owner::Library);
        };
        let file = symbol.module.as_ref().map_or_else(|| "kernel".to_owned(), |module| format!("{module}.ko"));
        Line { function: symbol.function.to_string(), source: Some((file, 0)), owner: Owner::Library }
    }

    /// Outermost first, from frames that are innermost first. `call` is the timer that they led to, or empty.
    pub(super) fn stack(&mut self, frames: &[u64], epoch: u32, call: &str) -> Vec<Rc<Code>> {
        let mut stack = Vec::new();
        for (index, &frame) in frames.iter().enumerate().rev() {
            let code = self.code(frame, epoch);
            let next_frame = index.checked_sub(1).map(|next| frames[next]);
            let next = next_frame.map(|next| self.code(next, epoch));
            stack.push(code.clone());
            if code.callee.is_some() && (next.is_some() || !call.is_empty()) {
                // A file routine has the profiler's frames before it.
                let next = next.filter(|next| call.is_empty() || next.lines[0].owner != Owner::Profiler);
                let key = (frame, next_frame, epoch, call.to_owned());
                let find = || code.tail_caller(next.as_deref(), call).map(Rc::new);
                stack.extend(self.tail_callers.entry(key).or_insert_with(find).clone());
            }
        }
        stack
    }

    fn code(&mut self, frame: u64, epoch: u32) -> Rc<Code> {
        let find = || match (frame, self.places.get(&frame)) {
            (NO_ROOM, _) => Line::unresolved("(too many addresses)", Owner::Program).into(),
            (HELD, _) => Line::named("(with signals blocked)", Owner::Program).into(),
            (CUT, _) => Line::named(UNKNOWN_CALLERS, Owner::Program).into(),
            (_, Some(&&python::Place { function, file, line, .. })) => {
                let source = Some((file.to_owned(), line));
                Line {
                    function: libraries::script_function(function, file),
                    source,
                    owner: libraries::owner_of_script(file),
                }
                .into()
            }
            _ => self.namer.code(frame, epoch),
        };
        self.known.entry((frame, epoch)).or_insert_with(|| Rc::new({ find }())).clone()
    }
}

/// Inlined functions of the standard library are left out: the user can change no line of an iterator.
fn lines_in(file: &SymbolFile, address: u64, owner: Owner) -> Vec<Line> {
    let mut frames = if owner == Owner::Program { file.frames_at(address) } else { Vec::new() };
    let (function, source) = frames.pop().map_or((None, None), |frame| (frame.function, frame.source));
    // With line tables only, DWARF has the bare name and the symbol has the whole path.
    let outermost = (file.symbol_at(address).map(|symbol| symbol.name.to_owned()).or(function), source);
    let line = |(function, source): (Option<String>, Option<(String, u32)>)| {
        let function = readable(&function?);
        let own = || libraries::owner_of_function(&function, source.as_ref().map(|(file, _)| file.as_str()));
        Some(Line { owner: if owner == Owner::Program { own() } else { owner }, function, source })
    };
    let inlined = frames.into_iter().rev().filter_map(|frame| line((frame.function, frame.source)));
    line(outermost)
        .into_iter()
        .chain(inlined.filter(|line| line.has_number() && line.owner != Owner::Library))
        .collect()
}
