//! The closing sentences that the goal's prompt offers, and the account of the work beside them.

use std::ops::Range;
use std::sync::LazyLock;

use pando_base::text;
use pando_plugin::Claim;
use regex::Regex;

/// The words, and the end of their sentence.
static SENTENCE: LazyLock<Regex> = LazyLock::new(|| {
    text::pattern(r"(?i)[*_]*the goal is [*_]*(complete|blocked)[*_]*(?:(?:[.!][*_]*(?:\s|$)|。)|[^\pL\pN?,:;.…]*$)")
});
/// The end of the sentence before, or only a line's decoration.
static BEFORE: LazyLock<Regex> =
    LazyLock::new(|| text::pattern(r#"(?:^|[.!?][*_`"”')]*\s|[。！？])[\s#*\-\p{So}\u{fe0f}]*$"#));
static INTRODUCTION: LazyLock<Regex> = LazyLock::new(|| text::pattern(r"(?:[:,：]|\be\.g\.|\bi\.e\.)[*_\s]*$"));

/// A reply that is shorter says that the work is done, and not what it was.
const SHORTEST_ACCOUNT: usize = 120;

/// The last of them that is a sentence of its own: not quoted, promised or in a block of code.
pub(crate) fn claim_in(reply: &str) -> Option<Claim> {
    claims(reply).pop().map(|(claim, _)| claim)
}

fn claims(reply: &str) -> Vec<(Claim, Range<usize>)> {
    let (mut found, mut start, mut is_fenced, mut previous) = (Vec::new(), 0, false, "");
    for whole in reply.split_inclusive('\n') {
        let line = whole.trim_end();
        is_fenced ^= ["```", "~~~"].iter().any(|fence| line.trim_start().starts_with(fence));
        let is_own = !is_fenced && !line.trim_start().starts_with('>');
        for sentence in SENTENCE.captures_iter(line).take_while(|_| is_own) {
            let range = sentence.get_match().range();
            let before = &line[..range.start];
            let leads_in = if before.contains(char::is_alphanumeric) { before } else { previous };
            if BEFORE.is_match(before) && !INTRODUCTION.is_match(leads_in) && !is_in_quotes(before) {
                let claim = if sentence[1].eq_ignore_ascii_case("complete") { Claim::Complete } else { Claim::Blocked };
                found.push((claim, start + range.start..start + range.end));
            }
        }
        start += whole.len();
        previous = if line.is_empty() { previous } else { line };
    }
    found
}

fn is_in_quotes(before: &str) -> bool {
    let count = |mark| before.matches(mark).count();
    count('"') % 2 == 1 || count('`') % 2 == 1 || count('“') > count('”')
}

/// The reply without its closing sentence.
pub(crate) fn account_in(reply: &str) -> String {
    let mut account = reply.to_owned();
    claims(reply).into_iter().rev().for_each(|(_, range)| account.replace_range(range, ""));
    account.trim().to_owned()
}

/// The newest account that has some substance, or else the longest. `replies` are newest first.
pub(crate) fn fullest_account<'a>(mut replies: impl Iterator<Item = &'a str>, earlier: Option<&str>) -> Option<String> {
    let closing = replies.next().unwrap_or_default();
    // An account that came with a claim, before the results were in, stands only if the claim does.
    let is_complete = |reply: &str| claim_in(reply) == Some(Claim::Complete);
    let replies = replies.filter(|reply| !is_complete(reply) || is_complete(closing)).map(account_in);
    let closing = account_in(closing);
    let on_the_way = replies.filter(|account| account.len() >= SHORTEST_ACCOUNT).max_by_key(String::len);
    let fullest = on_the_way.into_iter().chain(earlier.map(str::to_owned)).max_by_key(String::len).unwrap_or_default();
    let account = if closing.len() >= fullest.len().min(SHORTEST_ACCOUNT.max(fullest.len() / 2)) {
        closing
    } else if closing.is_empty() {
        fullest
    } else {
        // What came last may correct what came before.
        format!("{fullest}\n\n{closing}")
    };
    (!account.is_empty()).then_some(account)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_sentence_of_its_own_is_a_claim() {
        for reply in [
            "The goal is complete.",
            "All 869 tests pass (10 failed before). The goal is complete.",
            "Done.\r\n\r\n**The goal is complete.**\r\n",
            "## The goal is complete",
            "✅ The goal is **complete**! An idea for later: cache it.",
            "テストを修正しました。The goal is complete.",
            "It prints \"ok\". The goal is complete. 🎉",
            "Changed:\n- `a.py`\n\n```\n3 passed\n```\nThe goal is complete.",
            "The goal is blocked. No, wait: I found the key. The goal is complete.",
        ] {
            assert_eq!(claim_in(reply), Some(Claim::Complete), "{reply}");
        }
        assert_eq!(claim_in("Mir fehlt das Passwort.\nThe goal is blocked."), Some(Claim::Blocked));
    }

    #[test]
    fn a_quotation_or_a_promise_is_none() {
        for reply in [
            "I will say \"The goal is complete.\" when it is.",
            "I cannot yet write \"Done. The goal is complete. Bye.\"",
            "Once the tests pass, the goal is complete.",
            "Next I run the tests, and then say:\n\nThe goal is complete.",
            "If they pass,\nthe goal is complete.",
            "> The goal is complete.",
            "```\nThe goal is complete.\n```",
            "`The goal is complete.`",
            "'The goal is complete.'",
            "The goal is complete?",
            "The goal is complete... almost.",
            "The goal is complete, except for the parser.",
            "The goal is complete once CI agrees.",
            "The goal is completely open.",
            "I don't think the goal is blocked.",
        ] {
            assert_eq!(claim_in(reply), None, "{reply}");
        }
    }

    #[test]
    fn a_last_line_does_not_displace_the_account() {
        let (long, other) = ("I rewrote the parser. ".repeat(10), "I rewrote the lexer. ".repeat(9));
        let of = |replies: &[&str], earlier| fullest_account(replies.iter().copied(), earlier);
        assert_eq!(of(&["The goal is complete.", &long, "Let me look."], None).unwrap(), long.trim());
        assert_eq!(
            of(&["Mended. The goal is complete."], Some(long.trim())).unwrap(),
            format!("{}\n\nMended.", long.trim())
        );
        assert_eq!(of(&[&other], Some(&long)).unwrap(), other.trim());
        assert_eq!(
            of(&["Added it. The goal is complete.", "Let me look at the parser first."], None).unwrap(),
            "Added it."
        );
        assert_eq!(of(&["The goal is complete."], None), None);
        let early = format!("{long}\n\nThe goal is complete.");
        assert_eq!(of(&["I cannot. The goal is blocked.", &early], None).unwrap(), "I cannot.");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(17), ..ProptestConfig::default() })]

        #[test]
        fn any_finished_sentence_may_come_before_a_claim(words in "[\\pL\\pN ()|*\r\n-]{0,60}", gap in "[ \n]{1,2}") {
            let reply = format!("{words}.{gap}The goal is complete.");
            prop_assert_eq!(claim_in(&reply), Some(Claim::Complete));
            prop_assert_eq!(account_in(&reply), format!("{words}.").trim().to_owned());
        }
    }
}
