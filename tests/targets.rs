//! `view` with several targets, and `edit` with several replacements.

use serde_json::{Value, json};

use crate::support::*;

const CART: &str = "import os\n\n\nclass Cart:\n    @property\n    def total(self):\n        return 1\n\n    def add(self):\n        return 2\n\n\ndef total():\n    return 3\n";
const TESTS: &str =
    "test('parses, then joins', function (t) {\n    t.ok(1);\n});\ncheck('odd', function () {\n    odd();\n});\n";

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("src/cart.py", CART);
    scratch.write("test.js", TESTS);
    scratch.write("a:b", "colon\n");
    scratch
}

fn viewed(scratch: &Scratch, targets: &[&str]) -> String {
    scratch.results([call("view", json!({ "targets": targets }))]).remove(0)
}

fn edits(edits: Value) -> Step {
    call("edit", json!({ "file_path": "src/cart.py", "edits": edits }))
}

#[test]
fn a_target_is_a_file_a_range_a_name_or_a_line() {
    let scratch = project();
    let method = "[src/cart.py:5-7]\n    @property\n    def total(self):\n        return 1\n";
    for target in
        ["src/cart.py:Cart.total", "src/cart.py::Cart::total[case-1]", "src/cart.py:7", "src/cart.py:5-7", "Cart.total"]
    {
        assert_eq!(viewed(&scratch, &[target]), method, "{target}");
    }
    assert_eq!(
        viewed(&scratch, &["src/cart.py:13-,1-1", "src/cart.py:14"]),
        "[src/cart.py:1-1]\nimport os\n[:13-14]\ndef total():\n    return 3\n"
    );
    assert_eq!(
        viewed(&scratch, &["test.js:parses, then joins"]),
        format!("[test.js:1-3]\n{}", &TESTS[..TESTS.find("check").unwrap()])
    );
    assert_has(viewed(&scratch, &["test.js:'odd'"]), "[test.js:4-6]");
}

#[test]
fn a_type_in_a_signature_does_not_own_the_definition() {
    let scratch = project();
    let files = [
        (
            "a.py",
            "class Shop:\n    def pay(self, cart: Cart):\n        wrong()\n\nclass Cart:\n    def pay(self):\n        right()\n",
        ),
        ("a.go", "package a\n\nfunc (s *Shop) pay(c *Cart) { wrong() }\n\nfunc (c *Cart) pay() { right() }\n"),
        (
            "a.js",
            "Shop.prototype.pay = function pay(Cart) { wrong() };\n\nCart.prototype.pay = function pay() { right() };\n",
        ),
        ("a.cpp", "Cart* Shop::pay(Cart* c) { wrong(); }\n\nvoid Cart::pay() { right(); }\n"),
        ("a.java", "class Shop {\n  Cart pay() { wrong(); }\n}\nclass Cart {\n  void pay() { right(); }\n}\n"),
        (
            "a.rs",
            "impl Shop {\n    fn pay(&self) -> Cart { wrong() }\n}\nimpl Cart {\n    fn pay(&self) { right() }\n}\n",
        ),
    ];
    for (name, source) in files {
        scratch.write(name, source);
        for path in ["Cart.pay", "store.Cart.pay"] {
            let text = viewed(&scratch, &[&format!("{name}:{path}")]);
            assert!(text.contains("right()") && !text.contains("wrong()"), "{name}:{path} gave {text}");
        }
    }
}

#[test]
fn another_class_s_method_is_not_passed_off_as_the_one_asked_for() {
    let scratch = project();
    scratch.write("a.py", "class Base:\n    def pay(self):\n        return 1\n\nclass Cart(Base):\n    pass\n");
    let text = viewed(&scratch, &["a.py:Cart.pay"]);
    assert_has(&text, "return 1");
    assert_has(&text, "Cart has no pay of its own");
    scratch.write("a.go", "package cart\n\nfunc Pay() {}\n");
    assert_eq!(viewed(&scratch, &["a.go:cart.Pay"]), "[a.go:3-3]\nfunc Pay() {}\n", "a package is no class");
}

#[test]
fn the_very_name_comes_before_one_that_ends_in_it() {
    let scratch = project();
    scratch.write("a.go", "package a\n\nfunc (c *Cart) Pay() {}\n\nfunc Pay() {}\n");
    scratch.write("a.toml", "[dependencies]\nserde = 1\n\n[dev-dependencies]\nserde = 2\n");
    assert_eq!(viewed(&scratch, &["a.go:Pay"]), "[a.go:5-5]\nfunc Pay() {}\n");
    assert_eq!(viewed(&scratch, &["a.toml:dev-dependencies.serde"]), "[a.toml:5-5]\nserde = 2\n");
}

#[test]
fn one_wrong_target_does_not_spoil_the_others() {
    let all = viewed(&project(), &["a:b", "src/cart.py:add,totl,90-99", "src/kart.py:add", "nowhere"]);
    for part in [
        "[a:b]\ncolon\n",
        "return 2",
        "did you mean total?",
        "90-99 is not in its 14 lines",
        "did you mean cart.py?",
        "named nowhere",
    ] {
        assert_has(&all, part);
    }
}

