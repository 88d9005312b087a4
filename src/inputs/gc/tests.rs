//! Table tests of the mark phase, on reference graphs made by hand.

use super::KernelUses;
use super::exports::Exports;
use super::mark::{Marker, Root};
use super::objects::LinkedObject;
use crate::formats::references::{
    Definition, Export, Global, KernelEntry, Label, Precedence, ReferenceGraph, Referent, is_collected_section,
};
use crate::inputs::extraction::wrap_redirects;

/// Makes an object from definitions such as `weak f: g k1`, which `;` separates. Each is a node, with the symbols that
/// it refers to. A name that starts with `k` is the stub of the kernel of that name, and gets an offload entry.
///
/// The words before a name are `weak`, `comdat`, `hidden`, `versioned`, `static` and `root`.
fn object(text: &'static str) -> LinkedObject<'static> {
    let mut graph = ReferenceGraph::default();
    let mut statics = Vec::new();
    let mut uses = Vec::new();
    for item in text.split(';') {
        let (head, used) = item.split_once(':').unwrap_or((item, ""));
        let name = head.split_whitespace().last().expect("a definition has a name");
        let has = |word| head.split_whitespace().any(|other| other == word);
        let node = graph.add_node(Label::Symbol(name.as_bytes().into()));
        uses.push((node, used));
        if has("root") {
            graph.roots.push(node);
        }

        let mut definition = Definition { node, precedence: Precedence::Strong, export: Export::ByOptions };
        for word in head.split_whitespace() {
            match word {
                "weak" => definition.precedence = Precedence::Weak,
                "comdat" => definition.precedence = Precedence::Undecided,
                "hidden" => definition.export = Export::Never,
                "versioned" => definition.export = Export::Always,
                _ => {}
            }
        }
        let address = if has("static") {
            statics.push((name, node));
            Referent::Node(node)
        } else {
            global(&mut graph, name, Some(definition))
        };
        if name.starts_with('k') {
            graph.kernels.push(KernelEntry { name: name.to_owned(), address: Some(address) });
        }
    }

    for (user, used) in uses {
        for name in used.split_whitespace() {
            let referent = match statics.iter().find(|(other, _)| *other == name) {
                Some(&(_, node)) => Referent::Node(node),
                None => global(&mut graph, name, None),
            };
            graph.add_reference(user, referent);
        }
    }
    LinkedObject { name: "a.o", graph, is_certain: true, is_excluded: false }
}

fn global(graph: &mut ReferenceGraph<'static>, name: &'static str, definition: Option<Definition>) -> Referent {
    Referent::Global(graph.globals.push(Global { name: name.as_bytes().into(), definition, extracts_members: false }))
}

/// A link whose entry point is `main`.
#[derive(Default)]
struct Link {
    objects: Vec<LinkedObject<'static>>,
    exports: Exports,
    wrapped: Vec<String>,
    used_by_library: Vec<&'static str>,
}

impl Link {
    fn of(objects: &[&'static str]) -> Self {
        Self { objects: objects.iter().copied().map(object).collect(), ..Self::default() }
    }

    fn uses(&self) -> KernelUses {
        let redirects = wrap_redirects(&self.wrapped);
        let mut marker = Marker::new(&self.objects, &redirects);
        marker.add_root(b"main", Root::EntryPoint);
        marker.add_roots_of_objects(&self.exports);
        for name in &self.used_by_library {
            marker.add_use_by_library(name.as_bytes(), "lib.so");
        }
        marker.follow_references();
        marker.kernel_uses(|_| true)
    }

    fn unused(&self) -> String {
        Vec::from_iter(self.uses().unused).join(" ")
    }
}

#[test]
fn a_kernel_is_unused_unless_a_root_reaches_one_of_its_stubs() {
    let cases: [(&str, &[&str], &str); 9] = [
        ("a call across objects", &["main: f", "f: k1; g: k2; k1; k2"], "k2"),
        ("a cycle that nothing enters", &["main; f: g; g: f k1; k1: k1"], "k1"),
        ("a constructor", &["main; root init: k1; k1; k2"], "k2"),
        ("a static function of the same name", &["main: f; static f: k1; k1", "static f: k2; k2"], "k2"),
        ("a strong definition displaces a weak one", &["main: f; weak f: k1; k1", "f: k2; k2"], "k1"),
        ("any weak definition may prevail", &["main: f; weak f: k1; k1", "weak f: k2; k2"], ""),
        ("a comdat is not displaced", &["main: f; comdat f: k1; k1", "f: k2; k2"], ""),
        ("one name with two stubs", &["static k1; static k2", "main: k1; static k1; static k2"], "k2"),
        ("a function that registration calls", &["main; atexit: k1; k1; k2"], "k2"),
    ];
    for (case, objects, expected) in cases {
        assert_eq!(Link::of(objects).unused(), expected, "{case}");
    }
}

#[test]
fn a_member_that_may_not_be_extracted_displaces_nothing() {
    let mut link = Link::of(&["main: f; weak f: k1; k1", "f: k2; k2"]);
    link.objects[1].is_certain = false;
    assert_eq!(link.unused(), "");
}

#[test]
fn a_kernel_whose_address_is_unknown_stays() {
    let mut link = Link::of(&["main; k1; k2; k3"]);
    let graph = &mut link.objects[0].graph;
    graph.kernels[0].address = None;
    graph.kernels[1].address = Some(global(graph, "elsewhere", None));
    assert_eq!(link.unused(), "k3");
}

#[test]
fn wrapping_leads_to_the_wrapper_and_to_the_real_function() {
    let mut link = Link::of(&["main: f __real_g", "f; __wrap_f: k1; g: k2; __wrap_g: k3; k1; k2; k3"]);
    link.wrapped = vec!["f".into(), "g".into()];
    assert_eq!(link.unused(), "k3");
}

#[test]
fn exports_are_roots() {
    let objects =
        ["api: k1; other: k2; hidden inner: k3; versioned old: k4; static k1; static k2; static k3; static k4"];
    for (by_default, script, is_excluded, expected) in [
        (false, "", false, "k1 k2 k3"),
        (true, "", false, "k3"),
        (true, "{ global: api; inner; local: *; };", false, "k2 k3"),
        (false, "{ a*; };", false, "k2 k3"),
        (true, "", true, "k1 k2 k3"),
        (true, "{ other; };", true, "k1 k3"),
    ] {
        let mut link = Link::of(&objects);
        link.exports.by_default = by_default;
        link.exports.patterns.add(script).expect("the script is valid");
        link.objects[0].is_excluded = is_excluded;
        assert_eq!(link.unused(), expected, "{by_default} {script} {is_excluded}");
    }
}

#[test]
fn a_shared_library_keeps_what_it_can_bind_to() {
    let mut link = Link::of(&["callback: k1; hidden inner: k2; k1; k2"]);
    link.used_by_library = vec!["callback", "inner", "printf"];
    assert_eq!(link.unused(), "k2");
}

#[test]
fn the_chain_is_the_shortest() {
    let link = Link::of(&["main: far near; far: near; near: k1; k1"]);
    let expected = ["`main` in a.o is the entry point", "and leads to `near` in a.o", "and leads to `k1` in a.o"];
    assert_eq!(link.uses().chains["k1"], expected);
}

#[test]
fn only_plain_code_and_data_are_known_to_be_collected() {
    for name in [".text", ".text._Z1fv", ".data.rel.ro.k", ".tbss.x", ".gcc_except_table.f"] {
        assert!(is_collected_section(name.as_bytes()), "{name}");
    }
    for name in [".init", ".init_array.101", ".ctors", ".textual", "plugins", ".toc", ".text.my_personality"] {
        assert!(!is_collected_section(name.as_bytes()), "{name}");
    }
}
