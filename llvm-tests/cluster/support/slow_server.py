#!/usr/bin/env python3
"""slow_server.py trickles|late COMMAND...

Runs COMMAND with a `--remote-cache` on loopback that is never silent for the 2 s after which offlink gives it up.
`trickles` sends an entry one byte at a time. `late` answers each request with a miss, just in time.
"""

import http.server
import subprocess
import sys
import threading
import time

manner, *command = sys.argv[1:]


class SlowHandler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if manner == "trickles":
            self.send_headers(200, length=50_000_000)
            while True:
                self.wfile.write(b"x")
                time.sleep(0.5)
        else:
            time.sleep(1.7)
            self.send_headers(404, length=0)

    def send_headers(self, status, length):
        self.send_response(status)
        self.send_header("Content-Length", str(length))
        self.end_headers()

    def log_message(self, *_):
        pass


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), SlowHandler)
server.handle_error = lambda *_: None
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run([*command, f"--remote-cache=http://127.0.0.1:{server.server_port}/{manner}"], check=True)
