//! HTTPS against a server on the loopback interface.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;

use reqwest::Certificate;
use rustls::version::{TLS12, TLS13};
use rustls::{ServerConfig, ServerConnection, StreamOwned, SupportedProtocolVersion};

/// Answers one request. Returns the server's URL and its self-signed certificate.
#[expect(deprecated, reason = "ring is the only provider that is built")]
fn serve(version: &'static SupportedProtocolVersion) -> (String, Certificate) {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()))
        .with_protocol_versions(&[version])
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], identity.signing_key.into())
        .unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut stream = StreamOwned::new(ServerConnection::new(Arc::new(config)).unwrap(), listener.accept()?.0);
        for line in BufReader::new(&mut stream).lines() {
            if line?.is_empty() {
                break;
            }
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 5\r\n\r\nhello")?;
        stream.flush()
    });
    (url, Certificate::from_der(identity.cert.der()).unwrap())
}

#[tokio::test]
async fn a_trusted_server_is_reached() {
    for version in [&TLS12, &TLS13] {
        let (url, certificate) = serve(version);
        let client = pando_http::client_builder().no_proxy().tls_certs_only([certificate]).build().unwrap();
        assert_eq!(client.get(url).send().await.unwrap().text().await.unwrap(), "hello");
    }
}

#[tokio::test]
async fn an_unknown_certificate_is_refused() {
    let (url, _) = serve(&TLS13);
    let client = pando_http::client_builder().no_proxy().build().unwrap();
    let error = format!("{:?}", client.get(url).send().await.unwrap_err());
    assert!(error.contains("InvalidCertificate"), "{error}");
}
