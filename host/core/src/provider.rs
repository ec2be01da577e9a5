#[derive(Debug, Clone, Copy, Default)]
pub struct Usage {
    pub fresh: u64,
    pub cache_read: u64,
    pub cache_write: u64,
    pub output: u64,
}
impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, o: Self) {
        self.fresh += o.fresh;
    }
}
