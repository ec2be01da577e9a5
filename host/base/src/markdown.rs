//! Keeps text from being read as Markdown.

/// With no link, image or HTML left in it.
pub fn escaped(text: &str) -> String {
    text.replace('\\', "\\\\").replace('[', "\\[").replace('<', "\\<").replace('\n', "  \n")
}

/// A code block that nothing in `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_break_out_into_markdown() {
        assert_eq!(fenced("", "a\n````\nb\n"), "`````\na\n````\nb\n`````");
        assert_eq!(escaped(r"![x](http://a) \<b>"), r"!\[x](http://a) \\\<b>");
    }
}
