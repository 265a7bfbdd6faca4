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
/// | `skip` | Leaves out this item of an annotated block. |
///
/// An `async fn` counts one call and is charged for its polls only. A `const fn` cannot be timed: the attribute is an
/// error on one, and passes over those of a block.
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
