"""An OpenAI-compatible server on loopback, whose models echo, dawdle or fail."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SYSTEMS = """
[chat.systems]
alder = {endpoint = "lab", model = "0"}
birch = {endpoint = "lab", model = "1"}
"""


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        time.sleep(self.server.delays.get(request["model"], 0))
        heard = request["messages"][-1]["content"]
        reply = "Me too." if heard == "same" else f"You said {heard} #{request['model']}"
        choice = {"message": {"role": "assistant", "content": reply}, "finish_reason": "stop"}
        body = json.dumps({"choices": [choice]}).encode()
        self.send_response(400 if self.server.failing else 200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def echo_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.delays, server.failing = [], {}, False
        server.variables = {
            "REJOINDER_ENDPOINT_LAB_URL": f"http://127.0.0.1:{server.server_port}/v1"
        }
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()
