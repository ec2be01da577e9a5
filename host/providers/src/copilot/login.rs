//! GitHub's device flow (RFC 8628).

use std::path::PathBuf;
use std::time::{Duration, Instant};

use pando_base::{Error, Result};
use pando_config::Places;
use pando_protocol::model::{ModelError, ModelErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::token::{self, Stored};
use crate::http::{self, Endpoint};

const LONGEST_REQUEST: Duration = Duration::from_secs(30);
const USUAL_INTERVAL: u32 = 5;
const EXPIRED: &str = "the code expired before it was entered; run `pando auth login copilot` again";
const NO_CLIENT_ID: &str = "pando has no GitHub OAuth app of its own, and does not pose as another product. Either

  - use the GitHub CLI's token: export COPILOT_GITHUB_TOKEN=$(gh auth token)
  - or register an OAuth app with the device flow enabled (https://github.com/settings/applications/new),
    set PANDO_GITHUB_CLIENT_ID to its client id, and run this again.";

/// A login that waits for the person to enter a code in a browser.
pub struct Login {
    github: Endpoint,
    client_id: String,
    copilot_url: Option<String>,
    code: Code,
}

#[derive(Deserialize)]
struct Code {
    device_code: String,
    user_code: String,
    verification_uri: String,
    expires_in: u64,
    interval: Option<u32>,
}

impl Login {
    pub async fn start(places: &Places) -> Result<Self> {
        let client_id =
            places.variable("PANDO_GITHUB_CLIENT_ID").ok_or_else(|| Error::invalid(NO_CLIENT_ID))?.to_owned();
        let url = http::parse_url(places.variable("PANDO_GITHUB_URL").unwrap_or("https://github.com"))?;
        let enterprise = url.domain().filter(|domain| *domain != "github.com");
        let copilot_url = enterprise.map(|domain| format!("https://copilot-api.{domain}"));
        let github = Endpoint::new(url, [])?;
        let asked = json!({ "client_id": client_id, "scope": "read:user" });
        let wrong = |cause: &str| failed(&format!("{cause}; check PANDO_GITHUB_CLIENT_ID and PANDO_GITHUB_URL"));
        let answer = post(&github, "/login/device/code", &asked).await.map_err(|error| match error.kind {
            ModelErrorKind::Unavailable => failed(&error.message),
            _ => wrong("GitHub knows no such app"),
        })?;
        let code = Code::deserialize(&answer).map_err(|_| wrong(complaint(&answer)))?;
        Ok(Self { github, client_id, copilot_url, code })
    }

    pub fn page(&self) -> &str {
        &self.code.verification_uri
    }

    pub fn code(&self) -> &str {
        &self.code.user_code
    }

    /// Waits for the person, stores the token, and gives its file.
    pub async fn finish(self, places: &Places) -> Result<PathBuf> {
        let grant = "urn:ietf:params:oauth:grant-type:device_code";
        let asked = json!({ "client_id": self.client_id, "device_code": self.code.device_code, "grant_type": grant });
        let (started, mut interval) = (Instant::now(), self.code.interval.unwrap_or(USUAL_INTERVAL));
        while started.elapsed().as_secs() < self.code.expires_in {
            tokio::time::sleep(Duration::from_secs(interval.into())).await;
            let answer = match post(&self.github, "/login/oauth/access_token", &asked).await {
                Err(error) if error.kind == ModelErrorKind::Unavailable => continue,
                answer => answer.map_err(|error| failed(&error.message))?,
            };
            match (answer["access_token"].as_str(), answer["error"].as_str()) {
                (Some(token), _) => {
                    return token::store(places, &Stored { token: token.into(), base_url: self.copilot_url });
                }
                (_, Some("authorization_pending")) => {}
                (_, Some("slow_down")) => interval = interval.saturating_add(USUAL_INTERVAL),
                (_, Some("expired_token")) => break,
                _ => return Err(failed(complaint(&answer))),
            }
        }
        Err(Error::unavailable(EXPIRED))
    }
}

async fn post(github: &Endpoint, path: &str, body: &Value) -> Result<Value, ModelError> {
    github.fetch_json(path, Some(body), LONGEST_REQUEST).await
}

fn complaint(answer: &Value) -> &str {
    answer["error_description"].as_str().or(answer["error"].as_str()).unwrap_or("the answer is not GitHub's")
}

fn failed(cause: &str) -> Error {
    Error::unavailable(format!("cannot log in to GitHub: {cause}"))
}
