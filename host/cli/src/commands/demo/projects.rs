//! The demo's project, in the language of whichever toolchain is there.

pub(super) struct Project {
    pub program: &'static str,
    pub test: &'static str,
    pub source: &'static str,
    pub fixes: [(&'static str, &'static str); 2],
    pub files: fn() -> Vec<(&'static str, String)>,
}

pub(super) const ALL: [Project; 2] = [
    Project {
        program: "cargo",
        test: "cargo test",
        source: "src/lib.rs",
        fixes: [
            ("cents * TAX_PERCENT / 100", "(cents * TAX_PERCENT + 50) / 100"),
            ("cents > FREE_SHIPPING_FROM", "cents >= FREE_SHIPPING_FROM"),
        ],
        files: || {
            let test = |(name, call, expected)| {
                format!("#[test]\nfn {name}() {{\n    assert_eq!(shop::{call}, {expected});\n}}\n\n")
            };
            let manifest = "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n";
            vec![
                ("Cargo.toml", manifest.to_owned()),
                ("src/lib.rs", RUST.to_owned()),
                ("tests/prices.rs", cases().map(test).collect()),
            ]
        },
    },
    Project {
        program: "python3",
        test: "python3 -m unittest -v",
        source: "shop.py",
        fixes: [
            ("cents * TAX_PERCENT // 100", "(cents * TAX_PERCENT + 50) // 100"),
            ("cents > FREE_SHIPPING_FROM", "cents >= FREE_SHIPPING_FROM"),
        ],
        files: || {
            let test = |(name, call, expected)| {
                format!("    def test_{name}(self):\n        self.assertEqual(shop.{call}, {expected})\n\n")
            };
            let tests: String = cases().map(test).collect();
            vec![
                ("shop.py", PYTHON.to_owned()),
                (
                    "test_shop.py",
                    format!("import unittest\n\nimport shop\n\n\nclass Prices(unittest.TestCase):\n{tests}"),
                ),
            ]
        },
    },
];

/// Each test's name, call and expected value. The last two fail.
fn cases() -> impl Iterator<Item = (String, String, u32)> {
    let passing = (1..=20).flat_map(|dollars: u32| {
        let cents = dollars * 100;
        [("tax", dollars * 19), ("shipping", 490), ("total", dollars * 119 + 490)].map(|(function, expected)| {
            (format!("{function}_on_{dollars}_dollars"), format!("{function}({cents})"), expected)
        })
    });
    let failing = [("tax_rounds_half_up", "tax(250)", 48), ("shipping_is_free_at_the_threshold", "shipping(5000)", 0)];
    passing.chain(failing.map(|(name, call, expected)| (name.to_owned(), call.to_owned(), expected)))
}

const RUST: &str = "\
//! Prices, in cents.

const TAX_PERCENT: u32 = 19;
const SHIPPING: u32 = 490;
const FREE_SHIPPING_FROM: u32 = 5000;

/// The tax on an amount, rounded half up.
pub fn tax(cents: u32) -> u32 {
    cents * TAX_PERCENT / 100
}

/// Free from the threshold on.
pub fn shipping(cents: u32) -> u32 {
    if cents > FREE_SHIPPING_FROM { 0 } else { SHIPPING }
}

/// What the customer pays.
pub fn total(cents: u32) -> u32 {
    cents + tax(cents) + shipping(cents)
}
";

const PYTHON: &str = r#""""Prices, in cents."""

TAX_PERCENT = 19
SHIPPING = 490
FREE_SHIPPING_FROM = 5000


def tax(cents):
    """The tax on an amount, rounded half up."""
    return cents * TAX_PERCENT // 100


def shipping(cents):
    """Free from the threshold on."""
    return 0 if cents > FREE_SHIPPING_FROM else SHIPPING


def total(cents):
    """What the customer pays."""
    return cents + tax(cents) + shipping(cents)
"#;
