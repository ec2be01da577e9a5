//! Byte-pair merging. A piece starts as single bytes. The two neighbours that form the token of the
//! lowest rank are merged, the leftmost first, until no two form a token.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::vocabulary::{self, Rank};

/// Keeps its buffers from one piece to the next.
#[derive(Default)]
pub(crate) struct Merger {
    /// One for each byte of the piece. Only those at which a token starts are in use.
    parts: Vec<Part>,
    /// Merges to make, by rank and then by position. One that no longer matches its part is skipped.
    queue: BinaryHeap<Reverse<(Rank, usize)>>,
}

/// Lengths are bytes, as no token is longer than 255.
#[derive(Clone, Copy)]
struct Part {
    length: u8,
    previous_length: u8,
    /// The rank of this token joined with the next, or `NO_MERGE`.
    merge: Rank,
}

const NO_MERGE: Rank = Rank::MAX;

impl Merger {
    /// The number of tokens in one piece. It takes O(n log n) time, as a piece can be of any length.
    pub(crate) fn count(&mut self, piece: &[u8]) -> usize {
        if piece.len() == 1 || vocabulary::rank(piece).is_some() {
            return 1;
        }
        self.parts.clear();
        self.parts.resize(piece.len(), Part { length: 1, previous_length: 1, merge: NO_MERGE });
        for start in 0..piece.len() {
            self.find_merge(piece, start);
        }
        let mut count = piece.len();
        while let Some(Reverse((rank, start))) = self.queue.pop() {
            if self.parts[start].merge == rank {
                self.merge_with_next(piece, start);
                count -= 1;
            }
        }
        count
    }

    fn merge_with_next(&mut self, piece: &[u8], start: usize) {
        let next = self.end_of(start);
        self.parts[next].merge = NO_MERGE;
        self.parts[start].length += self.parts[next].length;
        let Part { length, previous_length, .. } = self.parts[start];
        if let Some(following) = self.parts.get_mut(start + usize::from(length)) {
            following.previous_length = length;
        }
        self.find_merge(piece, start);
        if start > 0 {
            self.find_merge(piece, start - usize::from(previous_length));
        }
    }

    /// Queues the merge of the token at `start` with the next, if they form a token.
    fn find_merge(&mut self, piece: &[u8], start: usize) {
        let next = self.end_of(start);
        let rank = if next < piece.len() { vocabulary::rank(&piece[start..self.end_of(next)]) } else { None };
        self.parts[start].merge = rank.unwrap_or(NO_MERGE);
        if let Some(rank) = rank {
            self.queue.push(Reverse((rank, start)));
        }
    }

    fn end_of(&self, start: usize) -> usize {
        start + usize::from(self.parts[start].length)
    }
}
