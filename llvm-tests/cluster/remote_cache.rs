//! The remote cache, in a folder and on real servers.

use crate::cluster::servers::Program;
use crate::support::platform::Platform;
use crate::support::{Sandbox, assert_has, assert_lacks};

const IN_A_FOLDER: &str = "STORE=file://$PWD/store/deep; STORE_FILES=store/deep";

fn assert_filled_and_hit(program: &Program) {
    let (cold, warm) = (program.counts("cold"), program.counts("warm"));
    assert!(cold.misses > 10);
    assert_eq!((warm.remote_hits > 10, warm.hits, warm.misses), (true, cold.hits + cold.misses, 0));
    assert_eq!([program.warnings("cold"), program.warnings("warm")].concat(), [""; 0]);
}

#[test]
fn each_kind_of_store_gives_a_local_links_bytes_messages_and_report() {
    let script = "remote cold; remote warm; same local cold; same local warm; run_on warm/app";
    for (server, platform) in [("s3", Platform::Cuda), ("webdav", Platform::Hip), ("", Platform::Hip)] {
        let program = Program::new(platform);
        let printed = match server {
            "" => program.sh(&format!("{IN_A_FOLDER}; {script}")),
            _ => program.beside(server, script),
        };
        assert_eq!(printed, "ok 18 checks\n");
        assert_filled_and_hit(&program);
        // What was fetched is now in the local cache.
        let again = program.sh("OFFLINK_CACHE_DIR=warm/cache link_for *.o -Wl,--pass-remarks-analysis=asm-printer \
            -Wl,--offlink-piece-size=30,--offlink-stats,--offlink-report=again.json");
        assert_has(&again, &["remote hits: 0", "cache misses: 0"]);
    }
}

#[test]
fn an_entry_that_is_truncated_damaged_misplaced_or_too_large_is_a_miss_and_is_mended() {
    let program = Program::new(Platform::Hip);
    let script = "remote cold; entries=($STORE_FILES/*)
        truncate -s -1 ${entries[0]}; truncate -s 0 ${entries[1]}; truncate -s 257M ${entries[2]}
        printf damage | dd of=${entries[3]} bs=1 seek=100 conv=notrunc status=none; cp ${entries[5]} ${entries[4]}
        remote hurt; remote warm; same local hurt; same local warm";
    for server in ["webdav", ""] {
        drop(match server {
            "" => program.sh(&format!("rm -r cold hurt warm; {IN_A_FOLDER}; {script}")),
            _ => program.beside(server, script),
        });
        assert_eq!((program.counts("hurt").misses, program.warnings("hurt")), (5, vec![]));
        assert_filled_and_hit(&program);
    }
}

#[test]
fn read_only_mode_and_no_cache_write_nothing() {
    let program = Program::new(Platform::Hip);
    program.sh(&format!(
        "{IN_A_FOLDER}; reader=-Wl,--offlink-remote-cache-mode=read-only
        remote first $reader; remote off -Wl,--offlink-cache=off; remote unset -Wl,--offlink-remote-cache=; test ! -e store
        remote cold; remote warm $reader; remote still-off -Wl,--offlink-cache=off"
    ));
    assert_filled_and_hit(&program);
    assert_eq!(program.counts("still-off").hits, 0);
}

