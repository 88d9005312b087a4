//! Jobs on other machines: through a real Slurm, and through a distributor of DTLTO.

use crate::cluster::servers::Program;
use crate::support::GPUS;
use crate::support::assert_has;
use crate::support::platform::Platform;
use std::collections::BTreeSet;

const SLURM: &str = "SLURM=-Wl,--offlink-distributor=slurm; ALL=$SLURM,--offlink-distribute-all";
/// No step, no job in the queue, and no file.
const NOTHING_LEFT: &str = "for _ in {1..100}; do [[ $(squeue -h; squeue -hs) ]] || break; sleep 0.1; done
    test -z \"$(squeue -h; squeue -hs; ls -A tmp; find . -name '.offlink-*')\"";

/// As a real one would, it runs each job in a folder that holds only the job's inputs.
const DISTRIBUTOR: &str = r#"#!/usr/bin/env python3
import json, os, pathlib, shutil, subprocess, sys, tempfile
*options, description = sys.argv[1:]
plan = json.load(open(description))
assert plan["common"]["linker_output"].startswith("app.")
for number, job in enumerate(plan["jobs"]):
    if "--fail" in options and number == 2:
        sys.exit("out of licences")
    assert len(job["inputs"]) >= 2
    with tempfile.TemporaryDirectory() as there:
        for file in plan["common"]["inputs"] + job["inputs"]:
            os.makedirs(pathlib.Path(there, file).parent, exist_ok=True)
            shutil.copy(file, pathlib.Path(there, file))
        subprocess.run(plan["common"]["args"] + job["args"], cwd=there, env={}, check=True)
        shutil.copy(pathlib.Path(there, job["outputs"][0]), job["outputs"][0])
    if "--damage" in options and number == 0:
        shutil.copy(job["inputs"][0], job["outputs"][0])
"#;

/// Its ptxas runs `mischief` first. Returns a program whose link `local` has used that ptxas too.
fn with_ptxas(mischief: &str) -> Program {
    let program = Program::new(Platform::Cuda);
    let script = format!("#!/bin/bash\nNODE=${{SLURMD_NODENAME:-}}\n{mischief}\nexec $CUDA_PATH/bin/ptxas \"$@\"\n");
    program.sandbox.write("toolkit/bin/ptxas", script);
    program.sh("chmod +x toolkit/bin/ptxas; ln -s $CUDA_PATH/bin/nvlink toolkit/bin");
    program
}

const OWN_PTXAS: &str = "OWN=-Wl,--cuda-path=$PWD/toolkit";

