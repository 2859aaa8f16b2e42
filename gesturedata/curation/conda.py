"""A program that installs one conda package: `python -m ... CHANNEL SPEC PREFIX`."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def _install(channel: str, spec: str, prefix: str) -> None:
    records = await solve([channel], [spec], virtual_packages=VirtualPackage.detect())
    await install(records, target_prefix=prefix, show_progress=False)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(_install(*sys.argv[1:]))
    except Exception as error:  # The errors of rattler share no narrower base.
        print(str(error).partition("\n")[0], flush=True)
        status = 1
    os._exit(status)  # While Python shuts down, rattler's threads can crash it.
