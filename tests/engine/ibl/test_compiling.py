import subprocess
import sys

HEADER = "from models_engine.ibl.jit import compiled\n"
REPORT = "from caller import outer; print(outer(), len(outer.stats.cache_hits))"


def test_compiled_code_is_reused_until_a_function_that_it_calls_changes(tmp_path):
    def result_and_cache_hits(value):
        (tmp_path / "callee.py").write_text(f"{HEADER}@compiled\ndef inner():\n    return {value}\n")
        script = f"import sys; sys.path.insert(0, {str(tmp_path)!r}); {REPORT}"
        return subprocess.check_output([sys.executable, "-B", "-c", script], text=True).split()

    caller = f"{HEADER}from callee import inner\n@compiled\ndef outer():\n    return inner()\n"
    (tmp_path / "caller.py").write_text(caller)
    assert [result_and_cache_hits(value) for value in (1, 1, 2)] == [["1", "0"], ["1", "1"], ["2", "0"]]
