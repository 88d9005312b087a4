//! Summarizes the inputs that are large enough to be read in several [rounds](summary_rounds), on all threads.

use super::unit::{check_version_by_header, read_bitcode, snapshot, summary_key};
use crate::bitcode;
use crate::bitcode::summary_rounds::{self, MIN_BYTES_PER_ROUND, Round};
use crate::error::Result;
use crate::inputs::DeviceInput;
use crate::session::Session;
use crate::symbols::Summary;
use crate::target::Target;
use blake3::Hash;

pub struct LargeInput {
    /// The input, with a private copy of its bytes.
    pub input: DeviceInput,
    /// The hash of those bytes.
    pub digest: Hash,
    pub summary: Summary,
}

/// A large input that has been looked up in the cache.
struct LookedUp {
    input: DeviceInput,
    digest: Hash,
    cached: Option<Summary>,
    /// The rounds that are left to run, which are none after a hit.
    rounds: Vec<Round>,
}

/// Returns the summary of each of `inputs` that takes several rounds, and `None` for each other input.
pub fn summarize(session: &Session, target: &Target, inputs: &[&DeviceInput]) -> Result<Vec<Option<LargeInput>>> {
    let may_be_large =
        |input: &DeviceInput| input.image.len() > MIN_BYTES_PER_ROUND && bitcode::is_bitcode(&input.image);
    let candidates: Vec<usize> = (0..inputs.len()).filter(|&index| may_be_large(inputs[index])).collect();
    let looked_up = session.workers.map(&candidates, |&index| look_up(session, target, inputs[index]))?;

    let mut rounds = Vec::new();
    for large in looked_up.iter().flatten() {
        rounds.extend(large.rounds.iter().map(|&round| (&large.input, round)));
    }
    let run_round = |&(input, round): &(&DeviceInput, Round)| {
        read_bitcode(input, |bitcode| summary_rounds::summarize(bitcode, round))
    };
    let mut results = session.workers.map(&rounds, run_round)?.into_iter();

    let mut summarized: Vec<Option<LargeInput>> = inputs.iter().map(|_| None).collect();
    for (index, large) in candidates.into_iter().zip(looked_up) {
        let Some(LookedUp { input, digest, cached, rounds }) = large else { continue };
        let summary = match cached {
            Some(summary) => summary,
            None => {
                let merged = summary_rounds::merge(results.by_ref().take(rounds.len()).collect());
                session.cache.put(&summary_key(digest), &merged);
                merged
            }
        };
        summarized[index] = Some(LargeInput { input, digest, summary });
    }
    Ok(summarized)
}

/// Looks the summary of `input` up in the cache, unless one round is enough for it.
fn look_up(session: &Session, target: &Target, input: &DeviceInput) -> Result<Option<LookedUp>> {
    check_version_by_header(target, input)?;
    let rounds = read_bitcode(input, |bitcode| Ok(summary_rounds::plan(bitcode)))?;
    if rounds.len() == 1 {
        return Ok(None);
    }

    let input = snapshot(input);
    let digest = blake3::hash(&input.image);
    let cached = session.cache.get(&summary_key(digest));
    let rounds = if cached.is_some() { Vec::new() } else { rounds };
    Ok(Some(LookedUp { input, digest, cached, rounds }))
}