#[test]
fn a_distributor_gives_a_local_links_bytes_messages_and_report() {
    for platform in GPUS {
        let program = Program::new(platform);
        program.sandbox.write("distributor", DISTRIBUTOR);
        let printed = program.sh("chmod +x distributor; through=-Wl,--offlink-distributor=./distributor
            link far $through; same local far; run_on far/app
            link failed $through,--offlink-distributor-arg=--fail; same local failed
            link damaged $through,--offlink-distributor-arg=--damage; same local damaged
            link missing -Wl,--offlink-distributor=./missing; same local missing
            ls -A tmp; find . -name '.offlink-*'");
        assert_eq!(printed, "ok 18 checks\n");
        let far = program.counts("far");
        assert_eq!((far.distributed, program.warnings("far")), (far.misses, vec![]));
        assert!(far.misses >= program.jobs && program.counts("failed").distributed >= 2);
        assert_has(&program.said("failed"), &["compiling here instead: ./distributor: ", "out of licences"]);
        program.assert_warned_once("damaged", &["missing or damaged"]);
        program.assert_warned_once("missing", &["./missing"]);
    }
}

#[test]
fn slurm_gives_a_local_links_bytes_inside_and_outside_an_allocation() {
    for platform in GPUS {
        let program = Program::new(platform);
        let printed = program.beside(
            "slurm",
            &format!(
                "{SLURM}; link outside $ALL,--offlink-distributor-arg=--partition=all,--offlink-distributor-arg=--label \
                  -Wl,--wrapper-time-trace=trace.json
                export -f link link_for; export B PLATFORM ALL
                salloc --quiet --nodes=3 --exclusive bash -c 'link inside $ALL'
                srun --nodes=1 --ntasks=1 --cpus-per-task=2 bash -c 'link in-a-step $ALL'
                for each in outside inside in-a-step; do same local $each; done; run_on inside/app; {NOTHING_LEFT}"
            ),
        );
        assert_eq!(printed, "ok 18 checks\n");
        for link in ["outside", "inside", "in-a-step"] {
            let counts = program.counts(link);
            assert_eq!((counts.distributed, program.warnings(link)), (counts.misses, vec![]), "{link}");
        }
        let trace = program.sandbox.json("cat trace.json");
        let events = trace["traceEvents"].as_array().unwrap().iter();
        let compiled = events.filter(|event| event["cat"] == "slice" || event["cat"] == "piece");
        let places: BTreeSet<&str> = compiled.map(|event| event["args"]["where"].as_str().unwrap()).collect();
        assert!(!places.is_empty() && places.is_subset(&["n1", "n2", "n3"].into()), "{places:?}");
    }
}

#[test]
fn a_long_link_uses_both_the_cluster_and_its_own_cores_and_a_short_one_starts_nothing() {
    let program = with_ptxas("[[ $1 == --version ]] || sleep 1.5");
    program.sandbox.write("k.cu", "KERNEL k(int *p) { *p = 1; }");
    let progress = program.beside(
        "slurm",
        &format!(
            "{SLURM}; {OWN_PTXAS}; cudacc k.cu -o k.obj
            offlink link k.obj --arch sm_80 --distributor slurm -o short; scontrol show job | grep -q 'No jobs'
            link long $SLURM $OWN -Wl,--wrapper-jobs=1; same local long
            TERM=xterm script -qec \"$OFFLINK link *.o --arch sm_80 --cuda-path toolkit --distributor slurm -j1 -o image\" /dev/null
            {NOTHING_LEFT}"
        ),
    );
    let counts = program.counts("long");
    assert!((1..counts.misses).contains(&counts.distributed) && program.warnings("long").is_empty());
    assert_has(&progress, &[" jobs, ", " on other machines"]);
}

#[test]
fn the_jobs_of_workers_that_die_differ_or_never_start_are_done_here() {
    let program = with_ptxas(
        "if [[ $1 == --version ]]; then [[ -z $NODE || ${FAULT:-} != differs ]] || echo patched
        elif [[ $NODE && ${FAULT:-} == dies ]] && mkdir $MARK 2>/dev/null; then kill -KILL $PPID; exit 1; fi",
    );
    program.beside(
        "slurm",
        &format!(
            "{SLURM}; {OWN_PTXAS}; export MARK=$PWD/killed
            for fault in dies differs; do FAULT=$fault link $fault $ALL $OWN; done
            link no-partition $ALL,--offlink-distributor-arg=--partition=missing
            scontrol update nodename=n[1-3] state=drain reason=test
            link never-starts $SLURM $OWN -Wl,--offlink-distributor-arg=--begin=now+600
            for each in dies differs no-partition never-starts; do same local $each; done; {NOTHING_LEFT}
            scontrol update nodename=n[1-3] state=resume"
        ),
    );
    program.assert_warned_once("dies", &["has died"]);
    assert_eq!(program.counts("dies").distributed, program.counts("dies").misses - 1);
    program.assert_warned_once("differs", &["the job is for another ptxas"]);
    assert_eq!(program.counts("differs").distributed, 0);
    assert_has(&program.said("no-partition"), &["compiling here instead: srun: ", "partition"]);
}

#[test]
fn a_job_that_is_stuck_on_a_live_worker_is_taken_back() {
    let program = with_ptxas("if [[ $NODE && $1 != --version ]] && mkdir $MARK 2>/dev/null; then sleep 600; fi");
    program.beside(
        "slurm",
        &format!("{SLURM}; {OWN_PTXAS}; MARK=$PWD/hung link stuck $ALL $OWN; same local stuck; {NOTHING_LEFT}"),
    );
    program.assert_warned_once("stuck", &["seems to be stuck"]);
    assert_eq!(program.counts("stuck").distributed, program.counts("stuck").misses - 1);
}

#[test]
fn an_interrupt_leaves_no_step_and_no_file() {
    let program = with_ptxas("if [[ $NODE && $1 != --version ]]; then touch $MARK; sleep 60; fi");
    let said = program.beside(
        "slurm",
        &format!(
            "export MARK=$PWD/begun
            interrupt_when() {{
              env --default-signal=INT $OFFLINK link *.o --arch sm_80 --cuda-path toolkit --distributor slurm --distribute-all \
                \"${{@:2}}\" -o out &
              until eval $1; do sleep 0.1; done
              kill -INT $!; wait $! || echo status $?
              test ! -e out; {NOTHING_LEFT}
            }}
            interrupt_when 'test -e begun'
            interrupt_when 'squeue -h --states=pending | grep -q offlink' --distributor-arg=--begin=now+600"
        ),
    );
    assert_eq!(said, "offlink: interrupted\nstatus 130\n".repeat(2));
}

#[test]
fn a_job_that_fails_or_crashes_elsewhere_ends_as_in_a_local_link() {
    let program = Program::new(Platform::Cuda);
    let crash =
        r#"extern "C" __device__ int unknown() asm("llvm.amdgcn.workitem.id.x"); KERNEL k(int *p) { *p = unknown(); }"#;
    program.sandbox.write("crash.cu", crash);
    program.beside(
        "slurm",
        "cudacc crash.cu -o crash.obj
        for words in '*.o --ptxas-arg=--nonsense' crash.obj; do
          try() { ! $OFFLINK link $words --arch sm_80 -o out \"$@\" 2>&1 | grep '^offlink: ' | cut -c -100; }
          try >here; try --distributor slurm --distribute-all | diff here -; try --remote-cache file://$PWD/store | diff here -
          cat here >>said
        done",
    );
    assert_has(&String::from_utf8_lossy(&program.sandbox.read("said")), &["ptxas failed", "kernel `k`"]);
}
