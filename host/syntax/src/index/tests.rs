use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use pando_config::{Config, Places};
use pando_workspace::Gate;
use pando_workspace::code::Answers;
use proptest::prelude::*;

use super::*;

struct Project(tempfile::TempDir);

const SHOP: [(&str, &str); 6] = [
    ("shop/__init__.py", "from .tax import rate_for\n"),
    ("shop/tax.py", "def rate_for(zone):\n    return 0.2\n"),
    (
        "shop/cart.py",
        "from shop import rate_for as rate\nclass Cart:\n    @cached\n    def grand_total(self):\n        return rate(1)\n    \
         def pay(self):\n        return self.grand_total()\n",
    ),
    ("shop/other.py", "def rate_for():\n    pass\ndef own(cart):\n    rate_for()\n    cart.pay()\n"),
    ("shop/local.py", "def shadow(rate_for):\n    return rate_for()  # rate_for\n"),
    ("tests/test_cart.py", "from shop.cart import Cart\ndef test_total():\n    assert Cart.grand_total(Cart())\n"),
];

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(path, text)| project.write(path, text));
        project
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join("root").join(path)
    }

    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    fn database(&self) -> PathBuf {
        self.0.path().join("data/index.db")
    }

    fn open(&self, graph: bool) -> Index {
        let rows = Arc::new(CodeIndex::open(&self.database(), &self.path(""), graph).unwrap());
        let places = Places { cwd: self.path(""), home: Some(self.0.path().to_owned()), ..Places::default() };
        let config = Arc::new(Config::load(places, false, &Default::default()).unwrap());
        Index { rows, gate: Gate::new(config.clone(), config.secrets(), None) }
    }

    fn indexed(&self) -> Index {
        let index = self.open(true);
        update(&index);
        index
    }
}

/// An index whose rows are put into words, as the tools have them.
struct Index {
    rows: Arc<CodeIndex>,
    gate: Gate,
}

impl Index {
    fn answers(&self) -> Answers<'_> {
        Answers::new(self.rows.clone(), &self.gate)
    }

    fn search(&self, query: &str, limit: usize) -> Result<String> {
        Ok(self.answers().search(query, limit)?.text)
    }

    fn find_symbol(&self, name: &str, path: Option<&str>, include_body: bool) -> Result<String> {
        Ok(self.answers().find_symbol(name, path, include_body)?.text)
    }

    fn references(&self, name: &str, limit: usize) -> Result<String> {
        Ok(self.answers().references(name, limit)?.text)
    }

    fn impact(&self, name: &str, depth: usize, limit: usize) -> Result<String> {
        Ok(self.answers().impact(name, depth, limit)?.text)
    }
}

fn update(index: &Index) -> IndexStats {
    index.rows.update(&|_, _| {}, &AtomicBool::new(false)).unwrap()
}

fn many_files(count: usize) -> Project {
    let project = Project::new(&[]);
    (0..count).for_each(|at| project.write(&format!("m{at}.py"), &format!("def f{at}(): pass\n")));
    project
}

#[test]
fn an_update_reads_only_what_changed() {
    let project = Project::new(&SHOP);
    let index = project.open(true);
    assert_eq!(update(&index), IndexStats { files: 6, symbols: 8, parsed: 6, ..IndexStats::default() });
    assert_eq!(update(&index).parsed, 0);

    let modified = fs::metadata(project.path("shop/tax.py")).unwrap().modified().unwrap();
    project.write("shop/tax.py", "def levy_for(zone):\n    return 0.2\n");
    fs::File::open(project.path("shop/tax.py")).unwrap().set_modified(modified).unwrap();
    fs::remove_file(project.path("shop/other.py")).unwrap();
    assert!(index.find_symbol("tax.rate_for", None, true).unwrap().contains("has changed"));
    assert_eq!(update(&index), IndexStats { files: 5, symbols: 6, parsed: 1, removed: 1, ..IndexStats::default() });
    assert_eq!(index.search("for", 9).unwrap().lines().next(), Some("shop/tax.py:1-2 def levy_for(zone)"));
    assert!(index.find_symbol("rate_for", None, false).unwrap().starts_with("No symbol"));
}

