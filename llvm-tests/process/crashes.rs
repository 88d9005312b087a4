//! Faults of the machine and of the tools: each ends with a message, and leaves nothing behind.

use crate::support::{Sandbox, assert_has};

const LINK: &str = "offlink link k.o --arch sm_80 --cuda-path fake";

/// Holds `k.o`, and a CUDA toolkit in `fake` whose `tool` runs `script` instead.
fn with_fake(tool: &str, script: &str) -> Sandbox {
    let sandbox = Sandbox::with(&[("k.cu", "KERNEL k(int *p) { *p = 1; } int main() {}")]);
    let text = format!(
        "#!/bin/bash\nreal() {{ $CUDA_PATH/bin/{tool} \"$@\"; }}\n[ $1 != --version ] || {{ real $1; exit; }}
        for word; do [[ $last != @(-o|--output-file) ]] || output=$word; last=$word; done\n{script}\n"
    );
    sandbox.write(&format!("fake/bin/{tool}"), text);
    sandbox.sh("cudacc k.cu; chmod +x fake/bin/*");
    sandbox
}

/// The cache kept nothing of the failed link that makes the next one differ from a cold one.
fn assert_recovers(sandbox: &Sandbox) {
    sandbox.sh(&format!("rm -r fake; {LINK} -o cached; {LINK} --cache off -o cold; cmp cold cached"));
}

#[test]
fn a_killed_tool_names_the_kernel() {
    let sandbox = with_fake("ptxas", "kill -KILL $$");
    sandbox.fails(&format!("{LINK} -o out"), &["ptxas failed on kernel `k` of k.o", "SIGKILL"]);
    assert_recovers(&sandbox);
}

#[test]
fn output_that_a_tool_left_unfinished_is_refused() {
    for tool in ["ptxas", "nvlink"] {
        let sandbox = with_fake(tool, "real \"$@\"; truncate -s -100 $output");
        sandbox.fails(&format!("{LINK} -o out"), &[&format!("{tool} left its output unfinished"), "sm_80"]);
        assert_recovers(&sandbox);
    }
}

#[test]
fn a_killed_host_linker_leaves_no_output() {
    let sandbox = with_fake("ld", "echo half >$output; kill -KILL $$");
    sandbox.fails("offlink wrap --linker-path=fake/bin/ld k.o -o out", &["ld failed on out", "SIGKILL"]);
}

#[test]
fn an_interrupt_stops_the_tools_and_leaves_nothing() {
    let sandbox = with_fake("ptxas", "echo $$ >$SANDBOX/pid; exec sleep 60");
    // With job control, a background job has its own process group and takes Ctrl-C as one in a terminal does.
    // Tests that were themselves started in the background would hand down an ignored SIGINT.
    for (kill, status) in [("-TERM $link", 143), ("-INT -- -$link", 130)] {
        let left = sandbox.sh(&format!(
            "rm -f pid; set -m
            env --default-signal $OFFLINK link k.o --arch sm_80 --cuda-path fake -o out & link=$!; set +m
            until [ -s pid ]; do sleep 0.02; done; kill {kill}; wait $link 2>/dev/null || echo status $?
            if kill -0 $(cat pid) 2>/dev/null || [ -e out ]; then echo left; fi; ls -A tmp"
        ));
        assert!(left.starts_with("offlink: interrupted") && left.ends_with(&format!("\nstatus {status}\n")), "{left}");
        assert_has(&left, &["while compiling kernel `k` of k.o"]);
    }
    assert_recovers(&sandbox);
}

/// A script's children, of which one has a process group of its own and one a session. Each notes its id in `pids`.
const STARTS_CHILDREN: &str = r#"hang='echo $$ >>$SANDBOX/pids; trap "" TERM; exec sleep 100'
    sh -c "$hang" & timeout 100 sh -c "$hang" & setsid sh -c "$hang" & wait"#;

/// Prints the status of `link` after `signal`, and whatever it has left.
fn interrupt(sandbox: &Sandbox, link: &str, signal: &str) -> String {
    sandbox.sh(&format!(
        ": >pids; {link} & link=$!
        until [ $(wc -l <pids) = 3 ]; do kill -0 $link; sleep 0.02; done
        kill -{signal} $link; wait $link 2>/dev/null || echo status $?
        for pid in $(<pids); do if kill -KILL $pid 2>/dev/null; then echo left; fi; done
        ls -A tmp; [ ! -e out ]; [ $SECONDS -lt 100 ]"
    ))
}

#[test]
fn a_signal_ends_the_children_of_a_tool_too() {
    let sandbox = with_fake("ptxas", STARTS_CHILDREN);
    for (signal, status) in [("TERM", 143), ("USR1", 138)] {
        let said = interrupt(&sandbox, "$OFFLINK link k.o --arch sm_80 --cuda-path fake -o out", signal);
        assert!(said.starts_with("offlink: interrupted") && said.ends_with(&format!("\nstatus {status}\n")), "{said}");
    }
}

/// The other build must be the very process that the caller started. Signals then reach it, and it sees its driver.
#[cfg(feature = "llvm19")]
#[test]
fn a_link_that_is_handed_over_stays_the_same_process() {
    let sandbox =
        Sandbox::with(&[("k.cu", "KERNEL k() {}"), ("bin/offlink-22", "#!/bin/sh\necho $$ >pid; exec sleep 100")]);
    let said = sandbox.sh("clang() { clang-22 \"$@\"; }; hipcc k.cu; chmod +x bin/*; cp $OFFLINK bin/offlink
        bin/offlink link k.o --arch gfx90a -o out & link=$!
        until [ -s pid ]; do kill -0 $link; sleep 0.02; done
        kill $link; [ $(<pid) = $link ]; wait $link 2>/dev/null || echo status $?");
    assert_eq!(said, "status 143\n");
}

#[test]
fn a_link_that_the_system_kills_names_the_kernel() {
    let sandbox = with_fake("ptxas", "kill -KILL $PPID; exec sleep 60");
    sandbox
        .fails(&format!("{LINK} -o out"), &["killed by signal 9 while compiling kernel `k` of k.o", "--wrapper-jobs"]);
    assert_recovers(&sandbox);
}

#[test]
fn a_full_disk_is_named_wherever_it_fills() {
    let sandbox = with_fake("unused", "");
    sandbox.fails(&format!("{LINK} --emit ptx -o /dev/full"), &["/dev/full: No space left"]);
    sandbox.fails(&format!("ulimit -f 0; {LINK} --emit ptx -o out"), &["out: File too large"]);
    sandbox.fails(&format!("ulimit -f 0; {LINK} -o out"), &["kernel `k` of k.o", "File too large"]);
    sandbox.fails(&format!("ulimit -f 1; {LINK} -o out"), &["kernel `k` of k.o"]);
    assert_eq!(sandbox.sh("find . -name '.offlink*' -o -name '.tmp*'"), "");
    assert_recovers(&sandbox);
}
