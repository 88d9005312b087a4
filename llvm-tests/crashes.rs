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
    let sandbox = with_fake("ptxas", "echo $$ >$TMPDIR/../pid; exec sleep 60");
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
