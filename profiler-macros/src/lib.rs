//! The `#[profiled]` attribute. Use it through the `rtau` crate, which re-exports it.
//!
//! `syn` reads the outline of an item. What the attribute does not change is handed back as the user's own tokens, and
//! so keeps its spans, its edition and the grouping of its `macro_rules!` fragments.

mod args;
mod asynchronous;
mod block;
mod body;
mod fragment;
mod function;
mod item;
mod parameters;
mod site;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Error, Result};

use args::Args;
use item::{Item, Kind, is_profiled};

/// Times a function, or every function of an `impl` block, a trait or an inline module.
///
/// ```ignore
/// #[rtau::profiled]
/// fn solve() {}
///
/// #[rtau::profiled(group = "HALO")]
/// impl Grid {
///     #[rtau::profiled(name = "halo exchange")]
///     fn exchange(&mut self) {}
///
///     #[rtau::profiled(skip)]
///     fn index(&self) {}
/// }
/// ```
///
/// | Argument | Meaning |
/// |---|---|
/// | `name = "…"` | The timer's name, in place of the function's path and source location. Functions only. |
/// | `group = "…"` | The timer's group, in place of `TAU_USER`. The items of a block inherit it. |
/// | `phase` | Breaks all timers below this one down by it. Functions only. |
/// | `skip` | Leaves out this item of an annotated block. |
///
/// An `async fn` counts one call and is charged for its polls only. A `const fn` cannot be timed: the attribute is an
/// error on one, and passes over those of a block.
///
/// All instances of a generic function share one timer. The timer stops however the function is left, by a panic too.
/// Arguments, variables and temporaries drop in the same order as without the attribute. Arguments drop after the
/// timer has stopped, as do the temporaries of the tail expression before edition 2024, so that time goes to the
/// caller.
///
/// # Blocks
///
/// An item's own attribute replaces the block's, and keeps the block's group unless it gives one. A block does not
/// reach functions that are declared inside a function's body, or that a macro call in the block generates. Annotate
/// those directly. Stable Rust allows no attribute macro on `mod name;`, or on a module that contains one.
///
/// Inside a `#[profiled] mod`, an item's own attribute must be in scope there, as any name must: write
/// `#[rtau::profiled(skip)]`, or put `use rtau::profiled;` in the module.
///
/// # Async functions
///
/// | Case | Rows |
/// |---|---|
/// | It is never polled | None. |
/// | It is awaited by another profiled `async fn` | Below that function. |
/// | It is spawned as a task | Below the timer that is open where the executor polls it, not below the spawner. |
/// | It moves to another thread | The call is in the thread of the first poll. Other threads have their share of the time, with 0 calls. |
/// | It is dropped while it waits | The time of its destructors is charged to it, with no further call. |
/// | It holds a `scope!` across an `await` | The scope stops and resumes with the polls, and counts one call. |
///
/// The guard of `scope!` and `start` is not `Send`, so neither is a future that holds one across an `await`. In a
/// `Send` future, move that part into a profiled `async fn` of its own. Only a profiled function suspends its scopes:
/// in any other future, a scope stays open while the future waits, and takes in whatever the thread does meanwhile.
///
/// A plain function whose whole body is `async { … }` or `Box::pin(async { … })` is timed like an `async fn`. Any
/// other function that returns a future is timed only until it returns.
///
/// `#[profiled]` works before or after `#[async_trait]`, and on single methods under it. Beside `#[tokio::main]`, the
/// order chooses what is measured:
///
/// | Order | Time |
/// |---|---|
/// | `#[tokio::main]`, then `#[profiled]` | The whole run, with its waits. An annotated module gives this too. |
/// | `#[profiled]`, then `#[tokio::main]` | The polls of the body. |
///
/// - Each call allocates its future on the heap, also under `TAU_PROFILE=0`. In return, a chain of 30 profiled `async
///   fn`s compiles within the default `recursion_limit`, and the size of a future does not grow with the chain. If the
///   compiler reports an overflow for a longer chain, raise `#![recursion_limit]` as it suggests.
/// - The function becomes `fn … -> impl Future`, and rustdoc shows it so.
/// - It stays an `async fn` if it returns `!`, or has an attribute other than documentation, `cfg`, `allow`, `warn`,
///   `deny`, `forbid`, `inline`, `cold` or `deprecated`. Chains of such functions reach the recursion limit sooner,
///   and a closure that one returns as `impl Fn` needs types on its parameters.
///
/// # Lints and generated code
///
/// The attribute adds no `unsafe` and allows no lint in the function's body. The generated code refers to `::rtau`, so
/// the dependency cannot be renamed. Inside a `macro_rules!` macro, fragments such as `$n:expr` keep their grouping.
///
/// Clippy's lints on the shape of a whole function see the added timer. For example, `non_canonical_clone_impl` and
/// `non_canonical_partial_ord_impl` no longer recognise the canonical one-line bodies; `skip` those methods. Some
/// lints on an `async fn`, such as `missing_errors_doc`, fall silent. Clippy sees the bare code when `enable` is off.
#[proc_macro_attribute]
pub fn profiled(args: proc_macro::TokenStream, input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = TokenStream::from(input);
    match expand(args.into(), input.clone()) {
        Ok(expanded) => expanded,
        Err(error) => {
            // An inherited attribute would be a second one to report, and the item would be timed in spite of it.
            let item = Item::from_stream(input.clone()).map_or(input, |mut item| {
                item.take_inherited();
                item.into_token_stream()
            });
            let error = error.into_compile_error();
            quote!(#error #item)
        }
    }
    .into()
}

/// Checks its arguments and its item as `#[profiled]` does, and leaves the code as it is.
///
/// This is `rtau::profiled` when the feature `enable` is off.
#[proc_macro_attribute]
pub fn profiled_disabled(args: proc_macro::TokenStream, input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = TokenStream::from(input);
    let checked = syn::parse(args).and_then(|args| check(&args, &Item::from_stream(input.clone())?));
    let error = checked.err().map(Error::into_compile_error);
    quote!(#error #input).into()
}

fn expand(args: TokenStream, input: TokenStream) -> Result<TokenStream> {
    let args: Args = syn::parse2(args)?;
    let is_inherited = args.inherited;
    match annotate(args, input.clone()) {
        Err(_) if is_inherited => Ok(input),
        annotated => annotated,
    }
}

fn annotate(mut args: Args, input: TokenStream) -> Result<TokenStream> {
    let mut item = Item::from_stream(input.clone())?;
    let inherited = item.take_inherited();
    check(&args, &item)?;
    if args.skip {
        return Ok(if inherited.is_some() { item.into_token_stream() } else { input });
    }
    args.group = args.group.or(inherited.and_then(|outer| outer.group));
    match item.kind {
        Kind::Function(_) => function::instrument(item, &args),
        _ => block::annotate_items(item, &args),
    }
}

fn check(args: &Args, item: &Item) -> Result<()> {
    if let Some(again) = item.attributes.iter().find(|attribute| is_profiled(attribute)) {
        let message = "this item already has `#[profiled]`; put all arguments in one";
        return Err(Error::new(again.bracket_token.span.join(), message));
    }
    match &item.kind {
        _ if args.skip => Ok(()),
        Kind::Function(signature) => function::check(item, signature),
        Kind::Block => block::check(item, args),
        Kind::MacroCall | Kind::Other => Err(Error::new(
            Span::call_site(),
            "`#[profiled]` goes on a function, an `impl` block, a trait or an inline module",
        )),
    }
}