#[test]
fn what_is_not_the_projects_own_code_is_skipped() {
    let code = "function f() {}\n";
    let (minified, huge) = (code.trim().repeat(200), code.repeat(70_000));
    let skipped = ["ignored.js", ".hidden/a.js", "node_modules/a.js", "env/a.js", "a.min.js", "../outside/a.js"];
    let project = Project::new(&skipped.map(|path| (path, code)));
    for (path, text) in [
        (".gitignore", "ignored.js\n"),
        ("env/pyvenv.cfg", ""),
        ("minified.js", &minified),
        ("huge.js", &huge),
        ("binary.js", "function f() {}\0"),
        ("kept.js", code),
    ] {
        project.write(path, text);
    }
    symlink("../outside", project.path("folder")).unwrap();
    symlink("../outside/a.js", project.path("link.js")).unwrap();
    assert_eq!(project.indexed().find_symbol("f", None, false).unwrap(), "kept.js:1 function f()");
}

#[test]
fn the_number_of_files_is_bounded() {
    let project = many_files(3);
    let scan = |most| scan::scan(&project.path(""), most, &AtomicBool::new(false)).unwrap();
    assert_eq!((scan(2).files.len(), scan(2).is_truncated, scan(3).is_truncated), (2, true, false));
}

#[test]
fn a_stopped_update_keeps_its_work() {
    let project = many_files(120);
    let (index, stop) = (project.open(true), AtomicBool::new(false));
    let first = index.rows.update(&|done, _| stop.store(done > 0, Ordering::Relaxed), &stop).unwrap();
    assert!(first.stopped && (1..120).contains(&first.files), "{first:?}");
    assert_eq!(update(&index).parsed, 120 - first.files);
}

#[test]
fn several_updates_may_run_at_once() {
    let project = many_files(60);
    std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| project.indexed()))));
    assert_eq!(update(&project.open(true)), IndexStats { files: 60, symbols: 60, ..IndexStats::default() });
}

#[test]
fn a_damaged_or_foreign_database_is_rebuilt() {
    let project = Project::new(&SHOP);
    let index = project.indexed();
    let sound = fs::read(project.database()).unwrap();
    for bytes in [
        b"rubbish".repeat(999),
        sound[..sound.len() / 2].to_vec(),
        [&sound[..4096], &vec![7; sound.len() - 4096]].concat(),
    ] {
        fs::write(project.database(), bytes).unwrap();
        assert_eq!(update(&index).parsed, 6);
    }
    Connection::open(project.database()).unwrap().pragma_update(None, "user_version", 99).unwrap();
    assert!(index.search("cart", 9).unwrap_err().to_string().contains("pando index"));
    assert_eq!(update(&index).parsed, 6);
}

#[test]
fn without_the_graph_only_search_works_until_it_is_switched_on() {
    let project = Project::new(&SHOP);
    let index = project.open(false);
    update(&index);
    assert!(index.search("grand", 9).unwrap().contains("grand_total"));
    for error in [index.references("a", 9).err(), index.impact("a", 2, 9).err(), index.rows.related_files("a").err()] {
        assert!(error.unwrap().to_string().contains("[TokenOptimization] BuildCodeGraph"));
    }
    assert_eq!(update(&project.open(true)).parsed, 6);
    assert_eq!(update(&index).parsed, 0);
}

#[test]
fn search_splits_names_and_puts_exact_ones_first() {
    let project =
        Project::new(&[("a.ts", "function parseHTTPDate() {}\nfunction dateOfDate() {}\nfunction date() {}\n")]);
    let index = project.indexed();
    for query in ["http date", "parse_http", "parsehttpdate", "parsing AND \"nonsense"] {
        assert_eq!(index.search(query, 9).unwrap(), "a.ts:1 function parseHTTPDate()", "{query}");
    }
    assert_eq!(index.search("date", 1).unwrap(), "a.ts:3 function date()\n… 2 more");
}

