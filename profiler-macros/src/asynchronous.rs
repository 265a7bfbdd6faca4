//! Timing the polls of a future.
//!
//! ```text
//! async fn f(a: A, (b, _): B) -> R { body }
//!
//! fn f(a: A, __arg1: B) -> impl Future<Output = R> {
//!     Timed::new(site, output, async move {
//!         let a = a;
//!         let mut __arg1 = __arg1;
//!         let (b, _) = __arg1;
//!         { body }
//!     })
//! }
//! ```
//!
//! Staying an `async fn` that awaits the `Timed` would double the types between a caller and its callee, and some 20
//! nested calls would reach the compiler's recursion limit. That form is kept for where `async` has to stay.

use proc_macro2::{Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Result, ReturnType, Signature, Type, parse_quote, parse2};

use crate::body;
use crate::fragment::{self, refill};
use crate::item::{Item, is_any};
use crate::parameters::hand_over;

/// Attributes that mean the same without `async`. Any other may be a macro that needs it, like `tokio::main`.
const INDIFFERENT_TO_ASYNC: [&str; 11] =
    ["doc", "cfg", "allow", "warn", "deny", "forbid", "inline", "cold", "deprecated", "rustfmt", "clippy"];

/// Rewrites the signature of an `async fn`, and returns its new body.
pub fn time_function(function: &mut Item, body: &Group, site: &TokenStream) -> Result<Group> {
    let mut signature: Signature = parse2(fragment::open_deeply(function.header.clone()))?;
    let bindings = hand_over(&mut signature);
    let (inner_attributes, block) = body::split_attributes(body);
    let mut block = body::nested(&block);

    let output = output_of(&signature);
    // Stable Rust cannot write `Output = !`.
    let never_returns = matches!(output, Some(Type::Never(_)));
    let stays_async = never_returns || !function.attributes.iter().all(|each| is_any(each, &INDIFFERENT_TO_ASYNC));

    // An `async` block has no return type to coerce to. Two `return`s that never run carry the function's into it.
    let never_taken = |probe, exit| {
        let branch = quote!(if let ::core::option::Option::Some(__rtau_value) = __rtau_output.#probe() {
            #exit __rtau_value;
        });
        (!never_returns).then_some(branch)
    };
    let learn_output = never_taken(if stays_async { quote!(value) } else { quote!(future) }, quote!(return));
    let apply_output = never_taken(quote!(value), quote!(return));
    if matches!(output, Some(Type::ImplTrait(_))) {
        // A closure takes its signature from `impl Fn(…)` only as an argument. The `break` keeps the call reachable.
        let reachable = never_taken(quote!(value), quote!(break '__rtau_tail));
        block = quote!(__rtau_output.pass('__rtau_tail: { #reachable #block }));
    }
    // These braces are of edition 2024, so the body's last temporaries go before the arguments, as in an `async fn`.
    let timed =
        quote!(::rtau::__private::Timed::new(#site, __rtau_output, async move { #bindings #apply_output #block }));

    let tail = if stays_async {
        quote!(#timed.await)
    } else {
        let output = output.map_or_else(|| quote!(()), ToTokens::to_token_stream);
        signature.output = parse_quote!(-> impl ::core::future::Future<Output = #output>);
        signature.asyncness = None;
        timed
    };
    function.header = signature.into_token_stream();
    let start = quote!(let __rtau_output = ::rtau::__private::Output::UNKNOWN;);
    Ok(refill(body, quote!(#inner_attributes #start #learn_output #tail)))
}

fn output_of(signature: &Signature) -> Option<&Type> {
    let ReturnType::Type(_, output) = &signature.output else { return None };
    Some(if let Type::Paren(fragment) = &**output { &fragment.elem } else { output })
}

/// The new body of a function that does nothing but return `async { … }` or `Box::pin(async { … })`. This is how
/// `async_trait` and its like leave an `async fn`.
pub fn time_returned_block(body: &Group, site: &TokenStream) -> Option<Group> {
    let timed =
        |block: TokenStream| quote!(::rtau::__private::Timed::new(#site, ::rtau::__private::Output::UNKNOWN, #block));
    let (inner_attributes, block) = body::split_attributes(body);
    let tokens = fragment::open(block.stream());
    let tail = match (parse2(fragment::outline(&tokens)).ok()?, tokens.as_slice()) {
        (Expr::Async(_), _) => timed(block.stream()),
        (Expr::Call(call), [callee @ .., TokenTree::Group(argument)])
            if is_box_pin(&call.func) && call.args.len() == 1 && matches!(call.args[0], Expr::Async(_)) =>
        {
            let argument = refill(argument, timed(argument.stream()));
            quote!(#(#callee)* #argument)
        }
        _ => return None,
    };
    Some(refill(body, quote!(#inner_attributes #tail)))
}

fn is_box_pin(callee: &Expr) -> bool {
    let Expr::Path(callee) = callee else { return false };
    let names: Vec<String> = callee.path.segments.iter().map(|segment| segment.ident.to_string()).collect();
    matches!(names.as_slice(), [.., owner, function] if owner == "Box" && function == "pin")
        && callee.path.segments.iter().all(|segment| segment.arguments.is_none())
}
