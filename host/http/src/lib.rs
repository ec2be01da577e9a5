//! The set-up that every HTTP client shares.

/// Starts a client with Pando's user agent, the system's root certificates and its proxies.
///
/// Use this instead of `reqwest::Client::builder`, whose `build` panics until a TLS provider is installed.
#[expect(deprecated, reason = "ring has no post-quantum key exchange, but aws-lc takes ten times as long to build")]
pub fn client_builder() -> reqwest::ClientBuilder {
    // This fails only if a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("pando/", env!("CARGO_PKG_VERSION")))
}
