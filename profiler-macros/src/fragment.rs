//! Keeping the grouping of `macro_rules!` fragments.
//!
//! A fragment such as `$n:expr` arrives in invisible delimiters. The compiler honours them inside a group that we hand
//! back unopened, and ignores them among tokens that we have taken apart:
//!
//! ```text
//! const X: u32 = 2 * $n;    with $n = 1 + 2    is 6
//! const X: u32 = 2 * 1 + 2;                    is 4
//! ```
//!
//! So whatever is taken apart goes through [`open`], which puts real delimiters in their place. The tokens do not say
//! what kind of fragment they were. Parentheses serve for all that need any: expressions, types and patterns. They
//! carry the attribute's span, which keeps `unused_parens` quiet.

use proc_macro2::{Delimiter, Group, Spacing, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::Parser;
use syn::{Expr, Lit, Macro, Pat, PathArguments, Type, TypePath, parse2};

/// Whether taking `tokens` apart would lose the grouping of a fragment.
pub fn has_fragment(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::None))
}

/// The tokens, with no invisible delimiters among them. Groups stay unopened.
pub fn open(tokens: TokenStream) -> Vec<TokenTree> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    let mut opened = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token {
            TokenTree::Group(group) if group.delimiter() == Delimiter::None => {
                let contents = open(group.stream());
                opened.extend(delimit(contents, opened.last(), tokens.get(index + 1)));
            }
            _ => opened.push(token.clone()),
        }
    }
    opened
}

/// Opens the groups too, for code that `syn` will print again. It hands attributes and macro input back unopened.
pub fn open_deeply(tokens: TokenStream) -> TokenStream {
    let mut opened: Vec<TokenTree> = Vec::new();
    for token in open(tokens) {
        let is_input = matches!(opened.as_slice(), [.., TokenTree::Ident(_), bang] if is_punct(bang, '!'));
        opened.push(match token {
            TokenTree::Group(group) if !is_input && !opened.last().is_some_and(|last| is_punct(last, '#')) => {
                refill(&group, open_deeply(group.stream())).into()
            }
            other => other,
        });
    }
    opened.into_iter().collect()
}

/// A copy of opened tokens for `syn` to read, token for token, with nothing between braces.
///
/// Empty braces are valid wherever full ones are. Statements are thus never parsed, which saves build time, and
/// syntax that `syn` does not know yet is no obstacle in a body.
pub fn outline(tokens: &[TokenTree]) -> TokenStream {
    let copy = |token: &TokenTree| match token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => refill(group, TokenStream::new()).into(),
        TokenTree::Group(group) => refill(group, outline(&open(group.stream()))).into(),
        other => other.clone(),
    };
    tokens.iter().map(copy).collect()
}

/// Other contents in the same delimiters, whose span decides the edition's rule for tail temporaries.
pub fn refill(group: &Group, contents: TokenStream) -> Group {
    let mut refilled = Group::new(group.delimiter(), contents);
    refilled.set_span(group.span());
    refilled
}

/// What stands for a fragment between the tokens `before` and `next`.
fn delimit(fragment: Vec<TokenTree>, before: Option<&TokenTree>, next: Option<&TokenTree>) -> TokenStream {
    let shape = outline(&fragment);
    let fragment: TokenStream = fragment.into_iter().collect();
    let kind = parse2::<Type>(shape.clone()).ok();

    let stands_alone = [before, next].into_iter().flatten().all(|neighbour| is_punct(neighbour, ','));
    let needs_parentheses = if matches!(kind, Some(Type::Path(_))) {
        // In `x as $t < y`, the `<` would start generic arguments.
        if !next.is_some_and(|next| is_punct(next, '<')) {
            return parse2(open_deeply(fragment.clone())).map_or(fragment, with_turbofish);
        }
        true
    } else if parse2::<Lit>(shape.clone()).is_ok() {
        // `-1` is one literal, but `-1.abs()` negates last. A range pattern allows no parentheses.
        matches!(next, Some(TokenTree::Punct(dot)) if dot.as_char() == '.' && dot.spacing() == Spacing::Alone)
    } else {
        shape.clone().into_iter().count() > 1
            && !stands_alone
            && parse2::<Macro>(shape.clone()).is_err()
            && (kind.is_some()
                || parse2::<Expr>(shape.clone()).is_ok()
                || Pat::parse_multi_with_leading_vert.parse2(shape).is_ok())
    };
    if needs_parentheses { quote!((#fragment)) } else { fragment }
}

/// `Vec::<u8>` for `Vec<u8>`. A fragment is valid in an expression either way, and written out only the first is.
fn with_turbofish(mut path: TypePath) -> TokenStream {
    for segment in &mut path.path.segments {
        if let PathArguments::AngleBracketed(arguments) = &mut segment.arguments {
            arguments.colon2_token.get_or_insert_default();
        }
    }
    path.into_token_stream()
}

fn is_punct(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}
