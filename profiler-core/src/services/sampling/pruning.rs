//! Makes of a stack what a user wants to see: the program's functions, and the routines of others that they call.
//!
//! ```text
//! _start ► __libc_start_main ► main ► output ► __fprintf_chk ► __vfprintf_internal ► hack_digit
//!                              main ► output ► fprintf
//! ```

use std::path::PathBuf;
use std::rc::Rc;

use rtau_writer::names::{PROFILER, UNKNOWN_CALLERS, UNRESOLVED};

use super::libraries::Owner;
use super::naming::{Code, Line};
use crate::sys::symbols::readable;

/// The longest cycle of calls that is shown only once.
const LONGEST_CYCLE: usize = 8;

/// What ended the stack.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Leaf {
    Sample,
    /// A call that has a timer, or one of the profiler's.
    Call,
}

/// What holds for all stacks of a profile.
pub(super) struct Pruner {
    /// Where some code has lines, the program is that and the executable. Other objects are its libraries.
    pub(super) program_has_lines: bool,
    pub(super) executable: Option<PathBuf>,
}

impl Pruner {
    /// Both are outermost first. Under a parallel region or a task, `is_outlined`, it starts with the body of that.
    pub(super) fn prune(&self, stack: &[Rc<Code>], leaf: Leaf, is_outlined: bool) -> Vec<Line> {
        let is_in_profiler =
            stack.last().is_some_and(|code| code.lines.iter().any(|line| line.owner == Owner::Profiler));
        let is_own = |code: &Rc<Code>| code.lines.iter().any(|line| line.owner == Owner::Program);
        let of_module = (!stack.iter().any(is_own)).then(|| with_main_module(stack)).flatten();
        let mut stack = of_module.as_deref().unwrap_or(stack);
        let is_openmp = |code: &Rc<Code>| code.lines[0].owner == Owner::OpenMp;
        let above_own = &stack[..stack.iter().rposition(is_own).unwrap_or(0)];
        let body =
            above_own.iter().rposition(is_openmp).or_else(|| stack.iter().rposition(is_openmp)).filter(|_| is_outlined);
        stack = &stack[body.map_or(0, |runtime| runtime + 1)..];
        if leaf == Leaf::Call || is_in_profiler {
            let end = stack.iter().rposition(is_own).map_or(0, |last| last + 1);
            let is_called =
                |code: &Rc<Code>| matches!(code.lines[0].owner, Owner::Mpi | Owner::OpenMp | Owner::Profiler);
            stack = &stack[..stack[end..].iter().position(is_called).map_or(stack.len(), |first| end + first)];
        }
        let mut lines = self.entries(stack);
        if let Some(first) = lines.iter().position(|line| line.owner == Owner::Program) {
            lines.drain(..first);
        } else if stack.iter().any(|code| code.lines[0].owner == Owner::Package) {
            lines.insert(0, Line::named("(Python)", Owner::Program));
        } else if let ([.., innermost], None) = (stack, body) {
            // A library's own thread, or an interpreter outside its script. The outermost frames are the C library's.
            let mut others = stack.iter().filter(|code| code.lines[0].owner != Owner::Profiler);
            let starter = others.next().and_then(|outermost| others.find(|code| code.object != outermost.object));
            let object = starter.and_then(|code| code.object.as_ref()?.file_name());
            let name = object.map(|name| Line::named(format!("({})", name.display()), Owner::Program));
            lines = name.into_iter().chain([Line { owner: Owner::Library, ..innermost.lines[0].clone() }]).collect();
        }
        // With a row of its own, since a library's time would count for the function that called it.
        lines.extend((is_in_profiler && leaf == Leaf::Sample).then(|| Line::named(PROFILER, Owner::Program)));
        without_cycles(lines)
    }