#[test]
fn a_store_that_is_read_only_full_forbidden_silent_or_down_is_one_warning() {
    let program = Program::new(Platform::Hip);
    program.beside(
        "webdav",
        "remote cold; rm $(ls $STORE_FILES/* | head -n 3)
        STORE=${STORE/\\/shared//read-only/shared} remote read-only
        OFFLINK_WEBDAV_PASSWORD=wrong remote forbidden
        kill -STOP $SERVER_PID; remote silent; kill -KILL $SERVER_PID; remote down
        STORE=file:///dev/full/cache remote no-folder
        mkdir store; (ulimit -f 1; OFFLINK_CACHE_DIR=small offlink link *.o --arch gfx90a --remote-cache file://$PWD/store \
          --emit ll -o - 2>full | wc -l >lines); test $(<lines) -gt 100
        for each in read-only forbidden silent down no-folder; do same local $each; done",
    );
    program.assert_warned_once("read-only", &["cannot be written", "403"]);
    assert_eq!(program.counts("read-only").misses, 3);
    program.assert_warned_once("forbidden", &["cannot be read", "401"]);
    program.assert_warned_once("silent", &["cannot be read: it does not answer"]);
    program.assert_warned_once("down", &["cannot be read", "refused"]);
    program.assert_warned_once("no-folder", &["file:///dev/full/cache cannot be"]);
    assert_has(&program.sh("cat full"), &["cannot be written: File too large"]);
}

#[test]
fn credentials_reach_nothing_that_is_shown_or_kept_and_none_are_looked_for() {
    let program = Program::new(Platform::Hip);
    let printed = program.beside(
        "s3",
        r#"kept() { echo -Wl,--offlink-reproduce=$1/case.tar,--wrapper-time-trace=$1/trace.json,--wrapper-verbose; }
        remote cold $(kept cold)
        AWS_SECRET_ACCESS_KEY=wrong$AWS_SECRET_ACCESS_KEY remote wrong $(kept wrong)
        AWS_SESSION_TOKEN=$AWS_SECRET_ACCESS_KEY$'\n' remote broken
        AWS_SECRET_ACCESS_KEY= remote half
        if grep -rlF -e $AWS_ACCESS_KEY_ID -e $AWS_SECRET_ACCESS_KEY cold wrong broken half; then false; fi
        tar xOf cold/case.tar case/response.txt
        offlink cache stats --remote-cache s3://misspelt/cache
        unset AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY
        remote anonymous
        strace -f -s 200 -e trace=write,writev,sendto -o requests $OFFLINK cache stats --remote-cache $STORE"#,
    );
    assert_lacks(&printed, &["offlink-remote-cache"]);
    assert_has(&printed, &["cannot be read (it answers 403", "cannot be read (there is no such bucket)"]);
    program.assert_warned_once("wrong", &["403"]);
    program.assert_warned_once("broken", &["cannot be read"]);
    program.assert_warned_once("half", &["only one of"]);
    program.assert_warned_once("anonymous", &["403"]);
    // The metadata address is that server's too, so a question for it would show here.
    let requests = program.sh("cat requests");
    assert_has(&requests, &["GET /offlink/cache/offlink-probe"]);
    assert_lacks(&requests, &["/latest/", "authorization"]);
}

#[test]
fn a_url_with_a_password_is_refused_and_not_repeated() {
    let (sandbox, url) = (Sandbox::new(), "http://me:hunter2@127.0.0.1:1/cache");
    for command in [
        format!("wrap --offlink-remote-cache={url} -o out"),
        format!("OFFLINK_FLAGS=--offlink-remote-cache={url} wrap -o out"),
        format!("offlink link a.o --remote-cache {url} -o out"),
        format!("offlink cache stats --remote-cache {url}"),
    ] {
        assert_lacks(&sandbox.fails(&command, &["credentials come from the environment"]), &["hunter2"]);
    }
}

#[test]
fn the_statistics_and_the_doctor_say_what_a_store_allows() {
    let said = Sandbox::new().beside(
        "webdav",
        "offlink cache stats --remote-cache $STORE
        OFFLINK_FLAGS+=' --offlink-remote-cache-mode=read-only' offlink cache stats --remote-cache $STORE
        OFFLINK_FLAGS+=\" --offlink-remote-cache=${STORE/\\/shared//read-only/shared}\" offlink doctor --clang /missing || true",
    );
    let verdicts =
        ["can be read, and can be written", "is not written in read-only mode", "can be read, and cannot be written"];
    assert_has(&said, &verdicts);
}

#[test]
fn eight_links_share_a_store_at_once() {
    let program = Program::new(Platform::Hip);
    let script = "rm -rf at-once*; for n in {1..8}; do remote at-once$n & links[n]=$!; done
        for n in {1..8}; do wait ${links[n]}; same local at-once$n; done";
    program.sh(&format!("{IN_A_FOLDER}; {script}"));
    program.beside("s3", script);
    program.beside("webdav", script);
}

#[test]
fn a_store_that_trickles_or_is_always_nearly_late_is_given_up() {
    let server = r#"import http.server, subprocess, sys, threading, time
class Slow(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        trickles = self.path.startswith("/trickles")
        time.sleep(0 if trickles else 1.7)
        self.send_response(200 if trickles else 404)
        self.send_header("Content-Length", "50000000" if trickles else "0")
        self.end_headers()
        while trickles:
            self.wfile.write(b"x")
            time.sleep(0.5)
    def log_message(self, *_): pass
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Slow)
server.handle_error = lambda *_: None
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run([*sys.argv[2:], f"--remote-cache=http://127.0.0.1:{server.server_port}/{sys.argv[1]}"], check=True)"#;
    let program = Program::new(Platform::Hip);
    program.sandbox.write("slow.py", server);
    for manner in ["trickles", "late"] {
        let link = "$OFFLINK link *.o --arch gfx90a --piece-size 30 --remote-cache-mode read-only -o image";
        let said = program.sh(&format!("rm -rf cache; no_proxy=127.0.0.1 python3 slow.py {manner} {link}"));
        assert_has(&said, &["cannot be read: it does not answer in time"]);
    }
}
