use std::path::Path;

use pando_plugin::{Outliner, Symbol};
use proptest::prelude::*;

use crate::TreeSitter;

/// Each sample is `=== file name`, its text, `---`, and its outline.
fn samples() -> impl Iterator<Item = (&'static str, &'static str, &'static str)> {
    include_str!("samples.txt").split("=== ").skip(1).map(|sample| {
        let (path, rest) = sample.split_once('\n').unwrap();
        let (text, expected) = rest.rsplit_once("---\n").unwrap();
        (path, text, expected)
    })
}

fn outline(path: &str, text: &str) -> Option<Vec<Symbol>> {
    TreeSitter.outline(Path::new(path), text)
}

fn table(symbols: &[Symbol]) -> String {
    let row = |Symbol { kind, name, signature, line, end_line, depth }: &Symbol| {
        format!("{}{line}-{end_line} {kind} {name} | {signature}\n", "  ".repeat(*depth as usize))
    };
    symbols.iter().map(row).collect()
}

#[test]
fn each_language_lists_its_declarations() {
    for (path, text, expected) in samples() {
        let actual = table(&outline(path, text).unwrap_or_default());
        assert!(actual == expected, "{path} gave:\n{actual}");
    }
}

#[test]
fn crlf_and_a_bom_change_nothing() {
    for (path, text, _) in samples() {
        assert_eq!(outline(path, &format!("\u{feff}{}", text.replace('\n', "\r\n"))), outline(path, text), "{path}");
    }
}

#[test]
fn a_comment_opener_in_a_string_hides_no_code() {
    let symbols = outline("a.rs", "const G: &str = \"a/*\";\nfn b() {}\n").unwrap();
    assert_eq!(table(&symbols), "1-1 variable G | const G: &str = \"a/*\"\n2-2 function b | fn b()\n");
}

#[test]
fn an_unknown_language_or_a_broken_file_has_no_outline() {
    for (path, text) in
        [("a.zig", "fn b() void {}"), ("a.py", "def f(:\n"), ("a.rs", "fn f() {"), ("a.c", "}} ) (\n+ {\n")]
    {
        assert_eq!(outline(path, text), None, "{path}");
    }
}

#[test]
fn deep_nesting_overflows_no_stack_or_scanner() {
    let nested = |open: &str, close: &str| format!("{}{}", open.repeat(10_000), close.repeat(10_000));
    let stairs = |line: &str| (0..600).map(|depth| format!("{}{line}\n", " ".repeat(depth))).collect::<String>();
    for (path, text) in [
        ("a.rs", nested("mod a {", "}")),
        ("a.js", format!("x = {}", nested("[", "]"))),
        ("a.c", format!("int {}f;", "*".repeat(10_000))),
        ("a.json", nested("[", "]")),
        ("a.md", nested("> ", "")),
        ("a.yaml", nested("- ", "")),
        ("a.yaml", stairs("a:")),
        ("a.py", stairs("if a:")),
        ("a.py", format!("x = {}", nested("f'{", "}'"))),
        ("a.rb", nested("\"#{", "}\"")),
        ("a.rb", format!("f({})", "<<A, ".repeat(600))),
        ("a.rb", format!("x = <<{0}\n{0}\n", "A".repeat(300))),
        ("a.sh", format!("cat {}", "<<A ".repeat(600))),
        ("a.php", format!("<?php {}", "<<<A\n{$a[".repeat(600))),
        ("a.cs", format!("var a = {};", "$\"{".repeat(600))),
    ] {
        outline(path, &text);
    }
}

proptest! {
    #[test]
    fn a_spoilt_file_never_panics_and_keeps_its_lines_in_range(
        sample in prop::sample::select(samples().collect::<Vec<_>>()),
        at: prop::sample::Index,
        cut in 0usize..30,
        noise in "[(){}<>\"'#/*=:;, \n\ré語\\x00a]{0,4}",
    ) {
        let (path, text, _) = sample;
        let at = text.floor_char_boundary(at.index(text.len()));
        let text = format!("{}{noise}{}", &text[..at], &text[text.floor_char_boundary(at + cut)..]);
        for symbol in outline(path, &text).unwrap_or_default() {
            prop_assert!(1 <= symbol.line && symbol.line <= symbol.end_line, "{symbol:?}");
            prop_assert!(symbol.end_line as usize <= text.lines().count(), "{symbol:?}");
            prop_assert!(!symbol.signature.contains(['\n', '\r']) && !symbol.name.contains('\n'), "{symbol:?}");
        }
    }
}