#[test]
fn a_symbol_is_found_by_its_path() {
    let project = Project::new(&SHOP);
    let (index, head) = (project.indexed(), "shop/cart.py:4-5 @cached def grand_total(self) (in Cart)");
    for pattern in ["grand_total", "Cart.grand_total", "Cart/grand_total", "shop::cart::Cart::grand_total"] {
        assert_eq!(index.find_symbol(pattern, None, false).unwrap(), head);
    }
    let body = "    @cached\n    def grand_total(self):\n        return rate(1)";
    assert_eq!(index.find_symbol("grand_total", Some("./shop"), true).unwrap(), format!("{head}\n{body}"));
    assert_eq!(index.find_symbol("rate_for", project.path("shop/tax.py").to_str(), false).unwrap().lines().count(), 1);
    assert!(index.find_symbol("Other.grand_total", None, false).unwrap().starts_with("No symbol"));
}

#[test]
fn references_follow_aliases_and_reexports_and_leave_out_namesakes() {
    let project = Project::new(&SHOP);
    let expected = "3 references to tax.rate_for (shop/tax.py:1).\n\
                    shop/__init__.py:1: from .tax import rate_for\n\
                    shop/cart.py:1: from shop import rate_for as rate\n\
                    shop/cart.py:5 Cart.grand_total: return rate(1)";
    assert_eq!(project.indexed().references("tax.rate_for", 9).unwrap(), expected);
}

#[test]
fn impact_is_transitive_and_marks_guesses_and_tests() {
    let project = Project::new(&SHOP);
    let index = project.indexed();
    let expected = "Impact of tax.rate_for (shop/tax.py:1). `?` marks a guess by name.\n\
                    Users (4):\n\
                    shop/__init__.py:1 uses rate_for\n\
                    shop/cart.py:5 Cart.grand_total calls rate_for\n\
                    shop/cart.py:7 Cart.pay calls Cart.grand_total (depth 2)\n\
                    ? shop/other.py:5 own calls Cart.pay (depth 3)\n\
                    Tests (1):\n\
                    tests/test_cart.py:3 test_total calls Cart.grand_total (depth 2)";
    assert_eq!(index.impact("tax.rate_for", 3, 9).unwrap(), expected);
    let cut = index.impact("tax.rate_for", 3, 3).unwrap();
    assert!(cut.contains("… 2 more") && cut.contains("test_total"), "{cut}");
}

#[test]
fn related_files_say_why() {
    let project = Project::new(&SHOP);
    let related = project.indexed().rows.related_files("shop/cart.py").unwrap();
    let related: Vec<_> = related.iter().map(|it| format!("{}: {}", it.path, it.reason)).collect();
    assert_eq!(related, ["tests/test_cart.py: its test, imports it, calls Cart +1", "shop/tax.py: imported by it"]);
}

