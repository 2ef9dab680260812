//! Sorting that asks the comparator the same questions as Node does, in the same order.
//!
//! With a careless comparator, such as `(a, b) => a > b`, the result depends on those questions. Rust's own sort asks
//! others, and may panic.

use std::ops::Range;

/// After this many wins in a row by one side of a merge, it pays to search ahead.
const WINS_TO_GALLOP: usize = 7;

/// How Node sorts a typed array.
pub fn merge_sort<'t, T, E>(
    items: &'t [T],
    is_after: &mut impl FnMut(&T, &T) -> Result<bool, E>,
) -> Result<Vec<&'t T>, E> {
    if items.len() < 2 {
        return Ok(items.iter().collect());
    }
    let (left, right) = items.split_at(items.len() / 2);
    let (left, right) = (merge_sort(left, is_after)?, merge_sort(right, is_after)?);
    let (mut left, mut right, mut merged) = (&left[..], &right[..], Vec::with_capacity(items.len()));
    while let ([first, ..], [second, ..]) = (left, right) {
        let side = if is_after(first, second)? { &mut right } else { &mut left };
        merged.extend(side.split_off_first());
    }
    Ok([&merged, left, right].concat())
}

/// How Node sorts an array: Tim Peters's merging of runs.
pub fn timsort<T: Copy, E>(items: &mut [T], is_less: impl FnMut(T, T) -> Result<bool, E>) -> Result<(), E> {
    let shortest_run = shortest_run(items.len());
    let mut sorter = Sorter { is_less, runs: Vec::new(), wins_to_gallop: WINS_TO_GALLOP };
    let mut start = 0;
    while start < items.len() {
        let length = sorter.make_run(&mut items[start..], shortest_run)?;
        sorter.runs.push(start..start + length);
        start += length;
        while let Some(index) = sorter.due_merge(false) {
            sorter.merge_runs(items, index)?;
        }
    }
    while let Some(index) = sorter.due_merge(true) {
        sorter.merge_runs(items, index)?;
    }
    Ok(())
}

/// From 32 to 64, so that the number of runs is a power of two, or just below one.
fn shortest_run(length: usize) -> usize {
    length.div_ceil(1 << length.checked_ilog2().unwrap_or(0).saturating_sub(5))
}

