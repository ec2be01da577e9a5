//! `pando doctor --live`

use super::service::{MODELS, Service, fails, runs, says};
use crate::support::{KEY, assert_has, assert_lacks};

#[test]
fn two_requests_prove_each_format() {
    for (name, _) in MODELS {
        let service = Service::start([runs(&["x"]), says("It is 4817.")]);
        let report = service.scratch("").pando(&["-m", name, "doctor", "--live"]).ok();
        for line in ["✓ Tool round", "✓ Reasoning", "✓ Cache      the second request read 400 of 500", "- Price"]
        {
            assert_has(&report, line);
        }
        assert_eq!(service.seen().len(), 2);
    }
}

#[test]
fn a_failure_is_reported_without_the_key_or_the_address() {
    let probe = Service::start([says("I cannot.")]);
    let ran = probe.scratch("").pando(&["-m", "groq.m", "doctor", "--live"]);
    assert!(ran.code == Some(1) && ran.out.contains("✗ Tool round"), "{}", ran.out);

    let service = Service::start([fails(401, &format!("{KEY} is not known at gateway.example.com"))]);
    let other = "[Providers.xai]\nBaseURL = 'https://gateway.example.com/v1'";
    let ran = service.scratch(other).pando(&["-m", "groq.m", "doctor", "--live"]);
    assert!(ran.code == Some(1) && ran.out.contains("✗ Request 1"), "{}", ran.out);
    [KEY, "example.com"].iter().for_each(|private| assert_lacks(&ran.out, private));
}
