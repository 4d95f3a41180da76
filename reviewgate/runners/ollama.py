"""Send stdin to a model of an Ollama server, and print the answer. The `ollama` preset runs this file.

`ollama run` cuts a prompt that exceeds the context, and does not say so. Through the server's API, the
context can be sized for the prompt, and a cut refused.
"""

import json
import os
import sys
import urllib.error
import urllib.request
from urllib.parse import urlsplit

_LEAST_CONTEXT = 16_384
_ANSWER_TOKENS = 4096


def address(host: str) -> str:
    """Read `OLLAMA_HOST` as Ollama does: its own port is the default, unless a scheme is given."""
    parts = urlsplit(host if "://" in host else f"http://{host}")
    place = parts.netloc if parts.hostname else f"127.0.0.1{parts.netloc}"
    port = "" if parts.port or "://" in host else ":11434"
    return f"{parts.scheme}://{place}{port}{parts.path.rstrip('/')}"


def generate(model: str, prompt: str) -> str:
    """Return the answer, or exit with the reason why there is none."""
    server = address(os.environ.get("OLLAMA_HOST", "").strip().strip("\"'"))
    # Each new size reloads the model, so the sizes are powers of two. The server lowers one too large.
    context = max(_LEAST_CONTEXT, 1 << (len(prompt.encode()) // 2 + _ANSWER_TOKENS).bit_length())
    question = {"model": model, "prompt": prompt, "stream": False, "format": "json"}
    limits = {"truncate": False, "shift": False, "options": {"num_ctx": context}}
    request = urllib.request.Request(
        f"{server}/api/generate", json.dumps(question | limits).encode(), {"Content-Type": "application/json"}
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            answer = json.load(response)
    except urllib.error.HTTPError as error:
        remedy = (
            f"Run `ollama pull {model}`" if error.code == 404 else "A model with a longer context may help"
        )
        sys.exit(f"Ollama refused: {error.read(180).decode('utf-8', 'replace').strip()}. {remedy}")
    except (OSError, ValueError) as error:
        sys.exit(f"Ollama gives no answer at {server}: {error}. Run `ollama serve`, or set OLLAMA_HOST")
    if answer.get("done_reason") == "length" or not answer.get("done"):
        sys.exit("Ollama cut the answer off. Use a model with a longer context, or raise its `num_predict`")
    return str(answer.get("response", ""))


if __name__ == "__main__":
    sys.stdout.buffer.write(
        generate(sys.argv[1], sys.stdin.buffer.read().decode()).encode("utf-8", "replace")
    )
