"""Times Monty sessions. Each line of input is a number of external calls; each answer is seconds."""

import sys
import time

from pydantic_monty import Monty

CODE = "total = 0\nfor n in range({calls}):\n    total += echo(n=n)\ntotal"


def echo(n: int) -> int:
    return n


def main() -> None:
    with Monty() as pool:
        for line in sys.stdin:
            calls = int(line)
            code = CODE.format(calls=calls)
            start = time.perf_counter()
            with pool.checkout() as session:
                total = session.feed_run(code, external_lookup={"echo": echo})
            elapsed = time.perf_counter() - start
            assert total == sum(range(calls))
            print(elapsed, flush=True)


if __name__ == "__main__":
    main()
