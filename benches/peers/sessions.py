"""Times Monty and cellgate's Python package. Each line of input is a side and a number of calls; each answer is seconds."""

import sys
import time

import cellgate
from pydantic_monty import Monty

PYTHON = "total = 0\nfor n in range({calls}):\n    total += echo(n=n)\ntotal"
SCRIPT = "let total = 0; for (let n = 0; n < {calls}; n++) total += (await tools.echo({{n}})).output; return total"


def echo(n: int) -> int:
    return n


def main() -> None:
    tools = [cellgate.tool(kind="read")(echo)]
    with Monty() as pool, cellgate.Runtime(".", tools=tools) as runtime:
        for side, calls in map(str.split, sys.stdin):
            code = (PYTHON if side == "monty" else SCRIPT).format(calls=calls)
            start = time.perf_counter()
            if side == "monty":
                with pool.checkout() as session:
                    total = session.feed_run(code, external_lookup={"echo": echo})
            else:
                total = runtime.run(code, mode="read").result
            elapsed = time.perf_counter() - start
            assert total == sum(range(int(calls)))
            print(elapsed, flush=True)


if __name__ == "__main__":
    main()
