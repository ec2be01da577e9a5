//! Where a login to a server keeps its tokens: a file that only its owner can read.

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use pando_base::{Secrets, files};
use reqwest::Url;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, CredentialRefreshGuard, CredentialStore, StoredCredentials,
};

use crate::failure::Failure;

const LARGEST_FILE: u64 = 256 << 10;

/// It goes by the server's URL, so a project that gives a server's name another URL gets no token.
#[derive(Clone)]
pub struct TokenFile(PathBuf);

impl TokenFile {
    pub fn new(auth_folder: &Path, url: &str) -> Self {
        Self(auth_folder.join(format!("mcp-{}.json", pando_base::hash(url.as_bytes()))))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// For a new login.
    pub(crate) async fn empty_manager(&self, url: &Url) -> Result<AuthorizationManager, AuthError> {
        // `rmcp` makes its own clients, which need the TLS provider that this installs.
        drop(pando_http::client_builder());
        let mut manager = AuthorizationManager::new_allowing_private_addresses(url.clone()).await?;
        manager.set_credential_store(self.clone());
        Ok(manager)
    }

    /// What adds the token to requests, and renews it. `None` without a login.
    pub(crate) async fn manager(&self, url: &Url) -> Result<Option<AuthorizationManager>, Failure> {
        if !self.0.exists() {
            return Ok(None);
        }
        let failed = |cause: AuthError| Failure::Other(format!("its login cannot be used: {cause}"));
        let mut manager = self.empty_manager(url).await.map_err(failed)?;
        Ok(manager.initialize_from_store().await.map_err(failed)?.then_some(manager))
    }

    fn failed(&self, cause: impl std::fmt::Display) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {cause}", self.0.display()))
    }
}

fn keep_secret(credentials: &StoredCredentials) {
    let response = serde_json::to_value(&credentials.token_response).unwrap_or_default();
    ["access_token", "refresh_token"]
        .iter()
        .filter_map(|name| response[name].as_str())
        .for_each(Secrets::add_everywhere);
}

#[async_trait]
impl CredentialStore for TokenFile {
    /// A damaged file is as none, so that the person is told to log in again.
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        let stored = files::read(&self.0, LARGEST_FILE).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(stored.inspect(keep_secret))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        keep_secret(&credentials);
        let bytes = serde_json::to_vec(&credentials).map_err(|cause| self.failed(cause))?;
        files::write_private(&self.0, &bytes).map_err(|cause| self.failed(cause))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        files::remove_if_present(&self.0).map(drop).map_err(|cause| self.failed(cause))
    }

    /// A refresh token may work only once, and several Pando processes may hold it.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let folder = std::fs::File::open(self.0.parent().unwrap_or(&self.0)).map_err(|cause| self.failed(cause))?;
        let locked = tokio::task::spawn_blocking(move || folder.lock().map(|()| folder)).await;
        Ok(locked.ok().and_then(Result::ok).map(CredentialRefreshGuard::new))
    }
}
