//! From the effort that the person asks for to a level that the model takes.

use pando_protocol::model::EFFORTS;

use crate::facts::{Facts, version};

pub(crate) const OFF: &str = "none";
/// An earlier Claude reasons only when it is asked to.
pub(crate) const FIRST_CLAUDE_THAT_THINKS_UNASKED: (u8, u8) = (5, 0);

/// `None` leaves it to the provider.
pub(crate) fn fit(wanted: &str, id: &str, facts: &Facts) -> Option<String> {
    let is_off_unasked = ((1, 0)..FIRST_CLAUDE_THAT_THINKS_UNASKED).contains(&version(id, "claude"));
    let rank = |level: &str| EFFORTS.iter().position(|known| *known == level);
    let levels = match &facts.efforts {
        _ if facts.reasoning == Some(false) => return None,
        Some(levels) if !(levels.iter().any(|level| level == wanted) || wanted == OFF && is_off_unasked) => levels,
        _ => return Some(wanted.to_owned()),
    };
    let wanted = rank(wanted)?;
    // Reasoning is not turned off unasked, and of two that are as near, the higher is taken.
    let others = levels.iter().filter(|level| *level != OFF).filter_map(|level| Some((rank(level)?, level)));
    others.min_by_key(|(rank, _)| (rank.abs_diff(wanted), *rank < wanted)).map(|(_, level)| level.clone())
}

/// Says what is sent, if that is not what was asked for.
pub(crate) fn warning(wanted: &str, id: &str, facts: &Facts) -> Option<String> {
    let sent = fit(wanted, id, facts);
    let levels =
        facts.efforts.as_ref().filter(|_| sent.as_deref() != Some(wanted) && facts.reasoning != Some(false))?;
    let instead = sent.map_or_else(|| "its default".to_owned(), |level| format!("{level:?}"));
    let offered =
        if levels.is_empty() { "it has no levels".to_owned() } else { format!("it has {}", levels.join(", ")) };
    Some(format!("{id} has no reasoning effort {wanted:?}, so it runs at {instead}; {offered}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_level_that_the_model_lacks_becomes_the_nearest() {
        for (id, wanted, sent) in [
            ("gemini-3.8-flash", "none", Some("low")),
            ("gemini-3.5-flash", "none", Some("minimal")),
            ("gemini-3.8-flash", "max", Some("high")),
            ("gpt-6.2-sol", "minimal", Some("low")),
            ("gpt-5.6-sol", "minimal", Some("low")),
            ("gpt-5.6-sol", "none", Some("none")),
            ("gpt-5-2025-08-07", "minimal", Some("minimal")),
            ("claude-37-sonnet", "none", Some("none")),
            ("us.anthropic.claude-sonnet-5-6", "none", Some("low")),
            ("claude-sonnet-4-6", "xhigh", Some("max")),
            ("claude-sonnet-5-6", "hard", None),
            ("unknown", "hard", Some("hard")),
        ] {
            let facts = Facts::by_name(id);
            assert_eq!(fit(wanted, id, &facts).as_deref(), sent, "{id} {wanted}");
            assert_eq!(warning(wanted, id, &facts).is_some(), sent != Some(wanted), "{id} {wanted}");
        }
    }
}