#[test]
fn a_long_body_lists_what_was_left_out() {
    let scratch = project();
    let methods: String = (0..200).map(|n| format!("    def step_{n}(self):\n        return {n}\n")).collect();
    scratch.write("big.py", format!("class Big:\n{methods}"));
    let body = viewed(&scratch, &["big.py:Big"]);
    assert_has(&body, "[lines 81-401 cut: step_39 80, step_40 82, ");
    assert_has(scratch.pando(&["recall", &recall_id(&body)]).ok(), "return 199");
}

#[test]
fn each_target_needs_its_own_permission() {
    let mut scratch = project();
    scratch.write("../outside", "private");
    let read = |scratch: &Scratch, other: &str| {
        scratch.play(&["-p", "Look"], [call("view", json!({ "targets": ["a:b", other] }))]).1.results().remove(0)
    };
    assert_has(read(&scratch, "../outside:1"), "needs permission");
    scratch.config = "[Permissions]\nDeny = ['read(src/cart.py)']".into();
    assert_has(read(&scratch, "src/cart.py:add"), "denies it");
    assert_lacks(read(&scratch, "Cart.add"), "return 2");
}

#[test]
fn edits_replace_span_and_insert() {
    let scratch = project();
    let results = scratch.results([edits(json!([
        { "old": "    def add(", "through": "return 2\n", "new": "    # Gone, and so is return 3.\n" },
        { "oldText": "return 3", "newText": "return 4" },
        { "after": "import os\n", "new": "import sys\n" },
    ]))]);
    assert_eq!(results, ["Edited at line 2, 9-10, 14."]);
    let expected = CART.replace("return 3", "return 4").replace("os\n", "os\nimport sys\n");
    assert_eq!(
        scratch.read("src/cart.py"),
        expected.replace("def add(self):\n        return 2", "# Gone, and so is return 3.")
    );
    scratch.results([edits(json!([{ "old": "return 4", "new": "return five" }, { "old": "five", "new": "5" }]))]);
    assert_has(scratch.read("src/cart.py"), "return 5");
}

#[test]
fn edits_are_made_all_or_none_and_the_sound_ones_need_not_be_sent_again() {
    let scratch = project();
    let retry =
        json!({ "file_path": "src/cart.py", "retry": true, "edits": [{ "old": "return 2", "new": "return 20" }] });
    let results = scratch.results([
        edits(json!([{ "old": "return 1", "new": "return 10" }, { "old": "return", "new": "yield" }, { "old": "os", "through": "nothing", "new": "" }])),
        bash("cp src/cart.py between"),
        call("edit", retry.clone()),
        call("edit", retry),
    ]);
    ["edit 2: old occurs 3 times", "edit 3: through is not in", "\"retry\": true"]
        .iter()
        .for_each(|part| assert_has(&results[0], part));
    assert_eq!(scratch.read("between"), CART);
    assert_eq!(scratch.read("src/cart.py"), CART.replace("return 1", "return 10").replace("return 2", "return 20"));
    assert_has(&results[3], "no edits of this file are waiting");
}

#[test]
fn an_edit_reaches_no_further_than_was_meant() {
    for (text, given, expected) in [
        ("f {\n}\ng {\n}\n", json!([{ "old": "f {\n}", "through": "}\n", "new": "" }]), "f {\n}\ng {\n}\n"),
        ("f {\n  o = {}\n  w\n}\ng", json!([{ "old": "f {\n  o = {}", "through": "\n}\n", "new": "" }]), "g"),
        ("a x", json!([{ "old": "a", "new": "xy" }, { "old": "x", "all": true, "new": "xy" }]), "xy xy"),
        ("f\nend \ng\nend\n", json!([{ "old": "f\n", "through": "end\n", "new": "" }]), "g\nend\n"),
        ("--\na\n--\nb\n", json!([{ "old": "--\na", "through": "--\n", "new": "" }]), "b\n"),
        ("a a b", json!([{ "old": "a", "through": "b", "all": true, "new": "" }]), "a a b"),
        ("a\nc\n", json!([{ "after": "a", "new": "b\n" }]), "a\nb\nc\n"),
        ("a x", json!([{ "old": "a", "new": "x!" }, { "old": "x", "all": true, "new": "y" }]), "y! y"),
    ] {
        let scratch = Scratch::new();
        scratch.write("src/cart.py", text);
        scratch.results([edits(given)]);
        assert_eq!(scratch.read("src/cart.py"), expected);
    }
}

#[test]
fn a_retry_makes_only_the_last_calls_edits_and_each_once() {
    let insert = json!({ "after": "import os\n", "new": "import re\n" });
    let refused = || edits(json!([insert, { "old": "nothing", "new": "" }]));
    let retry = || call("edit", json!({ "file_path": "src/cart.py", "retry": true, "edits": [insert] }));
    let scratch = project();
    let results =
        scratch.results([refused(), edits(json!([{ "old": "nothing", "new": "" }])), retry(), refused(), retry()]);
    assert_has(&results[2], "no edits of this file are waiting");
    assert_eq!(scratch.read("src/cart.py"), CART.replace("os\n", "os\nimport re\n"));
}

#[test]
fn a_mode_that_parts_cannot_have_is_named() {
    let asked = call("view", json!({ "targets": ["src/cart.py:Cart"], "mode": "signatures" }));
    assert_has(project().results([asked]).remove(0), "mode is for whole files");
}
