//! Lets several texts share one run of an external assembler, which can take longer to start than to assemble a kernel.
//!
//! The objects are cached one by one, and which texts meet in a run depends on the cache and on the timing of threads.
//! So nothing in a text's object may depend on the other texts.

use super::{Assembled, Assembler, AssemblyScope};
use crate::error::Result;
use crate::tools::Runner;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;

/// Batches are no longer tried once this many more of them have failed than have succeeded.
const MAX_EXCESS_FAILURES: i64 = 2;

/// The number of batches that have failed less the number that have succeeded, by assembler and architecture. A batch
/// that fails wastes its run, and every batch would fail with a release of the assembler whose objects cannot be split.
static EXCESS_FAILURES: Mutex<BTreeMap<(PathBuf, String), i64>> = Mutex::new(BTreeMap::new());

/// One text for [`Assembler::assemble_all`].
#[derive(Clone, Copy)]
pub struct AssemblerInput<'a> {
    /// Names the text in error messages.
    pub label: &'a str,
    pub text: &'a [u8],
    pub scope: AssemblyScope,
}

/// One or more inputs that may be assembled as one text, with the default [`AssemblyScope`].
pub trait Batch {
    /// Returns the position of each member among the inputs.
    fn members(&self) -> Vec<usize>;

    /// Returns the text that holds all the members. For a single member, that is the member's own text.
    fn text(&self) -> Vec<u8>;

    /// Divides the results of assembling [`Self::text`] among the members. A member's share is the same in every batch,
    /// including a batch of that member alone. Returns `None` if the object holds anything that is not known.
    fn split(&self, assembled: &Assembled) -> Option<Vec<Assembled>>;
}

impl Assembler {
    /// Returns whether [`Self::assemble_all`] can save any run with this assembler, its target and its options.
    pub fn may_share_runs(&self) -> bool {
        self.rules.may_share_runs(&self.settings)
    }

    /// Assembles `text`. `what` names the text in error messages.
    pub fn assemble(&self, runner: &Runner, what: &str, text: &[u8], scope: AssemblyScope) -> Result<Assembled> {
        let assembled = self.run(runner, what, text, scope)?;

        // A text that could be in a batch must get the bytes that it would get there.
        let input = AssemblerInput { label: what, text, scope };
        if let Some(batch) = self.rules.batches(&self.settings, &[input]).pop()
            && let Some(mut shares) = batch.split(&assembled)
        {
            return Ok(shares.remove(0));
        }
        Ok(assembled)
    }

    /// Assembles each of `inputs`, in as few runs of the assembler as is safe. Each result is what [`Self::assemble`]
    /// returns for that input, whatever the other inputs are.
    pub fn assemble_all(&self, runner: &Runner, inputs: &[AssemblerInput]) -> Vec<Result<Assembled>> {
        let mut shares: BTreeMap<usize, Assembled> = BTreeMap::new();
        for batch in self.rules.batches(&self.settings, inputs) {
            let members = batch.members();
            if members.len() == 1 || self.add_excess_failures(0) >= MAX_EXCESS_FAILURES {
                continue;
            }
            if let Some(split) = self.assemble_batch(runner, inputs[members[0]].label, &*batch) {
                shares.extend(members.into_iter().zip(split));
                self.add_excess_failures(-1);
            } else {
                self.add_excess_failures(1);
            }
        }

        let mut results = Vec::new();
        for (position, input) in inputs.iter().enumerate() {
            results.push(match shares.remove(&position) {
                Some(share) => Ok(share),
                None => self.assemble(runner, input.label, input.text, input.scope),
            });
        }
        results
    }

    /// Returns the results of each member of `batch`. Returns `None` after an error or a warning, since only a member's
    /// own run gives the message with that member's names and line numbers.
    fn assemble_batch(&self, runner: &Runner, what: &str, batch: &dyn Batch) -> Option<Vec<Assembled>> {
        let assembled = self.run(runner, what, &batch.text(), AssemblyScope::default()).ok()?;
        if !assembled.messages.is_empty() {
            return None;
        }
        batch.split(&assembled)
    }

    /// Adds `change` to this assembler's entry in [`EXCESS_FAILURES`], and returns the sum.
    fn add_excess_failures(&self, change: i64) -> i64 {
        let mut counts = EXCESS_FAILURES.lock().expect("no holder panics");
        let count = counts.entry((self.tool.program().to_owned(), self.settings.arch.clone())).or_default();
        *count += change;
        *count
    }
}
