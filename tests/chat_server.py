"""A real HTTP server on the loopback address that speaks the chat completions protocol."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text, tokens=None):
    """`tokens` lists (token, {alternative: log-probability})."""
    content = [
        {
            "token": token,
            "logprob": top[token],
            "top_logprobs": [{"token": t, "logprob": p} for t, p in top.items()],
        }
        for token, top in tokens or ()
    ]
    choice = {"message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return 200, {}, {"choices": [choice | {"logprobs": {"content": content} if tokens else None}]}


@contextmanager
def chat_server(answer):
    """`answer(body, headers)` returns a status, headers and a JSON body. Yields the address."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            if not (sent := self.rfile.read(int(self.headers["Content-Length"]))):
                return  # The client gave up between its headers and its body.
            body = json.loads(sent)
            found = self.path == "/v1/chat/completions"
            status, headers, reply = answer(body, self.headers) if found else (404, {}, {})
            data = json.dumps(reply).encode()
            with suppress(ConnectionError):
                self.send_response(status)
                for name, value in (headers | {"Content-Length": len(data)}).items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(data)

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