/// In each, the first file defines `rate`, and `pay` in the second calls it.
const IMPORTS: [[(&str, &str); 2]; 16] = [
    [
        ("src/tax.rs", "pub fn rate() {}"),
        ("src/cart.rs", "use crate::{tax::rate as r, b};\nfn pay() { assert!(r()); }"),
    ],
    [
        ("src/a/tax.rs", "pub fn rate() {}"),
        ("src/a/cart.rs", "pub(crate) use super::tax::{self};\nfn pay() { tax::rate(); }"),
    ],
    [
        ("src/tax/mod.rs", "struct T;\nimpl T { fn rate() {} }"),
        ("src/lib.rs", "mod tax;\nuse tax::T;\nfn pay() { T::rate(); }"),
    ],
    [("core/src/tax.rs", "pub fn rate() {}"), ("cli/src/main.rs", "use shop_core::tax::*;\nfn pay() { rate(); }")],
    [("src/shop/tax.py", "def rate(): pass"), ("cart.py", "def pay():\n    import shop.tax as t\n    t.rate()")],
    [("a/tax.py", "def rate(): pass"), ("a/b/cart.py", "from .. import (\n  tax,  # why\n)\ndef pay(): tax.rate()")],
    [
        ("tax/index.ts", "export const rate = () => 1;"),
        ("cart.tsx", "import { rate as r } from './tax';\nconst pay = () => r();"),
    ],
    [
        ("tax.js", "exports.rate = function () {};"),
        ("a/cart.js", "const tax = require('../tax.js');\nfunction pay() { tax.rate(); }"),
    ],
    [
        ("tax/a.go", "package tax\nfunc rate() {}\n"),
        ("cart.go", "package main\nimport \"a.org/shop/tax\"\nfunc pay() { tax.rate() }\n"),
    ],
    [
        ("x/Tax.java", "package a.b;\nclass Tax { static void rate() {} }"),
        ("Cart.java", "import a.b.Tax;\nclass Cart {\nvoid pay() { Tax.rate(); } }"),
    ],
    [
        ("Tax.cs", "namespace A.B;\nclass Tax { static void rate() {} }"),
        ("Cart.cs", "using A.B;\nclass Cart {\nvoid pay() { Tax.rate(); } }"),
    ],
    [("include/tax.h", "int rate(void);"), ("cart.cpp", "#include \"tax.h\"\nvoid pay() { rate(); }")],
    [
        ("tax.rb", "module Tax\ndef self.rate; end\nend"),
        ("cart.rb", "require_relative 'tax'\ndef pay\nTax.rate()\nend"),
    ],
    [
        ("Tax.php", "<?php namespace A;\nclass Tax { static function rate() {} }"),
        ("cart.php", "<?php use A\\Tax;\nfunction pay() { Tax::rate(); }"),
    ],
    [
        ("lua/a/tax.lua", "local M = {}\nfunction M.rate() end"),
        ("cart.lua", "local tax = require('a.tax')\nfunction pay() tax.rate() end"),
    ],
    [("tax.sh", "rate() { :; }"), ("cart.sh", ". \"$HERE/tax.sh\"\npay() { rate; }")],
];

#[test]
fn each_language_links_through_its_imports() {
    for files @ [(tax, _), (cart, _)] in IMPORTS {
        let project = Project::new(&files);
        let index = project.indexed();
        let impact = index.impact("rate", 1, 9).unwrap();
        assert!(impact.contains("pay calls") && !impact.contains('?'), "{cart}: {impact}");
        for (from, to, reason) in [(cart, tax, "imported by it"), (tax, cart, "imports it")] {
            let related = index.rows.related_files(from).unwrap();
            assert!(related.iter().any(|it| it.path == to && it.reason.contains(reason)), "{from}: {related:?}");
        }
    }
}

#[test]
fn any_text_is_safe_as_a_query() {
    let project = Project::new(&SHOP);
    let index = project.indexed();
    proptest!(ProptestConfig::with_cases(48), |(query in "(cart|NEAR|OR|[\"'*^:(){}%_./ \\x00é語\u{345}-]){0,6}", limit: usize)| {
        prop_assert!(index.search(&query, limit).is_ok() && index.find_symbol(&query, Some(&query), true).is_ok());
        prop_assert!(index.references(&query, limit).is_ok() && index.impact(&query, limit, limit).is_ok());
        prop_assert!(index.rows.related_files(&query).is_ok());
    });
}

proptest! {
    #[test]
    fn a_spoilt_file_never_panics(
        (path, text) in prop::sample::select(IMPORTS.concat()),
        at: prop::sample::Index,
        cut in 0usize..6,
        noise in "[(){}\"'#/*=:;,. \né語a]{0,4}",
    ) {
        let at = at.index(text.len());
        let text = format!("{}{noise}{}", &text[..at], &text[text.len().min(at + cut)..]);
        let record = record::of(path, text.as_bytes(), true);
        prop_assert!(record.uses.values().flatten().all(|site| (1..=text.lines().count()).contains(&(site.line as usize))));
    }
}
