//! Items as `syn` tells them apart, each with the tokens that the user wrote.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt};
use syn::parse::{ParseStream, Parser};
use syn::{Attribute, Error, Result, Signature, Token, Visibility};

use crate::args::Args;
use crate::fragment;

pub enum Kind {
    /// The signature is that of the [outline](fragment::outline): fit to be read, not to be printed.
    Function(Box<Signature>),
    /// An `impl` block, a trait or a module.
    Block,
    MacroCall,
    Other,
}

pub struct Item {
    pub attributes: Vec<Attribute>,
    pub kind: Kind,
    /// The visibility, and `default`.
    pub qualifiers: TokenStream,
    /// From there up to the body, or to the end if there is none.
    pub header: TokenStream,
    /// Unopened, so that it keeps its meaning whatever it holds.
    pub body: Option<Group>,
}

/// The contents of a pair of braces.
pub struct Contents {
    pub inner_attributes: TokenStream,
    pub items: Vec<Item>,
    /// From the first token that starts no item.
    pub rest: TokenStream,
}

impl Contents {
    /// Reads items for as long as they are `wanted`. The error says why the rest is no item.
    pub fn parse(tokens: TokenStream, wanted: impl Fn(&Item) -> bool) -> (Self, Option<Error>) {
        let tokens = fragment::open(tokens);
        let mut rest = tokens.as_slice();
        let mut contents = Self { inner_attributes: TokenStream::new(), items: Vec::new(), rest: TokenStream::new() };
        let parser = |input: ParseStream| {
            contents.inner_attributes = take(input, &mut rest, Attribute::parse_inner)?.1.iter().cloned().collect();
            while !input.is_empty() {
                let mut after = rest;
                let item = Item::parse(input, &mut after)?;
                if !wanted(&item) {
                    break;
                }
                contents.items.push(item);
                rest = after;
            }
            Ok(())
        };
        let error = parser.parse2(fragment::outline(&tokens)).err();
        contents.rest = rest.iter().cloned().collect();
        (contents, error)
    }
}

impl Item {
    /// The item that an attribute was put on.
    pub fn from_stream(tokens: TokenStream) -> Result<Self> {
        let tokens = fragment::open(tokens);
        (|input: ParseStream| Self::parse(input, &mut tokens.as_slice())).parse2(fragment::outline(&tokens))
    }

    /// `input` is the outline of `tokens`. Both advance past the item.
    fn parse(input: ParseStream, tokens: &mut &[TokenTree]) -> Result<Self> {
        let (_, attributes) = take(input, tokens, Attribute::parse_outer)?;
        let attributes = Attribute::parse_outer.parse2(attributes.iter().cloned().collect())?;
        let ((), qualifiers) = take(input, tokens, parse_qualifiers)?;
        let (kind, rest) = take(input, tokens, parse_kind)?;
        let (header, body) = match rest {
            [header @ .., TokenTree::Group(body)] if body.delimiter() == Delimiter::Brace => {
                (header, Some(body.clone()))
            }
            _ => (rest, None),
        };
        let (qualifiers, header) = (qualifiers.iter().cloned().collect(), header.iter().cloned().collect());
        Ok(Self { attributes, kind, qualifiers, header, body })
    }

    /// Removes the attribute that an enclosing block put here, so that the item's own replaces it.
    pub fn take_inherited(&mut self) -> Option<Args> {
        let mut inherited = None;
        self.attributes.retain(|attribute| {
            let args = is_profiled(attribute).then(|| attribute.parse_args());
            let Some(Ok(args @ Args { inherited: true, .. })) = args else { return true };
            inherited = Some(args);
            false
        });
        inherited
    }
}

impl ToTokens for Item {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        tokens.append_all(&self.attributes);
        self.qualifiers.to_tokens(tokens);
        self.header.to_tokens(tokens);
        self.body.to_tokens(tokens);
    }
}

pub fn is_profiled(attribute: &Attribute) -> bool {
    let path: Vec<String> = attribute.path().segments.iter().map(|segment| segment.ident.to_string()).collect();
    path == ["profiled"] || path == ["rtau", "profiled"]
}

/// Whether the attribute's path starts with one of `names`.
pub fn is_any(attribute: &Attribute, names: &[&str]) -> bool {
    attribute.path().segments.first().is_some_and(|first| names.iter().any(|name| first.ident == name))
}

fn parse_qualifiers(input: ParseStream) -> Result<()> {
    input.parse::<Visibility>()?;
    if !input.peek2(Token![!]) && !input.peek2(Token![::]) {
        input.parse::<Option<Token![default]>>()?;
    }
    Ok(())
}

fn parse_kind(input: ParseStream) -> Result<Kind> {
    // `syn::Item` keeps no signature of a function that has no body.
    if input.fork().parse::<Signature>().is_ok() {
        let signature = input.parse()?;
        input.parse::<TokenTree>()?;
        return Ok(Kind::Function(Box::new(signature)));
    }
    Ok(match input.parse()? {
        syn::Item::Impl(_) | syn::Item::Trait(_) | syn::Item::Mod(_) => Kind::Block,
        syn::Item::Macro(call) if call.ident.is_none() => Kind::MacroCall,
        _ => Kind::Other,
    })
}

/// Runs `parser`, and takes as many of `tokens` as it read.
fn take<'a, T>(
    input: ParseStream,
    tokens: &mut &'a [TokenTree],
    parser: fn(ParseStream) -> Result<T>,
) -> Result<(T, &'a [TokenTree])> {
    let start = input.cursor();
    let parsed = parser(input)?;
    let cursors = std::iter::successors(Some(start), |cursor| Some(cursor.token_tree()?.1));
    let count = cursors.take_while(|cursor| *cursor != input.cursor()).count();
    let (taken, rest) = tokens.split_at(count);
    *tokens = rest;
    Ok((parsed, taken))
}
