//! Runs a test's script beside a real Slurm, MinIO or WsgiDAV, on a program with slices, pieces and remarks.

use crate::support::platform::Platform;
use crate::support::{Sandbox, number_after};

/// `link NAME OPTION...` links into the folder `NAME`, with an empty local cache. It leaves there the program, what
/// was said and a report. `same A B` checks that two such links agree in all but timings.
const LINK_AND_COMPARE: &str = r#"
    link() {
      mkdir $1
      OFFLINK_CACHE_DIR=$PWD/$1/cache link_for *.o -o app.$1 -Wl,--pass-remarks-analysis=asm-printer \
        -Wl,--offlink-piece-size=30,--offlink-stats,--offlink-report=$1/report.json "${@:2}" &>$1/said || { cat $1/said; false; }
      mv app.$1 $1/app
      grep -v '^offlink: warning: \(the remote cache\|compiling here\)' $1/said | grep 'remark:\|warning:' >$1/messages
      python3 -m json.tool $1/report.json | grep -v "seconds\|app.$1" >$1/report
    }
    same() { for file in app messages report; do cmp $1/$file $2/$file; done; }
    remote() { link $1 -Wl,--offlink-remote-cache=$STORE "${@:2}"; }"#;

pub struct Counts {
    pub remote_hits: u64,
    pub distributed: u64,
    pub hits: u64,
    pub misses: u64,
}

pub struct Program {
    pub sandbox: Sandbox,
    platform: Platform,
    /// How many jobs its link has.
    pub jobs: u64,
}

impl Program {
    /// The link `local` has been made.
    pub fn new(platform: Platform) -> Self {
        let sandbox = Sandbox::new();
        sandbox.on(platform, "compile_for $FIXTURES/programs/kernels/*.cpp");
        let program = Self { sandbox, platform, jobs: 0 };
        program.sh("link local");
        Self { jobs: program.counts("local").misses, ..program }
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        self.sandbox.on(self.platform, &format!("{LINK_AND_COMPARE}\n{script}"))
    }

    #[track_caller]
    pub fn beside(&self, server: &str, script: &str) -> String {
        self.sandbox.beside(server, &format!("PLATFORM={}\n{LINK_AND_COMPARE}\n{script}", self.platform.name()))
    }

    pub fn said(&self, link: &str) -> String {
        String::from_utf8(self.sandbox.read(&format!("{link}/said"))).unwrap()
    }

    pub fn warnings(&self, link: &str) -> Vec<String> {
        self.said(link).lines().filter_map(|line| line.strip_prefix("offlink: warning: ")).map(Into::into).collect()
    }

    #[track_caller]
    pub fn assert_warned_once(&self, link: &str, parts: &[&str]) {
        let warnings = self.warnings(link);
        assert_eq!(warnings.len(), 1, "{link}: {warnings:?}");
        crate::support::assert_has(&warnings[0], parts);
    }

    pub fn counts(&self, link: &str) -> Counts {
        let said = self.said(link);
        let [remote_hits, distributed, hits, misses] = ["remote hits:", "distributed:", "cache hits:", "cache misses:"]
            .map(|label| number_after(&said, label).unwrap());
        Counts { remote_hits, distributed, hits, misses }
    }
}

impl Sandbox {
    /// Runs `script` while `server` does, which is a kind of `scripts/with-server`.
    #[track_caller]
    pub fn beside(&self, server: &str, script: &str) -> String {
        self.write("beside.sh", format!("source $ROOT/llvm-tests/support/prelude.sh\n{script}"));
        self.sh(&format!("$ROOT/scripts/with-server {server} bash beside.sh"))
    }
}
