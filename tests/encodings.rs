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
fn a_stray_byte_survives_an_edit_or_the_edit_is_refused() {
    let scratch = Scratch::new();
    scratch.write("a.c", b"// caf\xc3\xa9 \xff\nint a;\n");
    scratch.write("marked.c", b"\xef\xbb\xbf// \xff\nint a;\n");
    let results =
        scratch.results([view("a.c"), replace_all("int", "long"), view("marked.c"), edit("marked.c", "int", "long")]);
    assert_has(&results[0], "[not UTF-8");
    assert_eq!(std::fs::read(scratch.work.join("a.c")).unwrap(), b"// caf\xc3\xa9 \xff\nlong a;\n");
    assert_has(&results[2], "not valid UTF-8");
    assert_has(&results[3], "would lose");
}
