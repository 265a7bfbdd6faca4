//! The hand-over of an `async fn`'s arguments to an `async` block.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{format_ident, quote};
use syn::{Attribute, FnArg, Meta, Pat, PatIdent, Signature, parse_quote};

use crate::item::is_any;

/// Makes every parameter a plain name, and returns the statements that bind the user's patterns to those names in an
/// `async move` block.
///
/// Left to itself, the block would capture only what the body uses, in the order of use. The statements do what the
/// compiler does for an `async fn`, so every argument is dropped at the same point as there.
pub fn hand_over(signature: &mut Signature) -> TokenStream {
    let mut names = Vec::new();
    let mut bindings = TokenStream::new();
    for parameter in &mut signature.inputs {
        match parameter {
            // `self` cannot be bound again. As a capture it outlives the block's variables, as a first argument must.
            FnArg::Receiver(receiver) => {
                let (conditions, receiver) = (only(&receiver.attrs, &["cfg"]), &receiver.self_token);
                bindings.extend(quote!(#conditions let _ = &#receiver;));
            }
            FnArg::Typed(parameter) => {
                let conditions = only(&parameter.attrs, &["cfg"]);
                let lints = only(&parameter.attrs, &["allow", "expect", "warn", "deny", "forbid", "cfg_attr"]);
                let own_name = simple_name(&parameter.pat).filter(|name| !names.contains(name));
                let name = own_name.clone().unwrap_or_else(|| format_ident!("__arg{}", names.len()));
                let pattern = std::mem::replace(&mut *parameter.pat, Pat::Verbatim(quote!(#name)));
                parameter.attrs.iter_mut().for_each(drop_expectation);
                bindings.extend(if own_name.is_some() {
                    // Without the call, clippy takes `let _name = _name;` for a mistake.
                    quote!(#conditions #lints let #pattern = ::core::convert::identity(#name);)
                } else {
                    quote!(#conditions let mut #name = #name; #conditions #lints let #pattern = #name;)
                });
                names.push(name);
            }
        }
    }
    bindings
}

fn only(attributes: &[Attribute], names: &[&str]) -> TokenStream {
    let chosen = attributes.iter().filter(|attribute| is_any(attribute, names));
    quote!(#(#chosen)*)
}

/// The name in `name` or `mut name`, marked as generated so that lints speak only of the user's binding.
fn simple_name(pattern: &Pat) -> Option<Ident> {
    let Pat::Ident(PatIdent { by_ref: None, subpat: None, ident, .. }) = pattern else { return None };
    let mut name = ident.clone();
    name.set_span(Span::call_site().located_at(name.span()));
    // A capital may start the name of a unit struct, which binds nothing.
    (!name.to_string().starts_with(char::is_uppercase)).then_some(name)
}

/// An `expect` moves to the binding, where the lint now arises. The parameter keeps it as an `allow`.
fn drop_expectation(attribute: &mut Attribute) {
    if let Meta::List(list) = &attribute.meta
        && list.path.is_ident("expect")
    {
        let lints = &list.tokens;
        *attribute = parse_quote!(#[allow(#lints)]);
    }
}