    /// Of each run of frames in libraries, keeps the first.
    fn entries(&self, stack: &[Rc<Code>]) -> Vec<Line> {
        let (mut lines, mut caller, mut run) = (Vec::<Line>::new(), None::<&Code>, Owner::Program);
        for code in stack.iter().filter(|code| !matches!(code.lines[0].owner, Owner::Profiler | Owner::Interpreter)) {
            let import = caller.filter(|caller| caller.object != code.object).and_then(|caller| caller.import);
            for (index, line) in code.lines.iter().enumerate().filter(|(_, line)| line.owner != Owner::Profiler) {
                let owner = if matches!(line.owner, Owner::Mpi | Owner::OpenMp) { Owner::Library } else { line.owner };
                if std::mem::replace(&mut run, owner) == owner && owner != Owner::Program {
                    continue;
                }
                let mut line = line.clone();
                // The name that the program knows, where the library has chosen a variant or has no symbols.
                if let Some(import) =
                    import.filter(|_| index == 0 && (owner == Owner::Library || line.function.starts_with(UNRESOLVED)))
                {
                    line.function = plain(&readable(import)).to_owned();
                    line.source = code.object.as_ref().map(|object| (object.display().to_string(), 0));
                }
                let is_foreign = self.program_has_lines && !line.has_number() && code.object != self.executable;
                let is_nameless = line.function.starts_with(UNRESOLVED) && lines.iter().any(is_named_function);
                let is_library = owner != Owner::Program || is_foreign && code.object.is_some() || is_nameless;
                lines.push(Line { owner: if is_library { Owner::Library } else { Owner::Program }, ..line });
            }
            caller = Some(code);
        }
        lines
    }
}

/// What `python -m` runs is the program, even if it is a part of the standard library or of a well-known package.
fn with_main_module(stack: &[Rc<Code>]) -> Option<Vec<Rc<Code>>> {
    fn script(code: &Code) -> Option<&str> {
        code.lines[0].source.as_ref().filter(|_| code.lines[0].owner == Owner::Package).map(|(file, _)| file.as_str())
    }
    stack.iter().find(|code| code.lines[0].function == "_run_module_as_main")?;
    let is_module = |file: &&str| !file.starts_with("<frozen ") && !file.ends_with("/runpy.py");
    let main = stack.iter().filter_map(|code| script(code)).find(is_module)?;
    let module = main.strip_suffix("__main__.py").unwrap_or(main);
    let own = |code: &Rc<Code>| match script(code) {
        Some(file) if file.starts_with(module) => {
            Rc::new(Line { owner: Owner::Program, ..code.lines[0].clone() }.into())
        }
        _ => code.clone(),
    };
    Some(stack.iter().map(own).collect())
}

fn is_named_function(line: &Line) -> bool {
    line.owner == Owner::Program && !line.function.starts_with(UNRESOLVED) && line.function != UNKNOWN_CALLERS
}

/// Without what `_FORTIFY_SOURCE` and the C library's headers make of a name.
fn plain(name: &str) -> &str {
    let checked = name.strip_prefix("__").and_then(|name| name.strip_suffix("_chk"));
    checked.or_else(|| ["__isoc99_", "__isoc23_"].iter().find_map(|start| name.strip_prefix(start))).unwrap_or(name)
}

/// `a b a b c` becomes `a b c`, with the later lines.
fn without_cycles(stack: Vec<Line>) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    for line in stack {
        lines.push(line);
        let end = lines.len();
        let repeats = |&length: &usize| (1..=length).all(|back| lines[end - back].is_in(&lines[end - length - back]));
        if let Some(length) = (1..=LONGEST_CYCLE.min(end / 2)).find(repeats) {
            lines.drain(end - 2 * length..end - length);
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_cycles_that_repeat_at_once_are_folded() {
        let fold = |names: &str| {
            let lines = without_cycles(names.chars().map(|name| Line::named(name, Owner::Program)).collect());
            lines.into_iter().map(|line| line.function).collect::<String>()
        };
        assert_eq!(["maabababc", "mwxwywz"].map(fold), ["mabc", "mwxwywz"]);
    }
}
