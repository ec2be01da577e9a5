//! How often each MCP tool is called, in the table `tool_calls`. `[MCPGateway]` shows the most called ones.

use std::sync::Arc;

use jiff::Timestamp;
use pando_base::Notices;
use pando_config::Gateway;
use pando_store::Database;
use rusqlite::params;

const DAY: i64 = 24 * 3600;

#[derive(Clone)]
pub struct Favourites {
    pub settings: Gateway,
    pub database: Arc<Database>,
    pub notices: Notices,
}

impl Favourites {
    pub(crate) fn note_call(&self, name: &str) {
        let row = params![name, Timestamp::now().as_second()];
        self.notices.ok_or_warn(self.database.execute("INSERT INTO tool_calls VALUES (?, ?)", row));
    }

    /// Most called first.
    pub(crate) fn names(&self) -> Vec<String> {
        let Gateway { window_days, threshold, decay_days, .. } = self.settings;
        let days_ago = |days: u32| Timestamp::now().as_second() - i64::from(days) * DAY;
        let sql = "SELECT json_quote(name) FROM tool_calls WHERE called_at >= ? GROUP BY name
                   HAVING count(*) >= ? AND max(called_at) >= ? ORDER BY count(*) DESC, name";
        let names = self.database.records(sql, params![days_ago(window_days), threshold, days_ago(decay_days)]);
        self.notices.ok_or_warn(names).unwrap_or_default()
    }
}
