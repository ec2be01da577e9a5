//! Source files that are not UTF-8.

use encoding_rs::{Encoding, GBK, SHIFT_JIS, WINDOWS_1251};
use serde_json::json;

use crate::support::*;

fn source(encoding: &'static Encoding, comment: &str, code: &str) -> Vec<u8> {
    encoding.encode(&format!("// {comment}\n{code}\n")).0.into_owned()
}

fn replace_all(old: &str, new: &str) -> Step {
    call("edit", json!({ "file_path": "a.c", "old_string": old, "new_string": new, "replace_all": true }))
}

#[test]
fn a_legacy_file_is_read_searched_and_edited_in_its_own_encoding() {
    for (encoding, comment, word, other) in [
        (SHIFT_JIS, "設定を読み込んで、すべての項目を表示する", "項目", "能力"),
        (GBK, "读取配置文件并检查每一个字段", "字段", "名称"),
        (WINDOWS_1251, "Читаем настройки и проверяем поля", "поля", "ключи"),
    ] {
        let scratch = Scratch::new();
        scratch.write("a.c", source(encoding, comment, r#"char *p = "a\b";"#));
        let grep = call("grep", json!({ "pattern": word }));
        let results = scratch.results([view("a.c"), grep, replace_all("\\", "/"), replace_all(word, other)]);
        for read in &results[..2] {
            assert!(read.contains(comment) && read.contains("[not UTF-8; its encoding is guessed"), "{read}");
        }
        let expected = source(encoding, &comment.replace(word, other), r#"char *p = "a/b";"#);
        assert_eq!(std::fs::read(scratch.work.join("a.c")).unwrap(), expected, "{results:?}");
    }
}

#[test]
fn a_wrong_guess_corrupts_nothing() {
    // Each ends in the byte of a backslash, and is too little to tell the encoding by.
    for comment in ["表", "ソ", "能", "十", "ｱ表"] {
        let scratch = Scratch::new();
        scratch.write("a.c", source(SHIFT_JIS, comment, r"a\b"));
        let results = scratch.results([replace_all("\\", "/"), replace_all("b", "図"), replace_all("a", "c")]);
        let bytes = std::fs::read(scratch.work.join("a.c")).unwrap();
        let text = SHIFT_JIS.decode(&bytes).0;
        let sound = [r"c\b", "c/b", r"c\図", "c/図"].map(|code| format!("// {comment}\n{code}\n"));
        assert!(sound.iter().any(|sound| *sound == text), "{text:?} after {results:?}");
    }
}

#[test]
fn utf8_with_a_stray_byte_is_read_and_searched_as_utf8_and_is_not_edited() {
    for mark in ["", "\u{feff}"] {
        let (scratch, bytes) = (Scratch::new(), [mark.as_bytes(), "// größe ".as_bytes(), b"\xa9\nint a;\n"].concat());
        scratch.write("a.c", &bytes);
        let results =
            scratch.results([view("a.c"), call("grep", json!({ "pattern": "größe" })), replace_all("a;", "é;")]);
        for read in &results[..2] {
            assert!(read.contains("größe \u{fffd}") && read.contains("not valid UTF-8"), "{read}");
        }
        assert_has(&results[2], "would lose");
        assert_eq!(std::fs::read(scratch.work.join("a.c")).unwrap(), bytes);
    }
}

#[test]
fn the_code_tools_note_a_guessed_encoding() {
    let scratch = Scratch::new();
    scratch.write("a.py", b"def price(unit='\xa3'):\n    return 5\ndef label():\n    return price('\xa35')\n");
    let results = scratch.results([
        call("code_hybrid_search", json!({ "query": "price" })),
        call("code_find_symbol", json!({ "name_path_pattern": "label", "include_body": true })),
        call("code_find_references", json!({ "symbol_name": "price" })),
    ]);
    results.iter().for_each(|result| assert_has(result, "[not UTF-8; its encoding is guessed"));
}

#[test]
fn a_log_that_ends_in_nuls_is_searched_and_a_binary_file_is_not() {
    let scratch = Scratch::new();
    scratch.write("app.log", format!("needle\n{}\0\0\0", "a line of the log\n".repeat(10_000)));
    scratch.write("app.bin", "\0needle\n");
    assert_eq!(scratch.results([call("grep", json!({ "pattern": "needle" }))])[0].trim_end(), "app.log\n1:needle");
}
