//! Gathers what the jobs of one slice give, while several threads run them.

use super::Plan;
use super::compile::{self, CompileContext, Outcome, PieceOf, Timed};
use super::naming::Naming;
use super::original_names::OriginalNames;
use crate::bitcode::pieces::Reach;
use crate::error::Result;
use crate::formats;
use crate::job::Cut;
use crate::llvm::{CalleeUsage, PieceInterface};
use crate::session::trace::{self, RENAMING};
use blake3::Hash;
use std::sync::OnceLock;
use std::time::Duration;

pub struct SliceResults<'p> {
    plan: &'p Plan<'p>,
    number: usize,
    naming: OnceLock<Naming>,
    own: OnceLock<Timed>,
    pieces: OnceLock<PieceResults>,
}

#[derive(Default)]
pub struct JobEnd {
    /// For each piece that is left to compile, the earlier ones that it must wait for.
    pub pieces: Vec<Vec<usize>>,
    pub elsewhere: Option<Duration>,
}

struct PieceResults {
    cut: Cut,
    /// Of the cut's bitcode.
    digest: Hash,
    results: Vec<OnceLock<Timed>>,
}

impl<'p> SliceResults<'p> {
    pub fn new(plan: &'p Plan, number: usize) -> Self {
        Self { plan, number, naming: OnceLock::new(), own: OnceLock::new(), pieces: OnceLock::new() }
    }

    fn naming(&self) -> &Naming {
        self.naming.get_or_init(|| trace::stage(RENAMING, || Naming::new(self.plan, self.number)))
    }

    pub async fn compile(&self, means: CompileContext<'_>) -> Result<JobEnd> {
        let Outcome { mut timed, elsewhere } = compile::slice(means, self.plan, self.number, self.naming()).await?;
        let cut = timed.compiled.take_cut();
        self.own.get_or_init(|| timed);
        let Some(cut) = cut else { return Ok(JobEnd { pieces: Vec::new(), elsewhere }) };
        let (target, number, count) = (&self.plan.link.target, self.number, cut.pieces.len());
        means.session.runner.explain(|| format!("offlink: {target}: slice {number} is compiled as {count} pieces"));

        let awaited = cut.pieces.iter().map(|piece| piece.awaited.iter().copied().collect()).collect();
        let (digest, results) = (blake3::hash(&cut.bitcode), (0..count).map(|_| OnceLock::new()).collect());
        self.pieces.get_or_init(|| PieceResults { cut, digest, results });
        Ok(JobEnd { pieces: awaited, elsewhere })
    }

    pub async fn compile_piece(&self, means: CompileContext<'_>, number: usize) -> Result<JobEnd> {
        let PieceResults { cut, digest, results } = self.pieces.get().expect("the slice has been cut");
        let piece = &cut.pieces[number];
        // The pieces that this one has waited for have themselves waited for those of their callees.
        let compiled = results.iter().filter_map(OnceLock::get).map(|timed| &timed.compiled.objects()[0].exports);
        let earlier: Vec<&CalleeUsage> = compiled.collect();
        let mut imports = CalleeUsage::for_direct_callees(&earlier, &piece.callees);
        match piece.reach {
            Reach::DirectCallees => {}
            Reach::TransitiveCallees => imports.add_transitive_callees(&earlier, &piece.callees),
            Reach::AllFunctions => imports.add_all_functions(&earlier),
        }
        let crossings = PieceInterface { imports, entries: piece.entries.clone() };
        let tag = self.naming().cutting.as_ref().expect("the slice has been cut").tag.clone();
        let of = PieceOf { slice: self.number, number, piece, bitcode: &cut.bitcode, digest: *digest, crossings, tag };
        let Outcome { timed, elsewhere } = compile::piece(means, self.plan, of, &self.naming().placeholders).await?;
        results[number].get_or_init(|| timed);
        Ok(JobEnd { pieces: Vec::new(), elsewhere })
    }

    /// Once all its jobs have given a result.
    pub fn finish(self) -> formats::Result<Timed> {
        let mut whole = self.own.into_inner().expect("the slice has been compiled");
        for piece in self.pieces.into_inner().into_iter().flat_map(|pieces| pieces.results) {
            let Timed { compiled, seconds } = piece.into_inner().expect("each piece has been compiled");
            whole.compiled.add_piece(compiled);
            whole.seconds += seconds;
        }
        let placeholders = &self.naming.get().expect("the slice has been compiled").placeholders;
        let original_names = OriginalNames { placeholders, family: self.plan.link.target.family() };
        trace::stage(RENAMING, || original_names.restore_in_result(&mut whole.compiled))?;
        Ok(whole)
    }
}
