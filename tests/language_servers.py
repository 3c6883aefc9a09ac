"""Servers with OpenAI's chat completions protocol, on loopback: a stand-in, and llama.cpp with a small real model."""

import json
import math
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from models_engine.llm.asking import TRIAL_PROMPT
from models_engine.llm.budget import Ledger, Usage
from tests.faults.cluster import free_port, is_healthy
from tests.site import wait_for

KEY = "sk-not-a-real-key"
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def completion(text, finish_reason="stop", **first_token):
    """`first_token` gives probabilities."""
    top = [
        {"token": token, "logprob": math.log(share), "bytes": None} for token, share in first_token.items()
    ]
    logprobs = {"content": [{**top[0], "top_logprobs": top}]} if top else None
    message = {"role": "assistant", "content": text}
    choices = [{"index": 0, "message": message, "logprobs": logprobs, "finish_reason": finish_reason}]
    return {"id": "c", "object": "chat.completion", "created": 0, "model": "stand-in-1", "choices": choices}


def is_trial(body):
    return body["messages"][0]["content"] == TRIAL_PROMPT


class StandIn(ThreadingHTTPServer):
    """`answer` turns a request's body into a completion, bytes, or a status with a body. `pages` answers GET."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.answer, self.delay_s = lambda body: completion("A", A=1), 0
        self.bodies, self.answered, self.keys, self.pages = [], [], set(), {}
        self.at_once = self.most_at_once = 0
        self.lock = threading.Lock()

    @property
    def prompts(self):
        """Those of the study, without the trial request's."""
        return [body["messages"][0]["content"] for body in self.bodies if not is_trial(body)]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.respond(*((200, page) if page else (404, {"error": {"message": "Not found"}})))

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        assert self.path == "/v1/chat/completions"
        with server.lock:
            server.bodies.append(body)
            server.keys.add(self.headers["Authorization"])
            server.at_once += 1
            server.most_at_once = max(server.most_at_once, server.at_once)
        time.sleep(server.delay_s)
        reply = server.answer(body)
        status, reply = reply if isinstance(reply, tuple) else (200, reply)
        with server.lock:
            server.at_once -= 1
            server.answered += [json.dumps(body)] * (status == 200)
        self.respond(status, reply)

    def respond(self, status, reply):
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (
                ("Content-Type", "application/json"),
                ("Content-Length", len(data)),
                ("Retry-After-Ms", 5),
            ):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


class MemoryLedger(Ledger):
    def __init__(self, accepted=10_000):
        self.accepted, self.used, self.replies = accepted, Usage(), {}

    def left(self):
        return self.accepted - self.used.requests

    def add(self, usage):
        self.used = self.used.plus(usage)

    def stored(self, digests):
        return {digest: dict(self.replies[digest]) for digest in digests if digest in self.replies}

    def keep(self, wording, number, sent, reply):
        self.replies.setdefault(wording.digest, {})[number] = reply


@contextmanager
def standing_in():
    with StandIn() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def llama_server(folder, model=SMALL_MODEL, context=8192):
    """Yields its URL."""
    if not (program := shutil.which("llama-server")):
        pytest.skip("llama.cpp's llama-server is not on PATH")
    port, weights = free_port(), as_gguf(model, Path(folder) / "model.gguf")
    options = [
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
        "--alias",
        model,
        "--ctx-size",
        str(context),
        "--parallel",
        "2",
    ]
    with subprocess.Popen(
        [program, "--model", weights, "--threads", "1", *options], stderr=subprocess.DEVNULL
    ) as server:
        try:
            wait_for(lambda: is_healthy(port, "health"), within_s=120)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@cache
def first_token_shares(prompt, model=SMALL_MODEL):
    """What the same weights give with no server between, by token."""
    import torch
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(model)
    chat = tokenizer.apply_chat_template(
        [{"role": "user", "content": prompt}],
        add_generation_prompt=True,
        return_tensors="pt",
        return_dict=True,
    )
    with torch.no_grad():
        shares = (
            AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)(**chat).logits[0, -1].softmax(0)
        )
    return {
        token: float(shares[number]) for token, number in tokenizer.get_vocab().items() if len(token) == 1
    }


def as_gguf(model, path):
    """A SmolLM2 from Hugging Face, in the file format that llama.cpp reads."""
    import gguf
    from huggingface_hub import snapshot_download
    from safetensors.torch import load_file

    folder = Path(snapshot_download(model, allow_patterns=["*.json", "model.safetensors"]))
    config, tokenizer = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "tokenizer")
    )
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])

    tokens = sorted(tokenizer["model"]["vocab"], key=tokenizer["model"]["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if each in special else gguf.TokenType.NORMAL for each in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer, quiet=True)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        values = tensor.float().numpy()
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp rotates neighbouring dimensions together, where the original rotates a head's two halves.
            values = values.reshape(count, 2, -1, values.shape[1]).swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType.Q8_0 if values.ndim == 2 else gguf.GGMLQuantizationType.F32
        writer.add_tensor(
            names.get_name(name, try_suffixes=(".weight",)), gguf.quantize(values, kind), raw_dtype=kind
        )
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return path
