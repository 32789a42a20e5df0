"""`cyoffload devices`: what was found, and why something was not."""

import argparse

import cyoffload


def run(options: argparse.Namespace) -> int:
    for device in cyoffload.devices():
        memory = f", {device.memory / 2**30:.1f} GiB" if device.memory else ""
        print(f"{device.name:10}{device.description}{memory}")
    for problem in cyoffload.device_problems():
        print(f"\n{problem.kind}: {problem.cause}\n    {problem.cure}")
    return 0
