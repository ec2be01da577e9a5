//! Keys of Go Pando, whose config files load unchanged, that have no meaning here.

const MOST_NAMED: usize = 4;

#[rustfmt::skip]
pub(super) const UNUSED: &[&str] = &[
    "ACP", "AgeKeys", "AGUI", "AutoCompact", "Caveman", "CLIAssist", "Container", "CronJobs", "Debug", "DebugLSP",
    "Design", "Evaluator", "Extensions", "InternalTools", "LogFile", "LSP", "LSPActivateOn", "LSPAutoActivate",
    "LSPAutoInstall", "LSPInstallTimeout", "LSPRunner", "LSPStartupTimeout", "MCPServer", "OpenLit",
    "PersonaAutoSelect", "Ponytail", "Projects", "Remembrances", "Server", "Shell", "Skills", "SkillsCatalog",
    "Snapshots", "TUI", "WD", "WorkingDir",
    "Agents.*", "Agents.coder.AutoCompact", "Agents.coder.AutoCompactThreshold", "Agents.coder.ThinkingMode",
    "Bash.AllowedCommands", "Bash.BannedCommands", "Image.UseFilesAPI", "Lua.*", "Mesnada.*",
    "MCPServers.*.Auth", "MCPServers.*.NoSandbox", "MCPServers.*.Sandbox",
    "Permissions.AutoApproveTools", "Providers.*.UseOAuth",
    "providerAccounts.*.email", "providerAccounts.*.oauthAccessToken", "providerAccounts.*.oauthCodeVerifier",
    "providerAccounts.*.oauthExpiry", "providerAccounts.*.oauthRedirectUri", "providerAccounts.*.oauthRefreshToken",
    "providerAccounts.*.oauthState", "providerAccounts.*.projectId", "providerAccounts.*.reauthRequired",
    "providerAccounts.*.useOAuth",
];

/// This one gets a warning of its own, as the user may rely on it to block commands.
pub(super) const BANNED_COMMANDS: &str = "Bash.BannedCommands";

/// One warning for all the unused keys.
pub(super) fn note(keys: &[String]) -> Option<String> {
    let (named, others) = keys.split_at(keys.len().min(MOST_NAMED));
    let more = match others.len() {
        0 => String::new(),
        count => format!(" and {count} more of Go Pando's settings; `pando config show` lists them"),
    };
    (!keys.is_empty()).then(|| format!("pando does not use {}{more}", named.join(", ")))
}
