//! Matches functions to a select file, before the compiler has named them.
//!
//! The name of a free function follows from its module. That of a method has the full paths of its type and trait,
//! which only the compiler knows, so a line that spells those out is matched without its paths and generic arguments.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use proc_macro2::{TokenStream, TokenTree};
use rtau_writer::select::Selection;
use rtau_writer::typed_file;

use super::tokens::{as_name, is_punct, is_word, with_depth};

/// What stands before a function's own name in the name of its timer.
#[derive(Clone)]
pub struct Owner {
    pub path: String,
    /// The type and the trait, if this is an `impl` block.
    pub block: Option<Block>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Block {
    of_type: String,
    pub of_trait: Option<String>,
}

impl Owner {
    pub fn child(&self, name: &str) -> Self {
        Self { path: format!("{}::{name}", self.path), block: None }
    }

    /// `header` is what stands between `impl` and the body.
    pub fn impl_block(&self, header: &[TokenTree], is_defined_here: impl Fn(&str) -> bool) -> Self {
        let header = header.split(|token| is_word(token, &["where"])).next().unwrap_or_default();
        let (of_trait, of_type) = split_at_word(header, "for").map_or((None, header), |(a, b)| (Some(a), b));
        let block = Block { of_type: last_name(of_type), of_trait: of_trait.map(last_name) };
        let (module, bare) = (&self.path, &block.of_type);
        let generic = if of_type.last().is_some_and(|last| is_punct(last, ">")) { "<_>" } else { "" };
        let path = match &block.of_trait {
            None if is_defined_here(bare) => format!("{module}::{bare}{generic}"),
            None => format!("{module}::<impl {bare}{generic}>"),
            Some(name) if is_defined_here(bare) => format!("<{module}::{bare}{generic} as {name}>"),
            Some(name) if is_defined_here(name) => format!("<{bare}{generic} as {module}::{name}>"),
            Some(name) => format!("{module}::<impl {name} for {bare}{generic}>"),
        };
        Self { path, block: Some(block) }
    }
}

fn split_at_word<'a>(tokens: &'a [TokenTree], word: &str) -> Option<(&'a [TokenTree], &'a [TokenTree])> {
    let index = with_depth(tokens).position(|(depth, token)| depth == 0 && is_word(token, &[word]))?;
    Some((&tokens[..index], &tokens[index + 1..]))
}

/// `Grid` in `&mut heat::Grid<f64>`, and nothing in a slice or a tuple.
fn last_name(tokens: &[TokenTree]) -> String {
    let outside = with_depth(tokens).filter(|(depth, _)| *depth == 0).map(|(_, token)| token);
    outside.last().and_then(as_name).unwrap_or_default()
}

/// The block and the method in `a::Grid<u8>::f`, `<a::Grid as b::Solver>::f` or `c::<impl b::Solver for a::Grid>::f`.
fn parse_method(name: &str) -> Option<(Block, String)> {
    let (owner, method) = name.rsplit_once("::")?;
    let lex = |text: &str| Some(text.parse::<TokenStream>().ok()?.into_iter().collect::<Vec<_>>());
    let inside = owner.strip_suffix('>')?;
    let (of_type, of_trait) = if let Some((_, header)) = inside.split_once("<impl ") {
        let header = lex(header)?;
        split_at_word(&header, "for").map_or((last_name(&header), None), |(a, b)| (last_name(b), Some(last_name(a))))
    } else if let Some(qualified) = inside.strip_prefix('<') {
        split_at_word(&lex(qualified)?, "as").map(|(a, b)| (last_name(a), Some(last_name(b))))?
    } else {
        (last_name(&lex(owner)?), None)
    };
    Some((Block { of_type, of_trait }, method.to_owned()))
}

#[derive(Default)]
pub struct Filter {
    pub selection: Selection,
    /// The lines that name a method in full.
    methods: HashMap<(Block, String), String>,
}

impl Filter {
    pub fn read(file: Option<&Path>) -> Result<Self> {
        let Some(file) = file else { return Ok(Self::default()) };
        let text = typed_file::read(file)?;
        let names = typed_file::lines(&text).filter_map(|(_, line)| typed_file::unquote(line).split(" [{").next());
        let methods = names.filter_map(|name| Some((parse_method(name)?, name.to_owned()))).collect();
        Ok(Self { selection: Selection::read(file)?, methods })
    }

    pub fn keeps(&self, owner: &Owner, function: &str, file: &Path) -> bool {
        let spelt_out = owner.block.clone().and_then(|block| self.methods.get(&(block, function.to_owned())));
        self.selection.keeps(spelt_out.unwrap_or(&owner.child(function).path), file.to_str())
    }
}