/// How many of the leading `items` pass the test, found by growing steps and then by halving.
fn gallop<T: Copy, E>(
    items: &[T],
    is_reversed: bool,
    mut passes: impl FnMut(T) -> Result<bool, E>,
) -> Result<usize, E> {
    let (mut low, mut probe) = (0, 0);
    while probe < items.len() && passes(items[probe])? {
        (low, probe) = (probe + 1, 2 * probe + 1);
    }
    let mut high = probe.min(items.len());
    while low < high {
        // The middle is rounded towards the start of the array.
        let middle = if is_reversed { high - 1 - (high - low) / 2 } else { low + (high - low) / 2 };
        if passes(items[middle])? { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

struct Sorter<F> {
    is_less: F,
    runs: Vec<Range<usize>>,
    wins_to_gallop: usize,
}

impl<F> Sorter<F> {
    /// Sorts the first items, and returns how many.
    fn make_run<T: Copy, E>(&mut self, items: &mut [T], shortest: usize) -> Result<usize, E>
    where
        F: FnMut(T, T) -> Result<bool, E>,
    {
        let [first, second, ..] = *items else { return Ok(items.len()) };
        let (descends, mut length) = ((self.is_less)(second, first)?, 2);
        while length < items.len() && (self.is_less)(items[length], items[length - 1])? == descends {
            length += 1;
        }
        if descends {
            items[..length].reverse();
        }
        while length < shortest.min(items.len()) {
            let (mut low, mut high) = (0, length);
            while low < high {
                let middle = low + (high - low) / 2;
                if (self.is_less)(items[length], items[middle])? { high = middle } else { low = middle + 1 }
            }
            items[low..=length].rotate_right(1);
            length += 1;
        }
        Ok(length)
    }

    /// The run that is to be merged with the next. Each must stay longer than the two after it together.
    fn due_merge(&self, is_the_end: bool) -> Option<usize> {
        let (length, index) = (|index: usize| self.runs[index].len(), self.runs.len().checked_sub(2)?);
        let is_unbalanced = |last: usize| last >= 2 && length(last - 2) <= length(last - 1) + length(last);
        if is_the_end || is_unbalanced(index + 1) || is_unbalanced(index) {
            return Some(index - usize::from(index > 0 && length(index - 1) < length(index + 1)));
        }
        (length(index) <= length(index + 1)).then_some(index)
    }

    fn merge_runs<T: Copy, E>(&mut self, items: &mut [T], index: usize) -> Result<(), E>
    where
        F: FnMut(T, T) -> Result<bool, E>,
    {
        let (mut left, mut right) = (self.runs[index].clone(), self.runs.remove(index + 1));
        self.runs[index].end = right.end;

        // The start of the left run, and the end of the right one, may be in place already.
        left.start +=
            gallop(&items[left.clone()], false, |it| (self.is_less)(items[right.start], it).map(|less| !less))?;
        if left.is_empty() {
            return Ok(());
        }
        let reversed = |range: Range<usize>| items[range].iter().rev().copied().collect::<Vec<_>>();
        right.end -=
            gallop(&reversed(right.clone()), true, |it| (self.is_less)(it, items[left.end - 1]).map(|less| !less))?;
        if right.is_empty() {
            return Ok(());
        }
        let merged = if left.len() <= right.len() {
            self.merge(&items[left.clone()], &items[right.clone()], false)?
        } else {
            self.merge(&reversed(right.clone()), &reversed(left.clone()), true)?.into_iter().rev().collect()
        };
        items[left.start..right.end].copy_from_slice(&merged);
        Ok(())
    }

    /// The first item of `longer` is known to come first, and the last of `shorter` to come last.
    fn merge<T: Copy, E>(&mut self, shorter: &[T], longer: &[T], is_reversed: bool) -> Result<Vec<T>, E>
    where
        F: FnMut(T, T) -> Result<bool, E>,
    {
        let mut longer_wins = |of_shorter, of_longer| {
            if is_reversed { (self.is_less)(of_shorter, of_longer) } else { (self.is_less)(of_longer, of_shorter) }
        };
        let mut merge = Merge { sides: [shorter, longer], merged: Vec::with_capacity(shorter.len() + longer.len()) };
        'merging: {
            if merge.take(LONGER, 1) {
                break 'merging;
            }
            loop {
                let mut wins = [0, 0];
                while wins.iter().all(|&wins| wins < self.wins_to_gallop) {
                    let winner = usize::from(longer_wins(merge.sides[SHORTER][0], merge.sides[LONGER][0])?);
                    (wins[winner], wins[1 - winner]) = (wins[winner] + 1, 0);
                    if merge.take(winner, 1) {
                        break 'merging;
                    }
                }
                self.wins_to_gallop += 1;
                loop {
                    self.wins_to_gallop = (self.wins_to_gallop - 1).max(1);
                    // The run that stood on the left goes first.
                    for side in if is_reversed { [LONGER, SHORTER] } else { [SHORTER, LONGER] } {
                        let rival = merge.sides[1 - side][0];
                        wins[side] = gallop(merge.sides[side], is_reversed, |it| match side {
                            LONGER => longer_wins(rival, it),
                            _ => longer_wins(it, rival).map(|loses| !loses),
                        })?;
                        if merge.take(side, wins[side]) || merge.take(1 - side, 1) {
                            break 'merging;
                        }
                    }
                    if wins.iter().all(|&wins| wins < WINS_TO_GALLOP) {
                        break;
                    }
                }
                self.wins_to_gallop += 1;
            }
        }
        Ok([&merge.merged, merge.sides[LONGER], merge.sides[SHORTER]].concat())
    }
}

const SHORTER: usize = 0;
const LONGER: usize = 1;

struct Merge<'t, T> {
    sides: [&'t [T]; 2],
    merged: Vec<T>,
}

impl<T: Copy> Merge<'_, T> {
    /// Returns whether the rest needs no comparing.
    fn take(&mut self, side: usize, count: usize) -> bool {
        self.merged.extend(self.sides[side].split_off(..count).unwrap_or_default());
        self.sides[LONGER].is_empty() || self.sides[SHORTER].len() <= 1
    }
}
