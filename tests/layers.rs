//! Imports go one way: among the modules of any one folder there is no cycle, and the runtime's layers keep their order.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use syn::visit::{self, Visit};

type Module = Vec<String>;
/// For each module, the siblings that it or its children import.
type Imports = BTreeMap<Module, BTreeSet<Module>>;

/// Each imports only from those before it.
const LAYERS: [&str; 8] = ["sys", "record", "settings", "services", "output", "runtime", "api", "abi"];

/// The paths in a file, but for its tests.
#[derive(Default)]
struct Paths(Vec<Module>);

impl Paths {
    fn add_tree(&mut self, mut start: Module, tree: &syn::UseTree) {
        match tree {
            syn::UseTree::Path(path) => {
                start.push(path.ident.to_string());
                self.add_tree(start, &path.tree);
            }
            syn::UseTree::Name(syn::UseName { ident }) | syn::UseTree::Rename(syn::UseRename { ident, .. }) => {
                self.0.push([start, vec![ident.to_string()]].concat());
            }
            syn::UseTree::Glob(_) => self.0.push(start),
            syn::UseTree::Group(group) => group.items.iter().for_each(|tree| self.add_tree(start.clone(), tree)),
        }
    }
}

impl Visit<'_> for Paths {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        self.add_tree(Vec::new(), &item.tree);
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.0.push(path.segments.iter().map(|segment| segment.ident.to_string()).collect());
        visit::visit_path(self, path);
    }

    fn visit_item_mod(&mut self, item: &syn::ItemMod) {
        if item.ident != "tests" {
            visit::visit_item_mod(self, item);
        }
    }
}

fn read(folder: &Path, module: &[String], files: &mut BTreeMap<Module, Vec<Module>>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = if ["mod", "lib"].contains(&name) { module.to_vec() } else { [module, &[name.to_owned()]].concat() };
        if name == "tests" {
        } else if path.is_dir() {
            read(&path, &own, files);
        } else {
            let mut paths = Paths::default();
            paths.visit_file(&syn::parse_file(&fs::read_to_string(&path).unwrap()).unwrap());
            files.insert(own, paths.0);
        }
    }
}

/// From the crate's root. `None` for a path that starts with neither `crate` nor `super`.
fn resolve(module: &[String], path: &[String]) -> Option<Module> {
    let supers = path.iter().take_while(|segment| *segment == "super").count();
    match path.first()?.as_str() {
        "crate" => Some(path[1..].to_vec()),
        "super" => Some([&module[..module.len() - supers], &path[supers..]].concat()),
        _ => None,
    }
}

fn imports_of(package: &str) -> Imports {
    let mut files = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(package).join("src"), &[], &mut files);
    // A name that a folder re-exports belongs to the child that has it.
    let origin = |parent: &[String], name: &String| {
        let children = files[parent].iter().map(|path| path.strip_prefix(&["self".to_owned()]).unwrap_or(path));
        let children = children.filter(|path| path.len() > 1 && path.last() == Some(name)).map(|path| &path[0]);
        [name]
            .into_iter()
            .chain(children)
            .map(|child| [parent, std::slice::from_ref(child)].concat())
            .find(|it| files.contains_key(it))
    };
    let mut imports = Imports::new();
    for (module, paths) in &files {
        for target in paths.iter().filter_map(|path| resolve(module, path)) {
            let shared = module.iter().zip(&target).take_while(|(a, b)| a == b).count();
            let sibling =
                target.get(shared).filter(|_| shared < module.len()).and_then(|name| origin(&module[..shared], name));
            if let Some(sibling) = sibling.filter(|sibling| sibling[..] != module[..=shared]) {
                imports.entry(module[..=shared].to_vec()).or_default().insert(sibling);
            }
        }
    }
    imports
}

/// What is left when every module that imports nothing, or that nothing imports, is taken away again and again.
fn on_cycles(mut imports: Imports) -> Vec<String> {
    loop {
        let before = imports.clone();
        imports.retain(|module, targets| {
            targets.iter().any(|target| before.contains_key(target))
                && before.values().any(|others| others.contains(module))
        });
        if imports.len() == before.len() {
            return imports.keys().map(|module| module.join("::")).collect();
        }
    }
}

#[test]
fn no_modules_import_each_other() {
    for package in ["profiler-core", "profiler-perf", "profiler-mpi-layer"] {
        let mut imports = imports_of(package);
        // A node, its meter, its calls and its frames point at each other. They are one data structure in several files.
        imports.retain(|module, _| !(module.len() > 1 && module[0] == "record"));
        assert_eq!(on_cycles(imports), [""; 0], "in {package}");
    }
}

#[test]
fn the_runtimes_layers_keep_their_order_and_services_know_neither_each_other_nor_the_output() {
    let position =
        |layer: &String| LAYERS.iter().position(|known| known == layer).expect("a new layer needs its place");
    let imports = imports_of("profiler-core");
    assert!(imports[&vec!["runtime".to_owned()]].contains(&vec!["services".to_owned()]));
    for (module, target) in
        imports.iter().flat_map(|(module, targets)| targets.iter().map(move |target| (module, target)))
    {
        let is_allowed = match (&module[..], &target[..]) {
            ([layer], [other]) => position(other) < position(layer) && (layer != "output" || other != "services"),
            ([layer, _], _) => layer != "services",
            _ => true,
        };
        assert!(is_allowed, "{} imports {}", module.join("::"), target.join("::"));
    }
}

#[test]
fn a_cycle_is_found() {
    let module = |name: &str| vec![name.to_owned()];
    let edges = [("a", "b"), ("b", "c"), ("c", "b"), ("d", "e")];
    assert_eq!(on_cycles(edges.map(|(from, to)| (module(from), [module(to)].into())).into()), ["b", "c"]);
}
